"""What the hook costs the agent that calls it."""

import json
import shutil
import sys
from pathlib import Path
from statistics import median

from scripts.install import shorten_launcher
from tests.benchmarks import homes, hook_inputs
from tests.benchmarks.measure import BIN, Result, cost
from tests.support import hook_jobs

RUNS = 60


def run(folder, options):
    # This is the launcher as `make install` leaves it, and as uv and a recent pip write it.
    shorten_launcher(hook := Path(shutil.copy(BIN / "agentgauge-hook", folder)))
    for name, size in (("1 KB", 0), ("100 MB", 10**8)):
        home = folder / name
        (home / "shop").mkdir(parents=True)
        log = homes.long_log(home, size)
        cost(["git", "init", "--quiet", "shop"], home)
        payload = {"session_id": log.session, "hook_event_name": "Stop", "cwd": str(home / "shop")}
        stdin = json.dumps(payload | {"transcript_path": str(log.path)}).encode()
        ours, bare = [], []
        # Inside VS Code, where it also has to find that the project has its task.
        cost([hook, "claude"], home, stdin, TERM_PROGRAM="vscode")
        hook_jobs.finish(home)
        for _ in range(RUNS):
            ours.append(cost([hook, "claude"], home, stdin, TERM_PROGRAM="vscode").seconds)
            bare.append(cost([sys.executable, "-c", "pass"], home).seconds)
        assert (home / "shop/.vscode/tasks.json").exists()
        detail = f"{median(ours) * 1000:.1f} ms against {median(bare) * 1000:.1f} ms"
        yield Result(
            f"Hook CPU against bare Python, {name} log",
            median(ours) / median(bare),
            "x",
            1.5,
            detail,
        )
    yield from hook_inputs.run(folder)
