"""Reads what hooks and state files have reported about each session."""

import os
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from agentgauge.agents.base import Agent
from agentgauge.agents.capabilities.hooks import Signal
from agentgauge.agents.parsing import records
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity, Event, Facts, Progress
from agentgauge.model.session_id import SessionId
from agentgauge.model.text import headline
from agentgauge.model.times import plausible
from agentgauge.sessions import state_files
from agentgauge.system import paths, plain_paths
from agentgauge.system.files import Stamp, entries

# Only the end of a file is read. Whatever matters from its start is repeated in every turn.
_TAIL_BYTES = 2**16
_LONGEST_DELAY_SECONDS = 120
_MOST_PERMISSION_REQUESTS = 16
_decoder = msgspec.json.Decoder(Signal)


class HookState(Struct):
    """Holds what one session's signals add up to, applied in the order of their times."""

    agent: Agent
    digest: Digest = field(default_factory=Digest)
    # This is the last state that a hook reported, unless a later signal cancelled it.
    claim: Activity | None = None
    # These are the times and the tools of the latest requests for permission.
    permission_requests: tuple[tuple[float, str], ...] = ()
    # This is the context window, with the model and the time for which it was reported.
    window: Facts | None = None
    log_path: str | None = None
    # Agents fire start and end hooks for sessions that never come to exist.
    has_turn: bool = False
    task: str | None = None
    # This is what the session's state file says, if it has one.
    state_file: Digest | None = None

    def merged_with(self, earlier: "HookState") -> "HookState":
        """Fills the gaps from an earlier state, for a session with signals and a state file."""
        return replace(
            self,
            claim=self.claim or earlier.claim,
            permission_requests=self.permission_requests or earlier.permission_requests,
            window=self.window or earlier.window,
            log_path=self.log_path or earlier.log_path,
            task=self.task or earlier.task,
            has_turn=self.has_turn or earlier.has_turn,
            state_file=self.state_file or earlier.state_file,
        )

    def fold(self, signal: Signal) -> None:
        events: list[Event] = self.agent.hooks.events_of(signal)
        self.agent.presence.hear(signal)
        self.digest.fold(events)
        self.log_path = signal.log_path or self.log_path
        self.task = self.task if signal.task is None else headline(signal.task) or None
        for event in events:
            if isinstance(event, Activity):
                self._record_claim(event, signal)
            elif isinstance(event, Progress):
                self.claim = None
        if signal.context_window:
            self.window = Facts(signal.at, model=self.digest.model, window=signal.context_window)

    def _record_claim(self, new: Activity, signal: Signal) -> None:
        # A notification about a prompt that is already open does not count as a new prompt.
        repeats = signal.notification_type and self.claim and self.claim.state == new.state
        self.claim = self.claim if repeats else new
        if new.detail == "permission" and signal.tool_name:
            requests = (*self.permission_requests, (signal.at, signal.tool_name))
            self.permission_requests = requests[-_MOST_PERMISSION_REQUESTS:]
        opening = signal.hook_event_name == "SessionStart" or new.state == "ended"
        self.has_turn |= not opening and signal.agent_id is None


