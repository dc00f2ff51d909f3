"""Works out where Go to Session leads: a terminal, a panel, or a command that resumes it."""

import os
import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from agentgauge.agents.base import Agent
from agentgauge.agents.capabilities.launching import EditorExtension
from agentgauge.live.panels import Panel, PanelSession, Window
from agentgauge.live.terminals import Terminals
from agentgauge.model.session import Session, Wire
from agentgauge.model.text import printable, shortened
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import programs

# An id comes from a file's name, and must not be mistaken for an option or for cmd.exe syntax.
_PLAIN_ID = re.compile(r"\w[\w.-]*")
_LONGEST_TITLE = 30


class Asker(Struct, frozen=True, kw_only=True):
    """Describes the client that asks. By default it can reveal nothing."""

    terminals: Sequence[int] = ()
    # Whether the session's project is in the client's workspace.
    holds_project: bool = False
    window: Window | None = None


class Destination(Wire, frozen=True, kw_only=True, omit_defaults=True):
    kind: Literal["terminal", "panel", "reopen", "resume", "resource", "elsewhere"]
    message: str
    pid: int | None = None
    command: list[str] | None = None
    cwd: str | None = None
    env: dict[str, str] | None = None
    title: str | None = None
    panel: Panel | None = None
    uri: str | None = None


def root_of(session_id: str, sessions: Sequence[Session]) -> Session | None:
    """Returns the session itself or, for a subagent, the session that the user talks to."""
    by_id = {session.id: session for session in sessions}
    session = by_id.pop(session_id, None)
    while session and session.parent in by_id:
        session = by_id.pop(session.parent)
    return session


def locate(
    session: Session, tracker: Tracker, terminals: Terminals, asker: Asker | None = None
) -> Destination:
    """Returns where a session can be reached.

    A session is resumed only if it is known to have ended, because two clients must not write to
    one session.
    """
    agent, asker = tracker.agent_of(session.id), asker or Asker()
    name = f"{agent.label} {session.short_id}"
    if session.parent:
        return _elsewhere(f"{name} is a subagent of a session that is no longer listed.")
    tracked = tracker.known.get(session.id)
    if asker.window and tracked and (uri := agent.editor_resource(tracked.log)):
        return Destination(kind="resource", uri=uri, message=f"{name} is a chat of this window.")
    known = PanelSession(session, tracker)
    if session.state == "ended":
        return _ended(session, agent, known, asker, name)
    if known.extension and asker.window and known.runs_in(asker.window):
        return _panel(session, agent, known, known.extension, is_sure=True)
    if pid := terminals.terminal_of(session, asker.terminals):
        return Destination(kind="terminal", pid=pid, message=f"{name} runs in a terminal here.")
    is_window_unknown = not (asker.window and known.process)
    if known.extension and known.app == "vscode" and is_window_unknown and asker.holds_project:
        return _panel(session, agent, known, known.extension, is_sure=False)
    folder = f" in {printable(session.project)}" if session.project else ""
    if session.surface == "panel":
        place = _app_name(agent, known, asker)
        return _elsewhere(
            f"{name} runs in {place},{folder}." if folder else f"{name} runs in {place}."
        )
    if pid := terminals.process_of(session):
        how = "without a terminal" if session.surface == "headless" else "outside this window"
        return _elsewhere(f"{name} runs {how}, as process {pid}{folder}.")
    arguments = _resume_arguments(session, agent)
    if arguments is None:
        return _elsewhere(f"{name} was last seen{folder}.")
    command = [agent.program, *arguments]
    return _elsewhere(
        f"{name} was last seen{folder}. If it has closed, resume it with: {' '.join(command)}"
    )


def _panel(
    session: Session, agent: Agent, known: PanelSession, extension: EditorExtension, is_sure: bool
) -> Destination:
    title = f"“{shortened(session.title, _LONGEST_TITLE)}”" if session.title else session.short_id
    return Destination(
        kind="panel",
        message=f"{agent.label} {title} {'is' if is_sure else 'may be'} in this window's panel.",
        command=[extension.side_bar_commands[0]],
        panel=known.panel(extension, may_open=is_sure),
    )


def _app_name(agent: Agent, known: PanelSession, asker: Asker) -> str:
    match known.app:
        case "desktop":
            return f"the {agent.label} desktop app"
        case "jetbrains":
            return "a JetBrains IDE"
        case "vscode":
            return "another window or app" if asker.window else f"an editor's {agent.label} panel"
    return "its own panel or app"


def _ended(
    session: Session, agent: Agent, known: PanelSession, asker: Asker, name: str
) -> Destination:
    """Resumes a session where it last ran, or else in the other place that can take it."""
    program, arguments = programs.find(agent.program), _resume_arguments(session, agent)
    if arguments is None:
        return _elsewhere(f"{name} has ended.")
    if not session.project or not os.path.isdir(session.project):
        return _elsewhere(f"{name} has ended, and cannot be resumed: its folder is gone.")
    if agent.presence.is_locked(session.own_id):
        return _elsewhere(
            f"{name} has ended, but the {agent.label} that ran it still has it open."
            " Try again in a minute."
        )
    if not _PLAIN_ID.fullmatch(session.own_id):
        return _elsewhere(f"{name} has ended, and cannot be resumed: its id has unsafe characters.")
    suits_panel = known.app == "vscode" or (program is None and session.surface == "terminal")
    extension = known.extension if suits_panel else None
    if extension and asker.window and known.can_reopen_in(asker.window, asker.holds_project):
        return Destination(
            kind="reopen",
            message=f"{name} has ended, and is being reopened in the {agent.label} panel.",
            command=[extension.open_command, session.own_id] if extension.open_command else None,
            panel=known.panel(extension, may_open=True),
        )
    if program is None and extension and known.app == "vscode":
        return _elsewhere(
            f"{name} has ended. To resume it, open {printable(session.project)} in a window that"
            f" has the {agent.label} extension, or put {agent.program} on PATH."
        )
    if program is None:
        return _elsewhere(
            f"{name} has ended, and cannot be resumed: {agent.program} is not on PATH."
        )
    return Destination(
        kind="resume",
        message=f"{name} has ended.",
        command=[program, *arguments],
        cwd=session.project,
        env=dict(agent.environment()) or None,
        title=name,
    )


def _resume_arguments(session: Session, agent: Agent) -> list[str] | None:
    return agent.launcher.resume_arguments(session.own_id) if agent.launcher else None


def _elsewhere(message: str) -> Destination:
    return Destination(kind="elsewhere", message=message)
