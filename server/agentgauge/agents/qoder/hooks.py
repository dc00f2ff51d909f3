"""Defines the hooks that we install in the Qoder products."""

import os
from collections.abc import Mapping
from pathlib import Path

from agentgauge.agents.capabilities.hooks import (
    Hook,
    Hooks,
    HookTable,
    Signal,
    events_by_notification,
)
from agentgauge.model.events import Event
from agentgauge.system import shells

# All the products know these events. `PermissionRequest` is left out, because the apps fire it when
# nobody is being asked.
_EVENTS = ("SessionStart", "UserPromptSubmit", "Notification", "Stop", "SessionEnd")
_BASH_VARIABLES = ("QODER_GIT_BASH_PATH", "QODER_BASH_PATH", "GIT_BASH", "BASH_PATH")


class QoderHooks(Hooks):
    def __init__(self, root: Path, label: str, kind: str) -> None:
        self._root = root
        self._label = label
        self._kind = kind

    def table(self) -> HookTable | None:
        if self._kind == "ide":
            # The IDE takes its hooks from the command line's folder.
            return None
        restart = f"Restart {self._label}, which reads its hooks as it starts."
        return HookTable(
            file=self._root / "settings.json",
            hooks=tuple(Hook(event, awaited=True) for event in _EVENTS),
            background_since=None,
            next_step=restart if self._kind == "app" else None,
        )

    def shells_for(self, handler: Mapping[str, object]) -> list[shells.Shell]:
        if handler.get("shell") == "powershell":
            return [shells.powershell(shells.windows_powershell())]
        if shells.WINDOWS:
            return [shells.git_bash(*map(os.environ.get, _BASH_VARIABLES))]
        return [shells.posix("bash")]

    def events_of(self, signal: Signal) -> list[Event]:
        return events_by_notification(signal)
