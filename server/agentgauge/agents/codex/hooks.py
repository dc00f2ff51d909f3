"""Defines the hooks that we install in Codex, and checks that Codex trusts them."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agentgauge.agents.capabilities.hooks import (
    Hook,
    Hooks,
    HookTable,
    InstalledHook,
    Signal,
    Version,
    common_events,
)
from agentgauge.model.events import Event
from agentgauge.system import shells

# Codex trusts a hook by its place and a hash of its definition, so any change to this table sends
# every user back to the review screen.
_HOOKS = (
    Hook("SessionStart", awaited=True),
    Hook("UserPromptSubmit", awaited=True),
    Hook("Stop", awaited=True),
    Hook("PermissionRequest"),
    Hook("PreCompact"),
    # Codex always waits for this one, and warns of a longer timeout.
    Hook("SessionEnd", awaited=True, seconds=3),
)
_LAST_WITHOUT_TRUST = (0, 125, 0)
REVIEW = (
    'Start codex, and at "Hooks need review" trust the agentgauge hooks. Until then it skips them.'
)


class CodexHooks(Hooks):
    def __init__(self, root: Path) -> None:
        self._root = root

    def table(self) -> HookTable:
        return HookTable(
            file=self._root / "hooks.json",
            toml_file=self._root / "config.toml",
            hooks=_HOOKS,
            background_since=(0, 148),
            windows_shell="powershell",
            next_step=REVIEW,
            shift_warning=(
                "Your later hooks have moved up, so Codex will ask you to trust them again."
            ),
        )

    def shells_for(self, handler: Mapping[str, object]) -> list[shells.Shell]:
        if shells.WINDOWS:
            return [shells.powershell(options=("-NoProfile", "-Command"))]
        users = shells.posix(os.environ.get("SHELL", ""))
        return [users if users.program and users.name in ("bash", "zsh") else shells.posix()]

    def obstacle(
        self, placed: list[InstalledHook], version: Version | None
    ) -> tuple[str, str] | None:
        if events := distrusted(self._root, placed, version):
            return f"Codex does not trust the hooks for {', '.join(events)}", REVIEW
        return None

    def events_of(self, signal: Signal) -> list[Event]:
        return common_events(signal, questions=("request_user_input",))


def distrusted(root: Path, hooks: Iterable[InstalledHook], version: Version | None) -> list[str]:
    """Returns the events whose hook Codex will not run, each with the reason."""
    import tomli

    if version and version <= _LAST_WITHOUT_TRUST:
        return []
    try:
        states = tomli.loads((root / "config.toml").read_text("utf-8-sig"))["hooks"]["state"]
        by_place = {_real_key(key): dict(state) for key, state in states.items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        by_place = {}
    skipped = []
    for hook in hooks:
        event = re.sub(r"(?<!^)(?=[A-Z])", "_", hook.event).lower()
        state = by_place.get((hook.file.resolve(), event, str(hook.group), str(hook.position)), {})
        if state.get("enabled") is False:
            skipped.append(f"{hook.event} (turned off)")
        elif state.get("trusted_hash") != _hash(event, dict(hook.handler)):
            skipped.append(hook.event + (" (changed)" if "trusted_hash" in state else ""))
    return skipped


def _real_key(key: str) -> tuple[object, ...]:
    file, *place = key.rsplit(":", 3)
    return Path(file).resolve(), *place


def _hash(event: str, handler: dict[str, Any]) -> str:
    import hashlib

    defaults = {"async": False, "timeout": 1 if event in ("session_end", "interrupt") else 600}
    identity = {"event_name": event, "hooks": [defaults | handler]}
    text = json.dumps(
        identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str
    )
    return f"sha256:{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()}"
