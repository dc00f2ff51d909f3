"""Reads a chat from its journal, or from the one document that editors before 1.109 wrote."""

from collections.abc import Collection, Iterator
from typing import Any

from msgspec import Struct

from agentgauge.agents.copilot_chat import chat
from agentgauge.agents.copilot_chat.events import ChatEvents
from agentgauge.agents.copilot_chat.journal import Replay
from agentgauge.agents.copilot_chat.workspaces import project_of
from agentgauge.agents.log import Batch, Log
from agentgauge.agents.parsing import records
from agentgauge.agents.parsing.json_documents import read_bytes
from agentgauge.agents.parsing.jsonl import Cursor, JsonlLog
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Topic
from agentgauge.model.secrets import uncut_start
from agentgauge.model.times import plausible

# This is far more than a title takes of a prompt.
_KEPT_OF_A_PROMPT = 2000


class ChatCursor(Struct):
    replay: Replay
    lines: Cursor | None = None
    broken: int = 0


class _Lines(JsonlLog):
    """Follows the journal's lines, and notices when the editor has replaced them with one."""

    __slots__ = ()

    def parsers(self, topics: Collection[Topic]) -> list[Parser]:
        return [Replay(chat.shape(Topic.CONVERSATION in topics))]


def read_chat(log: Log, topics: Collection[Topic], cursor: ChatCursor | None) -> Iterator[Batch]:
    """Decodes only the new lines, but gives all events again, since a line can change any turn."""
    has_text, stamp = Topic.CONVERSATION in topics, log.stamp()
    state = cursor or ChatCursor(Replay(chat.shape(has_text)))
    if log.path.endswith(".jsonl"):
        for batch in _Lines(log.session, log.path).read(topics, state.lines):
            if batch.restarted:
                state = ChatCursor(batch.cursor.parsers[0], batch.cursor)
            state.broken += batch.broken
            # This lets a caller on an event loop pause.
            yield Batch(events=[], cursor=cursor)
    else:
        state.broken = not records.parse([state.replay], _document_as_line(log.path), [])
    # A conversation is too large to keep until the next read.
    kept = None if has_text else state
    yield Batch(events=[], cursor=kept, restarted=True, broken=state.broken)
    project = project_of(log.path) if Topic.GAUGE in topics else None
    events = ChatEvents(topics, project, plausible(stamp.modified) if stamp else None)
    for of_turn in events.by_turn(state.replay):
        yield Batch(events=of_turn, cursor=kept)
    for turn in [*chat.objects_at(state.replay.chat, "requests")[:-1], *state.replay.removed]:
        _forget_details(turn)


def _document_as_line(path: str) -> bytes:
    return b'{"kind":0,"v":%b}' % read_bytes(path).removeprefix(b"\xef\xbb\xbf")


def _forget_details(turn: Any) -> None:
    """Keeps a followed chat small. Of an earlier turn's parts, the gauge needs only the plan."""
    if isinstance(turn, dict) and chat.Turn(turn).is_over:
        parts = chat.objects_at(turn, "response")
        plans = [one for one in parts if chat.field(one, "toolSpecificData", "kind") == "todoList"]
        turn["response"] = plans[-1:]
        turn["message"] = uncut_start(chat.Turn(turn).prompt, _KEPT_OF_A_PROMPT)
