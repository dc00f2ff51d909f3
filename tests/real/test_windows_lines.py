"""The lines that are installed on Windows, run in the real PowerShell 7 and in bash.

The product spells them as for Windows, but the paths and the programs are Linux's.
"""

import json
import os
import subprocess

import pytest

from agentgauge.config.settings import Settings
from agentgauge.setup import commands, doctor, outcomes
from agentgauge.system import shell_lines, shells
from tests.real.harness import programs
from tests.real.harness.chat_api import Step
from tests.real.harness.gemini_qwen import Qwen
from tests.real.harness.machine import read_json, update_json
from tests.real.harness.waiting import TIMEOUT, wait_for
from tests.real.harness.watch import hook_events

USERS = ["John Smith", "José", "O'Brien", "R&D", "D’Arcy $x (“a”) `b`;"]
# This name has all that the first four have.
HARD_USER = "José O'Brien R&D"
# These are the options with which each agent starts its shell.
CLAUDE = ("pwsh", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command")
CODEX = ("pwsh", "-NoProfile", "-Command")
GEMINI = ("pwsh", "-NoProfile", "-NonInteractive", "-Command")
QWEN = ("powershell", "-Command")
BASH = ("bash", "-c")
PAYLOAD = json.dumps({"session_id": "abc", "cwd": "C:\\Users\\José\\字"}, ensure_ascii=False)


@pytest.fixture
def user():
    return HARD_USER


@pytest.fixture
def home(home, user, monkeypatch):
    folder = home.with_name(user)
    home.rename(folder)
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def windows(machine, monkeypatch):
    """Stands for a Windows with PowerShell and no Git Bash."""
    monkeypatch.setattr(shells, "WINDOWS", True)
    for name in ("pwsh", "powershell"):
        (machine.bin / name).symlink_to(programs.powershell())
    machine.env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "AGENTGAUGE_HOOK_SECONDS": "30"}
    for name, value in machine.env.items():
        monkeypatch.setenv(name, value)


def install(home, *agents, **options):
    for agent in agents:
        (home / f".{agent}").mkdir(exist_ok=True)
    outcome = outcomes.install(Settings(), agents, **options)
    assert outcome.errors == []
    return outcome


def start_handler(file):
    return read_json(file)["hooks"]["SessionStart"][0]["hooks"][0]


def run(shell, line, given=PAYLOAD):
    return subprocess.run(
        [*shell, line], input=given, capture_output=True, text=True, timeout=TIMEOUT
    )


def take_signals(home):
    files = list(home.glob(".agentgauge/signals/*"))
    signals = [json.loads(file.read_text()) for file in files]
    for file in files:
        file.unlink()
    return [(signal["agent"], signal["cwd"]) for signal in signals]


def heard(agent):
    return [(agent, json.loads(PAYLOAD)["cwd"])]


def wrapper(home, own):
    file = home / ".claude/settings.json"
    update_json(file, {"statusLine": {"type": "command", "command": own}})
    install(home, "claude", status_line=True)
    return read_json(file)["statusLine"]["command"]


def checks(selftest=False):
    found = doctor.examine(selftest).checks
    return [(c.topic, c.status, c.message) for c in found if c.subject == "claude"]


@pytest.mark.parametrize("user", USERS)
def test_each_agents_hook_runs_in_its_shell(home):
    install(home, "claude", "codex", "gemini", "qwen", "qoder")
    for agent, file, shell, ending in [
        ("claude", "settings.json", CLAUDE, ""),
        ("claude", "settings.json", BASH, ""),
        ("codex", "hooks.json", CODEX, ""),
        ("gemini", "settings.json", GEMINI, "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }"),
        ("qwen", "settings.json", QWEN, ""),
        ("qwen", "settings.json", BASH, ""),
        ("qoder", "settings.json", BASH, ""),
    ]:
        line = start_handler(home / f".{agent}" / file)["command"]
        assert commands.hook_program(line) == str(home / ".local/bin/agentgauge-hook")
        done = run(shell, line + ending)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), line
        assert take_signals(home) == heard(agent)


@pytest.mark.parametrize("user", USERS)
def test_one_status_line_runs_in_both_shells(home):
    own = """node -e 'process.stdin.pipe(process.stdout)'; echo " it's #> ‘mine’" # note"""
    line = wrapper(home, own)
    for shell in (CLAUDE, BASH):
        done = run(shell, line)
        assert (done.returncode, done.stdout, done.stderr) == (0, f"{PAYLOAD} it's #> ‘mine’\n", "")
        assert take_signals(home) == heard("claude")
    outcomes.uninstall(Settings(), ())
    assert read_json(home / ".claude/settings.json")["statusLine"]["command"] == own


@pytest.mark.parametrize(
    "own",
    [
        "($input | ConvertFrom-Json).cwd",
        '$text = [Console]::In.ReadToEnd()\n"[$($text.Length)]"',
        "& './my line.ps1'",
        "'no input is read'",
        "'half'; exit 3",
    ],
)
def test_a_status_line_in_powershell_does_what_it_did_without_us(home, own):
    (home / "my line.ps1").write_text("($input | ConvertFrom-Json).session_id")
    before, after = run(CLAUDE, own), run(CLAUDE, wrapper(home, own))
    assert after.stdout == before.stdout
    assert (bool(after.returncode), after.stderr) == (bool(before.returncode), before.stderr)
    assert take_signals(home) == heard("claude")


