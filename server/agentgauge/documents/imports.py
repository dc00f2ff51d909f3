"""Finds the `@path` imports of an instruction file, and tells which of them are broken."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentgauge.agents.capabilities.documents import ImportRules, folders_from_checkout
from agentgauge.documents.markdown import Outline, blanked
from agentgauge.documents.notes import Fix, Problem
from agentgauge.documents.texts import Texts, real
from agentgauge.system import paths
from agentgauge.system.files import entries

_CODE_IN_A_LINE = re.compile(r"(?<!`)(`++).{1,1000}?(?<!`)\1(?!`)|<!--(?:(?!<!--).){0,1000}?-->")
# A path that starts with two slashes is left out, since Windows would look for it on the network.
_STRICT = re.compile(r"(?<!\S)@(?!//)([A-Za-z./][^\s\\]{0,400})")
_LENIENT = re.compile(r"(?<![^\s*\[])@(?!//)((?:~/|[\w./-])(?:[^\s\\#*]|\\ ){0,400})", re.ASCII)
_PUNCTUATION = ".,;:!?)]}"
_MOST_IMPORTS = 200
_MOST_IGNORED = 1000
# Prose also has `@name` and `@scope/package`, so only these count as paths that must exist.
_CERTAIN_PATH = re.compile(r"\w[\w ./-]*\.md|\.[\w ./-]*\.md|\.\.?/[\w ./-]*\w\.\w+", re.IGNORECASE)
_LIST_MARKS = " \t-*+"


class Import(NamedTuple):
    # The span is that of the path as it is written, without the `@`.
    start: int
    end: int
    path: str
    target: Path


def imports_of(file: Path, text: str, rules: ImportRules) -> list[Import]:
    """Reads no file. `file` has to be a real path, since a link's imports start at its target."""
    if "@" not in text:
        return []
    found = []
    prose = _CODE_IN_A_LINE.sub(lambda code: blanked(code[0]), Outline(text).prose())
    pattern = _LENIENT if rules.is_lenient else _STRICT
    for match in islice(pattern.finditer(prose), _MOST_IMPORTS):
        written = match[1].partition("](")[0].rstrip(_PUNCTUATION) if rules.is_lenient else match[1]
        if path := written.replace("\\ ", " "):
            target = os.path.normpath(file.parent / os.path.expanduser(path))
            found.append(Import(match.start(1), match.start(1) + len(written), path, Path(target)))
    return found


def may_open(importer: Path, target: Path) -> bool:
    """Keeps a repository's file from having us open, say, a credential in the user's home."""
    target = real(target)
    if target.suffix.lower() == ".md":
        return True
    top = folders_from_checkout(importer.parent)[0]
    is_hidden = any(part.startswith(".") for part in target.parts[len(top.parts) :])
    return target.is_relative_to(top) and not is_hidden and not importer.parent.name.startswith(".")


def broken_imports(file: Path, text: str, rules: ImportRules, texts: Texts) -> Iterator[Problem]:
    outline, top = Outline(text), folders_from_checkout(file.parent)[0]
    ignored = (texts.of(top / ".gitignore") or "").splitlines()[:_MOST_IGNORED]
    for one in imports_of(file, text, rules):
        if not _CERTAIN_PATH.fullmatch(one.path) or os.path.exists(one.target):
            continue
        start, end = outline.whole_lines(one.start, one.end)
        line = text[start:end].rstrip()
        meant = _meant_file(one, top)
        if _may_be_code(line):
            continue
        # A personal file is imported so that those who have one get it.
        if not meant and (".local." in one.target.name or _is_ignored(one.target, top, ignored)):
            continue
        fix = None
        if meant:
            path = Path(os.path.relpath(meant, file.parent)).as_posix().replace(" ", "\\ ")
            fix = Fix(f"Change to @{path}", one.start, one.end, path)
        elif line.strip(_LIST_MARKS + "\ufeff") == f"@{text[one.start : one.end]}":
            fix = Fix("Remove this import", start, end)
        elif not os.path.isdir(one.target.parent):
            # In a sentence, a path with a made-up folder is more likely an example.
            continue
        is_inside = one.target.is_relative_to(top)
        shown = one.target.relative_to(top).as_posix() if is_inside else paths.shown(one.target)
        message = f"{shown} does not exist, so nothing is imported here."
        yield Problem("missing-import", one.start - 1, one.end, message, fix)


def _meant_file(one: Import, top: Path) -> Path | None:
    """Finds a file with the same path in another case, or from the top of the checkout."""
    return next(filter(os.path.isfile, (_in_any_case(one.target), top / one.path)), None)


def _in_any_case(path: Path) -> Path:
    if os.path.exists(path) or path == path.parent:
        return path
    folder, name = _in_any_case(path.parent), path.name.casefold()
    return next((Path(e.path) for e in entries(folder) if e.name.casefold() == name), path)


def _is_ignored(file: Path, top: Path, lines: list[str]) -> bool:
    """Errs towards yes, since it reads no `!` and takes a pattern to apply in any folder."""
    path = f"/{Path(os.path.relpath(file, top)).as_posix()}/"
    patterns = (line.strip().removeprefix("**/").strip("/") for line in lines)
    return any(fnmatchcase(path, f"*/{pattern}/*") for pattern in patterns if pattern)


def _may_be_code(line: str) -> bool:
    """Tells whether a line may be indented code, HTML, or part of a longer code span."""
    return (
        line.startswith(("    ", "\t")) or line.lstrip().startswith("<") or line.count("`") % 2 == 1
    )
