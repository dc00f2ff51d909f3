"""Parts add up to the gauge, and rows to the usage report, for every recording and every cut."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentgauge.agents import registry
from agentgauge.agents.gemini import log as gemini_log
from agentgauge.config.settings import Settings
from agentgauge.conversation.requests import RequestExplainer
from agentgauge.history.parts.ledger import Ledger
from agentgauge.model.events import Compaction, Part, Prefix, Request, Rewind
from agentgauge.sessions.context import measure
from agentgauge.sessions.log_reader import LogReader
from agentgauge.system import paths
from tests.support import history, product, profiles, recordings
from tests.support.systems import sampled_under_wine


def assert_parts_add_up_to_the_gauge():
    for key, row in product.sessions().items():
        parts = profiles.context(key)
        assert sum(parts.values()) == (row["context"]["tokens"] or 0)
        assert all(tokens > 0 for tokens in parts.values())


def assert_rows_add_up_to_usage():
    found, used = profiles.profile(), history.total()
    sent = used["inputTokens"] + used["cacheReadTokens"] + used["cacheWriteTokens"]
    for rows in (found.rows, found.kinds, [found.total]):
        assert sum(row.sent_tokens for row in rows) == sent
        assert sum(row.output_tokens for row in rows) == used["outputTokens"]
        cost = sum(row.cost_usd or 0 for row in rows)
        assert cost == pytest.approx(used["costUsd"] or 0, abs=1e-6)
        assert all(min(r.sent_tokens, r.output_tokens, r.cost_usd or 0) >= 0 for r in rows)
    # The sums would also hold if the difference had merely been booked as `other`.
    assert "notProfiled" not in [gap.kind for gap in found.gaps]
    return found


class GrowingLog:
    """Follows one log as the gauge and the profile both do, which is quick enough for each line."""

    def __init__(self, agent, log):
        self.agent, self.log = agent, log
        self.reader, self.explainer, self.cursor = LogReader(log), RequestExplainer(), None

    def check(self):
        """Returns whether the new line changed the spend."""
        events = []
        for batch in self.log.read(self.agent.profile_topics, self.cursor):
            self.explainer = RequestExplainer() if batch.restarted else self.explainer
            self.cursor, events = batch.cursor, events + batch.events
        list(self.explainer.feed(events))
        self.reader.catch_up_fully()
        tokens = measure(self.agent, self.reader.digest, Settings()).tokens or 0
        parts = self.explainer.parts_at(tokens)
        assert sum(parts.values()) == tokens
        assert all(size > 0 for size in parts.values())
        return any(isinstance(event, Request) for event in events)


@pytest.mark.parametrize("name", recordings.NAMES)
@sampled_under_wine
def test_every_cut_of_a_recording(name, home, monkeypatch):
    """Each log grows a line at a time, as the agent wrote it, so every cut resumes the last."""
    monkeypatch.setattr(gemini_log, "_SETTLING_SECONDS", 0)
    recordings.lay_out(name, home)
    found = [(agent, log) for agent in registry.agents(Settings()) for log in agent.logs()]
    logs = {Path(log.path): GrowingLog(agent, log) for agent, log in found}
    files = sorted(path for path in logs if path.suffix == ".jsonl")
    lines = {path: path.read_bytes().splitlines(keepends=True) for path in files}
    for path in files:
        path.unlink()
    for path in files:
        for line in lines[path]:
            with path.open("ab") as file:
                file.write(line)
            if logs[path].check():
                assert_rows_add_up_to_usage()
    assert_parts_add_up_to_the_gauge()
    resumed = assert_rows_add_up_to_usage()
    # Reading the logs anew, in one go, gives the very same rows.
    shutil.rmtree(paths.home() / "run/parts", ignore_errors=True)
    with closing(sqlite3.connect(paths.home() / "history.db")) as database, database:
        database.execute("DELETE FROM parts")
    assert profiles.profile().rows == resumed.rows


@pytest.mark.parametrize("name", [name for name in recordings.NAMES if name.startswith("opencode")])
@sampled_under_wine
def test_every_cut_of_a_database(name, home):
    recordings.lay_out(name, home)
    for path in home.rglob("opencode.db"):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            tables = {row[0] for row in database.execute("SELECT name FROM sqlite_schema")}
            for table in sorted(tables & {"message", "session_message"}):
                last = f"SELECT id FROM {table} ORDER BY time_created DESC, id DESC LIMIT 1"
                while database.execute(f"DELETE FROM {table} WHERE id IN ({last})").rowcount:
                    shutil.rmtree(paths.home(), ignore_errors=True)
                    assert_parts_add_up_to_the_gauge()
                    assert_rows_add_up_to_usage()


COUNTS = st.sampled_from([0, 1, 40, 900, 30_000, 400_000])
KEYS = st.sampled_from("abcdefgh")
KINDS = ["prompt", "reply", "thinking", "call", "read", "injected", "summary", "tools"]
PARTS = st.builds(Part, st.none(), st.sampled_from(KINDS), KEYS, COUNTS, KEYS, st.booleans())
EVENTS = st.one_of(
    PARTS,
    PARTS,
    st.builds(
        Request,
        st.sampled_from([1.0, 1000.0, 100_000.0]),
        key=KEYS,
        model=st.sampled_from("mn"),
        aside=st.sampled_from([False, False, False, True]),
        **dict.fromkeys(["input", "cache_read", "cache_write", "output", "reasoning"], COUNTS),
    ),
    st.builds(Prefix, st.none(), st.lists(PARTS, max_size=3).map(tuple)),
    st.builds(Compaction, st.none(), st.booleans()),
    st.builds(Rewind, st.none(), KEYS),
)


@settings(max_examples=200)
@given(st.lists(EVENTS, min_size=4, max_size=25), COUNTS)
def test_any_order_of_events(events, gauge):
    explainer, ledger = RequestExplainer(), Ledger()
    requests = []

    def charge(explained):
        for one in explained:
            ledger.charge(one, one.request.at)
            requests.append(one.request)

    charge(explainer.feed(events))
    parts = explainer.parts_at(gauge)
    assert sum(parts.values()) == gauge
    assert all(tokens > 0 for tokens in parts.values())
    charge(explainer.finish())
    sums = [part for day in ledger.sums(explainer.window) for part in day.parts]
    assert sum(part.sent for part in sums) == sum(request.sent for request in requests)
    assert sum(part.output for part in sums) == sum(request.output for request in requests)
    written = sum(request.cache_write for request in requests)
    assert sum(part.written for part in sums) == pytest.approx(written, abs=1e-3)
    assert all(part.sent >= 0 and part.output >= 0 for part in sums)
