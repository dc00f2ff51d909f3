"""Hands a session's messages to the parser of each topic, with its compaction in its place."""

from collections.abc import Collection, Iterator, Sequence

import msgspec
from msgspec import Raw

from agentgauge.agents.cline import messages
from agentgauge.agents.cline.messages import Compacted
from agentgauge.agents.cline.parser import MessageParser, Setting
from agentgauge.agents.log import Batch
from agentgauge.agents.parsing.records import decode_line
from agentgauge.model.events import Topic

_MESSAGES_IN_A_BATCH = 128
_compacted = msgspec.json.Decoder(Compacted)


def compaction_in(text: str) -> Compacted | None:
    return next(iter(decode_line(_compacted, text.encode())), None)


def batches(raws: Sequence[Raw], topics: Collection[Topic], setting: Setting) -> Iterator[Batch]:
    parsers, due = _parsers_for(topics, setting), setting.compacted
    events, broken = [event for parser in parsers for event in parser.begin()], 0
    compacted_at = (due.at if due else None) or 0
    for number, raw in enumerate(raws):
        decoded = decode_line(messages.decoder, bytes(raw))[:1]
        broken += not decoded
        for message in decoded:
            if due and 0 < compacted_at < (message.at or 0):
                events += (event for parser in parsers for event in parser.compact(due))
                due = None
            for parser in parsers:
                events += parser.feed(message, number)
        if (number + 1) % _MESSAGES_IN_A_BATCH == 0:
            yield Batch(events=events, cursor=None, broken=broken)
            events, broken = [], 0
    if due and compacted_at:
        events += (event for parser in parsers for event in parser.compact(due))
    events += (event for parser in parsers for event in parser.finish())
    yield Batch(events=events, cursor=None, broken=broken)


def _parsers_for(topics: Collection[Topic], setting: Setting) -> list[MessageParser]:
    parsers: list[MessageParser] = []
    if Topic.GAUGE in topics:
        from agentgauge.agents.cline.gauge import GaugeParser

        parsers.append(GaugeParser(setting))
    if Topic.SPEND in topics:
        from agentgauge.agents.cline.spend import SpendParser

        parsers.append(SpendParser(setting))
    if Topic.CONVERSATION in topics:
        from agentgauge.agents.cline.conversation import ConversationParser

        parsers.append(ConversationParser(setting))
    return parsers
