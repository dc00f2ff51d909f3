"""Finds which terminal client has which thread open.

By default one background server holds the threads of all terminals, and it keeps a thread for a
minute after its client has left it. No file names the client, so it is inferred from what can be
seen when the thread opens. If that is ambiguous, the thread gets no client.

Codex's diagnostic log is written some seconds later. It resolves ambiguous cases and corrects wrong
guesses.
"""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from agentgauge.agents import attention
from agentgauge.agents.codex.running import owners, processes
from agentgauge.agents.codex.running.diagnostics import Diagnostics
from agentgauge.agents.codex.running.locks import WriterLocks
from agentgauge.agents.codex.running.owners import Owner
from agentgauge.agents.codex.running.processes import Client
from agentgauge.model import path_spellings
from agentgauge.model.digest import Digest
from agentgauge.system.files import Stamp
from agentgauge.system.slow_calls import SlowCalls

# A client opens its first thread within this many seconds, unless it has to ask something first.
_START_UP = 20
# The user is taken to be still in the terminal in which they typed a command this long ago.
_JUST_NOW = 3
# Threads that open this close together were not each asked for by the user.
_AT_ONCE = 1
# A client writes its diagnostics every ten seconds, so they are awaited for this long.
_DIAGNOSTICS_DELAY = 30
# A guess is checked once every client has had the time to write them.
_CHECK_AFTER = 13


class Link(NamedTuple):
    owner: Owner
    # The client has quit, or has gone on to another thread.
    is_left: bool


