"""Reads a session that an older client keeps as one JSON document, rewritten at each change."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from agentgauge.agents.gemini.log import LONGEST_HEADER, parsers_for, place_of
from agentgauge.agents.log import Batch
from agentgauge.agents.parsing import records
from agentgauge.agents.parsing.json_documents import DocumentLog, complete_items, read_bytes
from agentgauge.model.events import Event, Topic
from agentgauge.system.files import SideFile, Stamp

_MESSAGES_IN_A_BATCH = 128
# In a chat file, this follows each message that is not a copy. A document has no copies.
_CONFIRMATION = b'{"$set":{}}'
_SESSION = re.compile(rb'"sessionId"\s*:\s*"([\w.-]+)"')
_MESSAGES = re.compile(r'"messages"\s*:\s*\[')
_TOOL_PATH = re.compile(rb'"(?:absolute_path|file_path|dir_path|path)"\s*:\s*("(?:[^"\\]|\\.)+")')
_PATHS_TRIED = 50


class Conversation(Struct, rename="camel"):
    session_id: str | None = None
    start_time: str | None = None
    summary: str | None = None
    messages: list[Raw] = []


class Projects(Struct):
    projects: dict[str, object] = {}


class Document(DocumentLog):
    __slots__ = ()

    def rank(self) -> tuple[Any, ...]:
        """Ranks the document below its later copies.

        A resume copies it to a chat file, and an upgrade to a folder that names the project.
        """
        return (0, place_of(self.path)[0] is not None, *super().rank())

    def read(
        self, topics: Collection[Topic], cursor: Any = None, reach: int | None = None
    ) -> Iterator[Batch]:
        data = read_bytes(self.path)
        conversation, is_whole = _conversation_in(data)
        is_damaged = self.is_damaged(is_whole)
        project, parent = place_of(self.path)
        if project is None and Topic.GAUGE in topics:
            project = _project_by_hash(Path(self.path).parents[1], data)
        parsers = parsers_for(topics, project, parent)
        messages, conversation.messages = conversation.messages, []
        events: list[Event] = []
        records.parse(parsers, msgspec.json.encode(conversation), events)
        yield Batch(events=events, cursor=None, restarted=True, broken=is_damaged)
        for start in range(0, len(messages), _MESSAGES_IN_A_BATCH):
            events, broken = [], 0
            for message in messages[start : start + _MESSAGES_IN_A_BATCH]:
                broken += not records.parse(parsers, bytes(message), events)
                records.parse(parsers, _CONFIRMATION, events)
            yield Batch(events=events, cursor=None, broken=broken)


def session_in(path: str) -> str | None:
    """Reads the session's id, of which the file's name has only the start.

    Returns None until the id has been written.
    """
    with suppress(OSError):
        if Stamp.of(path):
            with open(path, "rb") as file:
                head = file.read(LONGEST_HEADER).partition(b'"messages"')[0]
            found = _SESSION.search(head)
            return found[1].decode() if found else _conversation_in(read_bytes(path))[0].session_id
    return None


def _conversation_in(data: bytes) -> tuple[Conversation, bool]:
    """Parses a document, and tells whether it is complete.

    From a truncated one it returns the complete messages.
    """
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(data, type=Conversation), True
    text, conversation, is_whole = data.decode("utf-8-sig", "replace"), Conversation(), False
    with suppress(ValueError, RecursionError):
        if opening := _MESSAGES.search(text):
            conversation = records.decode_text(text[: opening.end()] + "]}", Conversation)
            conversation.messages, is_whole = complete_items(text, opening.end())
    return conversation, is_whole


def _project_by_hash(folder: Path, data: bytes) -> str | None:
    """Finds the project whose path hashes to the folder's name, as the oldest clients name it."""
    import hashlib

    listing = folder.parent.parent / "projects.json"
    known = SideFile(listing, lambda text: records.decode_text(text, Projects)).value
    paths = [*(known.projects if known else ())]
    with suppress(OSError, ValueError):
        paths.append(os.getcwd())
        paths += map(json.loads, _TOOL_PATH.findall(data)[:_PATHS_TRIED])
    for path in map(Path, paths):
        for candidate in map(str, (path, *path.parents)):
            if hashlib.sha256(candidate.encode("utf-8", "replace")).hexdigest() == folder.name:
                return candidate
    return None