@pytest.mark.parametrize("fault", ["gone", "cannot start"])
def test_a_status_line_outlives_our_program(machine, home, fault):
    line = wrapper(home, "node -e 'process.stdin.pipe(process.stdout)'")
    machine.hook.unlink()
    if fault == "cannot start":
        machine.hook.write_text("#!/bin/sh\nexit 103\n")
        machine.hook.chmod(0o755)
    for shell in (CLAUDE, BASH):
        done = run(shell, line)
        assert (done.returncode, done.stdout) == (0, PAYLOAD)


def test_a_status_line_in_powershell_gets_a_large_input_that_comes_late(home, spawn, monkeypatch):
    monkeypatch.delenv("AGENTGAUGE_HOOK_SECONDS")
    line = wrapper(home, "[Console]::In.ReadToEnd().Length")
    process = spawn([*CLAUDE, line], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    os.write(process.stdin.fileno(), b"{")
    log = home / ".agentgauge/agentgauge.log"
    wait_for(lambda: log.exists() and "in time" in log.read_text(), "The hook went on waiting.")
    assert process.communicate(b" " * 2**21, TIMEOUT)[0] == b"2097153\n"
    assert process.returncode == 0


def test_our_own_status_line_runs_in_both_shells(home):
    install(home, "claude", status_line=True)
    line = read_json(home / ".claude/settings.json")["statusLine"]["command"]
    usage = {"current_usage": {"input_tokens": 50_000}, "used_percentage": 25}
    payload = json.dumps({"session_id": "abc", "context_window": usage})
    for shell in (CLAUDE, BASH):
        assert "25%" in run(shell, line, payload).stdout


@pytest.mark.parametrize("user", ["John Smith"])
def test_lines_of_earlier_releases_are_repaired_only_where_they_fail(machine, home, monkeypatch):
    file = home / ".claude/settings.json"
    with monkeypatch.context() as earlier:
        # Their lines for Claude Code were spelled as on Linux.
        earlier.setattr(shells, "WINDOWS", False)
        old_wrapper = wrapper(home, "echo mine")
    old_hook = start_handler(file)["command"]
    assert [run(CLAUDE, line).returncode for line in (old_hook, old_wrapper)] == [1, 1]

    with monkeypatch.context() as git_bash:
        git_bash.setenv("CLAUDE_CODE_GIT_BASH_PATH", str(programs.system("bash")))
        assert ("selftest", "ok", "The hook ran in Git Bash and its signal arrived") in checks(True)
        assert "fault" not in {status for _, status, _ in checks(selftest=True)}
        before = file.read_bytes()
        # `install` always writes this file anew, so the old one is put back.
        handoff = (home / ".claude/commands/handoff.md").read_bytes()
        install(home, "claude")
        assert file.read_bytes() == before
        (home / ".claude/commands/handoff.md").write_bytes(handoff)

    faults = [topic for topic, status, _ in checks(selftest=True) if status == "fault"]
    assert faults == ["hooks", "selftest", "handoff", "statusline"]
    install(home, "claude")
    assert checks(selftest=True)[-2:] == [
        ("selftest", "ok", "The hook ran in PowerShell and its signal arrived"),
        ("statusline", "ok", "The status line ran in PowerShell and its signal arrived"),
    ]
    assert run(CLAUDE, read_json(file)["statusLine"]["command"]).stdout == "mine\n"


@pytest.mark.parametrize("user", USERS)
def test_commands_that_we_print_run_in_powershell(home):
    (folder := home / "shop [1]").mkdir()
    show = ["node", "-p", "[process.cwd(), process.env.ROOT, process.argv[1]].join()", home.name]
    there, gone = (
        shell_lines.in_folder(str(place), {"ROOT": str(home)}, show, "powershell")
        for place in (folder, home / "gone")
    )
    recall = f"{commands.short_form('agentgauge')} --version"
    lines = run(CODEX, f"{gone}; {there}; {recall}").stdout.splitlines()
    assert lines == [f"{folder},{home},{home.name}", run(BASH, recall).stdout.strip()]
    assert "agentgauge" in lines[1]


@pytest.mark.parametrize("user", USERS[:4])
@pytest.mark.parametrize("shell", ["bash", "powershell"])
def test_the_real_claude_runs_the_hooks_and_the_slash_command(machine, project, claude, shell):
    install(machine.home, "claude")
    if shell == "powershell":
        # On Linux it takes these settings to make Claude Code choose as it does with no Git Bash.
        machine.env["CLAUDE_CODE_USE_POWERSHELL_TOOL"] = "1"
        hooks = read_json(claude.settings)["hooks"]
        for [group] in hooks.values():
            group["hooks"][0]["shell"] = "powershell"
        update_json(claude.settings, {"hooks": hooks})
        file = machine.home / ".claude/commands/handoff.md"
        file.write_text(file.read_text().replace("---\n", "---\nshell: powershell\n", 1))
    claude.run_headless(project, "Fix the cart", 20_000)
    assert {"SessionStart", "UserPromptSubmit", "Stop"} <= set(hook_events(machine))
    claude.script_answer("Armed for an hour", "It is armed.", 21_000)
    said = machine.run("claude", "--print", "--continue", "/handoff", cwd=project)
    assert "It is armed." in said


def test_the_real_qwen_takes_powershell_for_a_path_that_cmd_cannot_run(machine, project):
    qwen = Qwen(machine)
    install(machine.home, "qwen")
    (shim := machine.bin / "powershell").unlink()
    shim.write_text(f'#!/bin/sh\ntouch ~/used\nexec {programs.powershell()} "$@"\n')
    shim.chmod(0o755)
    qwen.script(Step(20_000, 0, 40, text="Fixed."))
    try:
        assert "Fixed." in qwen.run_headless(project, "Fix the cart")
    finally:
        qwen.close()
    assert {"SessionStart", "Stop"} <= set(hook_events(machine))
    assert (machine.home / "used").exists()
