"""Turns plain functions into routes. FastAPI parses the path and query, and msgspec the JSON.

A parameter named `store` receives the open database, and one named `body` receives the request's
body. The annotations of `body` and of the result are the service layer's own types, and provide the
schemas in the OpenAPI document.
"""

import inspect
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, get_type_hints

import msgspec
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from agentgauge.model import json_output
from agentgauge.model.errors import (
    ConflictError,
    ForbiddenError,
    NotFoundError,
    UnavailableError,
    UserError,
)
from agentgauge.model.session import Wire
from agentgauge.model.text import printable
from agentgauge.supervisor.service.deletion import UnmergedWork, UnmergedWorkError
from agentgauge.supervisor.store.database import opened

BODY_LIMIT = 2**20
_STATUSES = {ForbiddenError: 403, NotFoundError: 404, ConflictError: 409, UnavailableError: 503}
_REFERENCE = "#/components/schemas/{name}"


class Refusal(Wire, frozen=True, kw_only=True):
    detail: str
    # Only the refusal to delete a project has this.
    unmerged: list[UnmergedWork] | msgspec.UnsetType = msgspec.UNSET


class Api:
    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._schemas: dict[str, Any] = {}
        app.exception_handler(UserError)(_refuse)
        app.exception_handler(RequestValidationError)(_refuse_parameter)

    def add(
        self, method: str, path: str, handler: Callable[..., Any], status: int = 200, name: str = ""
    ) -> None:
        hints = get_type_hints(handler)
        body = {"required": True, **self._content(hints["body"])} if "body" in hints else None
        self._app.add_api_route(
            path,
            _endpoint(handler, hints.get("body"), status),
            methods=[method],
            status_code=status,
            response_model=None,
            name=name or handler.__name__,
            operation_id=name or handler.__name__,
            responses={status: self._content(hints["return"]), "4XX": self._refusal()},
            openapi_extra={"requestBody": body} if body else None,
        )

    def add_text(self, path: str, handler: Callable[..., Any], content_type: str) -> None:
        """Adds a GET route whose handler takes the request and makes its own response."""
        text = {"content": {content_type: {"schema": {"type": "string"}}}}
        self._app.add_api_route(
            path,
            handler,
            response_class=Response,
            operation_id=handler.__name__,
            responses={200: text, "4XX": self._refusal()},
        )

    def publish(self) -> None:
        """Adds /openapi.json. Call it after every route has been added."""
        app = self._app
        document = get_openapi(title=app.title, version=app.version, routes=app.routes)
        components = document.setdefault("components", {})
        components["schemas"] = components.get("schemas", {}) | self._schemas
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]

        async def openapi(_: Request) -> Response:
            return json_response(document)

        app.add_route("/openapi.json", openapi, include_in_schema=False)

    def _refusal(self) -> dict[str, Any]:
        return {"description": "Refused, with the cause.", **self._content(Refusal)}

    def _content(self, shape: Any) -> dict[str, Any]:
        (schema,), parts = msgspec.json.schema_components([shape], ref_template=_REFERENCE)
        for name, part in parts.items():
            assert self._schemas.setdefault(name, part) == part, f"two types are named {name}"
        return {"content": {"application/json": {"schema": schema}}}


def json_response(document: object, status: int = 200) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(json_output.encode(document), status, headers, "application/json")


def _endpoint(handler: Callable[..., Any], body: Any, status: int) -> Callable[..., Any]:
    parameters = dict(inspect.signature(handler).parameters)
    needs_store = parameters.pop("store", None) is not None

    def with_store(**given: Any) -> object:
        with opened() as store:
            return handler(store=store, **given)

    async def endpoint(**given: Any) -> Response:
        result = await (run_in_threadpool(with_store, **given) if needs_store else handler(**given))
        return json_response(result, status)

    if body:
        annotation = Annotated[Any, Depends(_reader(body))]
        parameters["body"] = parameters["body"].replace(annotation=annotation)
    endpoint.__doc__ = handler.__doc__
    endpoint.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    return endpoint


def _reader(shape: Any) -> Callable[[Request], Awaitable[object]]:
    async def read(request: Request) -> object:
        data = bytearray()
        too_large = HTTPException(413, "The body is over the limit of 1 MiB.")
        if int(request.headers.get("content-length", 0)) > BODY_LIMIT:
            raise too_large
        try:
            async for chunk in request.stream():
                if len(data := data + chunk) > BODY_LIMIT:
                    raise too_large
            return msgspec.json.decode(data.decode("utf-8-sig") or "{}", type=shape)
        except msgspec.ValidationError as error:
            raise UserError(f"The body is invalid: {error}.") from None
        except (ValueError, RecursionError, ClientDisconnect) as error:
            raise HTTPException(400, f"The body is not JSON in UTF-8: {error}.") from None

    return read


async def _refuse(_: Request, error: UserError) -> Response:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
    detail = printable(" ".join(str(error).split()))
    if isinstance(error, UnmergedWorkError):
        return json_response(Refusal(detail=detail, unmerged=error.unmerged), status)
    return json_response(Refusal(detail=detail), status)


async def _refuse_parameter(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return await _refuse(request, UserError(f"{first['loc'][-1]}: {first['msg']}."))
