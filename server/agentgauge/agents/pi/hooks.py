"""Describes the extension that calls our hook from pi, and reads its signals."""

from pathlib import Path

from agentgauge.agents.capabilities.hooks import Hooks, Plugin, Signal, common_events
from agentgauge.model.events import Activity, Event, Progress


class PiHooks(Hooks):
    def __init__(self, root: Path) -> None:
        self._root = root

    def plugin(self) -> Plugin:
        return Plugin(
            file=self._root / "extensions/agentgauge.js",
            template=Path(__file__).with_name("extension.js"),
            # A release that lacks one of the events only never sends it.
            since=(),
            needs_version=False,
            without_it="Without it there is no percentage, unless config.toml gives the window",
            next_step="Type /reload in each open session, or restart it.",
        )

    def events_of(self, signal: Signal) -> list[Event]:
        events = common_events(signal, questions=("question",))
        match signal.hook_event_name:
            case "TurnStart":
                events.append(Activity(signal.at, "working"))
            case "Answered":
                events.append(Progress(signal.at))
            case "SessionStart":
                # Whatever turn an earlier process left open in the log is over.
                events.append(Activity(signal.at, "idle"))
        return events
