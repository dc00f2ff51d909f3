"""Other processes may read the logs, and the history is the same as without them."""

import os
import subprocess
import sys

import msgspec
import pytest
from msgspec.structs import replace

from agentgauge.config import settings
from agentgauge.history import database, index, parallel_reading, reader_process, sources
from agentgauge.history.reader_process import Job
from agentgauge.system import detached_process
from tests.support import recordings
from tests.support.compressed import compress
from tests.support.history import column, total
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.systems import sampled_under_wine

TABLES = ("requests", "unlogged", "sessions", "sources", "limit_readings", "fork_origins", "slots")
RECORDINGS = (
    *("claude/compact", "claude/fork", "claude/rename", "claude/subagent", "claude/worktree"),
    *("codex/compressed", "codex/resume-and-fork", "codex/rewind", "codex/subagents"),
    *("copilot/tools", "gemini/tools", "pi/tools", "qoder/constructed-counted", "qwen/tools"),
)


@pytest.fixture(autouse=True)
def answered(monkeypatch):
    """Shares out even the smallest logs, and lists those that a reader has answered for."""
    monkeypatch.setattr(index, "_PARALLEL_BYTES", 0)
    monkeypatch.setattr(parallel_reading, "_SMALLEST_SHARE", 1)
    monkeypatch.setattr(parallel_reading, "_STORING_COST", 100)
    monkeypatch.setattr(parallel_reading, "_spare_cores", lambda: 2)
    paths, answer_for = [], parallel_reading.Readers.answer_for

    def listing(readers, source):
        if answer := answer_for(readers, source):
            paths.append(source.log.path)
        return answer

    monkeypatch.setattr(parallel_reading.Readers, "answer_for", listing)
    return paths


def update(**options):
    with database.opened() as history:
        return index.update(history, settings.load()[0], **{"in_parallel": True} | options)


def new_history(in_parallel):
    """Returns the rows of a history that is made from nothing, without the time of the run."""
    database.file().unlink(missing_ok=True)
    assert update(in_parallel=in_parallel) == []
    with database.opened() as history:
        history.execute("UPDATE requests SET run = run > 0")
        history.execute("DELETE FROM sources WHERE session = ''")
        return {table: history.execute(f"SELECT * FROM {table}").fetchall() for table in TABLES}


@pytest.mark.parametrize("name", RECORDINGS)
@sampled_under_wine
def test_every_row_is_the_same(name, home, answered):
    with recordings.playing(name, home):
        assert new_history(in_parallel=True) == new_history(in_parallel=False)
    assert answered


def test_a_later_run_reads_on_from_a_reader_s_cursor(answered):
    claude, codex = ClaudeLog().prompt().reply(20_000), CodexLog(0).turn(20_000)
    update()
    claude.prompt().reply(30_000)
    new = CodexLog(1).turn(20_000)
    update()
    assert sorted(answered) == sorted(str(log.path) for log in (claude, codex, new))
    assert column("requests") == {claude.id: 2, codex.id: 1, new.id: 1}


@pytest.mark.parametrize("readers", [1, 2])
def test_logs_that_two_folders_both_lead_to(readers, monkeypatch, answered):
    logs = [CodexLog(number).turn(20_000 + number) for number in range(4)]
    expected, listed = new_history(in_parallel=False), sources._all
    monkeypatch.setattr(sources, "_all", lambda agents: [*listed(agents), *listed(agents)])
    monkeypatch.setattr(parallel_reading, "_spare_cores", lambda: readers)
    assert new_history(in_parallel=True) == expected
    assert sorted(answered) == [str(log.path) for log in logs]


def test_an_answer_for_another_log_is_not_stored(monkeypatch, answered):
    first, _ = (CodexLog(number).turn(20_000 + number) for number in range(2))
    expected, job = new_history(in_parallel=False), parallel_reading._job
    monkeypatch.setattr(
        parallel_reading, "_job", lambda *a: replace(job(*a), path=bytes(first.path))
    )
    assert new_history(in_parallel=True) == expected
    assert answered == [str(first.path)]


