"""Says which instruction files opencode loads."""

from pathlib import Path

from agentgauge.agents.capabilities.documents import Documents, folders_from_checkout
from agentgauge.agents.opencode.product import OPENCODE


class OpencodeDocuments(Documents):
    def instruction_files(self, folder: Path) -> list[Path]:
        """Version 1 can also load CLAUDE.md. That is left out, since version 2 never does."""
        places = (OPENCODE.user_config_folder(), *folders_from_checkout(folder))
        return [place / "AGENTS.md" for place in places]
