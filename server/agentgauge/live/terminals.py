"""Ties sessions to the processes, and so the terminals, in which they run."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath

import psutil

from agentgauge.agents.base import Agent
from agentgauge.agents.registry import KINDS
from agentgauge.model.session import Session
from agentgauge.model.times import from_iso

_KINDS = {kind.name: kind for kind in KINDS}


class Terminals:
    """Remembers its answers while they hold, since it is asked for every snapshot."""

    def __init__(self) -> None:
        self._clients: dict[str, tuple[str | None, psutil.Process | None]] = {}

    def keep_only(self, sessions: Iterable[Session]) -> None:
        ids = {session.id for session in sessions}
        self._clients = {key: found for key, found in self._clients.items() if key in ids}

    def process_of(self, session: Session) -> int | None:
        """The process that the user types into: the agent's word for it, else a guess."""
        if session.pid or session.parent or session.state == "ended":
            return session.pid
        if session.surface in ("panel", "headless"):
            return None
        asked_at, client = self._clients.get(session.id, ("never", None))
        if asked_at != session.last_prompt_at or (client and not client.is_running()):
            client = _guess_client(session)
            self._clients[session.id] = (session.last_prompt_at, client)
        return client.pid if client else None

    def holding(self, session: Session, terminals: Iterable[int]) -> int | None:
        """Which of these terminals' processes the session runs in."""
        if (pid := self.process_of(session)) is None:
            return None
        try:
            lineage = {pid, *(parent.pid for parent in psutil.Process(pid).parents())}
        except psutil.Error:
            return None
        return next((terminal for terminal in terminals if terminal in lineage), None)


def _guess_client(session: Session) -> psutil.Process | None:
    """For an agent whose sessions run in a shared server, or that does not name its process.

    Of its interactive programs in the session's folder, this takes one that was given the
    session's id, else the last to start before the session did, else the last to start before
    its latest prompt.
    """
    kind = _KINDS.get(session.agent)
    if kind is None or session.project is None or "\0" in session.project:
        return None
    folder = os.path.realpath(session.project)
    began = from_iso(session.started_at) or 0
    spoken = from_iso(session.last_prompt_at or session.updated_at) or 0
    ranked = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            words = process.cmdline()
            if not _is_client(words, kind) or process.cwd() != folder:
                continue
            started, named = process.create_time(), session.own_id in words
            if named or started <= spoken:
                ranked.append(((named, started <= began, started, process.pid), process))
    return max(ranked)[1] if ranked else None


def _is_client(words: list[str], kind: type[Agent]) -> bool:
    """The program itself, or an interpreter that was given it."""
    runs = any(PurePath(word).stem == kind.program for word in words[:2])
    return runs and not set(words) & set(kind.unattended_words)
