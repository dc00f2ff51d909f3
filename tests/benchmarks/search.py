"""The search index beside parsing the same logs, and a later search beside a later report."""

import json
import shutil
import sys

from tests.benchmarks.measure import BIN, Result, cost
from tests.benchmarks.usage import OURS as USAGE
from tests.benchmarks.usage import made, ratio, seconds
from tests.benchmarks.waste import long_session

RUNS = 11
# Its words are common in any home, which is the slow case.
SEARCH = [BIN / "agentgauge", "search", "where did we run the tests and fix the file", "--json"]
LOADS = """
import json, pathlib
for path in pathlib.Path().glob(".c*/**/*.jsonl"):
    for line in open(path, "rb"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""


def run(folder, options):
    yield from conversation(folder / "long")
    yield from measured(options.home or made(folder / "home", 500e6), folder / "store", "")
    if options.tenfold or not options.home:
        tenfold = options.tenfold or made(folder / "tenfold", 5000e6)
        yield from measured(tenfold, folder / "store", ", tenfold")


def conversation(home):
    log = long_session(home, 10**8)
    module = "agentgauge.dashboard.conversation.report"
    command = [sys.executable, "-m", module, f"claude:{log.stem}", "1", ""]
    runs, bare = [], []
    for _ in range(5):
        runs.append(cost(command, home, b'"test"'))
        bare.append(cost([sys.executable, "-c", LOADS], home))
    assert json.loads(runs[0].output)["turns"]
    yield ratio("Conversation of a 100 MB log, against json.loads", runs, bare, 2)


def measured(home, folder, size):
    shutil.rmtree(folder, ignore_errors=True)
    store = {"AGENTGAUGE_HOME": str(folder)}
    # The peer runs before and after, since the machine's speed can change during a long index.
    before = cost([sys.executable, "-c", LOADS], home)
    first = cost(SEARCH, home, **store)
    bare = seconds([before, cost([sys.executable, "-c", LOADS], home)])
    assert json.loads(first.output)["hits"]
    detail = f"{first.seconds:.1f} s against {bare:.1f} s"
    name = f"First search against json.loads{size}"
    yield Result(name, first.seconds / bare, "x", 3, detail)
    detail = f"the index has {(folder / 'search.db').stat().st_size / 1e6:.0f} MB"
    yield Result("Its peak memory", first.megabytes, " MB", 150, detail)

    cost(USAGE, home, **store)
    searches, reports = [], []
    for _ in range(RUNS):
        searches.append(cost(SEARCH, home, **store))
        reports.append(cost(USAGE, home, **store))
    assert searches[0].output == first.output
    yield ratio(f"Later search against later usage{size}", searches, reports, 1.5)
