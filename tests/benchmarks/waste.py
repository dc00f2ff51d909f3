"""Waste analysis beside the least that any reader of the same log must do."""

import json
import re
import sys
from statistics import median

from tests.benchmarks import homes
from tests.benchmarks.measure import BIN, Result, cost
from tests.support.logs import ClaudeLog

RUNS = 3
LOADS = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"


def run(folder, options):
    costs = {}
    for megabytes in (100, 200):
        home = folder / str(megabytes)
        log = long_session(home, megabytes * 10**6)
        runs = [cost([BIN / "agentgauge", "waste", "--all", "--json"], home) for _ in range(RUNS)]
        assert json.loads(runs[0].output)["findings"]
        costs[megabytes] = median(run.seconds for run in runs)
        if megabytes == 100:
            bare = median(
                cost([sys.executable, "-c", LOADS, log], home).seconds for _ in range(RUNS)
            )
            detail = f"{costs[100]:.2f} s against {bare:.2f} s"
            yield Result(
                "Waste of a 100 MB log, against json.loads", costs[100] / bare, "x", 2, detail
            )
            yield Result(
                "Its peak memory", max(run.megabytes for run in runs), " MB", 150, "resident"
            )
    yield Result(
        "Its CPU at twice the size", costs[200] / costs[100], "x", 2.2, f"{costs[200]:.2f} s"
    )


def long_session(home, size):
    """The recorded session over and over, with new ids each time."""
    path = ClaudeLog(root=home / ".claude").path
    pieces = re.split(rb'(?<=msg_)|(?<=toolu_)|(?<=[uU]uid":")', homes.CLAUDE.read_bytes())
    with path.open("wb") as file:
        while file.tell() < size:
            file.write((b"%dx" % file.tell()).join(pieces))
    return path
