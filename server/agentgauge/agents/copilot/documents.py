"""Says which instruction files and skills Copilot CLI loads."""

from collections.abc import Iterator
from pathlib import Path

from agentgauge.agents.capabilities.documents import (
    Documents,
    ImportRules,
    ServerFile,
    SkillFile,
    folders_from_checkout,
)

_OWN_NAME = "copilot-instructions.md"
_SHARED_NAMES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_SKILL_HOMES = (".github", ".agents", ".claude")


class CopilotDocuments(Documents):
    patterns = (f"**/{_OWN_NAME}", "**/*.instructions.md", "**/AGENTS.md", "**/SKILL.md")
    import_rules = ImportRules(depth=5)
    rule_field = "applyTo"

    def instruction_files(self, folder: Path) -> Iterator[Path]:
        folders = folders_from_checkout(folder)
        yield self.root / _OWN_NAME
        for place in folders:
            yield place / ".github" / _OWN_NAME
            # Other agents' files are Copilot's business only on a machine that has it.
            yield from (place / name for name in _SHARED_NAMES if self.root.is_dir())
        for home in (self.root, folders[0] / ".github"):
            rules = self.rules_in(home / "instructions")
            yield from (rule for rule in rules if rule.name.endswith(".instructions.md"))

    def skill_file(self, file: Path, declared_name: str | None) -> SkillFile | None:
        if not file.match("*/skills/*/SKILL.md") or not self.root.is_dir():
            return None
        home, name = file.parents[2], declared_name or file.parent.name
        if home in (self.root, Path.home() / ".agents"):
            return SkillFile(name, None)
        is_of_project = home.name in _SKILL_HOMES and home.parent != Path.home()
        return SkillFile(name, home.parent) if is_of_project else None

    def server_file(self, file: Path) -> ServerFile | None:
        is_own = file == self.root / "mcp-config.json"
        return ServerFile("json", "mcpServers", None) if is_own else None
