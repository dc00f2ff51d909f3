"""Reads state files, with which a tool that has no log reader can appear as a session.

agentgauge never writes these files.
"""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from agentgauge.agents import registry
from agentgauge.agents.parsing.records import decode_text
from agentgauge.config import jsonc, schemas
from agentgauge.model import path_spellings
from agentgauge.model.events import Activity, Event, Facts, Reading, State
from agentgauge.model.text import headline
from agentgauge.model.times import from_millis
from agentgauge.sessions.state_spellings import normalized
from agentgauge.system import paths
from agentgauge.system.files import Stamp, entries

SIZE_LIMIT = 2**20
# For this long after its last change, an incomplete file is assumed to be still being written.
_WRITING_SECONDS = 5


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
        return self.host or registry.DEFAULT_STATE_FILE_HOST

    @property
    def session(self) -> str:
        return self.session_id.removeprefix(f"{self.agent}:")

    @property
    def log_path(self) -> str | None:
        kind = registry.kind_of(self.agent)
        path: str | None = getattr(self, kind.state_file_log_field, None) if kind else None
        return path_spellings.clean(path) if path and os.path.isabs(path) else None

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
                at, int(usage.tokens), headline(usage.source or "state-file"), bool(usage.estimated)
            )
        yield Activity(at, self.state or "unknown")


def folders(extra: Iterable[Path]) -> list[Path]:
    return [paths.home() / "state", *extra]


class IncompleteFileError(ValueError):
    """The file ends before its JSON does."""


def read(path: str) -> StateFile:
    """Reads and checks a state file. Raises ValueError, with the cause, if it cannot be used."""
    try:
        if (Stamp.of(path) or Stamp(0, 0, 0)).size > SIZE_LIMIT:
            raise ValueError("it is over the limit of 1 MiB")
        document = normalized(_parse(Path(path).read_bytes()))
        cause = schemas.error_in("state", document)
        if cause is None:
            return decode_text(json.dumps(document), StateFile)
    except OSError as error:
        cause = error.strerror
    except RecursionError:
        cause = "it is nested too deeply"
    raise ValueError(cause)


def _parse(data: bytes) -> object:
    try:
        text = jsonc.strict(jsonc.uncommented(data.decode(json.detect_encoding(data))))
    except UnicodeDecodeError as error:
        kind = IncompleteFileError if error.end == len(error.object) else ValueError
        raise kind("it is not saved as UTF-8") from None
    try:
        return json.loads(text, parse_constant=str)
    except json.JSONDecodeError as error:
        outside = re.sub(jsonc.STRING, "", text)
        if not text.strip():
            raise IncompleteFileError("it is empty") from None
        if outside.count("{") > outside.count("}") and not text.rstrip().endswith("}"):
            raise IncompleteFileError(f"it ends too early, at line {error.lineno}") from None
        kind = IncompleteFileError if error.pos >= len(text.rstrip()) else ValueError
        raise kind(f"it is not valid JSON ({error})") from None


def may_be_half_written(error: ValueError, stamp: Stamp) -> bool:
    return (
        isinstance(error, IncompleteFileError)
        and abs(time.time() - stamp.modified) < _WRITING_SECONDS
    )


def unusable_files(state_folders: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    for entry in (entry for folder in state_folders for entry in entries(folder)):
        if entry.name.endswith(".json") and (stamp := Stamp.of(entry.path)):
            try:
                read(entry.path)
            except ValueError as error:
                if not may_be_half_written(error, stamp):
                    yield Path(entry.path), str(error)


class Warnings:
    """Collects a warning for each file that cannot be used, once for each cause."""

    def __init__(self) -> None:
        self._pending: dict[str, tuple[Stamp, ValueError]] = {}
        self._given: set[tuple[str, str]] = set()

    def add(self, path: str, stamp: Stamp, error: ValueError) -> None:
        self._pending[path] = stamp, error

    def take(self) -> list[str]:
        messages = []
        for path, (stamp, error) in list(self._pending.items()):
            if may_be_half_written(error, stamp):
                continue
            del self._pending[path]
            # Digits are ignored, because the same mistake with other figures moves the error's
            # column.
            key = path, re.sub(r"\d+", "", str(error))
            if key not in self._given and Stamp.of(path) == stamp:
                self._given.add(key)
                messages.append(f"The state file {path} cannot be used: {error}.")
        return messages
