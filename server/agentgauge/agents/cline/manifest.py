"""Declares a session's manifest, `<id>.json`, which has its status, process and folder."""

import os

from msgspec import Struct, field

from agentgauge.agents.parsing.records import decode_text
from agentgauge.model.times import from_iso, plausible
from agentgauge.system.files import SideFile


class Git(Struct):
    branch: str | None = None


class Fork(Struct, rename="camel"):
    forked_at: str | None = None


class Origin(Struct):
    version: str | None = None


class Metadata(Struct, rename="camel"):
    title: str | None = None
    git: Git | None = None
    fork: Fork | None = None
    session_history_origin: Origin | None = None


class Manifest(Struct):
    status: str | None = None
    # This process began the session. A resume leaves it as it was.
    pid: int | None = None
    source: str | None = None
    interactive: bool = True
    started_at: str | float | None = None
    cwd: str | None = None
    model: str | None = None
    metadata: Metadata | None = field(default_factory=Metadata)

    @property
    def began(self) -> float | None:
        given = self.started_at
        return from_iso(given) if isinstance(given, str) else plausible(given)

    @property
    def details(self) -> Metadata:
        return self.metadata or Metadata()

    @property
    def is_busy(self) -> bool:
        return self.status in ("running", "pending")

    @property
    def is_closed(self) -> bool:
        return self.status in ("completed", "failed", "cancelled")


def path_in(folder: str) -> str:
    return os.path.join(folder, f"{os.path.basename(folder)}.json")


def file_in(folder: str) -> SideFile[Manifest]:
    """Returns a session's manifest, which keeps its last good value while it is half written."""
    return SideFile(path_in(folder), lambda text: decode_text(text, Manifest))
