"""Says which instruction files and skills pi loads."""

from collections.abc import Iterator
from pathlib import Path

from agentgauge.agents.capabilities.documents import Documents, SkillFile

# pi takes the first of these that a folder has.
_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


class PiDocuments(Documents):
    patterns = ("**/AGENTS.md", "**/AGENTS.override.md", "**/CLAUDE.md", "**/SKILL.md")
    loads_subfolders = False

    def instruction_files(self, folder: Path) -> Iterator[Path]:
        """The search goes up to the top of the disk, and does not stop at a checkout."""
        places = (self.root, *reversed(folder.parents), folder) if self.root.is_dir() else ()
        for place in places:
            yield next(filter(Path.is_file, (place / name for name in _NAMES)), place / "AGENTS.md")

    def skill_file(self, file: Path, declared_name: str | None) -> SkillFile | None:
        if not self.root.is_dir():
            return None
        name = declared_name or file.parent.name
        for holder in (folder.parent for folder in file.parents if folder.name == "skills"):
            is_users = holder in (self.root, Path.home() / ".agents")
            if is_users or holder.name in (".agents", ".pi"):
                project = None if is_users else holder.parent
                return SkillFile(name, project, hiding_field="disable-model-invocation")
        return None
