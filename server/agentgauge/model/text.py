"""Makes text from logs fit to show."""

import re

from agentgauge.model import path_spellings
from agentgauge.model.secrets import masked, uncut_start

_TITLE_LENGTH = 100
# Control characters, bidirectional overrides, and the lone surrogates of undecodable file names.
_UNPRINTABLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
# Agents put their worktrees here, so the path alone tells the repository.
NESTED_WORKTREE = re.compile(r"(.+?)[\\/](?:\.(?:claude|qwen|gemini)[\\/]|\.)worktrees[\\/][^\\/]+")


def printable(text: str) -> str:
    """Replaces the characters that could steer a terminal."""
    # The pattern is slow to compile, and most commands never meet a text that needs it.
    return text if text.isprintable() else re.sub(_UNPRINTABLE, "\ufffd", text)


def headline(text: str) -> str:
    """Returns the start of any text, as one printable line with no key in it."""
    line = printable(masked(" ".join(uncut_start(text.lstrip(), _TITLE_LENGTH * 4).split())))
    return shortened(line, _TITLE_LENGTH)


def shortened(line: str, length: int) -> str:
    """Cuts a line that has been masked already."""
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def folder_name(path: str) -> str:
    # The log may come from another system, with its own separator.
    return printable(re.split(r"[\\/]", path.rstrip("\\/"))[-1])


def path_within(path: str, project: str) -> str:
    """Gives each file one spelling: relative to the project, with forward slashes."""
    if path_spellings.is_of_windows(path):
        whole = path_spellings.clean(path).replace("\\", "/")
        return path_spellings.below(path, project) or whole
    inside = project.replace("\\", "/").rstrip("/") + "/"
    plain = path.replace("\\", "/").removeprefix("./")
    return plain.removeprefix(inside) if project else plain


def plural(count: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 request" or "1,200 requests"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def short_count(count: int) -> str:
    """Rounds a count to the likes of 950, 9.5k, 139k, 1M or 1.25M."""
    if count < 1000:
        return str(count)
    if count < 9950:
        return f"{round(count / 1000, 1):g}k"
    if count < 999_500:
        return f"{(count + 500) // 1000}k"
    unit, size = ("M", 10**6) if count < 999_500_000 else ("B", 10**9)
    return f"{count / size:.3g}{unit}"
