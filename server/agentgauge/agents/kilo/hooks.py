"""Installs opencode's plugin in Kilo, under Kilo's name."""

from msgspec.structs import replace

from agentgauge.agents.capabilities.hooks import Plugin
from agentgauge.agents.kilo.product import KILO
from agentgauge.agents.opencode.hooks import OpencodeHooks
from agentgauge.agents.opencode.product import OPENCODE


class KiloHooks(OpencodeHooks):
    def plugin(self) -> Plugin:
        return replace(
            super().plugin(),
            file=KILO.user_config_folder() / "plugins/agentgauge.js",
            written_for=OPENCODE.name,
            # No older release is known to start with the plugin in place.
            since=(7, 0, 33),
            # Its VS Code extension brings a program of its own, which is not on PATH.
            needs_version=False,
            usual_program=None,
            next_step="Restart it.",
        )
