"""Finds agents' folders that are not configured, but that a hook's signal has named.

Only the last lines of each signal file are decoded.
"""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from agentgauge.agents.base import Agent
from agentgauge.agents.capabilities.hooks import Signal
from agentgauge.agents.parsing import records
from agentgauge.system import checkouts, paths, plain_paths
from agentgauge.system.files import Stamp, entries

# The last line nearly always names the log. The longer tail gets past the lines of subagents.
_TAIL_BYTES = (2**11, 2**16)
_decoder = msgspec.json.Decoder(Signal)


def with_named_roots(agents: Iterable[Agent]) -> list[Agent]:
    """Returns these agents, and one for each further folder that a hook has named."""
    files = (
        entry for entry in entries(paths.home() / plain_paths.SIGNALS) if _is_signal_file(entry)
    )
    return with_roots_of(agents, filter(None, (_named_log(file.path) for file in files)))


def with_roots_of(agents: Iterable[Agent], logs: Iterable[tuple[str, str]]) -> list[Agent]:
    """Adds an agent for each further folder that holds one of the logs, given as agent and path."""
    found = list(agents)
    kinds = {agent.name: type(agent) for agent in found}
    seen_roots = {(agent.name, checkouts.identity(agent.root)) for agent in found}
    # The logs of one folder share a root, so it is enough to look at one of them.
    samples = {(name, path.rpartition(os.sep)[0]): path for name, path in logs if name in kinds}
    roots = {(name, kinds[name].root_of(Path(path))) for (name, _), path in samples.items()}
    for name, root in sorted((name, root) for name, root in roots if root and Stamp.of(root)):
        if (key := (name, checkouts.identity(root))) not in seen_roots:
            seen_roots.add(key)
            found.append(kinds[name](root))
    return found


def _is_signal_file(entry: os.DirEntry[str]) -> bool:
    # Opening a pipe would block, and `is_file` raises on a loop of links.
    try:
        return entry.name.endswith(".jsonl") and entry.is_file()
    except OSError:
        return False


def _named_log(path: str) -> tuple[str, str] | None:
    """Returns the agent and the log of the file's last signal that names one."""
    try:
        with open(path, "rb", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            for tail in _TAIL_BYTES:
                file.seek(max(0, size - tail))
                for line in reversed(file.read(tail).splitlines()):
                    for signal in records.decode_line(_decoder, line):
                        if log := signal.log_path:
                            return signal.agent, log
    except OSError:
        pass
    return None
