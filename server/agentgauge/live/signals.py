"""What the hooks have said about each session."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from agentgauge.agents import records
from agentgauge.agents.base import Agent, Stamp
from agentgauge.agents.files import entries
from agentgauge.agents.hooks import Signal
from agentgauge.config import paths, places
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity, Event, Facts, Progress
from agentgauge.model.times import plausible

# Only the end of a file is read. Each turn says again what matters of its start.
_TAIL = 2**16
_decoder = msgspec.json.Decoder(Signal)


@dataclass(slots=True)
class Heard:
    """One session's signals, folded in the order of their times."""

    agent: Agent
    digest: Digest = field(default_factory=Digest)
    # The last state that a hook claimed, unless a later one withdrew it.
    claim: Activity | None = None
    # The window, with the model and the time for which it was given.
    window: Facts | None = None
    log_path: str | None = None
    # Agents fire start and end hooks for sessions that never come to exist.
    has_turn: bool = False

    def fold(self, signal: Signal) -> None:
        events: list[Event] = self.agent.meaning(signal)
        self.digest.fold(events)
        self.log_path = signal.log_path or self.log_path
        for event in events:
            if isinstance(event, Activity):
                self._claim(event, signal)
            elif isinstance(event, Progress):
                self.claim = None
        if signal.context_window:
            self.window = Facts(signal.at, model=self.digest.model, window=signal.context_window)

    def _claim(self, new: Activity, signal: Signal) -> None:
        # A reminder of an open prompt is not a new one.
        repeats = signal.notification_type and self.claim and self.claim.state == new.state
        self.claim = self.claim if repeats else new
        opening = signal.hook_event_name == "SessionStart" or new.state == "ended"
        self.has_turn |= not opening and signal.agent_id is None


class Signals:
    def __init__(self, agent_for: Callable[[Signal], Agent]) -> None:
        self.folder = paths.home() / places.SIGNALS
        self.heard: dict[str, Heard] = {}
        self._agent_for = agent_for
        self._files: dict[str, tuple[Stamp, list[str]]] = {}

    def rescan(self, since: float, also: Iterable[str]) -> None:
        """Reads the files that changed since then, and those of the sessions in `also`."""
        named = {f"{places.file_name(key)}.jsonl" for key in also}
        wanted = set()
        for entry in entries(self.folder):
            stamp = Stamp.of(entry.path)
            if stamp and (stamp.modified >= since or entry.name in named):
                wanted.add(entry.path)
        self.touch(wanted)
        for path in self._files.keys() - wanted:
            self._forget(path)

    def touch(self, changed: Iterable[str]) -> bool:
        ours = (
            p for p in changed if os.path.dirname(p) == str(self.folder) and p.endswith(".jsonl")
        )
        return sum(self._read(path) for path in ours) > 0

    def check(self, sessions: Iterable[str]) -> bool:
        """Looks for news of these sessions and the known ones, which no file event may bring."""
        named = (os.path.join(self.folder, f"{places.file_name(key)}.jsonl") for key in sessions)
        return self.touch({*self._files, *named})

    def _read(self, path: str) -> bool:
        stamp, known = Stamp.of(path), self._files.get(path)
        if stamp == (known[0] if known else None):
            return False
        self._forget(path)
        if stamp is None:
            return True
        fresh: dict[str, Heard] = {}
        # Hooks run side by side, so they do not land in the order in which they fired.
        for signal in sorted(_signals_in(path), key=lambda signal: signal.at):
            key = f"{signal.agent}:{signal.session}"
            if key not in fresh:
                fresh[key] = Heard(self._agent_for(signal))
            fresh[key].fold(signal)
        self.heard |= fresh
        self._files[path] = (stamp, list(fresh))
        return True

    def _forget(self, path: str) -> None:
        for key in self._files.pop(path, (None, []))[1]:
            self.heard.pop(key, None)


def _signals_in(path: str) -> Iterator[Signal]:
    try:
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
            lines = file.read().splitlines()
    except OSError:
        return
    for line in lines:
        yield from (
            signal for signal in records.decode_line(_decoder, line) if plausible(signal.at)
        )
