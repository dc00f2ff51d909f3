"""Defines `agentgauge handoff` and `agentgauge recall`."""

import gc
import os
import re
import sys
from typing import IO, TYPE_CHECKING

import click

from agentgauge.cli import output
from agentgauge.cli.status import json_option
from agentgauge.model.errors import UserError

if TYPE_CHECKING:
    from agentgauge.handoff.launch import Launch
    from agentgauge.sessions.selection import SessionRef
    from agentgauge.sessions.tracker import Tracker

_LONGEST_BRIEF = 2**20


@click.command()
@click.argument("session", required=False)
@click.option(
    "--to",
    metavar="AGENT",
    shell_complete=output.complete_agent,
    help="The agent to start. Default: the same one.",
)
@click.option("--print", "only_print", is_flag=True, help="Only print the brief.")
@click.option("--arm", is_flag=True, help="Deliver the brief after the next /clear.")
@click.option(
    "--brief",
    "file",
    type=click.File(encoding="utf-8-sig"),
    metavar="FILE",
    help="Deliver this text, such as a brief that you edited.",
)
@click.option("--json", "as_json", is_flag=True, help="Only print the brief, as JSON.")
def handoff(
    session: str | None,
    to: str | None,
    only_print: bool,
    arm: bool,
    file: IO[str] | None,
    as_json: bool,
) -> None:
    """Continue in a fresh session, with a brief of this one.

    The default SESSION is the one whose shell this runs in, else the one that you last prompted in
    this project.
    """
    # Reading a log makes no reference cycles, and looking for them would take long.
    gc.disable()
    from agentgauge.handoff import arming, brief, launch, offer
    from agentgauge.sessions import selection
    from agentgauge.sessions.tracker import Tracker

    if (only_print or as_json) and (arm or file):
        raise click.UsageError(
            "--print and --json only print, so they cannot go with --arm or --brief"
        )
    if arm and to:
        raise click.UsageError("--arm stays in the same agent, so it cannot go with --to")
    to = output.known_agents([to])[0] if to else None
    tracker = Tracker.listing(output.load_settings())
    chosen = _session(tracker, session)
    if as_json:
        output.print_json(offer.offer(tracker, chosen, to))
        return
    text = _read(file) if file else brief.write(chosen)
    if only_print:
        sys.stdout.buffer.write(text.encode())
    elif arm:
        output.say(arming.arm(chosen, text, edited=file is not None))
    elif selection.callers(tracker) and not sys.stdin.isatty():
        raise UserError(
            "An agent's shell has no terminal to start another agent in. Use --arm or --print."
        )
    else:
        agent = launch.successor(tracker, chosen, to)
        output.warn(f"Handing {chosen.id} ({chosen.title or 'untitled'}) to {agent.label}.")
        _exec_agent(launch.prepare(tracker, chosen, agent, text))


@click.command()
@click.argument("session")
@click.option("--turn", metavar="N[-M]", help="One turn, or a range: what was said and called.")
@click.option("--call", metavar="CALL", help="A call's whole result: 12.3, or the agent's own id.")
@click.option("--search", metavar="TEXT", help="Find this text, also before a handoff.")
@click.option("--page", type=click.IntRange(1, 10**9), default=1, metavar="N", help="Default: 1.")
@json_option
def recall(
    session: str, turn: str | None, call: str | None, search: str | None, page: int, as_json: bool
) -> None:
    """Read back a session: by default, a list of its turns."""
    from agentgauge.handoff import recall
    from agentgauge.sessions.tracker import Tracker

    if sum(option is not None for option in (turn, call, search)) > 1:
        raise click.UsageError("give only one of --turn, --call and --search")
    if search is not None and not search.strip():
        raise click.BadParameter("it is empty", param_hint="--search")
    span = _turn_range(turn) if turn is not None else None
    tracker = Tracker.listing(output.load_settings())
    chosen = _session(tracker, session)
    result = recall.page(chosen, recall.lines(tracker, chosen, span, call, search), page)
    if as_json:
        output.print_json(result)
    else:
        more = f"\n(There is more: add --page {page + 1}.)" if result.has_more else ""
        sys.stdout.buffer.write(f"{result.text}{more}\n".encode())


def _session(tracker: "Tracker", prefix: str | None) -> "SessionRef":
    from agentgauge.sessions import selection

    return selection.current(tracker) if prefix is None else selection.named(tracker, [prefix])[0]


def _turn_range(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", text)
    if match is None or not 1 <= int(match[1]) <= int(match[2] or match[1]):
        raise click.BadParameter(f"{text!r} is not like 12 or 12-15", param_hint="--turn")
    return int(match[1]), int(match[2] or match[1])


def _read(file: IO[str]) -> str:
    try:
        text = file.read(_LONGEST_BRIEF + 1)
    except UnicodeDecodeError:
        raise UserError(f"{file.name} is not saved as UTF-8.") from None
    if len(text) > _LONGEST_BRIEF or "\0" in text or not text.strip():
        raise UserError(f"{file.name} must be text of up to 1 MiB, and not empty.")
    return text


def _exec_agent(launch: "Launch") -> None:
    """Replaces this process with the agent."""
    try:
        os.chdir(launch.folder)
        environment = launch.environment | {"PWD": launch.folder}
        if os.name == "nt":
            import signal
            import subprocess

            # On Windows, exec would leave two programs reading the terminal at once. Ctrl-C reaches
            # both, and is for the agent alone.
            signal.signal(signal.SIGINT, lambda *_: None)
            sys.exit(subprocess.run(launch.command, env=environment, check=False).returncode)
        os.execve(launch.command[0], launch.command, environment)
    except OSError as error:
        raise UserError(f"Cannot start {launch.command[0]}: {error.strerror}.") from None
