"""Logs that are damaged, huge, moved or rewritten."""

import os
import time
import tracemalloc

import pytest

from agentgauge.agents import registry
from agentgauge.agents.parsing import jsonl, lines
from agentgauge.config.settings import Settings
from agentgauge.sessions import log_reader
from agentgauge.sessions.session_list import list_sessions
from agentgauge.sessions.tracker import Tracker
from tests.support import product
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.systems import WINDOWS


@pytest.fixture
def tracker():
    return Tracker(registry.agents(Settings()))


def tokens(tracker, since=0):
    tracker.rescan(since)
    return [row.context.tokens for row in list_sessions(tracker, Settings(), since, time.time())]


def broken(tracker):
    return sum(reader.broken for reader in tracker.readers())


def take_last_line(log):
    *kept, last = log.path.read_bytes().splitlines(keepends=True)
    log.path.write_bytes(b"".join(kept))
    return last


def test_a_half_written_line_waits_for_its_end(tracker):
    log = ClaudeLog().prompt().reply(20_000).reply(30_000)
    last = take_last_line(log)
    log.raw(last[:-20])
    assert (tokens(tracker), broken(tracker)) == ([20_000], 0)
    log.raw(last[-20:])
    assert (tokens(tracker), broken(tracker)) == ([30_000], 0)


@pytest.mark.parametrize(
    "line",
    [
        b'{"type": "assistant", "mess',
        b"\xff\xfe binary",
        b'{"type": "assistant", "message": {"usage": {"input_tokens": "many"}}}',
        b'{"type": "assistant", "message": {"usage": {"input_tokens": -5}}}',
        b'{"type": "user", "x": ' + b"[" * 100_000,
        b"[1, 2]",
        b"{}" * 1000,
    ],
    ids=["cut", "binary", "wrong type", "negative", "deep", "no object", "countless records"],
)
def test_a_broken_line_is_counted_and_the_rest_is_read(tracker, line):
    ClaudeLog().prompt().raw(line + b"\n").reply(30_000)
    assert (tokens(tracker), broken(tracker)) == ([30_000], 1)


def test_an_unknown_line_is_not_a_broken_one(tracker):
    ClaudeLog().prompt().write({"type": "novelty", "message": 7}).reply(30_000)
    CodexLog().write({"type": "novelty", "payload": [1]}).event("novelty", info=1).turn(30_000)
    assert (tokens(tracker), broken(tracker)) == ([30_000, 30_000], 0)


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b"}\n{", b"}{"),
    ],
    ids=["BOM", "CRLF", "blank lines", "no final newline", "records on one line"],
)
@pytest.mark.parametrize(
    "write", [lambda: ClaudeLog().prompt().reply(30_000), lambda: CodexLog().turn(30_000)]
)
def test_other_ways_to_save_a_log(tracker, write, save):
    log = write()
    clean = product.only()
    log.path.write_bytes(save(log.path.read_bytes()))
    assert product.only() == clean
    assert (tokens(tracker), broken(tracker)) == ([30_000], 0)


def test_lone_surrogates_lose_nothing_else(tracker):
    ClaudeLog().prompt("Cut \ud83d").reply(30_000, content=[{"type": "text", "text": "\ude00"}])
    assert (tokens(tracker), broken(tracker)) == ([30_000], 0)
    assert product.only()["title"] == "Cut ?"


def test_a_line_past_the_limit_is_skipped_without_being_held(tracker, monkeypatch):
    monkeypatch.setattr(lines, "LINE_LIMIT", 2**19)
    log = ClaudeLog().prompt().reply(20_000)
    tokens(tracker)
    log.raw(b'{"type": "user", "x": "' + b"x" * 3 * 2**20)
    tokens(tracker)
    log.raw(b"x" * 4 * 2**20 + b'"}\n').reply(30_000)
    tracemalloc.start()
    assert (tokens(tracker), broken(tracker)) == ([30_000], 1)
    assert tracemalloc.get_traced_memory()[1] < 2**21
    tracemalloc.stop()


def test_the_search_for_a_reading_goes_past_long_lines(tracker):
    log = ClaudeLog().prompt().result("x" * 2**20).reply(30_000)
    for _ in range(3):
        log.result("x" * 2**22)
    assert tokens(tracker) == [30_000]


