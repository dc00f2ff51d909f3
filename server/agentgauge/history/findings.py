"""Picks out of a log what the history stores. It does not touch the database."""

from math import inf

from msgspec import Struct

from agentgauge.agents.log import Batch, Log
from agentgauge.agents.parsing.jsonl import JsonlLog
from agentgauge.model.digest import Digest
from agentgauge.model.events import RateLimits, Request, Topic, Unlogged

SPEND = {Topic.SPEND}
# A session's title, parent and project are in the first bytes of its log, and are repeated near the
# end.
_SESSION_ROW_BYTES = 2**13
# Claude Code repeats a title only now and then, so a few long lines can follow it.
_TITLE_BYTES = 2**16


class Findings(Struct, array_like=True):
    """Holds what one batch of a log adds to the history."""

    restarted: bool
    requests: list[Request]
    unlogged: list[Unlogged]
    limits: list[RateLimits]
    # These are the earliest and the latest time of the batch's events.
    first: float = inf
    last: float = -inf


def findings_in(batch: Batch) -> Findings:
    found = Findings(batch.restarted, [], [], [])
    fullest: dict[str, Request] = {}
    for event in batch.events:
        if isinstance(event, Request):
            if event.is_billed and event.output >= fullest.get(event.key, event).output:
                fullest[event.key] = event
        elif isinstance(event, Unlogged):
            found.unlogged.append(event)
        elif isinstance(event, RateLimits):
            found.limits.append(event)
    found.requests = list(fullest.values())
    if times := [e.at for e in batch.events if e.at and not isinstance(e, RateLimits)]:
        found.first, found.last = min(times), max(times)
    return found


def names_in(log: Log, size: int, is_reread: bool) -> Digest:
    """Returns a digest with the session's titles, parent, project and branch."""
    digest = Digest()
    if isinstance(log, JsonlLog):
        # A reread replaces the stored title, so it must find one that is far from the end.
        digest.fold(log.names(size if is_reread else _TITLE_BYTES))
    else:
        for batch in log.read({Topic.GAUGE}, reach=_SESSION_ROW_BYTES):
            digest.fold(batch.events)
    return digest
