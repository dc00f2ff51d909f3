"""Sums the last 30 days of the profile by file, server and skill, in a child process."""

import gc
import heapq
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from agentgauge.agents.capabilities.documents import Documents
from agentgauge.config import settings
from agentgauge.config.settings import Settings
from agentgauge.documents import figures, loading
from agentgauge.documents.figures import (
    Figures,
    InstructionFigures,
    ProjectFigures,
    ReadFigures,
    Use,
)
from agentgauge.documents.notes import ProfilePart
from agentgauge.documents.texts import real
from agentgauge.history import database
from agentgauge.history.parts.due import due_logs
from agentgauge.history.parts.openings import Opening, openings
from agentgauge.history.parts.records import PartSize
from agentgauge.history.totals import Selection
from agentgauge.history.usage import SessionNames
from agentgauge.model import path_spellings
from agentgauge.model.parts import PartKind, mcp_server_of
from agentgauge.model.session_id import SessionId
from agentgauge.model.times import midnight
from agentgauge.profile.costs import SessionShare, costs_of
from agentgauge.sessions.scope import project_of, same_in_every_worktree
from agentgauge.system import child_process

# The server keeps the figures in memory, so only this many of the dearest files are sent.
_MOST_READ_FILES = 1000

_folder_key = cache(same_in_every_worktree)


