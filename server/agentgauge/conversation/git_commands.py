"""Finds the runs of `git` and `gh` in a shell command, each with the folder that it runs in."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from agentgauge.conversation.shell_commands import program_first, words_and_newlines
from agentgauge.model import path_spellings

_MENTION = re.compile(r"\b(?:git|gh|glab)(?:\.exe)?\s")
_LONGEST_COMMAND = 2**16
_MOST_DOCUMENTS = 50
_DOCUMENT = re.compile(
    r"""(?<!<)<<-? *\\?['"]?([A-Za-z_]\w*)['"]?([^\n]*)\n(.*?)^[ \t]*\1(?=\)|\r?$)""",
    re.DOTALL | re.MULTILINE,
)
# This stands where a here-document was, with its number.
_DOCUMENT_MARK = re.compile("\0(\\d+)\0")
_SEPARATORS = {"&&", "||", ";", "|", "&", "\n"}
_KEYWORDS = {"do", "then", "else", "if", "!", "{", "rtk", ""}
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/")


class GitCommand(NamedTuple):
    # It is git's own, as in `commit`, or `pr create` and the like.
    verb: str
    arguments: tuple[str, ...]
    # It is empty where the text does not tell.
    folder: str
    # The here-document that the command is given.
    document: str = ""

    def has(self, *options: str) -> bool:
        return any(word in options for word in self.arguments)

    def value(self, *options: str) -> str | None:
        """Returns what the first of these options is set to."""
        for word, following in zip(self.arguments, (*self.arguments[1:], None), strict=False):
            if word in options:
                return following
            name, is_set, value = word.partition("=")
            if is_set and name in options:
                return value
        return None

    def operands(self, *options_with_values: str) -> list[str]:
        before = ("", *self.arguments)
        return [
            word
            for previous, word in zip(before, self.arguments, strict=False)
            if (word == "-" or word[:1] != "-") and previous not in options_with_values
        ]


def git_commands(command: str, folder: str) -> list[GitCommand]:
    if len(command) > _LONGEST_COMMAND or not _MENTION.search(command):
        return []
    if command.count("<<") > _MOST_DOCUMENTS:
        return []
    documents: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        documents.append(match[3])
        return f" \0{len(documents) - 1}\0 {match[2]}"

    script = _DOCUMENT.sub(set_aside, command.replace("\0", "")).replace("\\\n", " ")
    return list(_followed(script, folder, documents))


@lru_cache(maxsize=1024)
def joined(folder: str, path: str) -> str:
    """Joins paths as text, with forward slashes. The result is empty if it cannot be known."""
    path = path_spellings.from_git_bash(path.replace("\\ ", " "), folder)
    path = path_spellings.clean(path).replace("\\", "/")
    folder = path_spellings.clean(folder)
    if "$" in path or "`" in path or path == "-":
        return ""
    if _ABSOLUTE.match(path):
        return posixpath.normpath(path)
    return posixpath.normpath(posixpath.join(folder.replace("\\", "/"), path)) if folder else ""


def _followed(script: str, folder: str, documents: list[str]) -> Iterator[GitCommand]:
    variables: dict[str, str] = {}
    outer_folders: list[str] = []
    for stage in _stages(script):
        if stage[0].startswith("("):
            outer_folders.append(folder)
            stage[0] = stage[0].lstrip("(")
        leaves = bool(outer_folders) and stage[-1].endswith(")") and "$(" not in stage[-1]
        if leaves:
            stage[-1] = stage[-1].rstrip(")")
        words = [_expanded(word, variables) for word in stage]
        if len(words) == 1 and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            variables[assignment[1]] = _unquoted(assignment[2])
        while words and words[0] in _KEYWORDS:
            words = words[1:]
        words = program_first(words[2:] if words[:1] == ["timeout"] else words)
        if words[:1] in (["cd"], ["pushd"], ["popd"], ["set-location"]):
            folder = joined(folder, words[-1]) if words[1:] else ""
        elif found := _command(words, folder, documents):
            yield found
        if leaves:
            folder = outer_folders.pop()


def _stages(script: str) -> Iterator[list[str]]:
    """Yields the words of each program, without redirections and comments."""
    stage: list[str] = []
    previous, in_comment = "", False
    for word in (*words_and_newlines(script), "\n"):
        in_comment = word != "\n" and (in_comment or word.startswith("#"))
        if in_comment:
            continue
        if word in _SEPARATORS:
            if stage:
                yield stage
            stage = []
        elif word in (">", ">>", "<"):
            if stage and stage[-1] in ("1", "2"):
                stage.pop()
        elif previous not in (">", ">>", "<") and not re.fullmatch(r"\d*>&\d", word):
            stage.append(word)
        previous = word


def _expanded(word: str, variables: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda match: variables.get(match[1], match[0]), _unquoted(word))


def _unquoted(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"":
        return word[1:-1].replace('\\"', '"').replace("\\`", "`")
    return word


def _command(words: list[str], folder: str, documents: list[str]) -> GitCommand | None:
    marks = (_DOCUMENT_MARK.search(word) for word in words)
    document = next((documents[int(mark[1])] for mark in marks if mark), "")
    match words:
        case ["gh", "pr", verb, *rest] | ["glab", "mr", verb, *rest]:
            return GitCommand(f"pr {verb}", tuple(rest), folder, document)
        case ["git", *rest]:
            while rest and rest[0].startswith("-"):
                if rest[0] == "-C" and rest[1:]:
                    folder = joined(folder, rest[1])
                rest = rest[2:] if rest[0] in ("-C", "-c") else rest[1:]
            return GitCommand(rest[0], tuple(rest[1:]), folder, document) if rest else None
    return None
