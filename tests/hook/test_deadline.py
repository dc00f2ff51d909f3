"""Nothing makes the hook stall its agent. The benchmark says how soon it ends."""

import json
import os
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from agentgauge.handoff import links
from agentgauge.hook import deadline
from agentgauge.setup import task
from agentgauge.system import file_locks, plain_paths, signal_files
from tests.support import hook_jobs, product
from tests.support.logs import ClaudeLog
from tests.support.product import run
from tests.support.systems import BASE_PYTHON, not_on_windows

PAYLOAD = {"session_id": "abc", "hook_event_name": "UserPromptSubmit", "cwd": "/repo"}
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
PIPED = ["agentgauge-hook", "claude", "--statusline-through"]

# These tests are about the process itself, so they start the executable.
hook = partial(product.hook, fork=False)


@pytest.fixture
def patient(monkeypatch):
    """A hook that still ends has not been ended by its deadline."""
    monkeypatch.setenv(deadline.VARIABLE, "9999")


@pytest.fixture
def shop(home):
    product.git(home, "init", "shop")
    return home / "shop"


def signal():
    with open(signal_files.file_of("claude:abc")) as file:
        return json.load(file)


def with_fault(fault, payload):
    """Runs the hook after some Python that makes a step of it slow."""
    script = f"import re, time\n{fault}\nfrom agentgauge.hook.main import main\nmain()"
    command, data = [sys.executable, "-c", script, "claude"], json.dumps(payload).encode()
    return subprocess.run(command, input=data, capture_output=True, timeout=120)


@pytest.mark.parametrize("sent", [b"", b'{"session_id": "a'])
def test_an_open_stdin_without_a_payload(sent, home, spawn):
    process = spawn(["agentgauge-hook", "claude"], **PIPES)
    os.write(process.stdin.fileno(), sent)
    assert (process.wait(120), process.stdout.read()) == (0, b"")
    assert "did not arrive in time" in (home / ".agentgauge/agentgauge.log").read_text()


@pytest.mark.usefixtures("patient")
def test_a_whole_payload_needs_no_end_of_input(spawn):
    process = spawn(["agentgauge-hook", "claude"], **PIPES)
    os.write(process.stdin.fileno(), json.dumps(PAYLOAD).encode())
    assert (process.wait(120), signal()["cwd"]) == (0, "/repo")


@pytest.mark.usefixtures("patient")
@pytest.mark.parametrize("before", [0, 1, 3], ids=["first", "between", "last"])
@pytest.mark.parametrize(
    "large",
    ['字\\"}, "cwd": "/x"' * 10**5, [{"a": 1, "cwd": "/x"}] * 10**5],
    ids=["prompt", "tool input"],
)
def test_a_large_payload_gives_its_signal(large, before):
    members = list(PAYLOAD.items())
    members.insert(before, ("large", large))
    hook("claude", payload=json.dumps(dict(members), ensure_ascii=False).encode() + b"\n")
    assert signal().items() >= PAYLOAD.items()


@pytest.mark.usefixtures("patient")
def test_memory_stays_small(spawn):
    process = spawn(["agentgauge-hook", "claude"], **PIPES)
    process.stdin.write(json.dumps(PAYLOAD)[:-1].encode() + b',"a":[' + b"{}," * 20_000_000)
    # On Windows the hook's Python is a descendant of the launcher.
    launcher = psutil.Process(process.pid)
    assert max(one.memory_info().rss for one in (launcher, *launcher.children(True))) < 40e6
    process.communicate(b"{}]}")
    assert signal().items() >= PAYLOAD.items()


@not_on_windows("a folder cannot hold a FIFO")
@pytest.mark.usefixtures("patient")
@pytest.mark.parametrize(
    "name",
    [
        f"signals/{plain_paths.file_name('claude:abc')}.jsonl",
        "agentgauge.log",
        "config.toml",
        "run/windows/a.json",
        "tasks/{shop}.json",
        "handoffs/armed/a.json",
        "removed/claude/a.json",
        f"run/reminders/{plain_paths.file_name('claude:abc')}",
    ],
)
def test_a_fifo_in_place_of_a_file(name, home, shop, monkeypatch):
    monkeypatch.setenv("TERM_PROGRAM", "vscode")
    fifo = home / ".agentgauge" / name.format(shop=plain_paths.file_name(str(shop)))
    fifo.parent.mkdir(parents=True)
    os.mkfifo(fifo)
    start = {"hook_event_name": "SessionStart"}
    for fields in (start | {"source": "clear"}, {}, start | {"source": "compact"}):
        hook("claude", payload=PAYLOAD | {"cwd": str(shop)} | fields, timeout=120)
    hook("claude", payload=b"{", timeout=120)
    for job in hook_jobs.running():
        job.kill()


