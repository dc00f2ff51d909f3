"""A brief beside the least that any reader of the same log must do."""

import sys
from statistics import median

from tests.benchmarks.measure import BIN, Result, cost, paired_ratio
from tests.benchmarks.waste import LOADS, long_session

RUNS = 5


def run(folder, options):
    log = long_session(folder, 10**8)
    ours, bare = [], []
    for _ in range(RUNS):
        ours.append(cost([BIN / "agentgauge", "handoff", log.stem, "--print"], folder))
        bare.append(cost([sys.executable, "-c", LOADS, log], folder).seconds)
    assert b"## Present goal" in ours[0].output
    seconds = [one.seconds for one in ours]
    detail = f"{median(seconds):.2f} s against {median(bare):.2f} s"
    yield Result(
        "Brief of a 100 MB log, against json.loads", paired_ratio(seconds, bare), "x", 1, detail
    )
    yield Result("Its peak memory", max(one.megabytes for one in ours), " MB", 100, "resident")
