"""Leaves a brief for the session that follows a `/clear`, and gives it to that one alone."""

import time
from pathlib import Path

import msgspec
from msgspec import Struct

from agentgauge.agents import payloads, pids
from agentgauge.agents.base import Agent
from agentgauge.config import paths, places, settings, storage
from agentgauge.handoff import brief, links
from agentgauge.handoff.text import size
from agentgauge.live import selection, signals
from agentgauge.live.scope import project_of
from agentgauge.live.selection import Chosen
from agentgauge.live.tracker import Tracker
from agentgauge.model.digest import Digest
from agentgauge.model.errors import UserError
from agentgauge.setup.hooks import HookInstaller

LIFETIME = 3600


class Baton(Struct, kw_only=True):
    version: int = 1
    session: str
    project: str
    # The process in which the clear will happen, where that is known.
    pid: int | None
    at: float
    brief: str
    # Otherwise it is written again when it is delivered, in case the session has gone on.
    edited: bool


def can_arm(agent: Agent) -> bool:
    return agent.name in payloads.TAKE_CONTEXT


def arm(session: Chosen, text: str, edited: bool) -> str:
    """Returns what to tell the user."""
    agent, project = session.agent, session.digest.project
    _require_hooks(agent, session.id)
    if project is None or session.digest.parent:
        raise UserError(f"{session.id} is not a session that you can clear.")
    if size(text) > brief.LIMIT:
        raise UserError(
            f"The brief has {size(text):,} bytes, and a hook can deliver {brief.LIMIT:,}."
        )
    pid = _process_of(agent, session.id)
    baton = Baton(
        session=session.id,
        project=str(project_of(Path(project))),
        pid=pid,
        at=time.time(),
        brief=text,
        edited=edited,
    )
    folder = Path(places.make_folder(places.ARMED))
    storage.replace(folder / f"{places.file_name(session.id)}.json", msgspec.json.encode(baton))
    _waiting(time.time())
    where = "that session" if pid else f"{agent.label} in this project"
    return f"Armed for an hour. Run /clear in {where}: your next prompt there brings the brief."


def take(successor: str, folder: str, cleared_at: float) -> str | None:
    """For the first prompt of a session that began with a clear."""
    name = successor.partition(":")[0]
    project = str(project_of(Path(folder)))
    batons = [
        (file, baton)
        for file, baton in _waiting(cleared_at)
        if baton.session.startswith(f"{name}:") and baton.project == project
        if baton.session != successor
    ]
    if not batons:
        return None
    tracker = Tracker.listing(settings.load()[0])
    agents = (agent for agent in tracker.agents if agent.name == name)
    pid = next(filter(None, (_process_of(agent, successor) for agent in agents)), None)
    # Of several, the one for this very process, else the one that was armed first.
    for file, baton in sorted(batons, key=lambda pair: (pair[1].pid != pid, pair[1].at)):
        if baton.pid == pid if baton.pid and pid else baton.at <= cleared_at:
            text = baton.brief if baton.edited else _rewritten(tracker, baton)
            try:
                # Of several hooks at once, only one can do this.
                file.unlink()
            except FileNotFoundError:
                continue
            links.record(links.Link(predecessor=baton.session, successor=successor, brief=text))
            return text
    return None


def remind(session: str) -> str | None:
    """For a session that has just been compacted."""
    chosen = settings.load()[0]
    tracker = Tracker.listing(chosen) if chosen.handoff.after_compaction else None
    if tracker is None or session not in tracker.known:
        return None
    return brief.reminder(selection.chosen(tracker, session))


def _require_hooks(agent: Agent, session: str) -> None:
    table = agent.hook_table()
    if table is None or not can_arm(agent):
        raise UserError(f"{agent.label} takes no brief after a clear. Leave out --arm.")
    installer = HookInstaller(agent, table)
    if not (installed := installer.installed()) or installer.missing():
        raise UserError(f"Arming needs the hooks. Run `agentgauge install {agent.name}` first.")
    if disabled := agent.hooks_disabled():
        raise UserError(disabled)
    # A session whose hooks have fired needs no other proof that they run.
    if not signals.of(session) and (obstacle := agent.hook_obstacle(installed, installer.version)):
        raise UserError(". ".join(obstacle))


def _waiting(moment: float) -> list[tuple[Path, Baton]]:
    """Those that held at that moment. The hook looks further only while there are any."""
    found = []
    for file in (paths.home() / places.ARMED).glob("*.json"):
        baton = storage.load(file, Baton)
        if baton and abs(moment - baton.at) <= LIFETIME:
            found.append((file, baton))
        elif baton is None or abs(time.time() - baton.at) > 24 * LIFETIME:
            file.unlink(missing_ok=True)
    return found


def _process_of(agent: Agent, session: str) -> int | None:
    for signal in reversed(signals.of(session)):
        if signal.pid:
            return signal.pid if pids.is_alive(signal.pid, signal.at) is not False else None
    return agent.presence(session.partition(":")[2], Digest(), None).pid


def _rewritten(tracker: Tracker, baton: Baton) -> str:
    try:
        return brief.write(selection.chosen(tracker, baton.session))
    except (KeyError, UserError):
        return baton.brief
