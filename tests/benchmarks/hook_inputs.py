"""How long the worst inputs keep an agent waiting for the hook, and the memory that they take."""

import json
import os
import subprocess
import time
from contextlib import suppress

from agentgauge.system import plain_paths
from tests.benchmarks import homes
from tests.benchmarks.measure import BIN, Result, cost, environment, measured
from tests.support import hook_jobs


def call(home, stdin, close=True):
    """Returns the seconds until the hook has ended and closed its output, its MB and its output."""
    variables = environment(home) | {"TERM_PROGRAM": "vscode", "CLAUDE_PID": str(os.getpid())}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    started = time.perf_counter()
    with (
        measured([BIN / "agentgauge-hook", "claude"]) as (command, figures),
        subprocess.Popen(command, env=variables, cwd=home, bufsize=0, **pipes) as process,
    ):
        with suppress(BrokenPipeError):
            process.stdin.write(stdin)
        if close:
            process.stdin.close()
        output = process.stdout.read()
        process.stderr.read()
        _, megabytes, _ = figures()
    assert process.returncode == 0
    return time.perf_counter() - started, megabytes, output


def payload(home, event="UserPromptSubmit", session="a", **fields):
    usual = {"session_id": session, "hook_event_name": event, "cwd": str(home / "shop")}
    return json.dumps(usual | fields, separators=(",", ":")).encode()


def tasks_json(count):
    dead = {"label": "agentgauge monitor", "command": "/gone/agentgauge", "args": ["monitor"]}
    return json.dumps({"tasks": [dead] * count})


def open_stdin(home):
    return call(home, b"", close=False)


def empty_objects(home):
    return call(home, payload(home, tool_input=[{}] * 20_000_000))


def largest_parsed_whole(home):
    return call(home, payload(home, tool_input=[[[]]] * 209_000))


def long_prompt(home):
    return call(home, payload(home, prompt='say "hi"\n' * 5_000_000))


def fifos(home):
    (home / ".agentgauge/signals").mkdir(parents=True)
    os.mkfifo(home / ".agentgauge/agentgauge.log")
    os.mkfifo(home / f".agentgauge/signals/{plain_paths.file_name('claude:a')}.jsonl")
    return call(home, payload(home))


def large_tasks_json(home):
    (home / "shop/.vscode").mkdir()
    (home / "shop/.vscode/tasks.json").write_text(tasks_json(80_000))
    return call(home, payload(home))


def brief_of_a_long_log(home):
    log = homes.long_log(home, 3 * 10**8)
    cost([BIN / "agentgauge", "install", "claude"], home)
    cost([BIN / "agentgauge", "handoff", log.id, "--arm"], home)
    (baton,) = home.glob(".agentgauge/handoffs/armed/*")
    project = json.loads(baton.read_bytes())["project"]
    call(home, payload(home, "SessionStart", source="clear", cwd=project))
    seconds, megabytes, output = call(home, payload(home, cwd=project))
    assert b"additionalContext" in output
    return seconds, megabytes, output


CASES = {
    "stdin left open": open_stdin,
    "60 MB of {}": empty_objects,
    "1 MiB of [[]]": largest_parsed_whole,
    "a 60 MB prompt": long_prompt,
    "FIFOs for its files": fifos,
    "a 7 MB tasks.json": large_tasks_json,
    "a brief from a 300 MB log": brief_of_a_long_log,
}


def run(folder):
    for name, case in CASES.items():
        (home := folder / case.__name__).mkdir()
        cost(["git", "init", "--quiet", "shop"], home)
        seconds, megabytes, _ = case(home)
        hook_jobs.finish(home)
        yield Result(f"Hook with {name}", seconds, " s", 2, f"{megabytes:.0f} MB")
    (home := folder / "splice").mkdir()
    seconds = []
    for count in (8_000, 80_000):
        (home / f"{count}/.vscode").mkdir(parents=True)
        (home / f"{count}/.vscode/tasks.json").write_text(tasks_json(count))
        commands = ([BIN / "agentgauge", "task", verb, str(count)] for verb in ("add", "remove"))
        seconds.append(sum(cost(command, home).seconds for command in commands))
    detail = f"{seconds[1]:.1f} s against {seconds[0]:.1f} s"
    yield Result("Splicing a tenfold tasks.json", seconds[1] / seconds[0], "x", 12, detail)
