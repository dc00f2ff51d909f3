"""Where Go to Session leads for a session of an agent's own panel or app."""

import os

import msgspec
import pytest

from agentgauge.agents.codex.running import processes
from agentgauge.agents.codex.running.locks import WriterLocks
from agentgauge.live import destinations, panels
from agentgauge.live.destinations import Asker
from agentgauge.live.follower import Follower
from agentgauge.live.panels import Window
from agentgauge.live.terminals import Terminals
from tests.support import product
from tests.support.logs import ClaudeLog, CodexLog

EXTENSIONS = ["Anthropic.claude-code", "openai.chatgpt"]
OTHER_WINDOW = 2**22


@pytest.fixture(autouse=True)
def no_agent_on_path(monkeypatch):
    monkeypatch.setattr(destinations.programs, "find", lambda program: None)


def put_agents_on_path(monkeypatch):
    monkeypatch.setattr(destinations.programs, "find", lambda program: f"/bin/{program}")


def window(folder, pid=None, extensions=EXTENSIONS):
    """By default, this process stands for the extension host."""
    return Window(pid or os.getpid(), str(folder), extensions)


def locate(log, window, holds_project=True):
    follower = Follower(publish=lambda sessions: None, warn=pytest.fail)
    [session] = [one for one in follower.refresh() if one.id == log.id]
    asker = Asker(holds_project=holds_project, window=window)
    found = destinations.locate(session, follower.tracker, Terminals(), asker)
    return product.valid("destination", msgspec.to_builtins(found))


def ended_claude(folder, entrypoint="claude-vscode", **more):
    return (
        ClaudeLog(project=folder, entrypoint=entrypoint, **more)
        .prompt()
        .write({"type": "cost-state"})
    )


def codex_thread(folder, originator="codex_vscode"):
    return CodexLog(project=folder, source="vscode", originator=originator).turn(20_000)


@pytest.fixture
def held_by_a_server(monkeypatch):
    """Holds a thread's lock in this process, which passes for an app-server."""

    monkeypatch.setattr(processes, "role", lambda pid: "server")

    def hold(log):
        assert log.lock.exists()
        monkeypatch.setattr(WriterLocks, "_holders_of", lambda *_: {log.thread: os.getpid()})
        return log

    return hold


@pytest.mark.parametrize("is_described", [True, False], ids=["window", "older client"])
def test_no_command_or_link_names_a_running_claude(spawn, home, is_described):
    log = ClaudeLog(project=home, entrypoint="claude-vscode").prompt().register(spawn().pid)
    log.write({"type": "ai-title", "aiTitle": "Cart totals"})
    found = locate(log, window(home) if is_described else None)
    assert (found["kind"], found["panel"]["tabTitles"]) == (
        "panel",
        ["Cart totals", "Fix the cart"],
    )
    assert ("is in this window" in found["message"]) == is_described
    assert log.session not in str(found)


@pytest.mark.parametrize(
    ("logged", "running", "place"),
    [
        ("claude-desktop", "claude-desktop", "the Claude desktop app"),
        ("claude-vscode", "claude-desktop", "the Claude desktop app"),
        ("claude-jetbrains", None, "a JetBrains IDE"),
    ],
)
def test_claude_in_another_app_is_left_there(spawn, home, logged, running, place):
    log = ClaudeLog(project=home, entrypoint=logged).prompt()
    log.register(spawn().pid, entrypoint=running)
    for asking in (window(home), None):
        found = locate(log, asking)
        assert (found["kind"], f"runs in {place}" in found["message"]) == ("elsewhere", True)


def test_claude_in_another_window_on_the_same_folder_is_left_there(spawn, home):
    log = ClaudeLog(project=home, entrypoint="claude-vscode").prompt().register(spawn().pid)
    assert "runs in another window" in locate(log, window(home, OTHER_WINDOW))["message"]


def test_a_terminal_session_that_the_panel_resumed_is_in_the_panel(spawn, home):
    log = ClaudeLog(project=home).prompt().register(spawn().pid, entrypoint="claude-vscode")
    assert locate(log, window(home), holds_project=False)["kind"] == "panel"


def test_codex_gets_its_link_only_in_the_window_that_holds_the_thread(home, held_by_a_server):
    log = held_by_a_server(codex_thread(home))
    assert locate(log, window(home))["panel"]["link"] == f"openai.chatgpt/local/{log.thread}"
    assert locate(log, window(home, OTHER_WINDOW))["kind"] == "elsewhere"
    assert "link" not in locate(log, None)["panel"]


def test_codex_gets_no_link_while_its_holder_is_unknown(home):
    log = codex_thread(home)
    found = locate(log, window(home))
    assert (found["command"], "link" in found["panel"]) == (["chatgpt.openSidebar"], False)
    assert locate(log, window(home), holds_project=False)["kind"] == "elsewhere"


def test_a_desktop_thread_is_here_only_if_the_extensions_own_codex_has_it(
    home, held_by_a_server, monkeypatch
):
    log = held_by_a_server(codex_thread(home, "Codex Desktop"))
    assert locate(log, window(home))["kind"] == "elsewhere"
    program = "/extensions/openai.chatgpt-26.908.31748/bin/linux-x86_64/codex"
    monkeypatch.setattr(panels, "_program_of", lambda pid: program)
    assert locate(log, window(home))["kind"] == "panel"


def test_an_ended_session_of_the_panel_goes_back_there(home, monkeypatch):
    put_agents_on_path(monkeypatch)
    claude, codex = ended_claude(home), codex_thread(home)
    assert codex.lock.exists()
    found = locate(claude, window(home))
    assert found["kind"] == "reopen"
    assert found["command"] == ["claude-vscode.primaryEditor.open", claude.session]
    found = locate(codex, window(home))
    assert (found["kind"], found["panel"]["link"].endswith(codex.thread)) == ("reopen", True)
    assert locate(codex, window(home), holds_project=False)["kind"] == "resume"


def test_a_panel_that_would_not_find_the_session_is_not_asked(home, monkeypatch):
    (home / "web").mkdir()
    log = ended_claude(home / "web")
    unfit = [window(home), window(home / "web", extensions=[]), None]
    for asking in unfit:
        assert "in a window that has the Claude extension" in locate(log, asking)["message"]
    put_agents_on_path(monkeypatch)
    assert [locate(log, asking)["kind"] for asking in unfit] == ["resume"] * 3


def test_the_panel_does_not_read_a_folder_that_was_added(home, monkeypatch):
    put_agents_on_path(monkeypatch)
    product.configure(f"folders.claude = ['{home / 'work'}']")
    found = locate(ended_claude(home, root=home / "work"), window(home))
    assert (found["kind"], found["env"]) == ("resume", {"CLAUDE_CONFIG_DIR": str(home / "work")})


@pytest.mark.parametrize(
    ("entrypoint", "kind"),
    [("cli", "reopen"), ("sdk-cli", "elsewhere"), ("claude-desktop", "elsewhere")],
)
def test_with_no_claude_on_path_the_panel_takes_a_terminals_session(
    home, monkeypatch, entrypoint, kind
):
    log = ended_claude(home, entrypoint)
    assert locate(log, window(home))["kind"] == kind
    put_agents_on_path(monkeypatch)
    assert locate(log, window(home))["kind"] == "resume"


def test_an_unsafe_id_is_not_given_to_the_panel(home):
    log = ended_claude(home, session="--help")
    assert "unsafe characters" in locate(log, window(home))["message"]
