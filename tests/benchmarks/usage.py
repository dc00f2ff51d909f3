"""The usage report beside ccusage, on the same logs."""

import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

from tests.benchmarks import homes
from tests.benchmarks.measure import BIN, Result, cost, paired_ratio

RUNS = 9
OURS = [BIN / "agentgauge", "usage", "--since", "all", "--timezone", "UTC", "--json"]


def run(folder, options):
    home = options.home or made(folder / "home", 500e6)
    theirs = [options.ccusage or ccusage(), "daily", "--json", "--offline", "-z", "UTC"]
    store = {"AGENTGAUGE_HOME": str(folder / "store")}
    first, later, peer = [], [], []
    for _ in range(RUNS):
        shutil.rmtree(folder / "store", ignore_errors=True)
        first.append(cost(OURS, home, **store))
        later.append(cost(OURS, home, **store))
        peer.append(cost(theirs, home))
    assert first[0].output == later[0].output
    requests = json.loads(first[0].output)["total"]["requests"]
    yield ratio("First report's CPU against ccusage", first, peer, 1.3, ceiling=3)
    yield ratio("Later report's CPU against ccusage", later, peer, 0.15, ceiling=0.19)
    us, them = ([run.elapsed for run in runs] for runs in (first, peer))
    detail = f"{median(us):.2f} s against {median(them):.2f} s"
    name = "First report by the clock, against ccusage"
    yield Result(name, paired_ratio(us, them), "x", 1.3, detail, ceiling=4)
    yield Result(
        "First report's peak memory",
        max(r.megabytes for r in first),
        " MB",
        150,
        f"{requests:,} requests",
    )

    if options.tenfold or not options.home:
        tenfold = options.tenfold or made(folder / "tenfold", 5000e6)
        yield from at_ten_times_the_size(home, tenfold, folder / "store")


def at_ten_times_the_size(home, tenfold, store):
    def first(logs):
        shutil.rmtree(store)
        return cost(OURS, logs, AGENTGAUGE_HOME=str(store))

    # This puts the logs into the system's cache, where the smaller home's are.
    first(tenfold)
    small, large, ratios = [], [], []
    # Small runs stand on both sides of each large one, since the machine's speed comes and goes.
    for _ in range(3):
        small += [first(home) for _ in range(2)]
        large.append(first(tenfold))
        small += [first(home) for _ in range(2)]
        ratios.append(large[-1].seconds / seconds(small[-4:]))
    detail = f"{seconds(large):.1f} s against {seconds(small):.2f} s"
    yield Result("First report's CPU at ten times the size", median(ratios), "x", 10, detail)
    yield Result("Its peak memory", max(run.megabytes for run in large), " MB", 150, "resident")


def ratio(name, ours, theirs, target, ceiling=None):
    value = paired_ratio([run.seconds for run in ours], [run.seconds for run in theirs])
    detail = f"{seconds(ours):.3g} s against {seconds(theirs):.3g} s"
    return Result(name, value, "x", target, detail, ceiling=ceiling)


def seconds(runs):
    return median(run.seconds for run in runs)


def made(home, size):
    homes.add_history(home, size)
    return home


def ccusage():
    """Its native program, so that Node's start-up does not count against it."""
    prefix = Path(".tools/ccusage").absolute()
    system = f"{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"
    program = prefix / f"node_modules/@ccusage/ccusage-{system}/bin/ccusage"
    if not program.exists():
        options = ["--ignore-scripts", "--no-package-lock", "--silent"]
        subprocess.run(
            ["npm", "install", "--prefix", prefix, *options, "ccusage@20.0.24"], check=True
        )
        program.chmod(0o755)
    return program
