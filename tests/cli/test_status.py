import os
import sys
import time
from datetime import UTC, datetime

import pytest
from rich.cells import cell_len

from agentgauge import __version__
from agentgauge.cli.table import session_lines
from agentgauge.config.settings import Settings
from agentgauge.sessions import lookup
from tests.support import product, recordings
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import run, status
from tests.support.systems import REPO


def ids(*arguments, **options):
    return sorted(row["shortId"] for row in status(*arguments, **options)["sessions"])


def test_an_empty_home_is_a_success_and_stays_empty(home):
    assert run("status").stdout.startswith("No sessions in this project")
    assert status()["focus"] is None
    assert list(home.iterdir()) == []


def test_the_table(home):
    ClaudeLog(project=home).prompt().reply(155_000)
    ClaudeLog(project=home, subagent="bbbb2222").prompt("Find the bug").reply(20_000)
    CodexLog(project=home).prompt("x" * 40).call("request_user_input")
    heading, codex, claude, subagent = (
        " ".join(s.split()) for s in run("status").stdout.splitlines()
    )
    assert heading == "STATE AGENT ID TITLE USED TOKENS MODEL AGE"
    assert codex.startswith("◆ waiting Codex 01a2add1 ")
    assert "~0% 11/258k est" in codex
    assert claude.startswith(
        "○ idle Claude aaaa1111 Fix the cart ━━━━━━━━── ~78% !! 155k/200k win?"
    )
    assert subagent.startswith("○ idle └ Claude bbbb2222 Find the bug")


def test_an_ended_session_has_no_warning_in_the_table(spawn):
    (process := spawn()).kill()
    process.wait()
    ClaudeLog(project=REPO).prompt().reply(155_000).register(process.pid)
    [session] = lookup.read_all(Settings(), 0)
    line = session_lines([session], 120, time.time())[1]
    assert (session.state, session.context.level) == ("ended", "critical")
    assert "!" not in line.plain
    assert not any("red" in str(span.style) for span in line.spans)


@pytest.mark.parametrize("width", range(30, 201, 7))
def test_the_table_fits_any_width(width):
    ClaudeLog().prompt("修复购物车的总价 🛒 " * 20).reply(155_000)
    lines = session_lines(lookup.read_all(Settings(), 0), width, time.time(), with_project=True)
    assert all(cell_len(line.plain) <= width for line in lines)
    assert "~78% !!" in lines[1].plain


def test_text_from_logs_cannot_steer_the_terminal():
    hostile = "[bold]x[/bold] :smile: \x1b]0;owned\x07\x9b2J\u202e"
    ClaudeLog(project="/a/\x1b[2J").prompt(hostile).reply(20_000, "model\x1b[2J")
    shown = run("status", "--all").stdout
    assert "[bold]x[/bold] :smile:" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e")


def test_which_sessions_show(home):
    ClaudeLog("here", home).prompt()
    ClaudeLog("away").prompt()
    ClaudeLog("old", home, age=3600).prompt()
    ClaudeLog("open", home, age=9 * 86_400).prompt().register(os.getpid(), statusUpdatedAt=None)
    yesterday = datetime.fromtimestamp(time.time() - 86_400, UTC).date().isoformat()
    assert ids() == ["here", "open"]
    assert ids("--all") == ["away", "here", "open"]
    assert ids("--since", "2h") == ids("--since", yesterday) == ["here", "old", "open"]


def test_it_points_to_sessions_in_other_projects():
    ClaudeLog().prompt()
    assert "--all shows 1 in other projects" in run("status").stdout


def test_one_session_by_its_prefix():
    ClaudeLog("ab1", age=86_400).prompt()
    ClaudeLog("ab1", subagent="sub", age=86_000).prompt()
    ClaudeLog("ab2").prompt()
    assert ids("--session", "ab1") == ids("--session", "claude:ab1") == ["ab1", "sub"]
    assert ids("--session", "ab1", "--since", "1h") == []
    assert run("status", "--session", "ab", code=1).stderr.endswith("  claude:ab1\n  claude:ab2\n")
    unknown = run("status", "--session", "c", code=1).stderr
    assert "No session's id starts with 'c'. One whose log is gone" in unknown


def test_wrong_usage():
    assert "90s" in run("status", "--since", "soon", code=2).stderr
    assert run("stats", code=2).stdout == ""


def test_version():
    assert run("--version").stdout == f"agentgauge {__version__}\n"


def test_the_agents_own_variables_and_paths_in_any_script(tmp_path, monkeypatch):
    project = tmp_path / "проект 一"
    project.mkdir()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "клод"))
    # Only Linux allows a name that is not Unicode.
    latin = tmp_path / (os.fsdecode(b"latin-\xe9") if sys.platform == "linux" else "latin-é")
    monkeypatch.setenv("CODEX_HOME", str(latin))
    ClaudeLog(project=project, root=tmp_path / "клод").prompt("Привет")
    CodexLog(project=project, root=latin).prompt()
    assert ids(cwd=project) == ["01a2add1", "aaaa1111"]
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "aaaa1111" in run("status", cwd=project).stdout


def test_a_bad_config_gives_one_message_and_the_defaults():
    ClaudeLog().prompt().reply(155_000)
    product.configure("[thresholds]\nwarn = 'high'\ncritical = 99")
    done = run("status", "--all")
    (message,) = done.stderr.splitlines()
    assert "config.toml: thresholds.warn must be a number from 1 to 100" in message
    assert "!!" in done.stdout


@pytest.mark.parametrize("name", ["claude/subagent-running", "codex/subagents"])
def test_real_output_fits_the_schema(name, home):
    with recordings.playing(name, home):
        assert len(status("--all")["sessions"]) > 1
