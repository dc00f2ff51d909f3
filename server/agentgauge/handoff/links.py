"""Which session carried on from which, and the briefs that passed between them."""

import time
from pathlib import Path

import msgspec
from msgspec import Struct

from agentgauge.config import paths, places, storage
from agentgauge.handoff import layout
from agentgauge.live import selection
from agentgauge.live.selection import Chosen
from agentgauge.live.tracker import Tracker

# A successor is looked for among this many logs, in the order in which they were last written.
_MOST_CANDIDATES = 300


class Link(Struct, kw_only=True):
    """For a brief that a hook delivered. One that was a prompt names its origin itself."""

    version: int = 1
    predecessor: str
    successor: str
    brief: str


def save_brief(session: str, text: str) -> Path:
    when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    name = f"{when}-{places.file_name(session)[:40]}-{places.file_name(text)[-6:]}.md"
    storage.replace(path := Path(places.make_folder(places.HANDOFFS), name), text.encode())
    return path


def record(link: Link) -> None:
    places.make_folder(places.HANDOFFS)
    storage.replace(_file(link.successor), msgspec.json.encode(link))


def brief_given_to(session: str) -> str:
    link = storage.load(_file(session), Link)
    return link.brief if link else ""


def predecessor(tracker: Tracker, session: Chosen) -> str | None:
    """Its id or, where its log is gone, what is known of it."""
    if link := storage.load(_file(session.id), Link):
        return link.predecessor
    start = layout.origin(session.digest.titles.get("prompt", ""))
    found = (key for key in tracker.known if start and key.startswith(start) and key != session.id)
    return next(found, start)


def successors(tracker: Tracker, session: Chosen) -> list[str]:
    links = (storage.load(file, Link) for file in (paths.home() / places.HANDOFFS).glob("*.json"))
    found = [link.successor for link in links if link and link.predecessor == session.id]
    since = session.digest.started_at or 0
    later = sorted((k.stamp, key) for key, k in tracker.known.items() if k.stamp.modified >= since)
    for _, key in later[:_MOST_CANDIDATES]:
        start = layout.origin(selection.chosen(tracker, key).digest.titles.get("prompt", ""))
        if start and session.id.startswith(start) and key != session.id:
            found.append(key)
    return found


def _file(successor: str) -> Path:
    return paths.home() / places.HANDOFFS / f"{places.file_name(successor)}.json"
