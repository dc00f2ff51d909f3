"""An agent's process is told by its command line, also where the case of names is ignored."""

from functools import partial

import pytest

from agentgauge.model import path_spellings
from agentgauge.system import pids


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
@pytest.mark.parametrize(
    ("line", "is_agent"),
    [
        ("gemini --resume", True),
        ("node /usr/lib/bundle/gemini.js", True),
        ("C:/Tools/gemini.EXE", True),
        ("vim GEMINI.md", False),
        ("less gemini.log", False),
    ],
)
def test_a_document_with_the_name_of_an_agent_is_not_the_agent(
    monkeypatch, platform, line, is_agent
):
    monkeypatch.setattr(path_spellings, "same", partial(path_spellings.same, platform=platform))
    assert pids.runs(line.split(), "gemini") == is_agent
