"""Defines what the history says about files, servers and skills. `measure.py` works it out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from agentgauge.conversation.growth import Density
from agentgauge.documents.notes import ProfilePart
from agentgauge.documents.texts import real
from agentgauge.model import path_spellings
from agentgauge.sessions.scope import Scope, same_in_every_worktree

DAYS = 30
_USUAL_DENSITY = Density().tokens / Density().characters


class InstructionFigures(Struct, gc=False):
    part: ProfilePart
    # This agent loaded the file last.
    agent: str
    # This is in tokens for each character of weighted size, or 0 if it was not measured.
    density: float = 0
    cost: float = 0
    # One more token in the file would have cost this much.
    cost_per_token: float = 0
    sessions: int = 0
    # The projects in which it was loaded cost this much in all.
    spend: float = 0


class ReadFigures(Struct, array_like=True, gc=False):
    part: ProfilePart
    reads: int = 0
    sessions: int = 0
    tokens: int = 0
    cost: float = 0


class Use(Struct, array_like=True, gc=False):
    """Describes how a server or a skill was loaded and used."""

    # This many sessions loaded it, not counting subagents.
    sessions: int = 0
    calls: int = 0
    # The model has at least looked up one of its tools, or read its file.
    is_used: bool = False
    cost: float = 0
    # It took this many tokens of the first request in the latest session. It is 0 if that session
    # did not load it.
    tokens: int = 0
    part: ProfilePart | None = None

    def add(self, other: "Use") -> None:
        self.sessions += other.sessions
        self.calls += other.calls
        self.is_used |= other.is_used
        self.cost += other.cost
        self.tokens = self.tokens or other.tokens
        self.part = self.part or other.part


class ProjectFigures(Struct, gc=False):
    """Holds the figures of one agent's sessions in one folder."""

    agent: str
    project: str
    spend: float = 0
    # One token of instructions would have cost this much, in the sessions whose logs do not say
    # which instructions they had.
    unlogged_cost_per_token: float = 0
    servers: dict[str, Use] = {}
    skills: dict[str, Use] = {}


class Figures(Struct):
    # The keys of these two come from `file_key`.
    instructions: dict[str, InstructionFigures] = {}
    reads: dict[str, ReadFigures] = {}
    # The project with the latest session comes first.
    projects: list[ProjectFigures] = []
    densities: dict[str, float] = {}
    # Some logs have not been divided into parts yet, so a use may be missing.
    is_partial: bool = False

    def density_of(self, agents: Iterable[str]) -> float:
        return next(filter(None, map(self.densities.get, agents)), _USUAL_DENSITY)

    def within(self, folder: Path | None) -> list[ProjectFigures]:
        """Returns the projects in a folder or its worktrees, or all if there is no folder."""
        if folder is None:
            return self.projects
        scope = Scope([folder])
        return [one for one in self.projects if scope.holds(one.project)]


def file_key(file: Path) -> str:
    """Returns a name that a file has through every link and in every worktree."""
    target = real(file)
    return key_in(same_in_every_worktree(target.parent), target.name)


def key_in(folder: Path, name: str) -> str:
    # JSON cannot hold the lone surrogates of an undecodable name.
    return ascii(path_spellings.key(str(folder / name)))


def use_in(projects: Sequence[Use | None]) -> Use:
    """Sums several projects' uses. The size is from the first, which has the latest session."""
    total = total_of(projects)
    total.tokens = projects[0].tokens if projects and projects[0] else 0
    return total


def total_of(uses: Iterable[Use | None]) -> Use:
    total = Use()
    for use in filter(None, uses):
        total.add(use)
    return total
