"""A parser's fields are all that it remembers, so a saved one can go on where it stopped."""

import msgspec
import pytest

from agentgauge.agents import registry
from agentgauge.agents.parsing import records
from agentgauge.config.settings import Settings
from agentgauge.model.events import Topic
from tests.support import recordings

NAMES = [
    name for name in recordings.NAMES if name.startswith(("gemini/", "qwen/", "qoder/", "pi/"))
]


@pytest.mark.parametrize("name", NAMES)
def test_a_parser_that_is_saved_after_every_line(name, home):
    recordings.lay_out(name, home)
    (log,) = [log for agent in registry.agents(Settings()) for log in agent.logs()]
    parsers, events = log.parsers(set(Topic)), []
    with log.open() as stream:
        for line in stream:
            assert records.parse(parsers, line.rstrip(), events)
            parsers = [msgspec.json.decode(msgspec.json.encode(p), type=type(p)) for p in parsers]
    assert events == [event for batch in log.read(set(Topic)) for event in batch.events]
