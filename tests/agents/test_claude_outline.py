"""The outline is a cheaper way to the same events."""

import pytest

from agentgauge.agents import registry
from agentgauge.config.settings import Settings
from agentgauge.model.events import Compaction, Facts, Topic
from tests.support import recordings


def events(log, topic):
    return [event for batch in log.read({topic}) for event in batch.events]


def places_and_compactions(found):
    return [
        (one.at, one.project, one.branch) if isinstance(one, Facts) else one
        for one in found
        if isinstance(one, Compaction) or (isinstance(one, Facts) and one.project)
    ]


@pytest.mark.parametrize("name", [name for name in recordings.NAMES if name.startswith("claude/")])
def test_it_agrees_with_the_gauge_and_the_conversation(name, home):
    recordings.lay_out(name, home)
    logs = [log for agent in registry.agents(Settings()) for log in agent.logs()]
    assert logs
    for log in logs:
        outline = events(log, Topic.OUTLINE)
        assert places_and_compactions(outline) == places_and_compactions(events(log, Topic.GAUGE))
        rest = [one for one in outline if not isinstance(one, Facts | Compaction)]
        assert rest == events(log, Topic.CONVERSATION)
