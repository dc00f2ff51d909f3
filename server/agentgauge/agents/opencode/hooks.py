"""Describes the plugin that calls our hook from opencode, and reads its signals."""

from pathlib import Path

from agentgauge.agents.capabilities.hooks import Hooks, Plugin, Signal, common_events
from agentgauge.agents.opencode.product import OPENCODE
from agentgauge.model.events import Event, Progress


class OpencodeHooks(Hooks):
    def plugin(self) -> Plugin:
        return Plugin(
            file=OPENCODE.user_config_folder() / "plugins/agentgauge.js",
            template=Path(__file__).with_name("plugin.js"),
            # The plugin is not known to work on any older release.
            since=(1, 19, 5),
            usual_program=Path.home() / ".opencode/bin/opencode",
            next_step=(
                "Restart it. With any plugin, 1.x asks npm for a package as it starts, and with no "
                "network waits over a minute; set npm_config_offline=true to avoid that."
            ),
        )

    def events_of(self, signal: Signal) -> list[Event]:
        if signal.hook_event_name == "Answered":
            return [Progress(signal.at)]
        return common_events(signal, questions=("question",))
