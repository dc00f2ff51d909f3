"""Works out how a window shows a session in the panel of the agent's own editor extension.

Opening a session there starts a client, and two clients must not write to one session. So a running
session is only ever revealed, and only in the window that runs it.
"""

from urllib.parse import quote

from msgspec import Struct

from agentgauge.agents.capabilities.launching import EditorExtension
from agentgauge.model.digest import Digest
from agentgauge.model.events import App
from agentgauge.model.session import Session, Wire
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import checkouts, pids


class Window(Struct, frozen=True):
    """Describes the editor window that asks."""

    # This is the extension host, which starts the agents of the window's panels.
    pid: int
    # This is the workspace's first folder.
    folder: str | None = None
    extensions: list[str] = []


class Panel(Wire, frozen=True, kw_only=True, omit_defaults=True):
    """Tells a client where to look for a session. The protocol's page explains each field."""

    tab_type: str
    tab_path: str | None = None
    tab_titles: list[str] | None = None
    link: str | None = None
    side_bar: list[str]


class PanelSession:
    """Holds what is known about a session and its agent's extension."""

    def __init__(self, session: Session, tracker: Tracker) -> None:
        self._session = session
        self._agent = tracker.agent_of(session.id)
        tracked = tracker.known.get(session.id)
        digest = tracked.reader.digest if tracked and tracked.reader else Digest()
        presence = self._agent.presence.of(session.own_id, digest, tracked.log if tracked else None)
        self._titles = list(dict.fromkeys(filter(None, [session.title, *digest.titles.values()])))
        # The log may tell only how the session began, and the process tells how it runs now.
        self.app: App | None = presence.app if presence.surface else digest.app
        self.process = presence.pid or self._agent.presence.holder_of(session.own_id)
        self.extension: EditorExtension | None = (
            self._agent.launcher.extension if self._agent.launcher else None
        )

    def runs_in(self, window: Window) -> bool:
        """Tells whether it is certain that the window's own panel runs the session."""
        if self.extension is None or self.process is None or self._session.surface == "headless":
            return False
        if window.pid not in pids.lineage(self.process):
            return False
        # Other extensions start agents too. A session that began elsewhere has to be run by the
        # program in this extension's folder, which is named after its id.
        return self.app == "vscode" or f"{self.extension.id}-" in _program_of(self.process).lower()

    def can_reopen_in(self, window: Window, holds_project: bool) -> bool:
        """Tells whether the window's panel would find the session, once that has ended."""
        extension, project = self.extension, self._session.project
        if not (extension and extension.id in map(str.lower, window.extensions)):
            return False
        if self.process or not self._is_in_usual_folder():
            return False
        if not extension.needs_first_folder:
            return holds_project
        if window.folder is None or project is None:
            return False
        return checkouts.identity(window.folder) == checkouts.identity(project)

    def panel(self, extension: EditorExtension, may_open: bool) -> Panel:
        route = extension.route and extension.route + quote(self._session.own_id, safe="")
        return Panel(
            tab_type=extension.tab_type,
            tab_path=route,
            tab_titles=None if route else self._titles,
            link=f"{extension.id}{route}" if route and may_open else None,
            side_bar=list(extension.side_bar_commands),
        )

    def _is_in_usual_folder(self) -> bool:
        # The panel has the editor's environment, as we do, and cannot be given another folder.
        return self._agent.root == self._agent.usual_roots()[0]


def _program_of(pid: int) -> str:
    import psutil

    try:
        return psutil.Process(pid).exe()
    except (psutil.Error, OSError):
        return ""
