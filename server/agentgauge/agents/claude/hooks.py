"""Defines the hooks that we install in Claude Code, and reads their signals."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from agentgauge.agents.capabilities.hooks import Hook, Hooks, HookTable, Signal, common_events
from agentgauge.agents.parsing.records import decode_text
from agentgauge.model.events import Activity, Event, Facts, Limit, RateLimits
from agentgauge.model.times import plausible
from agentgauge.system import shells
from agentgauge.system.files import SideFile

# Tool events are left out. They would cost a process for each call, and the registry and the log
# give the same facts.
_HOOKS = (
    Hook("SessionStart", awaited=True, since=(1, 0, 62)),
    Hook("UserPromptSubmit", awaited=True, since=(1, 0, 54)),
    # Its payload has the window. It is awaited so that its time cannot be later than that of the
    # next queued prompt.
    Hook("Stop", awaited=True),
    Hook("PermissionRequest", since=(2, 0, 45)),
    Hook("PreCompact", since=(1, 0, 48)),
    Hook("SessionEnd", since=(1, 0, 85)),
)
_COPILOT_LOG = re.compile(r"github\.copilot-chat[\\/]transcripts[\\/]", re.IGNORECASE)
_GIT_BASH = "CLAUDE_CODE_GIT_BASH_PATH"
_POWERSHELL_OPTIONS = ("-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command")
_LIMIT_MINUTES = {"five_hour": 300, "seven_day": 10_080}


class Switches(Struct, rename="camel"):
    disable_all_hooks: bool | None = None


class Environment(Struct):
    env: dict[str, object] = {}


class ClaudeHooks(Hooks):
    def __init__(self, root: Path, is_cowork: bool) -> None:
        self._root = root
        self._is_cowork = is_cowork

    def table(self) -> HookTable | None:
        if self._is_cowork:
            return None
        return HookTable(
            file=self._root / "settings.json",
            hooks=_HOOKS,
            has_status_line=True,
            command_folder=self._root / "commands",
        )

    def shells_for(self, handler: Mapping[str, object]) -> list[shells.Shell]:
        powershell = shells.powershell(options=_POWERSHELL_OPTIONS)
        if handler.get("shell") == "powershell":
            return [powershell]
        if not shells.WINDOWS:
            return [shells.posix()]
        file = SideFile(self._root / "settings.json", lambda text: decode_text(text, Environment))
        named = file.value.env.get(_GIT_BASH) if file.value else None
        bash = shells.git_bash(str(named or os.environ.get(_GIT_BASH, "")))
        return [bash if bash.program or handler.get("shell") == "bash" else powershell]

    def disabled_message(self) -> str | None:
        file = SideFile(self._root / "settings.json", lambda text: decode_text(text, Switches))
        if file.value and file.value.disable_all_hooks:
            return 'No hook runs while settings.json has "disableAllHooks": true.'
        return None

    def events_of(self, signal: Signal) -> list[Event]:
        # VS Code runs these hooks for Copilot chats too, and an older hook passed those calls on.
        if _COPILOT_LOG.search(signal.transcript_path or ""):
            return []
        events = common_events(signal, questions=("AskUserQuestion",))
        if signal.hook_event_name == "SessionStart" and signal.source != "compact":
            # Whatever turn an earlier process left open in the log is over.
            events.append(Activity(signal.at, "idle"))
        if signal.model:
            events.append(Facts(signal.at, model=signal.model.removesuffix("[1m]")))
        if limits := _limits(signal.rate_limits):
            events.append(RateLimits(signal.at, limits, key="claude"))
        return events


def _limits(given: object) -> tuple[Limit, ...]:
    limits = []
    for name, minutes in _LIMIT_MINUTES.items():
        match given.get(name) if isinstance(given, dict) else None:
            case {"used_percentage": int(used) | float(used), **rest}:
                resets = rest.get("resets_at")
                resets_at = plausible(resets) if isinstance(resets, int | float) else None
                limits.append(Limit(minutes, used, resets_at))
    return tuple(limits)
