"""Shows alerts in a terminal, with its bell and its notification sequence."""

import os
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TextIO

from agentgauge.cli import notifications
from agentgauge.live import windows
from agentgauge.live.alerts import Alert, Kind
from agentgauge.live.outlet import Turn
from agentgauge.live.terminals import Terminals
from agentgauge.model.session import Session
from agentgauge.system import pids, tmux

_BELL = "\a"
# After their last key in a tmux client, the user is taken to be still working in it for the first
# of these times, and still watching its active pane for the second.
_IN_USE_SECONDS, _WATCHING_SECONDS = 300, 30


class TerminalOutlet:
    def __init__(self, terminals: Terminals, tell: Callable[[Alert], object]) -> None:
        """Takes a callback that puts an alert into words on the screen."""
        self._terminals, self._tell = terminals, tell
        self._server = tmux.server_of(os.getpid())
        # These hold what `turn` last found: the tmux client to ring, and whether the bell of our
        # own pane reaches it.
        self._client: tmux.Client | None = None
        self._shares_session = False

    async def turn(self, kind: Kind) -> Turn | None:
        editors = [window for window in windows.open_windows() if kind in window.kinds]
        if any(window.focused and window.reports_focus for window in editors):
            return None
        await self._find_client()
        if editors and _is_in_editor(self._variables()):
            return None
        if (stream := _terminal_stream()) is None or (self._server and self._client is None):
            return Turn.NO_TERMINAL
        if self._client:
            return Turn.TMUX_IN_USE if _used(self._client, _IN_USE_SECONDS) else Turn.IDLE_TERMINAL
        return Turn.IDLE_TERMINAL if _is_in_background(stream) else Turn.TERMINAL

    async def is_looking_at(self, session: Session) -> bool:
        await self._terminals.look_up(session)
        pid = self._terminals.process_of(session)
        if pid is None or not self._terminals.is_sure_of(session):
            return False
        if (server := tmux.server_of(pid)) is None:
            return False
        layout = await server.layout()
        panes = {pane.id for pane in layout.panes_of(pid)}
        return any(one.pane in panes and _used(one, _WATCHING_SECONDS) for one in layout.clients)

    def show(self, alert: Alert, on_desktop: bool) -> None:
        self._tell(alert)
        if (stream := _terminal_stream()) is None:
            return
        sequence = "" if on_desktop else notifications.sequence(alert.message, self._variables())
        client = self._client
        with suppress(OSError):
            if client is None or client.is_in_control_mode:
                _write(stream.fileno(), _BELL + sequence)
            elif self._shares_session:
                # This bell goes through tmux, so that the user's options for bells apply.
                _write(stream.fileno(), _BELL)
                _write_to_client(client, sequence)
            else:
                _write_to_client(client, _BELL + sequence)

    async def _find_client(self) -> None:
        if self._server:
            layout = await self._server.layout()
            self._client = client = next(iter(layout.clients), None)
            sessions = {pane.session for pane in layout.panes_of(os.getpid())}
            self._shares_session = client is not None and client.session in sessions

    def _variables(self) -> Mapping[str, str]:
        """Returns the environment that describes the real terminal, which tmux hides from us."""
        return pids.environment_of(self._client.pid) if self._client else os.environ


def _terminal_stream() -> TextIO | None:
    # With `watch | tee`, only stderr is the terminal.
    return next((one for one in (sys.stdout, sys.stderr) if one and one.isatty()), None)


def _is_in_editor(variables: Mapping[str, str]) -> bool:
    return variables.get("TERM_PROGRAM") == "vscode"


def _is_in_background(stream: TextIO) -> bool:
    if sys.platform != "win32":
        with suppress(OSError):
            return os.tcgetpgrp(stream.fileno()) != os.getpgrp()
    return False


def _used(client: tmux.Client, seconds: float) -> bool:
    return client.has_focus and time.time() - client.last_key_at < seconds


def _write_to_client(client: tmux.Client, text: str) -> None:
    """Writes past tmux, which passes a sequence on only with an option that is off by default."""
    if sys.platform != "win32":
        # A terminal that takes no output, as behind a dead ssh link, must not hold up the monitor.
        device = os.open(client.name, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            _write(device, text)
        finally:
            os.close(device)


def _write(device: int, text: str) -> None:
    os.write(device, text.encode())
