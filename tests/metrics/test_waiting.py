"""Waiting time is counted between scrapes, and only while someone scrapes."""

from types import SimpleNamespace

from agentgauge.metrics.waiting import WATCHED_SECONDS, WaitingTime


def session(state="waiting", agent="claude", parent=None):
    return SimpleNamespace(state=state, agent=agent, parent=parent)


def test_a_wait_that_begins_and_ends_between_two_scrapes_is_counted():
    waiting = WaitingTime()
    assert waiting.read([session("working")], 100) == {}
    waiting.on_sessions_changed([session(), session(), session(parent="claude:a")], 110)
    waiting.on_sessions_changed([session("idle"), session(agent="codex")], 115)
    assert waiting.read([], 160) == {"claude": 10, "codex": 45}


def test_counting_pauses_without_scrapes_and_never_goes_back():
    waiting = WaitingTime()
    waiting.read([session()], 0)
    waiting.on_sessions_changed([session(), session()], 5000)
    assert waiting.read([session()], 9000) == {"claude": WATCHED_SECONDS}
    assert waiting.read([], 9010) == {"claude": WATCHED_SECONDS + 10}
