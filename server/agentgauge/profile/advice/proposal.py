"""Defines what a rule proposes, and words what several rules say alike."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from agentgauge.history.usage import UNKNOWN
from agentgauge.model.secrets import MASK, masked
from agentgauge.model.text import printable
from agentgauge.profile.advice.piece import Rule
from agentgauge.profile.advice.workload import Saving, Workload
from agentgauge.system import paths

_MOST_NAMED = 4


class Proposal(NamedTuple):
    """Becomes a piece of advice if it saves enough."""

    rule: Rule
    title: str
    message: str
    change: Sequence[str]
    assumes: str
    cost: float
    saving: Saving
    project: str | None = None
    # This tells apart the proposals that one rule makes for the same agent and project.
    subject: str = ""


def some_of(names: Sequence[str]) -> str:
    """Lists the first few names, and counts the rest."""
    if len(names) > _MOST_NAMED + 1:
        return f"{', '.join(names[:_MOST_NAMED])} and {len(names) - _MOST_NAMED} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


@lru_cache(maxsize=1024)
def is_plain(name: str) -> bool:
    """Tells whether a name from a log can stand in a line for the user to copy.

    One that has been masked or made printable is no longer the name that the agent knows.
    """
    is_spoiled = any(mark in name for mark in ("`", "\n", "\ufffd", MASK))
    return bool(name) and not is_spoiled and masked(printable(name)) == name


def known_project(work: Workload, session: str) -> str | None:
    project = work.project(session)
    return project if project != UNKNOWN and is_plain(project) else None


def add_instruction(work: Workload, project: str, line: str) -> str:
    return f"In {paths.shown_from_log(project, work.tuning.instructions_file)}, add: {line}"
