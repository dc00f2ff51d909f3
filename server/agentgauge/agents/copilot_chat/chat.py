"""Declares the fields of a chat that we read. Start here when VS Code changes its format.

VS Code calls a whole turn a request. Copilot adds a *round* for each call to the model.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from agentgauge.agents.copilot_chat.journal import Shape
from agentgauge.model.times import from_millis

WORKING, DONE, CANCELLED, FAILED, WAITING = range(5)
_LARGEST_COUNT = 2**40


def _fields(*whole: str, **pruned: Shape) -> Mapping[str, Shape]:
    return {**dict.fromkeys(whole), **pruned}


def shape(with_text: bool) -> Shape:
    """Returns the fields that the gauge and the spend need, or also those of the conversation."""

    def text(*names: str) -> tuple[str, ...]:
        return names if with_text else ()

    summary = _fields("toolCallRoundId", "model", "usage", "contextLengthBefore", *text("text"))
    metadata = _fields(
        *("promptTokens", "outputTokens", "resolvedModel", "responseId"),
        *text("toolCallResults"),
        toolCallRounds=_fields("id", "timestamp", *text("response", "toolCalls")),
        summary=summary,
        summaries=summary,
    )
    tool_data = _fields(
        *("kind", "todoList", "terminalCommandState", *text("terminalCommandOutput")),
        commandLine=_fields("original", "userEdited"),
    )
    part = _fields(
        *("kind", "toolId", "toolCallId", "isConfirmed", "isUsed", "title"),
        *text("value", "uri", "edits", "inlineReference", "name"),
        invocationMessage=_fields("value"),
        pastTenseMessage=_fields(),
        questions=_fields("title", message=_fields("value")),
        toolSpecificData=tool_data,
    )
    turn = _fields(
        *("requestId", "timestamp", "modelId", "modelState", "isCanceled", "isSystemInitiated"),
        *("promptTokens", "completionTokens", "copilotCredits", "modelTotals"),
        "shouldBeRemovedOnSend",
        message=_fields("text"),
        response=part,
        result=_fields("timings", "errorDetails", metadata=metadata),
    )
    limits = _fields("maxInputTokens", "maxOutputTokens", "configurationSchema")
    model = _fields("identifier", "modelConfiguration", metadata=limits)
    return _fields(
        *("creationDate", "customTitle", "workingDirectory"),
        inputState=_fields(selectedModel=model),
        requests=turn,
    )


def field(value: Any, *path: str) -> Any:
    """Returns None where the path leads nowhere, so that a field of another type loses no other."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *path: str) -> str:
    return found if isinstance(found := field(value, *path), str) else ""


def number_at(value: Any, *path: str) -> float:
    found = field(value, *path)
    is_number = isinstance(found, int | float) and not isinstance(found, bool)
    return found if is_number and 0 < found < 2**53 and math.isfinite(found) else 0


def count_at(value: Any, *path: str) -> int:
    return int(found) if (found := number_at(value, *path)) <= _LARGEST_COUNT else 0


def objects_at(value: Any, *path: str) -> list[dict[str, Any]]:
    found = field(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def markdown_at(value: Any, *path: str) -> str:
    """Reads a text that VS Code stores either as it is or as an object with a `value`."""
    return text_at(value, *path) or text_at(value, *path, "value")


class Turn:
    """Reads one prompt and all that answered it."""

    def __init__(self, data: dict[str, Any], created: float = 0, number: int = 0) -> None:
        self.data = data
        self.key = text_at(data, "requestId")
        self.metadata = field(data, "result", "metadata")
        self.rounds = objects_at(self.metadata, "toolCallRounds")
        self.parts = objects_at(data, "response")
        self.prompt = text_at(data, "message") or text_at(data, "message", "text")
        millis = number_at(data, "timestamp")
        self.started = from_millis(millis)
        # A fork gives its copies new ids, and times that count up from the fork's creation.
        completed = number_at(data, "modelState", "completedAt")
        self.is_copy = bool(created) and millis == completed == created + number
        self.is_undone = field(data, "shouldBeRemovedOnSend") is not None and not field(
            data, "shouldBeRemovedOnSend", "afterUndoStop"
        )

    @property
    def state(self) -> int:
        stated = field(self.data, "modelState", "value")
        if stated in (WORKING, DONE, CANCELLED, FAILED, WAITING):
            return int(stated)
        # The documents of older editors state nothing.
        if self.data.get("isCanceled"):
            return CANCELLED
        if field(self.data, "result", "errorDetails"):
            return FAILED
        return DONE if self.data.get("result") is not None else WORKING

    @property
    def is_over(self) -> bool:
        return self.state not in (WORKING, WAITING)

    @property
    def ended(self) -> float | None:
        """Prefers the timings, since loading an old turn stamps it with the present time."""
        elapsed = number_at(self.data, "result", "timings", "totalElapsed")
        if elapsed and not self.is_copy:
            return (
                from_millis(number_at(self.data, "timestamp") + elapsed) if self.started else None
            )
        return from_millis(number_at(self.data, "modelState", "completedAt")) or self.started

    @property
    def chosen_model(self) -> str:
        return text_at(self.data, "modelId")

    @property
    def model(self) -> str | None:
        resolved = text_at(self.metadata, "resolvedModel")
        return resolved or self.chosen_model.removeprefix("copilot/") or None

    @property
    def last_input(self) -> int:
        """Returns the input of the turn's last call. That of the earlier ones is not stored."""
        return count_at(self.metadata, "promptTokens") or count_at(self.data, "promptTokens")

    @property
    def last_output(self) -> int:
        return count_at(self.metadata, "outputTokens")

    @property
    def output(self) -> int:
        """Returns the output of all calls where the editor sums it, and else that of the last."""
        return max(count_at(self.data, "completionTokens"), self.last_output)

    @property
    def summaries(self) -> list[dict[str, Any]]:
        one = field(self.metadata, "summary")
        return objects_at(self.metadata, "summaries") or ([one] if isinstance(one, dict) else [])

    @property
    def is_compact_command(self) -> bool:
        return bool(self.summaries) and not self.rounds


def turns_of(chat: dict[str, Any], removed: Iterable[Any] = ()) -> list[Turn]:
    """Returns the chat's turns in order, with those that were cut from it marked as undone."""
    created = number_at(chat, "creationDate")
    turns = [Turn(data, created, n) for n, data in enumerate(objects_at(chat, "requests"))]
    kept = {turn.key for turn in turns}
    cut = {text_at(data, "requestId"): data for data in removed if isinstance(data, dict)}
    for key, data in cut.items():
        if key not in kept:
            turn = Turn(data, created, int(number_at(data, "timestamp") - created))
            turn.is_undone = True
            later = (n for n, one in enumerate(turns) if (one.started or 0) > (turn.started or 0))
            turns.insert(next(later, len(turns)), turn)
    return turns
