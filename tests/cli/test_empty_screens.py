"""With nothing to show, a command says how to get something."""

import pytest

from tests.support.product import run


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("status", 0),
        ("status --all --since all", 0),
        ("usage", 0),
        ("usage --since all", 0),
        ("profile", 0),
        ("profile --since all", 0),
        ("waste", 0),
        ("waste --all", 0),
        ("context", 1),
        ("handoff", 1),
    ],
)
def test_it_says_how_to_begin(command, code):
    done = run(*command.split(), code=code)
    assert "Start an agent" in done.stdout + done.stderr
