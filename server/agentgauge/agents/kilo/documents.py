"""Says which instruction files Kilo loads."""

from pathlib import Path

from agentgauge.agents.capabilities.documents import Documents, folders_from_checkout
from agentgauge.agents.kilo.product import KILO


class KiloDocuments(Documents):
    patterns = ("**/AGENTS.md", "**/CLAUDE.md")

    def instruction_files(self, folder: Path) -> list[Path]:
        """Kilo takes one file of the user's, and in a project the first name that it finds."""
        if not self.root.is_dir():
            return []
        users = [KILO.user_config_folder() / "AGENTS.md"]
        if chosen := KILO.variable("CONFIG_DIR"):
            users.insert(0, Path(chosen, "AGENTS.md"))
        names = ["AGENTS.md", "CONTEXT.md"]
        if not any(map(KILO.is_set, ("DISABLE_CLAUDE_CODE", "DISABLE_CLAUDE_CODE_PROMPT"))):
            users.append(Path.home() / ".claude/CLAUDE.md")
            names.insert(1, "CLAUDE.md")
        places = folders_from_checkout(folder)
        name = next((n for n in names if any((place / n).is_file() for place in places)), names[0])
        user = next(filter(Path.is_file, users), users[0])
        return [user, *(place / name for place in places)]
