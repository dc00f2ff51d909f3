"""Finds and claims an armed brief. The hook has one second for that, so this imports little."""

import time
from pathlib import Path

import msgspec
from msgspec import Struct

from agentgauge.model import path_spellings
from agentgauge.model.session_id import SessionId
from agentgauge.sessions.scope import project_of
from agentgauge.system import atomic_files, json_files, paths, plain_paths

LIFETIME = 3600


class ArmedBrief(Struct, kw_only=True):
    version: int = 1
    session: str
    project: str
    # This is the process in which the user will clear, if it is known.
    pid: int | None
    at: float
    brief: str
    # A brief that the user has not edited is rebuilt on delivery, in case the session has
    # continued.
    edited: bool


def waiting(moment: float) -> list[tuple[Path, ArmedBrief]]:
    """Lists the briefs that were valid at that moment, and deletes those that expired long ago."""
    found = []
    for file in (paths.home() / plain_paths.ARMED).glob("*.json"):
        armed = json_files.load(file, ArmedBrief)
        if armed and abs(moment - armed.at) <= LIFETIME:
            found.append((file, armed))
        elif armed is None or abs(time.time() - armed.at) > 24 * LIFETIME:
            file.unlink(missing_ok=True)
    return found


def meant_for(
    successor: str, folder: str, pid: int | None, cleared_at: float, prompted_at: float
) -> list[tuple[Path, ArmedBrief]]:
    """Lists the briefs that a session which began with a clear may take, the best first.

    One that was armed in the same process comes first, then the others in the order of arming. A
    brief that missed the session's first prompt can still be delivered for an hour.
    """
    if _link_file(successor).exists() or time.time() - prompted_at > LIFETIME:
        return []
    agent, project = SessionId.parse(successor).agent, str(project_of(Path(folder)))
    found = [
        (file, armed)
        for file, armed in waiting(cleared_at)
        if armed.session.startswith(f"{agent}:") and path_spellings.same(armed.project, project)
        if armed.session != successor and armed.at <= prompted_at
    ]
    if pid is None and any(armed.pid for _, armed in found):
        pid = _process_of(successor)
    return [
        (file, armed)
        for file, armed in sorted(found, key=lambda pair: (pair[1].pid != pid, pair[1].at))
        if (armed.pid == pid if armed.pid and pid else armed.at <= cleared_at)
    ]


def claim(file: Path) -> bool:
    """Takes a brief for this hook by deleting its file.

    Of several hooks at once, only one succeeds.
    """
    try:
        file.unlink()
    except FileNotFoundError:
        return False
    return True


def record_link(armed: ArmedBrief, successor: str, brief: str) -> None:
    """Writes the file that `links.Link` reads. It skips fsync, because the agent is waiting."""
    link = {"version": 1, "predecessor": armed.session, "successor": successor, "brief": brief}
    atomic_files.replace(_link_file(successor), msgspec.json.encode(link), durable=False)


def _link_file(successor: str) -> Path:
    return paths.home() / plain_paths.HANDOFFS / f"{plain_paths.file_name(successor)}.json"


def _process_of(session: str) -> int | None:
    from agentgauge.agents import registry
    from agentgauge.config import settings
    from agentgauge.model.digest import Digest

    name, own = SessionId.parse(session)
    agents = (agent for agent in registry.agents(settings.load()[0]) if agent.name == name)
    return next(
        filter(None, (agent.presence.of(own, Digest(), None).pid for agent in agents)), None
    )
