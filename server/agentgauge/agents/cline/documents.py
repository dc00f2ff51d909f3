"""Says which instruction files Cline loads."""

from collections.abc import Iterator
from pathlib import Path

from agentgauge.agents.capabilities.documents import Documents, folders_from_checkout
from agentgauge.system.files import entries

_ENDINGS = (".md", ".markdown", ".txt")


class ClineDocuments(Documents):
    patterns = ("**/AGENTS.md", "**/.clinerules", "**/.clinerules/*.md", "**/.cline/rules/*.md")
    loads_subfolders = False

    def instruction_files(self, folder: Path) -> Iterator[Path]:
        """Lists every rule. The CLI sends one even if its front matter names some paths."""
        top, home = folders_from_checkout(folder)[0], Path.home()
        yield top / "AGENTS.md"
        yield from _rules_at(top / ".clinerules")
        yield from _rules_at(top / ".cline" / "rules")
        # The folder above the extension's belongs to the editor.
        if self.root.parent.name != "globalStorage":
            yield from _rules_at(self.root.parent / "rules")
        # macOS asks the user before a program may look into Documents.
        if self.root.is_dir():
            yield home / ".agents" / "AGENTS.md"
            yield from _rules_at(home / "Documents" / "Cline" / "Rules")


def _rules_at(place: Path) -> list[Path]:
    """Takes a single file, or a folder whose subfolders do not count."""
    if not place.is_dir():
        return [place]
    return sorted(Path(file.path) for file in entries(place) if file.name.endswith(_ENDINGS))