class Measurement:
    def __init__(self, history: sqlite3.Connection, config: Settings) -> None:
        since = Selection(midnight(figures.DAYS - 1))
        self._costs = costs_of(history, config, since, look_up=False)
        self._names = SessionNames(history)
        self._rules = {one.agent: one.rules for one in reversed(loading.loaders(config))}
        # The oldest comes first.
        self._openings = {one.session: one for one in openings(history, self._costs.sessions)}
        due = due_logs(history, self._costs.sessions)
        self._is_partial = any(log.profiled_stamp is None for log in due)
        self._projects: dict[tuple[str, str], ProjectFigures] = {}
        self._project_of: dict[str, ProjectFigures] = {}
        for session in (*reversed(self._openings), *self._costs.sessions):
            key = SessionId.parse(session).agent, self._names.project(session)
            self._project_of[session] = self._projects.setdefault(key, ProjectFigures(*key))
        for session, tally in self._costs.sessions.items():
            self._project_of[session].spend += tally.cost

    def figures(self) -> Figures:
        self._add_uses()
        self._add_latest_sizes()
        self._add_unlogged_costs()
        densities = {}
        for opening in self._openings.values():
            sized = [part for part in opening.prefix if part.size]
            if density := _density([one for one in sized if one.kind == "instructions"] or sized):
                densities[self._project_of[opening.session].agent] = density
        projects = list(self._projects.values())
        return Figures(self._instructions(), self._reads(), projects, densities, self._is_partial)

    def _shares(self, *kinds: PartKind) -> Iterator[tuple[ProfilePart, str, SessionShare]]:
        for (kind, name), part in self._costs.parts.items():
            if kind in kinds:
                for session, share in part.sessions.items():
                    yield ProfilePart(self._project_of[session].project, kind, name), session, share

    def _instructions(self) -> dict[str, InstructionFigures]:
        found: dict[str, InstructionFigures] = {}
        sessions: dict[str, set[str]] = defaultdict(set)
        started = {session: opening.at for session, opening in self._openings.items()}
        named = (one for one in self._shares("instructions") if one[0].name)
        shares = sorted(named, key=lambda one: started.get(one[1], 0))
        for part, session, share in shares:
            agent, size = self._project_of[session].agent, self._size_at_start(session, part)
            tokens = size.tokens if size else share.entered
            for key, fraction in self._files_in(agent, _path(part)).items():
                one = found.setdefault(key, InstructionFigures(part, agent))
                one.part, one.agent = part, agent
                one.density = _density([size] if size else []) or one.density
                one.cost += share.cost * fraction
                one.cost_per_token += share.cost / tokens if tokens else 0
                sessions[key].add(session)
        spend: dict[Path, float] = defaultdict(float)
        for project in self._projects.values():
            spend[_repository(project.project)] += project.spend
        for key, one in found.items():
            one.sessions = len(set(map(self._names.root, sessions[key])))
            loaders = {_repository(self._project_of[session].project) for session in sessions[key]}
            one.spend = sum(spend[repository] for repository in loaders)
        return found

    def _files_in(self, agent: str, name: Path) -> dict[str, float]:
        return _files_in(self._rules[agent], name) if agent in self._rules else {}

    def _size_at_start(self, session: str, part: ProfilePart) -> PartSize | None:
        prefix = self._openings[session].prefix if session in self._openings else ()
        of_kind = (one for one in prefix if one.kind == part.kind)
        return next((one for one in of_kind if path_spellings.clean(one.name) == part.name), None)

    def _reads(self) -> dict[str, ReadFigures]:
        found: dict[str, ReadFigures] = {}
        sessions: dict[str, set[str]] = defaultdict(set)
        for part, session, share in self._shares("read"):
            one = found.setdefault(key := _key(_path(part)), ReadFigures(part))
            one.reads += share.count
            one.tokens += share.entered
            one.cost += share.cost
            sessions[key].add(self._names.root(session))
            one.sessions = len(sessions[key])
        return dict(heapq.nlargest(_MOST_READ_FILES, found.items(), key=lambda one: one[1].cost))

    def _add_uses(self) -> None:
        for part, session, share in self._shares("tools", "call", "mcp", "skills"):
            if use := self._use(session, part.kind, part.name):
                is_definition = part.kind in ("tools", "skills")
                use.cost += share.cost
                use.is_used |= share.count > 0
                use.calls += share.count if part.kind in ("mcp", "skills") else 0
                use.sessions += is_definition and self._names.root(session) == session
                use.part = part if is_definition or use.part is None else use.part
        # An agent can also follow a skill by reading its file.
        for part, session, _ in self._shares("read"):
            if (file := Path(part.name)).name == "SKILL.md":
                skills = self._project_of[session].skills
                skills.setdefault(file.parent.name, Use()).is_used = True

    def _add_latest_sizes(self) -> None:
        latest: dict[int, Opening] = {}
        for session, opening in self._openings.items():
            if self._names.root(session) == session:
                latest[id(self._project_of[session])] = opening
        for opening in latest.values():
            for size in opening.prefix:
                if use := self._use(opening.session, size.kind, size.name):
                    use.tokens += size.tokens

    def _add_unlogged_costs(self) -> None:
        """A `system` part with no size stands for all that came before the first prompt.

        An `instructions` part with no name stands for all the instruction files.
        """
        for part, session, share in self._shares("system", "instructions"):
            size = self._size_at_start(session, part)
            if size and size.tokens and not (size.size if part.kind == "system" else part.name):
                self._project_of[session].unlogged_cost_per_token += share.cost / size.tokens

    def _use(self, session: str, kind: PartKind, name: str) -> Use | None:
        project = self._project_of[session]
        if kind == "skills":
            return project.skills.setdefault(name, Use())
        server = mcp_server_of(name)
        return project.servers.setdefault(server, Use()) if server else None


def _density(parts: list[PartSize]) -> float:
    size = sum(part.size for part in parts)
    return sum(part.tokens for part in parts) / size if size else 0


def _path(part: ProfilePart) -> Path:
    return Path(part.project, os.path.expanduser(part.name))


@cache
def _files_in(rules: Documents, name: Path) -> dict[str, float]:
    return {_key(file): share for file, share in rules.files_in_part(name).items()}


@cache
def _key(file: Path) -> str:
    target = real(file)
    return figures.key_in(_folder_key(target.parent), target.name)


@cache
def _repository(project: str) -> Path:
    return _folder_key(project_of(Path(project)))


def current_figures() -> Figures:
    # Pricing makes no reference cycles, and looking for them would take long.
    gc.disable()
    with database.opened() as history:
        return Measurement(history, settings.load()[0]).figures()


if __name__ == "__main__":
    child_process.serve(current_figures)
