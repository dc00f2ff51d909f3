"""Spells command lines for bash, PowerShell and cmd."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Literal

# `bash` stands for any POSIX shell.
Syntax = Literal["bash", "powershell", "cmd"]

# PowerShell takes the typographic quotes for the straight one.
_APOSTROPHES = "'‘’‚‛"
_PLAIN = re.compile(r"[\w:./][\w:./~-]*|--?[\w-]*")


def is_plain(word: str) -> bool:
    """Tells whether all three shells take a word as it is."""
    return bool(_PLAIN.fullmatch(word))


def quoted_for_both(text: str) -> str:
    """Quotes text so that bash and PowerShell both read it literally.

    They escape an apostrophe in different ways, so apostrophes get double quotes of their own.
    PowerShell joins the pieces only if the word begins with something unquoted.
    """
    pieces = re.findall(f"[{_APOSTROPHES}]+|[^{_APOSTROPHES}]+", text)
    return "".join(f'"{one}"' if one[0] in _APOSTROPHES else f"'{one}'" for one in pieces)


def program_for_both(path: str) -> str:
    """Spells a full path with forward slashes so that bash and PowerShell both run it.

    PowerShell takes a line that begins with a quote for a string, and its remedy `&` is an error in
    bash. So only the folders that need quotes get them.
    """
    names = path.split("/")
    return "/".join(name if is_plain(name) else quoted_for_both(name) for name in names)


def quote(word: str, syntax: Syntax) -> str:
    if syntax == "bash":
        return shlex.quote(word)
    if is_plain(word):
        return word
    return _powershell_string(word) if syntax == "powershell" else _cmd_string(word)


def join(words: Sequence[str], syntax: Syntax) -> str:
    line = " ".join(quote(word, syntax) for word in words)
    return f"& {line}" if syntax == "powershell" and line.startswith("'") else line


def in_folder(
    folder: str | None, variables: Mapping[str, str], words: Sequence[str], syntax: Syntax
) -> str:
    """Returns a line that runs a command with more variables, if it can enter the folder."""
    command = join(words, syntax)
    if syntax == "powershell":
        steps = [f"$env:{name} = {_powershell_string(text)}" for name, text in variables.items()]
        line = "; ".join([*steps, command])
        # Windows PowerShell has no `&&`, and reads brackets in a plain path as a pattern.
        return f"cd -LiteralPath {quote(folder, syntax)}; if ($?) {{ {line} }}" if folder else line
    if syntax == "cmd":
        steps = [f"cd /d {_cmd_string(folder)}"] if folder else []
        steps += [f"set {_cmd_string(f'{name}={text}')}" for name, text in variables.items()]
        return " && ".join([*steps, command])
    line = " ".join([*(f"{name}={shlex.quote(text)}" for name, text in variables.items()), command])
    return f"cd {shlex.quote(folder)} && {line}" if folder else line


def _powershell_string(text: str) -> str:
    return "'" + re.sub(f"[{_APOSTROPHES}]", lambda mark: mark[0] * 2, text) + "'"


def _cmd_string(text: str) -> str:
    """cmd expands `%NAME%` even in quotes, so its closing sign is escaped outside them."""
    return '"' + re.sub(r"(%\w+)%", r'\1"^%"', text.replace('"', '""')) + '"'