def test_work_follows_the_appended_bytes(tracker, monkeypatch):
    log = ClaudeLog().prompt("The first prompt").reply(10_000)
    with log.path.open("r+b") as file:
        file.truncate(2**33)
    log.raw(b"\n").prompt("A later one").reply(20_000)
    ClaudeLog("old", age=3600).prompt().reply(99_000)
    monkeypatch.setattr(jsonl, "_LONGEST_HEAD", 2**18)
    parsed = []
    parse = jsonl.records.parse
    monkeypatch.setattr(jsonl.records, "parse", lambda *a: parsed.append(a[1]) or parse(*a))
    recently = time.time() - 900
    assert tokens(tracker, recently) == [20_000]
    assert len(parsed) == 3
    assert tracker.read_more_of_one()
    assert tracker.followed[log.id].reader.digest.titles == {"prompt": "The first prompt"}
    parsed.clear()
    log.reply(30_000)
    assert (tokens(tracker, recently), len(parsed)) == ([30_000], 1)


def test_a_backlog_is_joined_from_its_end_and_the_session_kept(tracker, monkeypatch):
    monkeypatch.setattr(log_reader, "LONGEST_REACH", 2**19)
    log = ClaudeLog().prompt().reply(20_000)
    tokens(tracker)
    log.raw(b"broken\n" * 10).result("x" * 2**21).reply(30_000)
    assert (tokens(tracker), broken(tracker)) == ([30_000], 0)
    assert tracker.followed[log.id].reader.digest.last_prompt_at is not None


def test_the_last_prompt_is_found_behind_much_output():
    ClaudeLog().prompt().result("x" * 2**20).prompt().result("x" * 9 * 2**20).reply(30_000)
    assert product.only()["lastPromptAt"] is not None


def test_a_whole_record_after_a_cut_one_on_the_same_line(tracker):
    log = CodexLog().turn(20_000).count(25_000)
    log.path.write_bytes(log.path.read_bytes()[:-40])
    log.count(30_000)
    assert (tokens(tracker), broken(tracker)) == ([30_000], 1)


def test_a_line_from_the_future_does_not_keep_a_turn_alive():
    ClaudeLog(age=7200).prompt(timestamp="2999-01-01T00:00:00Z").call(20_000)
    assert product.state() == ("unknown", None)


@pytest.mark.parametrize("padding", [0, 5000], ids=["the same size", "longer"])
@pytest.mark.parametrize("in_place", [True, False])
def test_a_replaced_log_is_read_anew(tracker, padding, in_place):
    log = ClaudeLog(age=10).prompt().reply(50_005)
    assert tokens(tracker) == [50_005]
    new = b" " * padding + log.path.read_bytes().replace(b"50000", b"20000")
    if not in_place:
        log.path.rename(log.path.with_suffix(".old"))
    log.path.write_bytes(new)
    assert tokens(tracker) == [20_005]


def test_a_truncated_log_and_a_deleted_one(tracker):
    log = ClaudeLog().prompt().reply(20_000).reply(30_000)
    assert tokens(tracker) == [30_000]
    take_last_line(log)
    assert tokens(tracker) == [20_000]
    log.path.unlink()
    assert tokens(tracker) == []


def test_a_moved_log_is_the_same_session(tracker):
    log = ClaudeLog().prompt().reply(20_000)
    tokens(tracker)
    moved = log.path.parent.with_name("-repo--claude-worktrees-x") / log.path.name
    moved.parent.mkdir()
    log.path = log.path.rename(moved)
    log.reply(30_000)
    assert tokens(tracker) == [30_000]


def test_an_old_log_that_grows_under_a_frozen_time(tracker):
    log = CodexLog(age=40 * 86_400).turn(20_000)
    before, recently = log.path.stat(), time.time() - 900
    assert tokens(tracker, recently) == []
    log.age = 0
    for figure in (30_000, 40_000):
        log.turn(figure)
        os.utime(log.path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert tokens(tracker, recently) == [figure]


def test_what_cannot_be_read_costs_only_its_own_rows(tracker, home):
    log = ClaudeLog().prompt().reply(20_000)
    (log.path.parent / "a-folder.jsonl").mkdir()
    (log.path.parent / "dangling.jsonl").symlink_to("absent")
    (log.path.parent / "loop").symlink_to(log.path.parent / "loop")
    if not WINDOWS:
        os.mkfifo(log.path.parent / "pipe.jsonl")
    (home / ".claude/sessions").write_text("a file where a folder should be")
    bad = CodexLog().path
    bad.rename(bad.with_suffix(".jsonl.zst"))
    assert tokens(tracker) == [20_000]


def test_an_unreadable_folder(tracker, monkeypatch):
    ClaudeLog().prompt().reply(20_000)
    CodexLog().turn(30_000)
    scandir = os.scandir

    # Permissions do not bind root, so the refusal is staged.
    def refusing(folder):
        if ".codex" in str(folder):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    assert tokens(tracker) == [20_000]
