"""No log makes one step of a reader long or large, and the steps end with the right figures."""

import itertools
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import pytest

from agentgauge.agents.codex.agent import Codex
from agentgauge.agents.parsing import lines, records
from agentgauge.edits.reader import EditReader
from agentgauge.sessions import log_reader
from agentgauge.sessions.log_reader import LogReader
from tests.support.compressed import compress
from tests.support.logs import CodexLog
from tests.support.systems import sampled_under_wine

MIB = 2**20
RECORD = b'{"type":"event_msg","payload":{"type":"agent_reasoning","text":"%s"}}\n' % (b"x" * 4000)
# Each has the text that is repeated, and the MiB that it fills.
FILLERS = {
    "newlines": (b"\n", 128),
    "tiny lines": (b'{}\n"\n', 128),
    "tiny lines between records": (b"{}\n" * 1000 + RECORD, 2),
    "short records": (b'{"type":"unknown"}\n', 1),
    "records": (RECORD, 32),
    "one line": (b"x", 128),
}


@pytest.fixture(autouse=True)
def one_batch_a_step(monkeypatch):
    monkeypatch.setattr(log_reader, "time", SimpleNamespace(thread_time=itertools.count().__next__))


@pytest.fixture
def parsed(monkeypatch):
    counted, parse = SimpleNamespace(lines=0), records.parse

    def counting(*given):
        counted.lines += 1
        return parse(*given)

    monkeypatch.setattr(records, "parse", counting)
    return counted


def reader_of(log):
    return next(LogReader(one) for one in Codex(log.root).logs() if one.session == log.thread)


def tokens(followed):
    return followed.digest.reading and followed.digest.reading.tokens


def filled(name, compressed):
    """Returns a log whose last figure lies behind the filler, and the length of its text."""
    (text, size), log = FILLERS[name], CodexLog().turn(20_000)
    start = log.path.read_bytes()
    end = log.turn(30_000).path.read_bytes()[len(start) :]
    log.path.write_bytes(start)
    blocks = [*[text * (MIB // len(text))] * size, b"\n", end]
    if compressed:
        compress(log, blocks)
    else:
        for block in blocks:
            log.raw(block)
    return log, len(start) + sum(map(len, blocks))


def steps(followed, parsed):
    """Returns the figures that were shown, and the most lines that one step parsed."""
    shown, most, step = set(), 0, followed.catch_up
    while step:
        parsed.lines = 0
        step()
        shown.add(tokens(followed))
        most, step = max(most, parsed.lines), followed.has_more_to_read and followed.read_more
    return shown - {None}, most


@pytest.mark.parametrize("forked", [False, True])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("name", FILLERS)
@sampled_under_wine
def test_each_step_is_bounded(name, compressed, forked, parsed):
    log, size = filled(name, compressed)
    if forked:
        log = CodexLog(2, history_base={"thread_id": log.thread, "end_byte_offset": size})
    tracemalloc.start()
    try:
        shown, most = steps(reader_of(log), parsed)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # In a plain log, a line is held until it passes the limit.
    held = lines.LINE_LIMIT if (name, compressed) == ("one line", False) else 0
    assert (shown, most < 2000, peak < held + 16 * MIB) == ({30_000}, True, True)


async def test_the_reader_of_edits_holds_no_huge_line_of_a_compressed_log():
    edits = EditReader(reader_of(filled("one line", compressed=True)[0]).log, "/repo")
    tracemalloc.start()
    try:
        await edits.catch_up()
        assert tracemalloc.get_traced_memory()[1] < 16 * MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["newlines", "records"])
def test_a_backlog_shows_the_old_figure_until_it_is_read(name, parsed):
    followed = reader_of(log := CodexLog().turn(20_000))
    followed.catch_up_fully()
    text = FILLERS[name][0]
    log.turn(25_000).raw(text * (8 * MIB // len(text))).turn(30_000)
    shown, most = steps(followed, parsed)
    assert (shown, tokens(followed), most < 2000) == ({20_000, 30_000}, 30_000, True)


def test_a_caller_that_only_catches_up_gets_to_the_end():
    followed = reader_of(filled("records", compressed=True)[0])
    for _ in range(200):
        followed.catch_up()
    assert tokens(followed) == 30_000


def test_a_new_line_does_not_wait_for_the_older_ones():
    log = CodexLog().prompt().raw(RECORD * 1000).count(20_000)
    followed = reader_of(log)
    followed.catch_up_fully()
    followed.read_more()
    log.count(30_000)
    followed.catch_up_fully()
    assert (tokens(followed), followed.digest.last_prompt_at) == (30_000, None)
    while followed.has_more_to_read:
        followed.read_more()
    assert (tokens(followed), bool(followed.digest.last_prompt_at)) == (30_000, True)


def test_a_damaged_compressed_log_is_not_read_again_until_it_changes(parsed):
    log, _ = filled("records", compressed=True)
    path = Path(f"{log.path}.zst")
    sound = path.read_bytes()
    path.write_bytes(sound + b"not zstd")
    (followed := reader_of(log)).catch_up_fully()
    assert "not valid zstd" in followed.error
    assert steps(followed, parsed)[1] == 0
    path.write_bytes(sound)
    followed.catch_up_fully()
    assert (tokens(followed), followed.error) == (30_000, None)
