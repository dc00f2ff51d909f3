"""The background index with many windows and many logs, and the gauge beside a hostile log."""

import itertools
import os
import time
from contextlib import ExitStack
from statistics import median

import psutil

from tests.benchmarks import homes
from tests.benchmarks.measure import Result, paired_ratio, serving, wait_for_backlog
from tests.support.compressed import compress
from tests.support.logs import ClaudeLog, CodexLog

TURNS = 5


def run(folder, options):
    yield six_windows(folder / "windows")
    few, many = (turn(folder / str(count), count) for count in (500, 50_000))
    detail = (
        f"{many[1]:.2f} s against {few[1]:.2f} s; the first index and profile took {many[0]:.1f} s"
    )
    yield Result(
        "A turn's indexing with 50,000 logs, against 500", many[1] / few[1], "x", 2, detail
    )
    yield expanding_logs(folder / "expanding")


def six_windows(home):
    homes.add_small_logs(home, 5000)
    live_log(home)
    runs = {1: [], 6: []}
    for count in (1, 6) * 5:
        for file in home.glob(".agentgauge/history.db*"):
            file.unlink()
        with ExitStack() as stack:
            servers = [stack.enter_context(serving(home)) for _ in range(count)]
            for server in servers:
                wait_for_spend(server, 1)
            wait_for_backlog(home, *servers)
            runs[count].append(sum(map(indexing_seconds, servers)))
    one, six = median(runs[1]), median(runs[6])
    detail = f"{six:.2f} s against {one:.2f} s"
    value = paired_ratio(runs[6], runs[1])
    return Result("Six windows' first index, against one's", value, "x", 1.3, detail)


def turn(home, count):
    """Returns the CPU time of the first index, and that of a turn's."""
    homes.add_small_logs(home, count)
    log, spent = live_log(home), []
    with serving(home) as server:
        for requests in range(1, TURNS + 2):
            wait_for_spend(server, requests)
            wait_for_backlog(home, server)
            spent.append(indexing_seconds(server))
            log.prompt().reply(20_000 + requests)
    return spent[0], median(after - before for before, after in itertools.pairwise(spent))


def expanding_logs(home):
    """Times a live session's lines while four small files expand to 256 MiB each."""
    record = b'{"type":"event_msg","payload":{"type":"agent_reasoning","text":"Thinking."}}\n'
    log, waits = live_log(home), []
    with serving(home) as server:
        wait_for_spend(server, 1)
        for number, text in enumerate((b"\n", b"{}\n", b"x", record)):
            block = text * (2**20 // len(text))
            packed = compress(CodexLog(number, root=home / "staged").turn(1000), [block] * 256)
            (folder := home / ".codex/sessions/2026/01/02").mkdir(parents=True, exist_ok=True)
            packed.rename(folder / packed.name)
        process = psutil.Process(server.process.pid)
        memory = 0
        for tokens in range(30_000, 30_100):
            time.sleep(0.1)
            started = time.perf_counter()
            log.reply(tokens)
            server.wait_for(tokens)
            waits.append(time.perf_counter() - started)
            memory = max(memory, process.memory_info().rss / 1e6)
        for indexer in process.children():
            indexer.kill()
    detail = f"the slowest of 100 took {max(waits) * 1000:.0f} ms"
    return Result("Memory beside logs that expand to 1 GiB", memory, " MB", 80, detail)


def live_log(home):
    return ClaudeLog(root=home / ".claude").prompt().reply(20_000).register(os.getpid())


def wait_for_spend(server, requests):
    while all(
        (row["spend"] or {}).get("requests") != requests for row in server.snapshot()["sessions"]
    ):
        pass


def indexing_seconds(server):
    """The indexers and the profilers are the server's only children."""
    times = psutil.Process(server.process.pid).cpu_times()
    return times.children_user + times.children_system
