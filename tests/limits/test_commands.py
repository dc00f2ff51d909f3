"""`limits` and `status` show each account's limits from the logs and the signals."""

import re
import time

import msgspec
import pytest

from agentgauge.cli.limit_lines import limit_lines_that_fit
from agentgauge.history import database
from agentgauge.limits import hint
from agentgauge.model.session import AccountLimit
from agentgauge.model.times import from_iso
from tests.support import product
from tests.support.limits import (
    claude_readings,
    claude_signal,
    codex_readings,
    in_hours,
    listed,
    rising,
)
from tests.support.logs import ClaudeLog, CodexLog


def figures(limits):
    return [(one["text"]["label"], one["usedPercent"], one["percentPerHour"]) for one in limits]


def test_status_and_limits_agree_without_a_history():
    reset = in_hours(2)
    codex_readings(CodexLog(1, age=4000), rising(60, 70, 30, until=30), reset)
    log = codex_readings(CodexLog(2, age=2000), rising(70, 80, 30), reset)
    claude_readings(ClaudeLog(age=4000).prompt(), rising(10, 16), in_hours(1))
    shown = product.status()["limits"]
    assert not database.file().exists()
    assert shown == listed()
    assert figures(shown) == [("Claude 5h", 16, 6), ("Codex 5h", 80, 20)]
    claude, codex = shown
    assert (claude["exhaustsAt"], claude["urgent"]) == (None, False)
    assert from_iso(codex["exhaustsAt"]) == pytest.approx(time.time() + 3600, abs=120)
    assert (codex["urgent"], codex["session"], codex["folder"]) == (True, log.id, str(log.root))
    for command in ("limits", "status"):
        printed = product.run(command).stdout
        assert re.search(r"Codex 5h +80% +\+20%/h +out at \d\d:\d\d, resets \d\d:\d\d", printed)
        assert "mostly aaaa1111" in printed


def test_an_ended_sessions_reading_shows_with_its_age_until_the_reset():
    week = {"used_percent": 93, "window_minutes": 10_080, "resets_at": in_hours(30)}
    readings = rising(40, 91, until=2 * 24 * 60)
    codex_readings(CodexLog(age=3 * 86_400), readings, in_hours(-46), secondary=week)
    assert figures(product.status()["limits"]) == [("Codex 7d", 93, None)]
    assert "seen 2d ago" in product.run("status").stdout


def test_each_folder_and_each_allowance_is_apart(home):
    reset = in_hours(2)
    product.configure(f"folders.codex = ['{home / 'work'}']")
    codex_readings(CodexLog(1), rising(80, 80), reset)
    codex_readings(CodexLog(2), rising(1, 7), reset, limit_id="spark", limit_name="Spark")
    codex_readings(CodexLog(3, root=home / "work"), rising(5, 5), reset)
    assert figures(listed()) == [
        ("Codex 5h (.codex)", 80, 0),
        ("Codex 5h Spark (.codex)", 7, 6),
        ("Codex 5h (work)", 5, 0),
    ]


def test_a_forks_copies_are_not_new_readings():
    reset = in_hours(2)
    parent = codex_readings(CodexLog(1, age=9000), rising(20, 50, until=80), reset)
    fork = CodexLog(2, age=0, forked_from_id=parent.thread)
    codex_readings(fork, [(0, used) for _, used in rising(20, 50)], reset)
    product.run("usage")
    (limit,) = listed()
    assert time.time() - from_iso(limit["seenAt"]) > 79 * 60
    assert product.sessions()[fork.id]["rateLimits"] == ()


def test_an_idle_status_line_does_not_make_a_reading_new():
    log, reset = ClaudeLog().prompt(), in_hours(2)
    claude_signal(log, 62, hook_event_name="UserPromptSubmit")
    claude_readings(log, [(61, 40), (60, 40)], reset)
    claude_signal(log, 59, hook_event_name="Stop")
    claude_readings(log, rising(40, 40, 50), reset)
    (limit,) = listed()
    assert (time.time() - from_iso(limit["seenAt"])) // 60 == 60


def test_a_long_log_is_read_back_far_enough():
    log, reset = CodexLog(age=4000), in_hours(2)
    for reading in rising(60, 80):
        codex_readings(log, [reading], reset).result("x" * 700_000)
    assert figures(product.status()["limits"]) == [("Codex 5h", 80, 20)]


