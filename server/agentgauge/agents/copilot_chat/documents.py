"""Says which instruction files Copilot Chat loads with its usual settings."""

from pathlib import Path

from agentgauge.agents.capabilities.documents import Documents


class CopilotChatDocuments(Documents):
    patterns = ("**/.github/copilot-instructions.md", "**/AGENTS.md")
    loads_subfolders = False

    def instruction_files(self, folder: Path) -> list[Path]:
        own = folder / ".github" / "copilot-instructions.md"
        # The editor's folder is there for people who never use Copilot, too.
        is_used = (self.root / "globalStorage" / "github.copilot-chat").is_dir()
        return [own, folder / "AGENTS.md"] if is_used else [own]
