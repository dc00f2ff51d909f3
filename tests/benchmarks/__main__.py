"""Prints each speed and size target beside what this machine gives: `make bench`."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import (
    crowd,
    documents,
    edits,
    gauge,
    handoff,
    hook,
    index,
    line,
    load,
    opencode,
    profile,
    search,
    serve,
    supervisor,
    usage,
    waste,
)

SUITES = {
    suite.__name__.rpartition(".")[2]: suite.run
    for suite in (
        crowd,
        documents,
        edits,
        gauge,
        handoff,
        hook,
        index,
        line,
        load,
        opencode,
        profile,
        search,
        serve,
        supervisor,
        usage,
        waste,
    )
}


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--home", type=Path, help="a home whose logs stand in for the made-up ones")
    parser.add_argument("--ccusage", type=Path, help="its program (default: installed from npm)")
    parser.add_argument("--tenfold", type=Path, help="a home ten times the size of --home")
    options = parser.parse_args()
    if unknown := set(options.suites) - SUITES.keys():
        parser.error(f"no such suite: {', '.join(unknown)}")
    results = []
    for name in options.suites or SUITES:
        with tempfile.TemporaryDirectory(
            prefix="agentgauge-bench-", ignore_cleanup_errors=True
        ) as folder:
            for result in SUITES[name](Path(folder), options):
                print(result, flush=True)
                results.append(result)
    met, failed = sum(one.met for one in results), sum(one.fails for one in results)
    known = len(results) - met - failed
    print(f"\nTargets met: {met}. Known misses, within their ceilings: {known}. Failed: {failed}.")
    return 1 if failed else 0


sys.exit(main())
