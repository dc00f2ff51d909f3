"""Describes how an agent is set up to call our hook, and turns those calls into events."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from agentgauge.agents.parsing.records import Count
from agentgauge.model import path_spellings
from agentgauge.model.events import Activity, Event, Facts, Progress, PromptSent, State, StateDetail
from agentgauge.system import shells
from agentgauge.system.shell_lines import Syntax

Version = tuple[int, ...]


class Hook(NamedTuple):
    event: str
    # The agent waits for this hook to finish. Other hooks run in the background, if the agent
    # supports that.
    awaited: bool = False
    # The first release that knows the event. An older one may ignore all hooks in a file that names
    # it.
    since: Version = ()
    seconds: int = 10


class HookTable(Struct, frozen=True, kw_only=True):
    """Lists the hooks to install, in Claude Code's format, which other agents also use."""

    file: Path
    hooks: tuple[Hook, ...]
    # If the user's own hooks are in this file, ours go there too, and not into `file`.
    toml_file: Path | None = None
    # The first release that can run a hook in the background, or None if none can. If a release is
    # named here and the agent's version is unknown, no hook runs in the background, because some
    # older releases skip such a hook.
    background_since: Version | None = ()
    timeout_unit: Literal["seconds", "milliseconds"] = "seconds"
    # On Windows the line is spelled for this shell. One for bash works in PowerShell too. An agent
    # that uses cmd must take `"shell": "powershell"`, for a path that cmd cannot be given.
    windows_shell: Syntax = "bash"
    has_status_line: bool = False
    # A Markdown file in this folder becomes a slash command.
    command_folder: Path | None = None
    # Tells the user what to do before newly installed hooks will run.
    next_step: str | None = None
    # This is shown when removing our hooks changes the positions of the user's own.
    shift_warning: str | None = None


class Plugin(Struct, frozen=True, kw_only=True):
    """Describes a JavaScript file that the agent loads, and that then calls our hook."""

    file: Path
    # The template begins with the installer's marker, and has a line `const HOOK = "...";` that the
    # installer fills in.
    template: Path
    # The first release that can load the plugin, if older ones would fail to start.
    since: Version
    # If this is false, it is installed even where the program cannot be asked for its version.
    needs_version: bool = True
    # The agent's own installer puts the program here, which is often not on an editor's PATH.
    usual_program: Path | None = None
    next_step: str | None = None
    # If the template is another agent's, this is that agent's name, which is replaced throughout.
    written_for: str | None = None
    # `doctor` says this while the plugin is not installed.
    without_it: str = "The gauge works without it"


class InstalledHook(NamedTuple):
    """Holds one installed hook handler, and its position in the agent's settings file."""

    file: Path
    event: str
    group: int
    position: int
    handler: Mapping[str, object]


class Signal(Struct, frozen=True):
    """Holds one line that the hook appended. All but the first three fields come from the agent."""

    version: Literal[1]
    at: float
    agent: str
    session_id: str
    kind: str | None = None
    hook_event_name: str | None = None
    transcript_path: str | None = None
    cwd: str | None = None
    agent_id: str | None = None
    model: str | None = None
    source: str | None = None
    trigger: str | None = None
    notification_type: str | None = None
    tool_name: str | None = None
    context_window: Count | None = None
    rate_limits: object = None
    pid: Count | None = None
    # The supervisor sets this to the session's task, and to an empty string when the task is over.
    task: str | None = None

    @property
    def session(self) -> str:
        """Returns the session's id. For a subagent, `session_id` is the id of its parent."""
        return self.agent_id or self.session_id

    @property
    def log_path(self) -> str | None:
        path = path_spellings.clean(self.transcript_path or "")
        return path if path and os.path.isabs(path) and not self.agent_id else None


class Hooks:
    """Says how our hook is installed in an agent, and what its signals mean.

    This base class installs nothing. It still reads signals, because any tool may call the hook.
    """

    def table(self) -> HookTable | None:
        return None

    def plugin(self) -> Plugin | None:
        """Returns the plugin to install, for an agent that has no hook table."""
        return None

    def shells_for(self, handler: Mapping[str, object]) -> list[shells.Shell]:
        """Returns the shell in which the agent would run a handler's command on this machine.

        There are several if that depends on where the agent is started.
        """
        return [shells.git_bash() if shells.WINDOWS else shells.posix()]

    def disabled_message(self) -> str | None:
        """If a setting turns off all of the agent's hooks, returns a sentence that names it."""
        return None

    def obstacle(
        self, placed: list[InstalledHook], version: Version | None
    ) -> tuple[str, str] | None:
        """If the agent will not run the installed hooks, returns the reason and how to fix it."""
        return None

    def events_of(self, signal: Signal) -> list[Event]:
        return common_events(signal)


_STATES: dict[str, tuple[State, StateDetail | None]] = {
    "start": ("working", None),
    "pause": ("waiting", None),
    "end": ("idle", None),
    "UserPromptSubmit": ("working", None),
    "PreToolUse": ("working", None),
    "PostToolUse": ("working", None),
    "PostToolUseFailure": ("working", None),
    "PermissionRequest": ("waiting", "permission"),
    "PreCompact": ("working", "compacting"),
    "Stop": ("idle", None),
    "StopFailure": ("idle", "error"),
    "Interrupt": ("idle", "interrupted"),
    "SessionEnd": ("ended", None),
}
_NOTICES: dict[str | None, StateDetail] = {
    "permission_prompt": "permission",
    "elicitation_dialog": "question",
}


def common_events(signal: Signal, questions: tuple[str, ...] = ()) -> list[Event]:
    """Turns a signal into events, going by the hook event names that most agents share.

    `questions` names the tools that ask the user a question.
    """
    at, name = signal.at, signal.kind or signal.hook_event_name
    events: list[Event] = [
        Facts(at, project=signal.cwd, model=signal.model, window=signal.context_window)
    ]
    if name in ("start", "UserPromptSubmit"):
        events.append(PromptSent(at))
    if name in ("PermissionRequest", "PreToolUse") and signal.tool_name in questions:
        events.append(Activity(at, "waiting", "question"))
    elif name == "Notification" and signal.notification_type in _NOTICES:
        events.append(Activity(at, "waiting", _NOTICES[signal.notification_type]))
    elif name in _STATES:
        events.append(Activity(at, *_STATES[name]))
    elif name in ("SessionStart", "PostCompact", "SubagentStop"):
        events.append(Progress(at))
    return events


def events_by_notification(signal: Signal) -> list[Event]:
    """Turns a signal into events, for an agent that shows a wait only by a `Notification`.

    Such an agent also fires `PermissionRequest` when nobody is being asked. Each notification
    stands for a new question to the user.
    """
    at, name = signal.at, signal.hook_event_name
    if name == "PermissionRequest":
        return []
    events = common_events(signal)
    if name == "Notification" and signal.notification_type in _NOTICES:
        events.insert(0, Progress(at))
    elif name == "SessionStart" and signal.source != "compact":
        # Whatever turn an earlier process left open in the log is over.
        events.append(Activity(at, "idle"))
    return events
