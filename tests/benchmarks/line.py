"""What a status bar pays for each call of `agentgauge line`."""

import json
import shutil
import subprocess
import sys
import time
from statistics import median

from tests.benchmarks import homes
from tests.benchmarks.measure import (
    BIN,
    Result,
    cost,
    environment,
    paired_ratio,
    serving,
    wait_for_backlog,
)
from tests.support.logs import ClaudeLog, CodexLog

QUICK_RUNS, SLOW_RUNS = 40, 15
LINE = [BIN / "agentgauge", "line", "--all"]
BARE = [sys.executable, "-c", "pass"]


def run(home, options):
    log = homes.long_log(home, 10**7)
    for number in range(5):
        ClaudeLog(f"session-{number}", home, root=home / ".claude").prompt().reply(50_000)
        CodexLog(number, home, root=home / ".codex").prompt().count(50_000)
    payload = {"session_id": log.session, "cost": {"total_cost_usd": 1}}
    hook = [BIN / "agentgauge-hook", "claude", "--statusline"]
    cost(LINE, home)
    with serving(home) as server:
        server.wait_for_spend()
        wait_for_backlog(home, server)
        while not list(home.glob(".agentgauge/run/line/*.json")):
            time.sleep(0.1)
        yield compared("`line` beside a server, against bare Python", LINE, BARE, 3, home)
        if shutil.which("tmux"):
            yield in_tmux(home)
        name = "Claude's status line, against bare Python"
        yield compared(name, hook, BARE, 3, home, json.dumps(payload).encode())
    status = [BIN / "agentgauge", "status", "--all"]
    yield compared("`line` alone, against `status`", LINE, status, 1, home, runs=SLOW_RUNS)


def in_tmux(home):
    """Includes the CPU time of the tmux client that it starts."""
    tmux = ["tmux", "-S", home / "tmux"]
    subprocess.run([*tmux, "new-session", "-d", "sh"], env=environment(home), cwd=home, check=True)
    try:
        command = [BIN / "agentgauge", "line", "--style", "tmux", "--pane", "%0"]
        name = "`line` for a tmux pane, against bare Python"
        return compared(name, command, BARE, 3, home, TMUX=f"{home / 'tmux'},0,-1")
    finally:
        subprocess.run([*tmux, "kill-server"], env=environment(home), check=True)


def compared(name, command, baseline, target, home, stdin=b"", runs=QUICK_RUNS, **variables):
    ours, theirs = [], []
    for _ in range(runs):
        ours.append(cost(command, home, stdin, **variables))
        theirs.append(cost(baseline, home))
    assert b"%" in ours[-1].output
    us, them = ([one.seconds for one in costs] for costs in (ours, theirs))
    detail = f"{median(us) * 1000:.0f} ms against {median(them) * 1000:.0f} ms of CPU"
    return Result(name, paired_ratio(us, them), "x", target, detail)