class Clients:
    def __init__(self, root: Path, locks: WriterLocks) -> None:
        # A terminal client puts an empty file here for each thread that it opens.
        self.markers = root / "tui-thread-reference-capabilities"
        self.links: dict[str, Link] = {}
        self._root, self._locks = root, locks
        self._diagnostics = Diagnostics(root)
        self._markers_stamp: Stamp | None = None
        self._opened: dict[str, float] = {}
        self._owners: dict[str, Owner] = {}
        self._clients: list[Client] = []
        self._scans = SlowCalls[list[Client]]()
        # These threads have opened, and are matched once the clients have been listed.
        self._unmatched: set[str] = set()
        self._diagnosed: set[tuple[str, float]] = set()

    def refresh(self) -> set[str]:
        """Returns the open threads whose link may have changed, apart from a change of lock."""
        markers, self._markers_stamp = self._markers_stamp, Stamp.of(self.markers)
        for thread in self._locks.unheld():
            if marker := Stamp.of(self.markers / thread):
                self._locks.note_use(thread, marker.modified)
        if markers != self._markers_stamp:
            return self._unmatched | (self._locks.held() - self._owners.keys())
        doubtful = self._opened.keys() - self._owners.keys()
        awaited = {thread for thread in doubtful if _age(self._opened[thread]) < _DIAGNOSTICS_DELAY}
        if not (awaited and self._diagnostics.has_changed()):
            awaited = set()
        reopened = {thread for thread, at in self._opened.items() if self._opening(thread) > at}
        current = (pair for pair in self.links.items() if not pair[1].is_left)
        orphaned = {thread for thread, link in current if not link.owner.lives()}
        guessed = {thread for thread, owner in self._owners.items() if _is_due_for_check(owner)}
        return awaited | reopened | orphaned | guessed | self._unmatched

    def match(self, digests: Mapping[str, Digest]) -> set[str]:
        """Stores in `links` which client has each thread open. Returns the threads that changed."""
        threads = (t for t in self._locks.held() if self._is_in_terminal(t, digests.get(t)))
        opened, known = {thread: self._opening(thread) for thread in threads}, self._owners
        self._unmatched = set()
        if new := frozenset(opened.items() - self._opened.items()):
            clients = self._scans.answer(new, lambda: processes.clients(self._root))
            if clients is None:
                self._unmatched = {thread for thread, _ in new}
                opened = {thread: at for thread, at in self._opened.items() if thread in opened}
            else:
                self._clients = clients
        self._opened, self._owners = opened, {}
        for thread in sorted(opened, key=opened.__getitem__):
            before = known.get(thread) or owners.load(thread)
            owner = before
            if before is None or before.opened_at != opened[thread]:
                owner = self._find_owner(thread, digests.get(thread), before)
            if owner and _is_due_for_check(owner):
                owner = self._checked(thread, owner)
            if owner:
                self._owners[thread] = owner
                if owner != before:
                    owners.save(thread, owner)
        links, self.links = self.links, self._linked(digests)
        return {thread for thread, _ in links.items() ^ self.links.items()}

    def arguments(self, thread: str) -> list[str]:
        pid = self._owners[thread].pid
        return next((client.arguments for client in self._clients if client.pid == pid), [])

    def _linked(self, digests: Mapping[str, Digest]) -> dict[str, Link]:
        """Links threads to clients. A client is in the thread that it last opened or prompted."""

        def last_used(thread: str) -> float:
            prompted = digests[thread].last_prompt_at if thread in digests else None
            return max(self._opened[thread], prompted or 0)

        current = {self._owners[t].pid: t for t in sorted(self._owners, key=last_used)}
        return {
            thread: Link(owner, is_left=current[owner.pid] != thread or not owner.lives())
            for thread, owner in self._owners.items()
        }

    def _is_in_terminal(self, thread: str, digest: Digest | None) -> bool:
        """Tells whether a terminal opened the thread.

        A lock is not enough: a subagent has one too, and at first no log that marks it as a
        subagent.
        """
        if digest and digest.parent:
            return False
        return bool(Stamp.of(self.markers / thread) or (digest and digest.surface == "terminal"))

    def _opening(self, thread: str) -> float:
        """Returns when the thread was last opened.

        A client can join a thread that the server still holds, and then only the marker changes.
        """
        stamps = (Stamp.of(self._locks.file_of(thread)), Stamp.of(self.markers / thread))
        return max((stamp.modified for stamp in stamps if stamp), default=0)

    def _find_owner(self, thread: str, digest: Digest | None, before: Owner | None) -> Owner | None:
        holder = self._locks.holders[thread]
        if client := next((client for client in self._clients if client.pid == holder), None):
            return self._owner(thread, client)
        if not holder or processes.role(holder) != "server":
            return None
        possible = self._possible(thread)
        if before and self._has_stayed(before, possible):
            # The server has restarted, or a second client has joined. Its user chose nothing.
            return msgspec.structs.replace(before, opened_at=self._opened[thread], is_first=True)
        if client := self._infer(thread, digest.project if digest else None, possible):
            return self._owner(thread, client, is_guess=len(possible) > 1)
        return None

    def _owner(self, thread: str, client: Client, is_guess: bool = False) -> Owner:
        opened_at = self._opened[thread]
        is_first = self._is_starting(client, opened_at)
        return Owner(client.pid, client.started_at, client.folder, opened_at, is_first, is_guess)

    def _possible(self, thread: str) -> list[Client]:
        with_own_server = set(self._locks.holders.values())
        return [
            client
            for client in self._clients
            if client.pid not in with_own_server and client.started_at <= self._opened[thread]
        ]

    def _has_stayed(self, owner: Owner, possible: list[Client]) -> bool:
        """Tells whether the owner still has the thread.

        A client is always in some thread, so if it has no other, it is still in this one.
        """
        unused = (client.pid for client in possible if not self._has_thread(client))
        return owner.pid in unused and owner.lives()

    def _infer(self, thread: str, project: str | None, possible: list[Client]) -> Client | None:
        opened_at = self._opened[thread]
        unused = [client for client in possible if not self._has_thread(client)]
        for narrowed in ([client for client in unused if thread in client.arguments], possible):
            if len(narrowed) == 1:
                return narrowed[0]
        starting = [client for client in unused if self._is_starting(client, opened_at)]
        typed_in = self._typed_in(thread, possible)
        # A new client may be waiting at a question, while the user types /clear into another.
        suspects = starting + [client for client in typed_in if self._has_thread(client)]
        for narrowed in (
            suspects if starting else typed_in,
            [client for client in possible if path_spellings.same(client.folder, project)],
        ):
            if len(narrowed) == 1:
                return narrowed[0]
        return self._diagnose(thread, possible)

    def _typed_in(self, thread: str, possible: list[Client]) -> list[Client]:
        if not self._opened_alone(thread) or _age(self._opened[thread]) >= _JUST_NOW:
            return []
        active = attention.active_terminals()
        return [client for client in possible if active & {client.pid, *client.ancestors}]

    def _opened_alone(self, thread: str) -> bool:
        return sum(abs(at - self._opened[thread]) < _AT_ONCE for at in self._opened.values()) == 1

    def _checked(self, thread: str, guess: Owner) -> Owner:
        if self._opened_alone(thread) and (
            client := self._diagnose(thread, self._possible(thread))
        ):
            return self._owner(thread, client)
        return msgspec.structs.replace(guess, is_guess=False)

    def _diagnose(self, thread: str, possible: list[Client]) -> Client | None:
        opening = thread, self._opened[thread]
        if opening in self._diagnosed or not possible:
            return None
        if _age(opening[1]) > _DIAGNOSTICS_DELAY:
            self._diagnosed.add(opening)
        pid = self._diagnostics.client_that_opened(opening[1])
        return next((client for client in possible if client.pid == pid), None)

    def _has_thread(self, client: Client) -> bool:
        return any(owner.pid == client.pid for owner in self._owners.values())

    def _is_starting(self, client: Client, opened_at: float) -> bool:
        return opened_at - client.started_at < _START_UP and not self._has_thread(client)


def _is_due_for_check(owner: Owner) -> bool:
    return owner.is_guess and _age(owner.opened_at) > _CHECK_AFTER


def _age(moment: float) -> float:
    return time.time() - moment
