"""Shows alerts in an editor window, if it is the one that the user is working in."""

from collections.abc import Callable

from agentgauge.live.alerts import Alert, Kind
from agentgauge.live.outlet import Turn
from agentgauge.live.view import View
from agentgauge.live.windows import Announcer
from agentgauge.model.session import Session
from agentgauge.system.slow_calls import settled


class EditorOutlet:
    def __init__(self, view: View, announcer: Announcer, send: Callable[[Alert], None]) -> None:
        self._view, self._announcer, self._send = view, announcer, send

    async def turn(self, kind: Kind) -> Turn | None:
        if not self._announcer.is_in_front(kind):
            return None
        if not self._view.reports_focus:
            return Turn.EDITOR_OF_UNKNOWN_FOCUS
        return Turn.FOCUSED_EDITOR if self._view.focused else Turn.UNFOCUSED_EDITOR

    async def is_looking_at(self, session: Session) -> bool:
        return await settled(lambda: self._view.is_looking_at(session))

    def show(self, alert: Alert, on_desktop: bool) -> None:
        self._send(alert)
