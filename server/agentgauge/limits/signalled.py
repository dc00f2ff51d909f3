"""Reads the rate limits that an agent's status line has passed to the hook."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentgauge.agents.base import Agent
from agentgauge.agents.capabilities.hooks import Signal
from agentgauge.limits.pace import FRESH_SECONDS
from agentgauge.limits.samples import Account, LimitKey, Sample, samples_of
from agentgauge.model.events import Activity, RateLimits
from agentgauge.model.session_id import SessionId
from agentgauge.system import paths, plain_paths
from agentgauge.system.files import Stamp, entries

_FIELD = b'"rate_limits"'
# A status line runs after every reply, so a file that has readings has one near its end.
_LAST_LINES_BYTES = 2**13
_RECENT_BYTES = 2**18


def files_since(since: float) -> list[tuple[float, str]]:
    """Returns the time and path of each signal file written since then, the newest first."""
    found = []
    for entry in entries(paths.home() / plain_paths.SIGNALS):
        stamp = Stamp.of(entry.path) if entry.name.endswith(".jsonl") else None
        if stamp and stamp.modified >= since:
            found.append((stamp.modified, entry.path))
    return sorted(found, reverse=True)


def account_in(path: str, agents: Sequence[Agent]) -> Account | None:
    """Tells from its last lines whose readings a file has. None means that it has none."""
    for signal in _signals_in(path, _LAST_LINES_BYTES, holding=_FIELD):
        if signal.rate_limits and (agent := _agent_of(signal, agents)):
            return _account_of(signal, agent)
    return None


def samples_in(
    path: str, agents: Sequence[Agent], reach: int = _RECENT_BYTES
) -> Iterator[tuple[LimitKey, Sample]]:
    """Yields the readings in about the last `reach` bytes of a signal file.

    A status line is also drawn while its session is idle, with the figures of the last reply. Such
    a repeat is no new reading, and would make an old figure look fresh. Nor is the first one of a
    turn after a pause, which is drawn before any reply.
    """
    account, is_working, active_at = None, False, 0.0
    last: dict[LimitKey, Sample] = {}
    for signal in _signals_in(path, reach):
        agent = _agent_of(signal, agents)
        if agent is None or signal.agent_id:
            continue
        for event in agent.hooks.events_of(signal):
            if isinstance(event, Activity):
                is_working = event.state == "working"
            elif isinstance(event, RateLimits):
                account = account or _account_of(signal, agent)
                session = str(SessionId(signal.agent, signal.session))
                is_under_way = is_working and signal.at - active_at < FRESH_SECONDS
                active_at = signal.at if is_working else active_at
                for key, sample in samples_of(event, account, session):
                    before, last[key] = last.get(key), sample
                    is_repeat = before and (before.used, before.resets_at) == sample[1:3]
                    if is_under_way or not is_repeat:
                        yield key, sample


def _signals_in(path: str, reach: int, holding: bytes = b"") -> list[Signal]:
    # A report needs this import only if a signal has come since the last report.
    from agentgauge.sessions import signals

    return signals.in_file(path, reach, holding)


def _agent_of(signal: Signal, agents: Sequence[Agent]) -> Agent | None:
    return next((agent for agent in agents if agent.name == signal.agent), None)


def _account_of(signal: Signal, agent: Agent) -> Account:
    root = agent.root_of(Path(signal.log_path)) if signal.log_path else None
    return Account.at(agent.name, root if root and os.path.isdir(root) else agent.root)
