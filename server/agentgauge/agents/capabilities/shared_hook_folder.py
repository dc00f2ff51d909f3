"""Keeps one event from making two sessions, where several agents run the same folder's hooks."""

from agentgauge.agents.capabilities.hooks import Hooks, Signal, common_events
from agentgauge.model.events import Event


class SharedFolderHooks(Hooks):
    """Installs nothing, and ignores the calls of a hook that the user has put there.

    Copilot CLI and VS Code both run the hooks in `~/.copilot/hooks`, so the agent's name on a
    hook's line does not tell who called it. Only a log makes a session of theirs.
    """

    def events_of(self, signal: Signal) -> list[Event]:
        # A script that calls `agentgauge-hook AGENT start` reports a session of its own.
        return common_events(signal) if signal.kind else []
