"""Reads a chat file, which is Gemini CLI's log of a session."""

import os
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agentgauge.agents.log import Batch
from agentgauge.agents.parsing.jsonl import Cursor, JsonlLog
from agentgauge.agents.parsing.records import Parser, decode_line
from agentgauge.model.events import Topic
from agentgauge.system.files import SideFile, Stamp

LONGEST_HEADER = 2**16
# A reply's calls are written just after its text, which alone would look like the end of the turn.
_SETTLING_SECONDS = 0.02


class Header(Struct, rename="camel"):
    session_id: str


_header = msgspec.json.Decoder(Header)


class Chat(JsonlLog):
    __slots__ = ()
    title_mark = b'"summary"'

    def parsers(self, topics: Collection[Topic]) -> list[Parser]:
        return parsers_for(topics, *place_of(self.path))

    def rank(self) -> tuple[Any, ...]:
        """Ranks a chat file above the document from which a resume copied it."""
        return (1, *super().rank())

    def read(
        self, topics: Collection[Topic], cursor: Cursor | None = None, reach: int | None = None
    ) -> Iterator[Batch]:
        if (stamp := self.stamp()) and abs(time.time() - stamp.modified) < _SETTLING_SECONDS:
            time.sleep(_SETTLING_SECONDS)
        return super().read(topics, cursor, reach)


def place_of(path: str) -> tuple[str | None, str | None]:
    """Returns the project and the parent session, which are known only from the file's folder."""
    folder, parent = Path(path).parent, None
    if folder.name != "chats" and folder.parent.name == "chats":
        folder, parent = folder.parent, folder.name
    return SideFile(folder.parent / ".project_root", str.strip).value or None, parent


def parsers_for(topics: Collection[Topic], project: str | None, parent: str | None) -> list[Parser]:
    parsers: list[Parser] = []
    if Topic.GAUGE in topics:
        from agentgauge.agents.gemini.gauge import GaugeParser

        parsers.append(GaugeParser(project, parent))
    if Topic.SPEND in topics:
        from agentgauge.agents.gemini.spend import SpendParser

        parsers.append(SpendParser())
    if Topic.CONVERSATION in topics:
        from agentgauge.agents.gemini.conversation import ConversationParser

        parsers.append(ConversationParser())
    return parsers


def session_in(path: str) -> str | None:
    """Reads the session's id, of which the file's name has only the start.

    Returns None until the first line has been written.
    """
    if Stamp.of(path) is None:
        return None
    try:
        with open(path, "rb") as file:
            line = file.readline(LONGEST_HEADER)
    except OSError:
        return None
    if headers := decode_line(_header, line):
        return headers[0].session_id
    is_damaged = line.endswith(b"\n") or len(line) == LONGEST_HEADER
    return os.path.basename(path).removesuffix(".jsonl") if is_damaged else None
