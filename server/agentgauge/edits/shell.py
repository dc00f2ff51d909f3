"""Finds the files that a shell command writes, where its text names them plainly."""

import ntpath
import posixpath
import re
from collections.abc import Iterator

from agentgauge.agents.parsing.patches import edits_in
from agentgauge.conversation import shell_commands
from agentgauge.edits.logged_paths import absolute
from agentgauge.model.actions import Edit

_MAY_WRITE = re.compile(r">|<<|\b(?:g?sed|perl|tee|cp|mv|rm|python3?)\b")
_LONGEST_COMMAND = 2**18
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? *['"\\]?([A-Za-z_]\w*)['"]?""")
# The shell works such a word out as it runs, so its text does not tell which file it is.
_COMPUTED = re.compile(r"[$`*?{]")
_SEPARATORS = {"&&", "||", ";", "|", "&"}
_REDIRECTS = {">", ">>", "<", "<<"}
_IN_PLACE = re.compile(r"-[nEersuzplaw0-9]*i|--in-place")
_TAKES_SCRIPT = re.compile(r"-[nErsuzpilaw0-9]*[ef]|--expression|--file")
# These find a literal path that is given a name, and a write to such a path or name.
_PYTHON_PATH = r"""(?:(?:pathlib\.)?Path\()?(?:['"]([^'"\n]+)['"]|(\w+))\)?"""
_PYTHON_STEP = re.compile(
    rf"(?:^|;)[ \t]*(\w+) *= *(?:{_PYTHON_PATH} *(?=$|;))?"
    rf"""|\bopen\({_PYTHON_PATH}, *['"][wa]"""
    rf"|(?<![\w.]){_PYTHON_PATH}\.write_(?:text|bytes)\(",
    re.MULTILINE,
)


def edits_by(command: str, folder: str) -> Iterator[Edit]:
    """Yields edits with absolute paths. One whose content is unknown has two empty texts."""
    if len(command) > _LONGEST_COMMAND or not _MAY_WRITE.search(command):
        return
    line, documents = _without_documents(command)
    outer_folders: list[str] = []
    for stage in _stages(line):
        if stage[0].startswith("("):
            outer_folders.append(folder)
            stage[0] = stage[0].lstrip("(")
        if leaves := bool(outer_folders) and stage[-1].endswith(")"):
            stage[-1] = stage[-1].rstrip(")")
        words, targets = _without_redirects(stage)
        document = documents.pop(0) if "<<" in stage and documents else None
        if words[:1] in (["cd"], ["pushd"], ["popd"]):
            folder = _absolute(words[-1], folder) if words[1:] not in ([], ["-"]) else ""
        for edit in (*_redirected(words, targets, document), *_by_program(words, document)):
            if path := _absolute(edit.path, folder):
                yield Edit(path, edit.old, edit.new)
        if leaves:
            folder = outer_folders.pop()


def _absolute(name: str, folder: str) -> str:
    """Returns an empty text where the path cannot be known."""
    path = absolute(name, folder) if name and not _COMPUTED.search(name) else ""
    is_device = path.startswith("/dev/") or path.lower().endswith("\\nul")
    return "" if is_device else path


def _without_documents(command: str) -> tuple[str, list[str]]:
    """Separates the commands from their here-documents, and drops the lines of comment."""
    commands, documents = [], []
    lines = iter(command.split("\n"))
    for line in lines:
        if line.lstrip().startswith("#"):
            continue
        commands.append(line)
        for end in _HERE_DOCUMENT.findall(line):
            body = []
            while (following := next(lines, end)).strip() != end:
                body.append(f"{following}\n")
            documents.append("".join(body))
    return "\n".join(commands).replace("\\\n", " "), documents


def _stages(line: str) -> Iterator[list[str]]:
    stage: list[str] = []
    for word in [*shell_commands.words_in(line), ";"]:
        if word not in _SEPARATORS:
            stage.append(word)
        elif stage:
            yield stage
            stage = []


def _without_redirects(stage: list[str]) -> tuple[list[str], dict[str, str]]:
    """Returns a command's own words, and each file that it is redirected to with the operator."""
    words: list[str] = []
    targets = {}
    remaining = iter(stage)
    for word in remaining:
        if word.startswith("#"):
            break
        if word in _REDIRECTS:
            # In `2>log`, the number belongs to the redirection.
            if words[-1:] in (["1"], ["2"]):
                del words[-1]
            target = next(remaining, "").strip("'\"")
            if word.startswith(">"):
                targets[target] = word
        elif word and ">&" not in word:
            words.append(word.strip("'\""))
    while words and words[0] in ("do", "then", "else", "{"):
        del words[0]
    return shell_commands.program_first(words), targets


def _redirected(words: list[str], targets: dict[str, str], document: str | None) -> Iterator[Edit]:
    for path, operator in targets.items():
        if operator == ">":
            yield Edit(path, None, document or "" if words == ["cat"] else "")
        else:
            yield Edit(path, "", "")


def _by_program(words: list[str], document: str | None) -> list[Edit]:
    if words[:2] in (["git", "mv"], ["git", "rm"]) and "--cached" not in words:
        words = words[1:]
    program, arguments = (words[0], words[1:]) if words else ("", [])
    names = [word for word in arguments if not word.startswith("-")]
    match program, names:
        case "apply_patch", _:
            return list(edits_in(document or "".join(names)))
        case "sed" | "gsed" | "perl", _ if any(map(_IN_PLACE.match, arguments)):
            return [Edit(path, "", "") for path in _after_script(arguments)]
        case "python" | "python3", _:
            return [Edit(path, "", "") for path in _written_by_python(document or "".join(names))]
        case "tee", _:
            return [Edit(path, "", "") for path in names]
        case "rm", _:
            return [Edit(path, None, None) for path in names]
        case "cp" | "mv", [*sources, target] if sources:
            into_folder = len(sources) > 1 or target.endswith(("/", "\\", "."))
            inside = [posixpath.join(target, ntpath.basename(path)) for path in sources]
            written = [Edit(path, None, "") for path in (inside if into_folder else [target])]
            return written + [Edit(path, None, None) for path in sources if program == "mv"]
    return []


def _after_script(arguments: list[str]) -> list[str]:
    """Returns the files of sed or perl. The script follows an option, or else comes first."""
    names, has_script = [], False
    remaining = iter(arguments)
    for word in remaining:
        if _TAKES_SCRIPT.fullmatch(word):
            has_script = bool(next(remaining, ""))
        elif word and not word.startswith("-"):
            names.append(word)
    return names if has_script else names[1:]


def _written_by_python(script: str) -> Iterator[str]:
    paths: dict[str, str] = {}
    for step in _PYTHON_STEP.findall(script):
        name, value, _, opened, opened_name, written, written_name = step
        if name:
            paths[name] = value
        elif path := opened or written or paths.get(opened_name or written_name):
            yield path
