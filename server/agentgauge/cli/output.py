"""Prints results to stdout and warnings to stderr, and checks options that commands share."""

import io
import sys
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import click

from agentgauge.model import json_output
from agentgauge.model.errors import UserError
from agentgauge.model.text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from agentgauge.config.settings import Settings

# Output that goes to another program gets this width, so that nothing is cut.
_PIPE_WIDTH = 240
# This ends an empty result that no option could widen.
HOW_TO_BEGIN = "Start an agent, or run `agentgauge doctor` if one is missing here."


def warn(message: str) -> None:
    lines = map(printable, message.split("\n"))
    print("agentgauge:", "\n".join(lines), file=sys.stderr)


def say(message: str) -> None:
    console().print(printable(message), soft_wrap=True)


def confirm(question: str) -> bool:
    """Asks a question in the terminal. Ctrl-C and the end of the input mean no."""
    try:
        return click.confirm(question)
    except click.Abort:
        return False


def load_settings() -> "Settings":
    from agentgauge.config import settings

    config, error = settings.load()
    if error:
        warn(error)
    return config


def known_agents(names: Sequence[str]) -> list[str]:
    from agentgauge.agents.registry import KINDS

    known = [kind.name for kind in KINDS]
    if unknown := [name for name in names if name.lower() not in known]:
        raise click.UsageError(f"The agent {unknown[0]!r} is not one of {', '.join(known)}")
    return [name.lower() for name in names]


def require_extra(*modules: str) -> None:
    from importlib.util import find_spec

    if missing := [name for name in modules if find_spec(name) is None]:
        raise UserError(
            f"This needs {' and '.join(missing)}, from the extra agentgauge[all]. To add it,"
            ' run "agentgauge: Set Up Server" in the editor or install again from a clone. With'
            " pipx, run `pipx install --force 'agentgauge[all] @ git+URL'`."
        )


def complete_agent(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from agentgauge.agents.registry import KINDS

    return [kind.name for kind in KINDS if kind.name.startswith(typed)]


def print_json(document: object) -> None:
    """Prints UTF-8 JSON, indented in a terminal and otherwise on one line."""
    data = json_output.encode(document, indented=sys.stdout.isatty())
    sys.stdout.buffer.write(data + b"\n")
    sys.stdout.buffer.flush()


def print_line(line: str) -> None:
    """Prints a line of UTF-8 at once, also into a file or a pipe."""
    sys.stdout.buffer.write(f"{line}\n".encode())
    sys.stdout.buffer.flush()


@cache
def console() -> "Console":
    """Returns a console that prints text as it is, so that no title or path is taken for markup."""
    from rich.console import Console

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width)