def test_the_history_keeps_the_readings_of_deleted_files(home):
    codex = codex_readings(CodexLog(), rising(60, 80), in_hours(2))
    claude_readings(ClaudeLog().prompt(), rising(10, 16), in_hours(1))
    product.run("usage")
    for path in (codex.path, *database.file().parent.glob("signals/*")):
        path.unlink()
    assert figures(listed()) == [("Claude 5h", 16, 6), ("Codex 5h", 80, 20)]


def test_unusable_readings_are_left_out_and_cost_no_request():
    log = codex_readings(CodexLog(), [(5, 30), (4, -1), (3, 1e300), (-600, 99)], in_hours(12))
    log.age = 0
    log.count(20_000, rate_limits={"primary": {"used_percent": "much"}})
    assert len(product.requests()) == 5
    product.run("usage")
    assert figures(listed()) == [("Codex 5h", 30, None)]


def test_limits_does_not_wait_for_a_writer_of_the_history():
    stored = codex_readings(CodexLog(), rising(60, 80), in_hours(2))
    listed()
    stored.path.unlink()
    claude_readings(ClaudeLog().prompt(), rising(10, 16), in_hours(1))
    with database.opened() as history:
        history.execute("BEGIN IMMEDIATE")
        assert figures(listed()) == [("Claude 5h", 16, 6), ("Codex 5h", 80, 20)]


def test_a_damaged_history_still_leaves_the_logs():
    codex_readings(CodexLog(), rising(60, 80), in_hours(2))
    database.file().parent.mkdir()
    database.file().write_text("not a database" * 100)
    done = product.run("limits")
    assert "+20%/h" in done.stdout
    assert "damaged" in done.stderr


def test_the_hint_is_for_claude_without_our_status_line():
    words = "agentgauge install --statusline"
    assert words not in product.run("limits").stdout
    ClaudeLog().prompt()
    assert product.run("limits").stdout.count(words) == 1
    assert words not in product.run("status").stdout
    assert [hint.is_first_time(), hint.is_first_time()] == [True, False]
    product.run("install", "--statusline")
    assert words not in product.run("limits").stdout


def test_a_log_that_an_older_reader_indexed_yields_its_readings():
    log = codex_readings(CodexLog(), rising(60, 80), in_hours(2))
    product.run("usage")
    with database.opened() as history:
        history.execute("DELETE FROM limit_readings")
        # Format 1 stored the release in this column.
        history.execute("UPDATE sources SET rules = '0.1.0'")
    product.run("usage")
    log.path.unlink()
    assert figures(listed()) == [("Codex 5h", 80, 20)]


def test_the_line_has_the_limit_of_a_folder_behind_a_link(home):
    (home / "real").mkdir()
    (home / ".codex").symlink_to(home / "real")
    codex_readings(CodexLog().prompt(), [(0, 91)], in_hours(2))
    assert product.run("line", "--all", "--format", "{limit}").stdout == "5h 91%\n"


def test_a_full_screen_keeps_the_urgent_limit_and_what_matters_of_it():
    week = {"used_percent": 85, "window_minutes": 10_080, "resets_at": in_hours(30)}
    codex_readings(CodexLog(), rising(60, 80), in_hours(2), secondary=week)
    limits = msgspec.convert(listed(), list[AccountLimit])
    assert len(limit_lines_that_fit(limits, 80, 5, time.time())) == 2
    (line,) = limit_lines_that_fit(limits, 45, 0, time.time())
    assert re.fullmatch(r"Codex 5h  80%  out at \S+, resets \S+", line.plain)


def test_a_stale_figure_after_a_long_pause_is_neither_the_use_nor_the_start_of_a_pace():
    reset = in_hours(1)
    claude_readings(ClaudeLog("busy").prompt(), [(150, 70)], reset)
    woken = claude_readings(ClaudeLog("woken").prompt(), [(22, 40)], reset)
    assert figures(listed()) == [("Claude 5h", 70, None)]
    claude_readings(woken, [(19, 71), (9, 72), (0, 74)], reset)
    assert figures(listed()) == [("Claude 5h", 74, 9.5)]


def test_use_on_another_device_during_a_pause_is_no_pace():
    log, reset = ClaudeLog().prompt(), in_hours(2)
    claude_readings(log, [(100, 88)], reset)
    claude_signal(log, 13, hook_event_name="UserPromptSubmit")
    claude_readings(log, [(13, 88), (12, 93), (6, 93), (0, 93)], reset)
    assert figures(listed()) == [("Claude 5h", 93, 0)]
