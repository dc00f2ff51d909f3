"""Follows the edits in one log, in steps so short that the gauge is not delayed."""

import asyncio
import logging
import sys
import time
from collections.abc import AsyncIterator, Iterable
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from agentgauge.agents.log import Log
from agentgauge.agents.parsing.jsonl import JsonlLog
from agentgauge.edits.file_edit import FileEdit, edits_in_call, summarize
from agentgauge.model.actions import Shell
from agentgauge.model.events import Prompt, ToolCall, ToolResult, Topic
from agentgauge.sessions import brief_title
from agentgauge.system.files import Stamp

T = TypeVar("T")

_STEP_SECONDS = 0.003
# A request passes through a thread and several turns of the loop. With no real pause between two
# steps, it would wait for a step at each of those.
_PAUSE_SECONDS = 0.001
# Of a file's edits, the first and the latest ones are kept, this many in all.
_MOST_EDITS = 12
_MOST_FILES = 5000

logger = logging.getLogger(__name__)


async def in_steps(items: Iterable[T]) -> AsyncIterator[T]:
    """Lets the event loop run every few milliseconds."""
    started = time.monotonic()
    for item in items:
        yield item
        if time.monotonic() - started > _STEP_SECONDS:
            await asyncio.sleep(_PAUSE_SECONDS)
            started = time.monotonic()


class Handoff(NamedTuple):
    # This is the start of the id of the session that handed its work over.
    origin: str
    at: float


class EditReader:
    def __init__(self, log: Log, project: str) -> None:
        self.log, self.project = log, project
        # This holds each file's edits in order, under its path as the log spells it.
        self.files: dict[str, list[FileEdit]] = {}
        self.handoff: Handoff | None = None
        self._has_prompt = False
        # These calls have no result yet. Each has its edits, and whether it also runs commands.
        self._open_calls: dict[str, tuple[list[tuple[str, FileEdit]], bool]] = {}
        self._cursor: Any = None
        self._stamp: Stamp | None = None
        self._reading = asyncio.Lock()

    async def catch_up(self) -> None:
        async with self._reading:
            if (stamp := self.log.stamp()) == self._stamp:
                return
            # With any reach, a compressed log skips the huge lines that a few bytes can expand to.
            is_compressed = isinstance(self.log, JsonlLog) and self.log.compressed
            reach = sys.maxsize if is_compressed else None
            try:
                batches = self.log.read({Topic.CONVERSATION}, self._cursor, reach)
                async for batch in in_steps(batches):
                    if batch.restarted:
                        self.files, self._open_calls = {}, {}
                    for event in batch.events:
                        if isinstance(event, ToolCall):
                            self._open(event)
                        elif isinstance(event, ToolResult):
                            self._close(event)
                        elif isinstance(event, Prompt) and not self._has_prompt:
                            self._note_first_prompt(event)
                    self._cursor = batch.cursor
                self._stamp = stamp
            except OSError as error:
                logger.info("Cannot read the edits in %s: %s", self.log.path, error)

    def _note_first_prompt(self, prompt: Prompt) -> None:
        self._has_prompt = True
        if origin := brief_title.origin_of_prompt(prompt.text):
            self.handoff = Handoff(origin, prompt.at or 0)

    def _open(self, call: ToolCall) -> None:
        found = edits_in_call(call, self.project)
        if edits := [(edit.path, summarize(call, edit, by_shell)) for edit, by_shell in found]:
            runs_commands = any(isinstance(action, Shell) for action in call.actions)
            self._open_calls[call.key] = edits, runs_commands

    def _close(self, result: ToolResult) -> None:
        edits, runs_commands = self._open_calls.pop(result.key, ([], False))
        if result.refused or result.never_ran or (result.failed and not runs_commands):
            return
        for path, edit in edits:
            if result.failed and not edit.added:
                continue
            self._add(path, replace(edit, at=result.at or edit.at, is_doubtful=result.failed))

    def _add(self, path: str, edit: FileEdit) -> None:
        edits = self.files.pop(path, [])
        # A log in a database gives its last calls again at each read.
        if edit not in edits:
            edits.append(edit)
        if len(edits) > _MOST_EDITS:
            del edits[1]
        self.files[path] = edits
        if len(self.files) > _MOST_FILES:
            del self.files[next(iter(self.files))]
