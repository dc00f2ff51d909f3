"""Finds the process, and so the terminal, in which each session runs."""

import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from agentgauge.model.session import Session
from agentgauge.system import pids, slow_calls
from agentgauge.system.slow_calls import SlowCalls

if TYPE_CHECKING:
    from agentgauge.live.process_search import Guess

_NEVER = "never"


class Terminals:
    """Maps sessions to processes. It caches the answers, since every snapshot asks for them.

    On an event loop, an answer that is slow to find is missing until the follower's next update.
    """

    def __init__(self) -> None:
        self._guesses: dict[str, tuple[str | None, Guess | None]] = {}
        self._ancestors: dict[int, set[int]] = {}
        # The ancestors of these processes are up to date.
        self._traced: set[int] = set()
        # These processes are known to run a session, so they are never guessed for another one.
        self._assigned_pids: frozenset[int] = frozenset()
        # Each of these calls returns the one best guess, or none.
        self._guessing = SlowCalls[list["Guess"]]()
        self._tracing = SlowCalls[set[int]]()

    def update(self, roots: Sequence[Session]) -> None:
        """Drops the cached answers if they may be out of date. `roots` has no subagents."""
        ids, assigned = {root.id for root in roots}, frozenset(r.pid for r in roots if r.pid)
        if assigned != self._assigned_pids or self._guesses.keys() - ids:
            # An old answer serves until the new one has come, so that the gauge does not flicker.
            self._guesses = {
                key: (_NEVER, guess)
                for key, (_, guess) in self._guesses.items()
                if key in ids and guess and guess.process.pid not in assigned
            }
            used = assigned | {guess.process.pid for _, guess in self._guesses.values() if guess}
            self._ancestors = {pid: self._ancestors[pid] for pid in used & self._ancestors.keys()}
            self._assigned_pids, self._traced = assigned, set()

    async def look_up(self, session: Session) -> None:
        """Waits for what is slow to find about a session, while the event loop goes on."""
        await slow_calls.settled(lambda: self.lineage_of(session))

    def process_of(self, session: Session) -> int | None:
        """Returns the process that the user types into, as the agent names it, or else a guess."""
        guess = self._guess(session)
        return guess.process.pid if guess else session.pid

    def is_sure_of(self, session: Session) -> bool:
        guess = self._guess(session)
        return guess.is_sure if guess else session.pid is not None

    def terminal_of(self, session: Session, terminals: Iterable[int]) -> int | None:
        """Returns the one among these terminal processes in which the session runs."""
        lineage = self.lineage_of(session)
        return next((terminal for terminal in terminals if terminal in lineage), None)

    def lineage_of(self, session: Session) -> set[int]:
        """Returns the pids of the session's process and its ancestors."""
        if (pid := self.process_of(session)) is None:
            return set()
        if pid not in self._traced:
            trace = partial(pids.lineage, pid)
            found = self._tracing.answer(pid, trace) if sys.platform == "win32" else trace()
            if found is not None:
                self._ancestors[pid] = found
                self._traced.add(pid)
        return self._ancestors.get(pid, {pid})

    def _guess(self, session: Session) -> "Guess | None":
        if session.pid or session.parent or session.state == "ended":
            return None
        if session.surface in ("panel", "headless"):
            return None
        guessed_at_prompt, guess = self._guesses.get(session.id, (_NEVER, None))
        if guess and not guess.process.is_running():
            guessed_at_prompt, guess = _NEVER, None
        if guessed_at_prompt != session.last_prompt_at:
            # It loads psutil, which is not needed while every agent names its process.
            from agentgauge.live.process_search import guess_client

            question = session.id, session.last_prompt_at, self._assigned_pids
            search = partial(guess_client, session, self._assigned_pids)
            if (found := self._guessing.answer(question, search)) is not None:
                guessed_at_prompt, guess = session.last_prompt_at, next(iter(found), None)
            self._guesses[session.id] = (guessed_at_prompt, guess)
        return guess
