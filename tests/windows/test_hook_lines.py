"""Installed lines in cmd, in PowerShell 7 and with no shell, for users whose names need quotes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agentgauge.agents.claude.hooks import ClaudeHooks
from agentgauge.config.settings import Settings
from agentgauge.setup import commands, doctor, outcomes, task_file
from agentgauge.system import programs, shell_lines, short_commands
from tests.support import systems

USERS = ["John Smith", "José", "O'Brien", "R&D"]
PAYLOAD = json.dumps({"session_id": "abc", "cwd": "C:\\José\\字"}, ensure_ascii=False).encode()


@pytest.fixture(scope="module", autouse=True)
def desktop():
    """Under Wine the first PowerShell starts the desktop, which would keep a test's pipes open."""
    nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    command = ["pwsh", "-NoProfile", "-Command", "exit"]
    subprocess.run(command, **nowhere, creationflags=subprocess.CREATE_NO_WINDOW, check=True)


@pytest.fixture
def user():
    return "José O'Brien R&D"


@pytest.fixture
def home(home, user, monkeypatch):
    """Has our commands inside it, as after a user's install."""
    folder = home.with_name(user)
    (scripts := folder / "Scripts").mkdir(parents=True)
    for name in ("agentgauge", commands.HOOK):
        shutil.copy(commands.stable_path(name), scripts)
    monkeypatch.setattr(commands, "stable_path", lambda name: str(scripts / f"{name}.exe"))
    systems.set_home(monkeypatch, folder)
    monkeypatch.setenv("AGENTGAUGE_HOOK_SECONDS", "60")
    # Git Bash is found through git, and would take PowerShell's place.
    kept = [path for path in os.get_exec_path() if not programs.find("git", [path])]
    monkeypatch.setenv("PATH", os.pathsep.join(kept))
    return folder


def install(home, agent, **options):
    (home / f".{agent}").mkdir(exist_ok=True)
    assert outcomes.install(Settings(), [agent], **options).errors == []


def qwens_handler(home):
    return json.loads((home / ".qwen/settings.json").read_bytes())["hooks"]["Stop"][0]["hooks"][0]


def run_as_qwen(line):
    """Python quotes the arguments as Node does for Qwen Code."""
    words = [os.environ["COMSPEC"], "/d", "/s", "/c", line]
    return subprocess.run(words, input=PAYLOAD, capture_output=True)


def run_in_powershell(line):
    """Starts it as Claude Code does, with a hidden console."""
    options = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command"]
    command = [shutil.which("pwsh"), *options, line]
    return short_commands.run(command, 90, PAYLOAD, creation_flags=subprocess.CREATE_NO_WINDOW)


def claudes_settings(home, own_status_line):
    (file := home / ".claude/settings.json").parent.mkdir()
    file.write_text(json.dumps({"statusLine": {"type": "command", "command": own_status_line}}))
    install(home, "claude", status_line=True)
    return json.loads(file.read_bytes())


def signals(home):
    return [json.loads(file.read_bytes()) for file in home.glob(".agentgauge/signals/*")]


def statuses(agent, selftest=False):
    checks = doctor.examine(selftest).checks
    return {
        check.topic: (check.status, check.message) for check in checks if check.subject == agent
    }


@pytest.mark.parametrize("user", USERS)
def test_qwens_hook_runs_in_cmd_or_asks_for_powershell(home, user):
    install(home, "qwen")
    handler = qwens_handler(home)
    # A short name drops a space, but keeps these two signs.
    assert handler.get("shell") == ("powershell" if user in ("O'Brien", "R&D") else None)
    done = (run_in_powershell if "shell" in handler else run_as_qwen)(handler["command"])
    assert (done.returncode, done.stdout) == (0, b""), done.stderr
    assert [signal["cwd"] for signal in signals(home)] == ["C:\\José\\字"]


@pytest.mark.parametrize("user", USERS)
def test_claudes_status_line_gives_the_users_command_its_input_in_powershell(home):
    own = 'python -c "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())"; " it\'s mine"'
    done = run_in_powershell(claudes_settings(home, own)["statusLine"]["command"])
    assert (done.returncode, done.stdout) == (0, PAYLOAD + b" it's mine\r\n"), done.stderr
    assert [signal["cwd"] for signal in signals(home)] == ["C:\\José\\字"]


