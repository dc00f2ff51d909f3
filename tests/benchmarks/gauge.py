"""How soon the gauge appears and follows, and what it costs to leave running."""

import random
import subprocess
import sys
import time
from statistics import median

import psutil

from tests.benchmarks import homes
from tests.benchmarks.measure import Result, environment, paired_ratio, serving

APPENDS, STARTS, IDLE_SECONDS = 25, 21, 120
# The best case for polling: it looks at one size, and parses nothing.
POLLER = """
import os, sys, time
seen = None
while True:
    if (size := os.stat(sys.argv[1]).st_size) != seen:
        print(seen := size, flush=True)
    time.sleep(1)
"""
# It only answers the client's greeting, and sends an empty gauge.
BARE_SERVER = """
from pygls.lsp.server import LanguageServer
server = LanguageServer("bare", "1")
@server.feature("initialized")
def initialized(params):
    server.protocol.notify("agentgauge/sessionsChanged", {"sessions": []})
server.start_io()
"""


def run(folder, options):
    empty, large = folder / "empty", folder / "large"
    empty.mkdir()
    if options.home:
        homes.copy_logs(options.home, large)
    else:
        homes.add_old_logs(large, 5000)
    homes.add_old_chats(large, 500, workspaces=50)
    log = homes.long_log(large, 10**9)
    yield from first_gauge(empty, large)
    with serving(large) as server:
        server.wait_for(50_000)
        yield latency(server, log, large)
        yield from idle(psutil.Process(server.process.pid))


def first_gauge(empty, large):
    times = {"empty": [], "large": [], "bare": []}
    for name in [*times] * STARTS:
        started = time.perf_counter()
        other = {"command": [sys.executable, "-c", BARE_SERVER]} if name == "bare" else {}
        with serving(large if name == "large" else empty, **other) as server:
            snapshot = server.snapshot()
            times[name].append(time.perf_counter() - started)
        shown = [row["context"]["tokens"] for row in snapshot["sessions"]]
        assert shown == [50_000] * (name == "large")
    ours = median(times["large"])
    for name, words, target in (("empty", "an empty home", 1.5), ("bare", "bare pygls", 1.2)):
        other = median(times[name])
        detail = f"{ours * 1000:.0f} ms against {other * 1000:.0f} ms"
        value = paired_ratio(times["large"], times[name])
        yield Result(f"First gauge, against {words}", value, "x", target, detail)


def latency(server, log, home):
    ours, theirs, pauses = [], [], random.Random(1)
    command = [sys.executable, "-c", POLLER, log.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(home)) as poller:
        poller.stdout.readline()
        for tokens in range(60_000, 60_000 + APPENDS):
            time.sleep(pauses.random())
            started = time.perf_counter()
            log.reply(tokens)
            server.wait_for(tokens)
            ours.append(time.perf_counter() - started)
            poller.stdout.readline()
            theirs.append(time.perf_counter() - started)
        poller.kill()
    detail = f"{median(ours) * 1000:.1f} ms against {median(theirs) * 1000:.0f} ms"
    ratio = median(theirs) / median(ours)
    return Result("Append to notification, sooner than a 1 s poller", ratio, "x", 20, detail, True)


def idle(process):
    before = sum(process.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    used = sum(process.cpu_times()[:2]) - before
    detail = f"{used * 1000:.0f} ms in {IDLE_SECONDS} s"
    yield Result("Idle CPU, of one core", 100 * used / IDLE_SECONDS, "%", 0.2, detail)
    yield Result("Idle memory", process.memory_info().rss / 1e6, " MB", 80, "resident")
