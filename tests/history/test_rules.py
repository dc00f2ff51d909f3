"""A change in what a reader makes of the recordings needs a new number in its `reader_rules`.

After raising the number, put the digests from this test's failure in `rules.json` under it.
"""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from agentgauge.agents.registry import KINDS, rules_of
from agentgauge.model.events import Event, Topic
from tests.support import product, recordings

DIGESTS = json.loads((Path(__file__).parent / "rules.json").read_text())


def digest(name, home):
    """The recording keeps its own times, because some keys hold them."""
    shutil.rmtree(home)
    source = recordings.FOLDER / name
    if (source / "home").exists():
        shutil.copytree(source / "home", home)
    for dump, path in recordings.databases(name, home):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as database:
            database.executescript(f"PRAGMA synchronous=OFF; {dump.read_text()}")
    # A field that is added, and that stays empty, changes nothing.
    events = [msgspec.to_builtins(event) for event in product.events(Topic.SPEND, Event)]
    lines = sorted(json.dumps({k: v for k, v in event.items() if v}) for event in events)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:8]


@pytest.mark.parametrize("agent", sorted({*(kind.name for kind in KINDS), *DIGESTS}))
def test_a_reader_gives_what_its_number_stands_for(agent, home, monkeypatch):
    monkeypatch.chdir(home.parent)
    known = DIGESTS.get(agent, {}).get(str(rules_of(agent).number))
    names = known or [name for name in recordings.NAMES if name.startswith(f"{agent}/")]
    found = {name: digest(name, home) for name in names}
    assert found == known, f"Raise the number of {agent}, and add under it: {json.dumps(found)}"
