"""Waste analysis beside the least that any reader of the same log must do."""

import json
import re
import sys

from tests.benchmarks import homes
from tests.benchmarks.measure import BIN, Result, cost
from tests.benchmarks.usage import ratio
from tests.support.logs import ClaudeLog

RUNS = 3
OURS = [BIN / "agentgauge", "waste", "--all", "--json"]
LOADS = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"


def run(folder, options):
    log = long_session(folder / "single", 10**8)
    long_session(folder / "double", 2 * 10**8)
    single, double, bare = [], [], []
    # The three take turns, so that a change in the machine's speed affects them alike.
    for _ in range(RUNS):
        single.append(cost(OURS, folder / "single"))
        double.append(cost(OURS, folder / "double"))
        bare.append(cost([sys.executable, "-c", LOADS, log], folder))
    assert json.loads(single[0].output)["findings"]
    assert json.loads(double[0].output)["findings"]
    yield ratio("Waste of a 100 MB log, against json.loads", single, bare, 2)
    yield Result("Its peak memory", max(run.megabytes for run in single), " MB", 150, "resident")
    yield ratio("Its CPU at twice the size", double, single, 2.2)


def long_session(home, size):
    """The recorded session over and over, with new ids each time."""
    path = ClaudeLog(root=home / ".claude").path
    pieces = re.split(rb'(?<=msg_)|(?<=toolu_)|(?<=[uU]uid":")', homes.CLAUDE.read_bytes())
    with path.open("wb") as file:
        while file.tell() < size:
            file.write((b"%dx" % file.tell()).join(pieces))
    return path
