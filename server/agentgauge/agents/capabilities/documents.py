"""Says which of the user's files an agent puts into its requests, and by what rules.

Only an editor that shows lenses imports this. The defaults suit an agent that reads AGENTS.md and
of which we know nothing more.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from agentgauge.system.files import Stamp, walk
from agentgauge.system.plain_paths import is_checkout

_FILE_NAME = re.compile(r"[\w. -]+")
_RULES_DEPTH = 5
_MOST_RULES = 200


class SizeLimit(NamedTuple):
    """Holds how much of a file the agent sends."""

    size: int
    # This gives the size of a text, in the unit that the agent counts.
    measure: Callable[[str], int]
    # These sentences give the rule, and how to change it.
    explanation: str
    lines: int | None = None


class ImportRules(NamedTuple):
    """Holds how an agent follows `@path` in an instruction file."""

    # The agent follows this many imports in a row.
    depth: int
    # It understands `~`, `#fragment`, an escaped space and punctuation after the path.
    is_lenient: bool = False


class ServerFile(NamedTuple):
    """Describes a file that lists MCP servers."""

    syntax: Literal["json", "toml"]
    # The servers are the entries of the table with this key.
    table: str
    # The file applies to the sessions in this folder, or to all sessions if it is None.
    project: Path | None


class SkillFile(NamedTuple):
    """Describes a SKILL.md that the agent lists in its requests."""

    # The parts of the profile have this name.
    name: str
    project: Path | None
    # The agent sends this many characters of the description.
    description_limit: int | None = None
    # This field of the front matter, if true, takes the skill out of the list.
    hiding_field: str | None = None


class Documents:
    # An editor sends the text of the files that match these patterns as soon as they are opened.
    # Other instruction files are found when it asks for their lenses.
    patterns: ClassVar[Sequence[str]] = ("**/AGENTS.md",)
    import_rules: ClassVar[ImportRules | None] = None
    # The agent leaves out front matter, and comments that are not inside a paragraph.
    strips_notes: ClassVar[bool] = False
    # It loads a subfolder's instructions once it reads a file there, and not only if started there.
    loads_subfolders: ClassVar[bool] = True
    # This field of a rule's front matter names the paths that the rule is for.
    rule_field: ClassVar[str] = "paths"

    def __init__(self, root: Path) -> None:
        self.root = root
        self._rules: set[Path] = set()

    def instruction_files(self, folder: Path) -> Iterable[Path]:
        """Lists in order what a session in this folder would load, without the imports.

        The caller leaves out those that do not exist.
        """
        return [place / "AGENTS.md" for place in (self.root, *folders_from_checkout(folder))]

    def size_limit(self, file: Path, size_of: Callable[[Path], int]) -> SizeLimit | None:
        """`size_of` gives the bytes of another file, as it stands in the editor."""
        return None

    def files_in_part(self, name: Path) -> dict[Path, float]:
        """Returns the files that an `instructions` part stands for, each with its share."""
        return {name: 1}

    def server_file(self, file: Path) -> ServerFile | None:
        return None

    def server_in_tool_names(self, name: str) -> str:
        return name

    def skill_file(self, file: Path, declared_name: str | None) -> SkillFile | None:
        return None

    def rules_in(self, folder: Path) -> list[Path]:
        files = sorted(file for file in walk(folder, _RULES_DEPTH) if file.endswith(".md"))
        self._rules.update(found := list(map(Path, files[:_MOST_RULES])))
        return found

    def is_rule(self, file: Path) -> bool:
        """Tells whether `rule_field` in a listed file's front matter limits when it is loaded."""
        return file in self._rules


def folders_from_checkout(folder: Path) -> list[Path]:
    """Returns each folder from the checkout's top down to this one, or only it if in none."""
    upwards = [folder, *folder.parents]
    top = next((index for index, place in enumerate(upwards) if is_checkout(place)), 0)
    return upwards[top::-1]


def file_names(setting: object) -> list[str]:
    """Takes the names from a setting. A repository can write it, so a path is left out."""
    given = setting if isinstance(setting, list) else [setting]
    return [name for name in given if isinstance(name, str) and _FILE_NAME.fullmatch(name)]


def size_on_disk(file: Path) -> int:
    return stamp.size if (stamp := Stamp.of(file)) else 0
