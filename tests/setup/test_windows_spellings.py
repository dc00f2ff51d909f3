"""How lines are spelled, recognised and repaired on Windows. Other tests run them in the shells."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentgauge.config.settings import Settings
from agentgauge.setup import commands, doctor, outcomes, status_line
from agentgauge.setup.editing.jsonc import Document
from agentgauge.system import shell_lines, shells


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    """Stands for a Windows with no Git Bash and no short names."""
    monkeypatch.setattr(shells, "WINDOWS", True)
    monkeypatch.setattr(shells, "short_folder", str)
    monkeypatch.setenv("PATH", "")


@pytest.fixture
def program(home, monkeypatch):
    """Our hook, in a folder whose name needs quotes."""
    file = home / "John Smith/agentgauge-hook.exe"
    file.parent.mkdir()
    file.touch(0o755)
    monkeypatch.setattr(commands, "stable_path", lambda _: str(file))
    return file.as_posix()


def settings_of(home, agent):
    return home / f".{agent}" / ("hooks.json" if agent == "codex" else "settings.json")


def install_over(home, agent, handler):
    """Returns the doctor's word on a handler, and the handler after `install`."""
    file = settings_of(home, agent)
    file.parent.mkdir()
    assert outcomes.install(Settings(), [agent]).errors == []
    data = json.loads(file.read_bytes())
    data["hooks"]["SessionStart"][0]["hooks"] = [handler]
    file.write_text(json.dumps(data))
    [check] = (c for c in doctor.examine().checks if (c.subject, c.topic) == (agent, "hooks"))
    assert outcomes.install(Settings(), [agent]).errors == []
    assert outcomes.install(Settings(), [agent]).changes == []
    [after] = json.loads(file.read_bytes())["hooks"]["SessionStart"][0]["hooks"]
    outcomes.uninstall(Settings(), [agent])
    assert not file.exists() or "agentgauge" not in file.read_text("utf-8")
    return check, after


@pytest.mark.parametrize(
    ("user", "for_bash", "for_powershell"),
    [
        ("dev", "C:/dev/{}", "C:/dev/{}"),
        ("José", "C:/José/{}", "C:/José/{}"),
        ("John Smith", "C:/'John Smith'/{}", "& 'C:/John Smith/{}'"),
        ("O'Brien", "C:/'O'\"'\"'Brien'/{}", "& 'C:/O''Brien/{}'"),
        ("D’Arcy", "C:/'D'\"’\"'Arcy'/{}", "& 'C:/D’’Arcy/{}'"),
        ("R&D", "C:/'R&D'/{}", "& 'C:/R&D/{}'"),
    ],
)
def test_a_line_is_spelled_for_its_shell_and_recognised(user, for_bash, for_powershell):
    name = "agentgauge-hook.exe"
    for shell, spelling in (("bash", for_bash), ("powershell", for_powershell)):
        line = commands.command_line(f"C:\\{user}\\{name}", "x", shell)
        assert line == f"{spelling.format(name)} x"
        assert commands.hook_program(line) == f"C:/{user}/{name}"
        assert not commands.fails_in(line, shell)


@pytest.mark.parametrize(
    ("agent", "shell", "more"),
    [("claude", "PowerShell", {}), ("qwen", "cmd", {"shell": "powershell"})],
)
def test_a_released_line_that_fails_is_reported_and_repaired(home, program, agent, shell, more):
    old = {"type": "command", "command": f"{shlex.quote(program)} {agent}", "timeout": 7}
    check, after = install_over(home, agent, old)
    assert (check.status, check.fix) == ("fault", f"Run `agentgauge install {agent}`.")
    assert check.message.endswith(f"has a hook that {shell} cannot run")
    assert after == old | {"command": commands.command_line(program, agent)} | more


@pytest.mark.parametrize(
    ("agent", "spelling"),
    [("codex", "& '{}'"), ("gemini", "& '{}'"), ("qoder", "'{}'"), ("claude", "'{}'")],
)
def test_a_released_line_that_works_stays(home, program, monkeypatch, agent, spelling):
    (home / "bash.exe").touch()
    monkeypatch.setenv("CLAUDE_CODE_GIT_BASH_PATH", str(home / "bash.exe"))
    old = {"type": "command", "command": f"{spelling.format(program)} {agent}"}
    check, after = install_over(home, agent, old)
    assert (check.status, after) == ("ok", old)


def test_a_handler_with_args_stays_until_its_program_is_gone(home, program):
    mine = {"type": "command", "command": program, "args": ["claude"]}
    check, after = install_over(home, "claude", mine)
    assert (check.status, after) == ("ok", mine)
    gone = {"command": program.replace("John", "Jane"), "args": ["qoder"]}
    assert install_over(home, "qoder", gone)[1] == {
        "command": commands.command_line(program, "qoder")
    }


def test_git_bash_is_found_beside_git_and_never_taken_from_path(home, monkeypatch):
    for name in ("WindowsApps/bash.exe", "Git/cmd/git.exe", "Git/bin/bash.exe"):
        (home / name).parent.mkdir(parents=True)
        (home / name).touch(0o755)
    monkeypatch.setenv("PATH", str(home / "WindowsApps"))
    assert shells.git_bash().program is None
    monkeypatch.setenv("PATH", str(home / "Git/cmd"))
    assert shells.git_bash().program == str(home / "Git/bin/bash.exe")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("ProgramFiles", str(home))
    assert shells.git_bash().program == str(home / "Git/bin/bash.exe")


def test_a_shell_that_is_missing_is_no_fault_of_the_line(home, program):
    (home / ".qoder").mkdir()
    outcomes.install(Settings(), ["qoder"])
    checks = doctor.examine(selftest=True).checks
    [check] = (one for one in checks if (one.subject, one.topic) == ("qoder", "selftest"))
    assert (check.status, "Git Bash was not found" in check.message) == ("note", True)


@given(st.text(st.sampled_from("ab '\"‘’\\$#><`\n;&|é"), min_size=1).filter(str.strip))
def test_the_users_status_line_comes_back_as_it_was(own):
    text = json.dumps({"statusLine": {"command": own}}, ensure_ascii=False)
    added = status_line.add(text, lambda option: f"C:/'A B'/agentgauge-hook.exe claude {option}")
    assert status_line.ours_in(Document(added)) == ("C:/A B/agentgauge-hook.exe", own)
    assert status_line.strip(added) == text


@pytest.mark.parametrize(
    ("syntax", "line"),
    [
        ("bash", "cd 'C:\\R&D' && ROOT='a b' claude --resume 7"),
        ("cmd", 'cd /d "C:\\R&D" && set "ROOT=a b" && claude --resume 7'),
        (
            "powershell",
            "cd -LiteralPath 'C:\\R&D'; if ($?) { $env:ROOT = 'a b'; claude --resume 7 }",
        ),
    ],
)
def test_a_command_to_paste(syntax, line):
    words = ["claude", "--resume", "7"]
    assert shell_lines.in_folder("C:\\R&D", {"ROOT": "a b"}, words, syntax) == line