def test_a_long_c_call_is_cut_short():
    fault = "import _json\n_json.make_encoder = lambda *_: re.match('(a+)+b', 'a' * 99)"
    done = with_fault(fault, PAYLOAD)
    assert (done.returncode, done.stdout, done.stderr) == (1, b"", b"")


def test_the_agent_does_not_wait_for_the_monitor_task(shop, monkeypatch):
    monkeypatch.setenv("TERM_PROGRAM", "vscode")
    (shop / "json.py").write_text("raise SystemExit")
    with file_locks.lock("the monitor tasks"):
        hook("claude", payload=PAYLOAD | {"cwd": str(shop)}, cwd=shop)
        assert not task.file_of(shop).exists()
    hook_jobs.finish()
    assert task.file_of(shop).exists()


def test_a_status_line_gets_input_that_comes_late(spawn):
    process = spawn(PIPED, **PIPES)
    os.write(process.stdin.fileno(), b'{"session_id": ')
    assert process.wait(120) == 0
    assert process.communicate(b'"abc"}')[0] == b'{"session_id": "abc"}'


def test_a_status_line_that_reads_late_gets_all_of_a_large_input(spawn):
    data = json.dumps(PAYLOAD | {"large": "x" * 2**21}).encode()
    late = "import sys, time; time.sleep(3); sys.stdout.buffer.write(sys.stdin.buffer.read())"
    ours = spawn(PIPED, **PIPES)
    theirs = spawn([BASE_PYTHON, "-c", late], stdin=ours.stdout, stdout=subprocess.PIPE)
    with ours.stdin:
        ours.stdin.write(data)
    assert theirs.communicate()[0] == data
    assert signal()["cwd"] == "/repo"


@pytest.mark.usefixtures("patient")
def test_a_status_line_that_reads_nothing_costs_no_signal(spawn):
    process = spawn(PIPED, **PIPES)
    process.stdout.close()
    with process.stdin:
        process.stdin.write(json.dumps(PAYLOAD).encode())
    assert (process.wait(120), signal()["cwd"]) == (0, "/repo")


@pytest.fixture
def heir(shop, monkeypatch):
    """Arms a brief and clears, and returns the payload of the next prompt."""
    monkeypatch.setenv("CLAUDE_PID", str(os.getpid()))
    log = ClaudeLog(project=shop).prompt("Fix the cart").reply(20_000)
    run("install", "claude")
    product.fire(log, "Stop")
    run("handoff", "--arm", cwd=shop)
    prompt = PAYLOAD | {"cwd": str(shop)}
    hook("claude", payload=prompt | {"hook_event_name": "SessionStart", "source": "clear"})
    return prompt


def first_answer(payload):
    """A busy machine can put delivery off until a later prompt."""
    while not (answer := with_fault("", payload).stdout):
        time.sleep(0.1)
    return json.loads(answer)["hookSpecificOutput"]["additionalContext"]


@not_on_windows("a folder cannot hold a FIFO")
def test_a_brief_that_cannot_be_rewritten_in_time_is_delivered_as_armed(heir, home):
    os.mkfifo(home / ".agentgauge/config.toml")
    text = first_answer(heir)
    assert ("Fix the cart" in text, links.brief_given_to("claude:abc")) == (True, text)
    assert list(home.glob(".agentgauge/handoffs/armed/*")) == []
    hook_jobs.finish()


def test_a_hook_that_runs_out_of_time_leaves_the_brief_for_the_next_prompt(heir):
    fault = "from agentgauge.handoff import batons\nbatons.waiting = lambda _: time.sleep(999)"
    assert with_fault(fault, heir).stdout == b""
    assert "Fix the cart" in first_answer(heir)
    assert with_fault("", heir).stdout == b""


def test_a_reminder_that_is_late_comes_with_the_next_prompt(shop):
    log = ClaudeLog(project=shop).prompt("Never use floats").compaction("auto", 167_000)
    product.configure("handoff.after_compaction = true")
    prompt = PAYLOAD | {"session_id": log.session}
    fault = "import subprocess\nsubprocess.Popen.wait = lambda *_: None"
    start = prompt | {"hook_event_name": "SessionStart", "source": "compact"}
    assert with_fault(fault, start).stdout == b""
    assert "Never use floats" in first_answer(prompt)
    assert with_fault("", prompt).stdout == b""
