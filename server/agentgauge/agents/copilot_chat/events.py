"""Puts the events of a chat's topics in the order in which things happened."""

from collections.abc import Collection, Iterator
from typing import Any

from agentgauge.agents.copilot_chat import conversation, gauge, spend
from agentgauge.agents.copilot_chat.chat import Turn, text_at, turns_of
from agentgauge.agents.copilot_chat.journal import Replay
from agentgauge.model.events import Event, Rewind, Topic


class ChatEvents:
    def __init__(self, topics: Collection[Topic], project: str | None, saved_at: float | None):
        self._project, self._saved_at = project, saved_at
        self._gauge, self._spend = Topic.GAUGE in topics, Topic.SPEND in topics
        self._conversation = Topic.CONVERSATION in topics
        # A later turn can repeat a summary. Each is known by the last round that it covers.
        self._summarised: set[str] = set()

    def by_turn(self, replay: Replay) -> Iterator[list[Event]]:
        turns = turns_of(replay.chat, replay.removed)
        kept = [turn for turn in turns if not turn.is_undone]
        if self._gauge and kept:
            yield [
                *gauge.identity(replay.chat, self._project),
                *gauge.window(replay.chat, kept[-1]),
            ]
        first_undone: Turn | None = None
        for turn, following in zip(turns, [*turns[1:], None], strict=False):
            events = list(
                self._of_turn(turn, self._saved_at if following is None else turn.started)
            )
            if turn.is_undone:
                first_undone = first_undone or turn
            if first_undone and not (following and following.is_undone):
                events += [Rewind(None, first_undone.key)] if self._conversation else []
                first_undone = None
            yield events

    def _of_turn(self, turn: Turn, saved_at: float | None) -> Iterator[Event]:
        has_gauge = self._gauge and not turn.is_undone
        summaries = {text_at(one, "toolCallRoundId"): one for one in turn.summaries}
        own_rounds = [text_at(one, "id") for one in turn.rounds]
        # A summary of earlier turns was made before the model saw this turn's prompt.
        for key in () if turn.is_compact_command else list(summaries):
            if key not in own_rounds:
                yield from self._compaction(turn, summaries.pop(key))
        if has_gauge:
            yield from gauge.opening(turn)
        if self._conversation:
            yield from conversation.opening(turn)
        for number, key in enumerate(own_rounds[:-1]):
            if self._conversation:
                yield from conversation.of_round(turn, number)
            if key in summaries:
                yield from self._compaction(turn, summaries.pop(key))
        yield from self._last_round(turn, saved_at)
        for summary in summaries.values():
            yield from self._compaction(turn, summary)
        if has_gauge:
            yield from gauge.closing(turn, saved_at)

    def _last_round(self, turn: Turn, saved_at: float | None) -> Iterator[Event]:
        """A turn's counts are those of its last call, which carried all the rounds before it."""
        if self._spend:
            yield from spend.of_turn(turn)
        if self._gauge and not turn.is_undone:
            yield from gauge.reading(turn)
        if self._conversation:
            if turn.rounds:
                yield from conversation.of_round(turn, len(turn.rounds) - 1)
            else:
                yield from conversation.as_shown(turn, saved_at)
            yield from conversation.closing(turn)

    def _compaction(self, turn: Turn, summary: dict[str, Any]) -> Iterator[Event]:
        key = text_at(summary, "toolCallRoundId")
        if key in self._summarised and not turn.is_compact_command:
            return
        self._summarised.add(key)
        if self._gauge and not turn.is_undone:
            yield gauge.compaction(turn, summary)
        if self._spend:
            yield from spend.of_summary(turn, summary)
        if self._conversation:
            yield from conversation.summary(turn, summary)