def test_the_selftest_runs_claudes_codexs_and_geminis_lines_in_powershell(home):
    agents = ("claude", "codex", "gemini")
    for agent in agents:
        install(home, agent, status_line=True)
    checks = doctor.examine(selftest=True).checks
    assert [(one.subject, one.message) for one in checks if " ran in " in one.message] == [
        ("claude", "The hook ran in PowerShell and its signal arrived"),
        ("claude", "The status line ran in PowerShell and its signal arrived"),
        ("codex", "The hook ran in PowerShell and its signal arrived"),
        ("gemini", "The hook ran in PowerShell and its signal arrived"),
    ]


def test_the_slash_command_runs_in_powershell(home):
    install(home, "claude")
    text = (home / ".claude/commands/handoff.md").read_text("utf-8")
    done = run_in_powershell(text.split("!`")[1].split("`")[0] + " --help")
    assert (done.returncode, b" handoff [OPTIONS]" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize("user", ["José"])
def test_a_released_line_that_cmd_cannot_run_is_repaired(home):
    install(home, "qwen")
    file, line = home / ".qwen/settings.json", qwens_handler(home)["command"]
    released = f"'{home.as_posix()}/Scripts/agentgauge-hook.EXE' qwen"
    file.write_text(file.read_text("utf-8").replace(line, released), "utf-8")
    found = statuses("qwen", selftest=True)
    assert (found["hooks"][0], found["selftest"][0]) == ("fault", "fault")

    install(home, "qwen")
    passed = ("ok", "The hook ran in cmd and its signal arrived")
    assert statuses("qwen", selftest=True)["selftest"] == passed


def test_the_mcp_entry_and_the_monitor_task_start_with_no_shell(home):
    install(home, "claude", mcp=True)
    entry = json.loads((home / ".claude.json").read_bytes())["mcpServers"]["agentgauge"]
    task = task_file.template()
    assert (task["type"], task["command"]) == ("process", "${userHome}/Scripts/agentgauge.exe")
    program = task["command"].replace("${userHome}", str(home))
    for words in ([entry["command"], *entry["args"]], [program, *task["args"]]):
        said = subprocess.run([*words, "--help"], input=b"", capture_output=True, check=True)
        assert f" {words[1]} [OPTIONS]".encode() in said.stdout


@pytest.mark.parametrize("syntax", ["cmd", "powershell"])
def test_a_command_to_paste_runs_in_its_shell(home, syntax):
    (folder := home / "100% sure").mkdir()
    (folder / "show.py").write_text(
        "import os, sys; print(ascii([os.environ['ROOT'], sys.argv[1]]))"
    )
    words = [systems.BASE_PYTHON, "show.py", home.name]
    line = shell_lines.in_folder(str(folder), {"ROOT": str(home)}, words, syntax)
    if syntax == "cmd":
        done = subprocess.run(line, shell=True, input=b"", capture_output=True)
    else:
        done = run_in_powershell(line)
    assert done.stdout.decode().strip() == ascii([str(home), home.name]), done.stderr


@pytest.mark.parametrize("user", ["John Smith"])
def test_the_command_in_a_brief_runs_in_cmd_when_it_is_not_on_path(monkeypatch):
    monkeypatch.setenv("PATH", sys.base_prefix)
    done = run_as_qwen(f"{commands.short_form('agentgauge')} recall --help")
    assert b" recall [OPTIONS]" in done.stdout, done.stderr


def test_a_command_to_paste_is_spelled_for_the_shell_that_started_us():
    ask = ["python", "-c", "from agentgauge.system import shells; print(shells.users_syntax())"]
    said = subprocess.run(shell_lines.join(ask, "cmd"), shell=True, input=b"", capture_output=True)
    assert said.stdout.strip() == b"cmd", said.stderr


def test_claudes_shell_is_git_bash_only_where_that_is_installed(home, monkeypatch):
    for name in ("WindowsApps/bash.exe", "Git/bin/bash.exe"):
        (home / name).parent.mkdir(parents=True)
        (home / name).touch()
    monkeypatch.setenv("PATH", str(home / "WindowsApps"))
    hooks = ClaudeHooks(home / ".claude", is_cowork=False)
    assert Path(hooks.shells_for({})[0].program).name == "powershell.exe"
    monkeypatch.setenv("ProgramFiles", str(home))
    assert hooks.shells_for({})[0].program == str(home / "Git/bin/bash.exe")
