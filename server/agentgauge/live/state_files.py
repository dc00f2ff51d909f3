"""State files: how a tool that we have no reader for shows up. They are only ever read."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from agentgauge.agents.base import Stamp
from agentgauge.agents.files import entries
from agentgauge.agents.records import decode_text
from agentgauge.config import paths, schemas
from agentgauge.model.events import Activity, Event, Facts, Reading, State
from agentgauge.model.times import from_millis

SIZE_LIMIT = 2**20
# What the tool that this shape comes from means by a file with no host.
_DEFAULT_HOST = "claude"
_LOG_FIELDS = {"claude": "transcript_path", "codex": "rollout_path"}


class Usage(Struct, frozen=True, rename="camel"):
    tokens: float | None = None
    model: str | None = None
    context_window_size: float | None = None
    context_window_estimated: bool | None = None
    estimated: bool | None = None
    source: str | None = None


class StateFile(Struct, frozen=True, rename="camel"):
    session_id: str
    project_path: str
    updated_at: float
    host: str | None = None
    transcript_path: str | None = None
    rollout_path: str | None = None
    state: State | None = None
    usage: Usage | None = None

    @property
    def agent(self) -> str:
        return self.host or _DEFAULT_HOST

    @property
    def session(self) -> str:
        return self.session_id.removeprefix(f"{self.agent}:")

    @property
    def log_path(self) -> str | None:
        path: str | None = getattr(self, _LOG_FIELDS.get(self.agent, ""), None)
        return path if path and os.path.isabs(path) else None

    def events(self) -> Iterator[Event]:
        at, usage = from_millis(self.updated_at), self.usage or Usage()
        yield Facts(
            at,
            project=self.project_path,
            model=usage.model,
            window=int(usage.context_window_size or 0) or None,
            window_assumed=usage.context_window_estimated,
        )
        if usage.tokens is not None:
            yield Reading(
                at, int(usage.tokens), usage.source or "state-file", bool(usage.estimated)
            )
        yield Activity(at, self.state or "unknown")


def folders(extra: Iterable[Path]) -> list[Path]:
    return [paths.home() / "state", *extra]


def read(path: str) -> StateFile:
    """Raises ValueError, with the cause."""
    try:
        if (Stamp.of(path) or Stamp(0, 0, 0)).size > SIZE_LIMIT:
            raise ValueError("it is over the limit of 1 MiB")
        text = Path(path).read_text("utf-8-sig")
        fault = schemas.fault("state", json.loads(text))
        if fault is None:
            return decode_text(text, StateFile)
    except OSError as error:
        fault = error.strerror
    except UnicodeDecodeError:
        fault = "it is not saved as UTF-8"
    except RecursionError:
        fault = "it is nested too deeply"
    raise ValueError(fault)


def faults(places: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    for entry in (entry for folder in places for entry in entries(folder)):
        if entry.name.endswith(".json") and Stamp.of(entry.path):
            try:
                read(entry.path)
            except ValueError as error:
                yield Path(entry.path), str(error)
