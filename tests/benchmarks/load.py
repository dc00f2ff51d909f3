"""The gauge under load: a long log, a million lines, and a burst."""

import json

import psutil

from tests.benchmarks.measure import BIN, Result, cost, serving
from tests.benchmarks.usage import ccusage, ratio
from tests.benchmarks.waste import long_session
from tests.support.logs import ClaudeLog, CodexLog

RUNS = 7


def run(folder, options):
    yield status(folder / "status", options)
    yield million(folder / "million")
    yield burst(folder / "burst")


def status(home, options):
    log = long_session(home, 10**8)
    feed = {"session_id": log.stem, "transcript_path": str(log), "cwd": str(home)}
    feed["model"] = {"id": "claude-sonnet-4-6", "display_name": "Sonnet"}
    feed["workspace"] = {"current_dir": str(home), "project_dir": str(home)}
    peer = [options.ccusage or ccusage(), "statusline", "--offline", "--no-cache"]
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(cost([BIN / "agentgauge", "status", "--all", "--since", "all"], home))
        theirs.append(cost(peer, home, json.dumps(feed).encode(), TMPDIR=str(home)))
    assert b"%" in ours[0].output
    assert b"%" in theirs[0].output
    return ratio("Status on a 100 MB log, against ccusage", ours, theirs, 0.2, ceiling=0.35)


def million(home):
    log = ClaudeLog(root=home / ".claude").prompt()
    start = log.path.stat().st_size
    for _ in range(500):
        log.call(20_000).result()
    block, memory = log.path.read_bytes()[start:], []
    with serving(home) as server:
        for thousand in range(1, 1001):
            log.raw(block).reply(30_000 + thousand)
            server.wait_for(30_000 + thousand)
            if thousand in (100, 1000):
                memory.append(psutil.Process(server.process.pid).memory_info().rss / 1e6)
    detail = f"{memory[1]:.1f} MB against {memory[0]:.1f} MB at a tenth"
    return Result("Memory after a million appended lines", memory[1] / memory[0], "x", 1.1, detail)


def burst(home):
    logs = [CodexLog(number, root=home / ".codex").prompt().count(1000) for number in range(20)]
    with serving(home) as server:
        server.wait_for(1000)
        for line in range(10_000):
            logs[line % 20].count(20_000 + line)
        count, figures = 0, []
        while figures != list(range(29_980, 30_000)):
            figures = sorted(row["context"]["tokens"] for row in server.snapshot()["sessions"])
            count += 1
    return Result("Notifications for 10,000 lines in 20 sessions", count, "", 100, "figures right")
