"""The profile beside the least that any reader of the same logs must do, and beside ccusage."""

import json
import shutil
import sys

from tests.benchmarks import homes
from tests.benchmarks.measure import BIN, Result, cost
from tests.benchmarks.usage import ccusage, made, ratio

RUNS = 3
OURS = [BIN / "agentgauge", "profile", "--since", "all", "--json"]
LOADS = """
import json, pathlib
for path in pathlib.Path().glob(".c*/**/*.jsonl"):
    for line in path.open("rb"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""


def run(folder, options):
    home = options.home or made(folder / "home", 500e6)
    theirs = [options.ccusage or ccusage(), "daily", "--json", "--offline", "-z", "UTC"]
    store = {"AGENTGAUGE_HOME": str(folder / "store")}
    first, later, bare, peer = [], [], [], []
    for _ in range(RUNS):
        shutil.rmtree(folder / "store", ignore_errors=True)
        first.append(cost(OURS, home, **store))
        later.append(cost(OURS, home, **store))
        bare.append(cost([sys.executable, "-c", LOADS], home))
        peer.append(cost(theirs, home))
    assert first[0].output == later[0].output
    assert len(json.loads(first[0].output)["rows"]) > 5
    yield ratio("First profile's CPU against json.loads", first, bare, 2.5)
    yield ratio("Later profile's CPU against ccusage", later, peer, 0.5)
    yield appended_turn(folder)

    if options.tenfold or not options.home:
        tenfold = options.tenfold or made(folder / "tenfold", 5000e6)
        shutil.rmtree(folder / "store")
        runs = [cost(OURS, tenfold, **store) for _ in range(2)]
        detail = f"first {runs[0].seconds:.1f} s, later {runs[1].seconds:.2f} s"
        peak = max(run.megabytes for run in runs)
        yield Result("Profile's peak memory at ten times the size", peak, " MB", 150, detail)


def appended_turn(folder):
    """A profile after one more turn, in a long session and in a short one."""
    runs = {}
    for megabytes in (1, 100):
        home = folder / f"live-{megabytes}"
        log = homes.long_log(home, megabytes * 10**6)
        cost(OURS, home)
        runs[megabytes] = []
        for turn in range(5):
            log.prompt().reply(60_000 + turn)
            runs[megabytes].append(cost(OURS, home))
    return ratio("Profile of a turn after 100 MB, against 1 MB", runs[100], runs[1], 1.5)
