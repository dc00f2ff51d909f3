"""Reads the list of models that opencode has downloaded. It is large, so it is read lazily."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import msgspec
from msgspec import Struct

from agentgauge.agents.base import folder_from
from agentgauge.agents.opencode.config import Limit, Provider, limit_in
from agentgauge.agents.opencode.connection import connect
from agentgauge.agents.opencode.database import Database
from agentgauge.agents.opencode.product import Product
from agentgauge.system.files import SideFile

Providers = dict[str, Provider]
_KEY = "models-dev:v2:catalog"


class Download(Struct):
    body: str


class Catalogue:
    def __init__(self, product: Product) -> None:
        self._product = product
        self._stored: dict[str, _Stored] = {}

    def limit(self, provider: str, model: str, databases: Iterable[Database]) -> Limit:
        """Looks up a model's limits. 2.x keeps the list in its database, and 1.x in a file."""
        for database in databases:
            stored = self._stored.setdefault(database.path, _Stored())
            if (limit := limit_in(stored.providers_in(database), provider, model)).context:
                return limit
        self._file.refresh()
        return limit_in(self._file.value or {}, provider, model)

    @cached_property
    def _file(self) -> SideFile[Providers]:
        usual = folder_from("XDG_CACHE_HOME", "~/.cache") / self._product.name / "models.json"
        return SideFile(self._product.variable("MODELS_PATH") or usual, _parse)


class _Stored:
    def __init__(self) -> None:
        self._providers: Providers = {}
        self._generation = -1
        self._digest: object = "unread"

    def providers_in(self, database: Database) -> Providers:
        if self._generation != database.generation and not database.read_error:
            self._generation = database.generation
            with (
                suppress(OSError, ValueError, RecursionError),
                connect(database.path) as connection,
            ):
                query = "SELECT CAST(value AS BLOB) FROM kv WHERE key = ?"
                digest = connection.execute(query, (f"{_KEY}:meta",)).fetchone()
                if digest != self._digest:
                    self._digest = digest
                    if (found := connection.execute(query, (_KEY,)).fetchone()) and found[0]:
                        self._providers = _parse(msgspec.json.decode(found[0], type=Download).body)
        return self._providers


def _parse(text: str) -> Providers:
    return msgspec.json.decode(text, type=Providers)