class Signals:
    """Reads our signal files, and the state files that other tools write."""

    def __init__(
        self, agent_for: Callable[[str, str | None], Agent], state_folders: Iterable[Path]
    ) -> None:
        self.hook_states: dict[str, HookState] = {}
        self.warnings = state_files.Warnings()
        self._agent_for = agent_for
        self._folder = str(paths.home() / plain_paths.SIGNALS)
        self._state_folders = {str(folder) for folder in state_folders}
        self._files: dict[str, tuple[Stamp, dict[str, HookState]]] = {}
        # This maps each session to the files that mention it.
        self._paths: dict[str, set[str]] = {}

    def folders(self) -> list[Path]:
        return [Path(folder) for folder in (self._folder, *self._state_folders)]

    def rescan(self, since: float, also: Iterable[str], id_part: str = "") -> None:
        """Reads the files that changed since then, and the signals of the sessions in `also`.

        With `id_part`, it skips the signal files of sessions whose id does not contain that text.
        """
        part = plain_paths.file_name(id_part).rpartition("-")[0]
        named = {f"{plain_paths.file_name(key)}.jsonl" for key in also}
        wanted = set()
        for entry in (entry for folder in self.folders() for entry in entries(folder)):
            if entry.name.endswith(".jsonl") and part not in entry.name:
                continue
            stamp = Stamp.of(entry.path)
            if stamp and (stamp.modified >= since or entry.name in named):
                wanted.add(entry.path)
        for path in self._files.keys() - wanted:
            self._store(path, None, {})
        self.read_files(wanted)

    def read_files(self, paths_changed: Iterable[str]) -> set[str]:
        """Reads these files if they have changed, and returns the sessions that differ now."""
        return {key for path in paths_changed for key in self._read(path)}

    def check(self, sessions: Iterable[str]) -> set[str]:
        """Checks the known files and those of these sessions, in case a file event was missed."""
        named = (
            os.path.join(self._folder, f"{plain_paths.file_name(key)}.jsonl") for key in sessions
        )
        return self.read_files({*self._files, *named})

    def _read(self, path: str) -> set[str]:
        folder = os.path.dirname(path)
        is_state = folder in self._state_folders and path.endswith(".json")
        if not is_state and not (folder == self._folder and path.endswith(".jsonl")):
            return set()
        stamp, (before, old) = Stamp.of(path), self._files.get(path, (None, {}))
        if stamp == before:
            return set()
        if stamp is None:
            return self._store(path, None, {})
        if not is_state:
            return self._store(path, stamp, self._read_signal_file(path))
        # A state file that does not parse may be half written, so its last value is kept.
        return self._store(path, stamp, self._read_state_file(path, stamp, old) or old)

    def _store(self, path: str, stamp: Stamp | None, new: dict[str, HookState]) -> set[str]:
        """Replaces what one file says, and returns the sessions for which that differs."""
        old = self._files.pop(path, (None, {}))[1]
        if stamp:
            self._files[path] = stamp, new
        changed = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
        for key in changed:
            others = self._paths.pop(key, set()) - {path}
            self.hook_states.pop(key, None)
            if files := others | {path} if key in new else others:
                self._paths[key] = files
                reports = [self._files[file][1][key] for file in sorted(files)]
                reports.sort(key=lambda hook_state: hook_state.digest.moved_at or 0)
                self.hook_states[key] = reduce(
                    lambda earlier, later: later.merged_with(earlier), reports
                )
        return changed

    def _read_signal_file(self, path: str) -> dict[str, HookState]:
        found: dict[str, HookState] = {}
        for signal in in_file(path):
            key = str(SessionId(signal.agent, signal.session))
            if key not in found:
                found[key] = HookState(self._agent_for(signal.agent, signal.log_path))
            found[key].fold(signal)
        return found

    def _read_state_file(
        self, path: str, stamp: Stamp, before: dict[str, HookState]
    ) -> dict[str, HookState]:
        try:
            file = state_files.read(path)
        except ValueError as error:
            self.warnings.add(path, stamp, error)
            return {}
        key = str(SessionId(file.agent, file.session))
        # A file that is written again in the same state has been in it since the first time.
        digest = Digest(activity=before[key].digest.activity if key in before else None)
        digest.fold(file.events())
        agent = self._agent_for(file.agent, file.log_path)
        hook_state = HookState(
            agent, digest, log_path=file.log_path, has_turn=True, state_file=digest
        )
        hook_state.claim = digest.activity if file.state else None
        return {key: hook_state}


def of(session: str) -> list[Signal]:
    """Returns one session's latest signals, in the order of their times."""
    path = paths.home() / plain_paths.SIGNALS / f"{plain_paths.file_name(session)}.jsonl"
    return in_file(str(path))


def in_file(path: str, reach: int = _TAIL_BYTES, holding: bytes = b"") -> list[Signal]:
    """Returns a file's last signals, sorted by time, since hooks run in parallel.

    With `holding`, it returns only the last one whose line has those bytes.
    """
    try:
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - reach))
            lines = file.read().splitlines()
    except OSError:
        return []
    if holding:
        lines = [line for line in lines if holding in line][-1:]
    found: list[Signal] = []
    for signal in (one for line in lines for one in records.decode_line(_decoder, line)):
        if plausible(signal.at):
            # After the clock is set back, the signals from before would count as newer than all
            # later ones, so they are dropped.
            while found and found[-1].at > signal.at + _LONGEST_DELAY_SECONDS:
                found.pop()
            found.append(signal)
    return sorted(found, key=lambda signal: signal.at)
