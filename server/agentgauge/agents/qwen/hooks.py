"""Defines the hooks that we install in Qwen Code, and reads their signals."""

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
from agentgauge.model.events import Activity, Event, PromptSent
from agentgauge.system import shells

# `UserPromptSubmit` is left out. It would cost a process for each round of tools, and the log gives
# the same facts.
_HOOKS = (
    Hook("SessionStart", awaited=True),
    Hook("Notification"),
    Hook("PreCompact"),
    Hook("Stop", awaited=True),
    Hook("StopFailure"),
    # A hook in the background would be killed when the client exits.
    Hook("SessionEnd", awaited=True),
)


class QwenHooks(Hooks):
    def __init__(self, root: Path) -> None:
        self._root = root

    def table(self) -> HookTable:
        return HookTable(file=self._root / "settings.json", hooks=_HOOKS, windows_shell="cmd")

    def shells_for(self, handler: Mapping[str, object]) -> list[shells.Shell]:
        if handler.get("shell") == "powershell":
            return [shells.powershell(shells.windows_powershell(), options=("-Command",))]
        if not shells.WINDOWS:
            return [shells.posix("bash")]
        if handler.get("shell"):
            return [shells.git_bash()]
        # It uses Git Bash when it is started there, and cmd from any other terminal.
        in_git_bash = os.environ.get("MSYSTEM", "").startswith(("MINGW", "MSYS"))
        return [shells.comspec(), *([shells.git_bash()] if in_git_bash else [])]

    def events_of(self, signal: Signal) -> list[Event]:
        if signal.notification_type == "idle_prompt":
            # Nothing else marks the end of a turn that was interrupted.
            return [Activity(signal.at, "idle")]
        # The prompt event is repeated after each round of tools, when the user has said nothing.
        return [
            event for event in events_by_notification(signal) if not isinstance(event, PromptSent)
        ]
