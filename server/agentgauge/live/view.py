"""Selects the sessions that one window lists, and the one that its gauge shows."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from agentgauge.live.terminals import Terminals
from agentgauge.model.session import (
    AccountLimit,
    Budget,
    Others,
    ProjectWait,
    Session,
    Snapshot,
    ViewState,
)
from agentgauge.model.times import from_iso
from agentgauge.sessions import wording
from agentgauge.sessions.lookup import family
from agentgauge.sessions.scope import Scope

if TYPE_CHECKING:
    from agentgauge.live.process_search import TerminalAgent


class View:
    def __init__(self, scope: Scope | None) -> None:
        """Creates a view. With no scope it shows every project."""
        self.scope = scope
        self.all_projects = False
        self.active_pid: int | None = None
        self.only_pinned = False
        self.focused = True
        self.reports_focus = False
        self.edited_at = 0.0
        self.terminals = Terminals()
        self._pinned: str | None = None
        # These hold the pinned session's process, and the sessions of the last snapshot.
        self._pinned_process: int | None = None
        self._seen: set[str] = set()

    @cached_property
    def _terminal_agent(self) -> "TerminalAgent":
        # It loads psutil, which a view with no active terminal does not need.
        from agentgauge.live.process_search import TerminalAgent

        return TerminalAgent()

    def pin(self, session: str | None) -> None:
        self._pinned, self._pinned_process = session, None

    def snapshot(
        self,
        all_sessions: Sequence[Session],
        limits: tuple[AccountLimit, ...] = (),
        budgets: tuple[Budget, ...] = (),
        project_waits: Sequence[ProjectWait] = (),
    ) -> Snapshot:
        all_roots = [session for session in all_sessions if session.parent is None]
        self.terminals.update(all_roots)
        self._move_pin_after_clear(all_roots)
        sessions, in_terminal = all_sessions, self._in_active_terminal(all_roots)
        if self.scope and not self.all_projects:
            sessions = self.scope.select(
                all_sessions, also={self._pinned, in_terminal.id if in_terminal else None}
            )
            project_waits = [wait for wait in project_waits if self.scope.touches(wait.folder)]
        if self.only_pinned:
            sessions, project_waits = family(self._pinned or "", all_sessions), ()
        roots = [session for session in sessions if session.parent is None]
        focus, unmeasured = self._focus(sessions, roots, in_terminal)
        others = [session.state for session in roots if session is not focus]
        return Snapshot(
            focus=focus.id if focus else None,
            summary=wording.summary(
                focus,
                unmeasured,
                sum(root.state == "waiting" for root in roots) + len(project_waits),
            ),
            others=Others(
                working=others.count("working"),
                waiting=others.count("waiting") + len(project_waits),
            ),
            unmeasured=unmeasured,
            view=ViewState(pinned=self._pinned, all_projects=self.all_projects),
            sessions=tuple(sessions),
            limits=limits,
            budgets=budgets,
            project_waits=tuple(project_waits),
        )

    def is_looking_at(self, session: Session) -> bool:
        """Tells whether the user is watching the session's terminal.

        A hidden terminal still counts as the active one, so editing a file since the session's last
        prompt is taken to mean that the user has looked away.
        """
        if not self.focused or self.active_pid is None:
            return False
        looked_away = self.edited_at > (from_iso(session.last_prompt_at) or 0)
        in_terminal = self.terminals.terminal_of(session, [self.active_pid]) is not None
        return not looked_away and in_terminal and self.terminals.is_sure_of(session)

    def _move_pin_after_clear(self, sessions: Sequence[Session]) -> None:
        """Moves the pin to the new session that /clear has started in the same process."""
        pinned = next((session for session in sessions if session.id == self._pinned), None)
        if self._pinned_process:
            for session in sessions:
                # A resume in the same process brings back a session that we have already seen.
                new = session.id not in self._seen or not (pinned and pinned.pid)
                if session is not pinned and new and self._runs_in_pinned_process(session):
                    self._pinned, pinned = session.id, session
                    break
        if pinned:
            self._pinned_process = self.terminals.process_of(pinned) or self._pinned_process
        self._seen = {session.id for session in sessions}

    def _runs_in_pinned_process(self, session: Session) -> bool:
        if session.id in self._seen:
            return session.pid == self._pinned_process
        return self.terminals.process_of(session) == self._pinned_process

    def _in_active_terminal(self, roots: list[Session]) -> Session | None:
        if self.active_pid is None or self.only_pinned:
            return None
        interactive = (root for root in roots if root.surface != "headless")
        in_terminal = (
            root for root in interactive if self.terminals.terminal_of(root, [self.active_pid])
        )
        return max(in_terminal, key=recency, default=None)

    def _focus(
        self, sessions: Sequence[Session], roots: list[Session], in_terminal: Session | None
    ) -> tuple[Session | None, str | None]:
        """Returns the gauge's session, or the agent in the active terminal that has none yet."""
        if self._pinned and (pinned := next((s for s in sessions if s.id == self._pinned), None)):
            return pinned, None
        if in_terminal:
            return in_terminal, None
        if self.active_pid and (label := self._terminal_agent.label_in(self.active_pid)):
            return None, label
        interactive = (root for root in roots if root.surface != "headless")
        return max(interactive, key=recency, default=None), None


def recency(session: Session) -> tuple[bool, str]:
    # /clear counts as a prompt, and starts a log. Merely opening an agent does neither.
    cleared = session.started_at if session.log_path else None
    return session.state != "ended", session.last_prompt_at or cleared or ""