def test_a_reindex_corrects_rows_and_finds_a_title_that_is_far_from_the_end(answered):
    log = ClaudeLog().prompt().reply(20_000).write({"type": "ai-title", "aiTitle": "Named"})
    before = total()
    log.result("x" * 2**20)
    with database.opened() as history:
        history.execute("UPDATE requests SET output = 999999")
    update(from_the_start=True)
    assert (answered, total(), column("title")) == ([str(log.path)], before, {log.id: "Named"})


def test_a_log_that_cannot_be_read_is_reported_and_the_others_count(answered):
    broken, *others = [CodexLog(number).turn(20_000) for number in range(5)]
    compress(broken)
    (path,) = broken.path.parent.glob("*.zst")
    path.write_bytes(b"not compressed")
    os.utime(path, (0, 0))
    (warning,) = update()
    assert warning.startswith(f"Cannot read {path}: it is not valid zstd")
    assert sorted(answered) == [str(log.path) for log in others]


def running(code):
    return lambda _, **streams: subprocess.Popen([sys.executable, "-c", code], **streams)


def refusing(*_, **__):
    raise OSError("There are too many processes.")


@pytest.mark.parametrize(
    "start",
    [
        refusing,
        running("pass"),
        running("import sys; sys.stdout.buffer.write(bytes([0, 0, 0, 9, 0x93]))"),
        running("print('Hello from sitecustomize')"),
    ],
    ids=["not started", "silent", "cut off", "other output"],
)
def test_the_indexer_reads_what_a_reader_fails_to(start, monkeypatch, answered):
    for number in range(4):
        CodexLog(number).turn(20_000)
    monkeypatch.setattr(detached_process, "start", start)
    assert (update(), answered) == ([], [])
    assert list(column("requests").values()) == [1] * 4


def test_an_interruption_ends_the_readers(monkeypatch):
    CodexLog().turn(20_000)
    readers, start = [], running("import time; time.sleep(600)")
    monkeypatch.setattr(
        detached_process, "start", lambda *a, **k: readers.append(start(*a, **k)) or readers[-1]
    )

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(parallel_reading.Readers, "answer_for", interrupt)
    with pytest.raises(KeyboardInterrupt):
        update()
    assert [reader.poll() is not None for reader in readers] == [True]


def job_for(log, home):
    return Job("codex", bytes(home / ".codex"), bytes(log.path), log.path.stat().st_size, False)


def test_a_reader_stops_when_the_indexer_has_gone(home):
    job = job_for(CodexLog().turn(20_000), home)
    # A reader that went on to the end would fail at this job instead.
    last = replace(job, agent="no such agent")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", reader_process.__name__], **pipes) as reader:
        reader.stdout.close()
        with reader.stdin:
            reader.stdin.write(msgspec.msgpack.encode([job] * 10_000 + [last]))
        assert b"in _send" in reader.stderr.read()


def test_a_log_with_very_many_requests_is_left_to_the_indexer(home, monkeypatch):
    monkeypatch.setattr(reader_process, "_MOST_ROWS", 10)
    short, long = CodexLog(0).turn(20_000), CodexLog(1)
    for tokens in range(11):
        long.turn(20_000 + tokens)
    assert reader_process.answer(job_for(short, home)) is not None
    assert reader_process.answer(job_for(long, home)) is None


@pytest.mark.parametrize(("cores", "smallest_share"), [(0, 1), (2, 10**6)])
def test_no_reader_starts_without_a_core_or_enough_work(cores, smallest_share, monkeypatch):
    monkeypatch.setattr(parallel_reading, "_spare_cores", lambda: cores)
    monkeypatch.setattr(parallel_reading, "_SMALLEST_SHARE", smallest_share)
    monkeypatch.delattr(detached_process, "start")
    log = CodexLog().turn(20_000)
    assert (update(), column("requests")) == ([], {log.id: 1})
