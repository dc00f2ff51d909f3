"""Defines the hooks that we install in Gemini CLI, and reads their signals."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from agentgauge.agents.capabilities.hooks import (
    Hook,
    Hooks,
    HookTable,
    Signal,
    events_by_notification,
)
from agentgauge.model.events import Event
from agentgauge.system import shells

# Gemini CLI waits for every hook, so we install few. `PreCompress` fires before each request, with
# or without a compaction, and the log has the same facts as the tool events.
_EVENTS = ("SessionStart", "BeforeAgent", "Notification", "AfterAgent", "SessionEnd")
_USUAL_NAMES: dict[str | None, str] = {
    "BeforeAgent": "UserPromptSubmit",
    "AfterAgent": "Stop",
    "ToolPermission": "permission_prompt",
}


class GeminiHooks(Hooks):
    def __init__(self, root: Path) -> None:
        self._root = root

    def table(self) -> HookTable:
        return HookTable(
            file=self._root / "settings.json",
            hooks=tuple(Hook(event, awaited=True) for event in _EVENTS),
            background_since=None,
            timeout_unit="milliseconds",
            windows_shell="powershell",
        )

    def shells_for(self, handler: Mapping[str, object]) -> list[shells.Shell]:
        if not shells.WINDOWS:
            return [shells.posix("bash")]
        named = shells.comspec()
        return [named if named.syntax == "powershell" else shells.powershell()]

    def events_of(self, signal: Signal) -> list[Event]:
        event, notice = (
            _USUAL_NAMES.get(name, name)
            for name in (signal.hook_event_name, signal.notification_type)
        )
        return events_by_notification(
            replace(signal, hook_event_name=event, notification_type=notice)
        )
