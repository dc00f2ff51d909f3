"""Parses the usual calls of `agentgauge line` without Click, and prints the line."""

import errno
import os
import sys
import time

from agentgauge.line import choice, fields, files, styles, template, tmux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentgauge.line.documents import Caller, Figures

_OPTIONS_WITH_VALUES = ("--format", "--style", "--pane")


class Request:
    def __init__(self, everywhere: bool, given: str | None, style: str, pane_id: str | None):
        """Raises ValueError, with a message for the user, if an option is wrong."""
        try:
            template.check(given or "")
        except template.TemplateError as error:
            raise ValueError(f"--format {error}.") from None
        if pane_id is not None and not tmux.is_pane_id(pane_id):
            raise ValueError("--pane must be the id of a tmux pane, such as %3.")
        self._everywhere, self._given = everywhere, given
        self._style, self._pane_id = style, pane_id
        self.has_pane = bool(pane_id or (style == "tmux" and os.environ.get("TMUX")))

    def template_for(self, caller: "Caller") -> str:
        return caller["template"] if self._given is None else self._given

    def answer_from(self, figures: "Figures", caller: "Caller") -> None:
        pane = tmux.find_pane(self._pane_id) if self.has_pane else None
        session = choice.choose(figures["sessions"], pane, self._everywhere)
        values = fields.values(figures, session, time.time())
        write(styles.written(template.fill(self.template_for(caller), values), self._style))


def parse(arguments: list[str]) -> Request | None:
    """Returns None for whatever Click should answer, such as `--help` or a mistake."""
    everywhere, options, remaining = False, {}, list(arguments)
    while remaining:
        argument = remaining.pop(0)
        name, equals, value = argument.partition("=")
        if argument in ("--all", "-a"):
            everywhere = True
        elif name in _OPTIONS_WITH_VALUES and (equals or remaining):
            options[name] = value if equals else remaining.pop(0)
        else:
            return None
    if (style := options.get("--style", "plain")) not in styles.STYLES:
        return None
    try:
        return Request(everywhere, options.get("--format"), style, options.get("--pane"))
    except ValueError:
        return None


def answer_quickly(request: Request) -> bool:
    """Answers from the files in `run/line/`. Returns False if they are not enough."""
    files.want_figures()
    caller = files.known_caller()
    if caller is None or caller["problem"]:
        return False
    if figures := files.published_figures(caller["folders"]):
        request.answer_from(figures, caller)
    return figures is not None


def write(line: str) -> None:
    """Writes UTF-8, since the program that runs a bar often has no locale set."""
    if line:
        try:
            with open(sys.stdout.fileno(), "wb", closefd=False) as output:
                output.write(line.encode("utf-8", "replace") + b"\n")
        except OSError as error:
            # The bar has stopped waiting for this line, which Windows reports with the second code.
            if error.errno not in (errno.EPIPE, errno.EINVAL):
                raise
