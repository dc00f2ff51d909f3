"""Defines the lines of an export. Their text comes from elsewhere, so it is cleaned on entry."""

from functools import lru_cache
from typing import Annotated, Literal

from msgspec import Meta, Struct

from agentgauge.model.secrets import masked
from agentgauge.model.text import printable

FORMAT, VERSION = "agentgauge-history", 1
# These bounds keep SQLite's sums from overflowing, and times within every system's calendar.
MOST_TOKENS, LATEST_TIME, LONGEST_TEXT = 10**10, 2**34, 4096
MOST_RECORDS, MOST_MACHINES, LONGEST_MACHINE_NAME = 5_000_000, 1000, 64

Count = Annotated[int, Meta(ge=0, le=MOST_TOKENS)]
Time = Annotated[float, Meta(ge=0, le=LATEST_TIME)]
Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]
Flag = Annotated[int, Meta(ge=0, le=1)]
Revision = Annotated[int, Meta(ge=0, le=2**53)]
MachineIndex = Annotated[int, Meta(ge=0, lt=MOST_MACHINES)]


@lru_cache(maxsize=4096)
def cleaned(text: str) -> str:
    return printable(masked(text))[:LONGEST_TEXT]


def cleaned_folder(path: str) -> str:
    """Makes a network path relative, since looking at it would make Windows contact that host."""
    path = cleaned(path)
    return path.lstrip("\\/?") if path.replace("\\", "/").startswith(("//", "/??/")) else path


_session_id = lru_cache(maxsize=256)(printable)


class Machine(Struct):
    id: Annotated[str, Meta(pattern="^[0-9a-f]{20}$", max_length=20)]
    name: Annotated[str, Meta(min_length=1, max_length=LONGEST_MACHINE_NAME)]
    revision: Revision

    def __post_init__(self) -> None:
        self.name = cleaned(self.name)[:LONGEST_MACHINE_NAME] or self.id


class Header(Struct):
    """Is the first line. The first of its machines wrote the file."""

    format: Literal["agentgauge-history"]
    version: Literal[1]
    records: Annotated[int, Meta(ge=0)]
    machines: Annotated[list[Machine], Meta(min_length=1, max_length=MOST_MACHINES)]


class _Record(Struct, tag_field="type", rename="camel", omit_defaults=True, gc=False):
    pass


class RequestRecord(_Record, tag="request"):
    """Is one billed request, as one machine knows it."""

    machine: MachineIndex
    revision: Revision
    key: Text
    session: Text
    at: Time
    model: Text
    input: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_long: Count = 0
    output: Count = 0
    reasoning: Count = 0
    searches: Count = 0
    credits: Annotated[float, Meta(ge=0, le=MOST_TOKENS)] = 0.0
    tier: Text = ""
    us_only: Flag = 0
    unfinished: Flag = 0
    copied: Flag = 0
    branch: Text = ""

    def __post_init__(self) -> None:
        self.session, self.model = _session_id(self.session), cleaned(self.model)
        self.tier, self.branch = cleaned(self.tier), cleaned(self.branch)
        self.cache_write_long = min(self.cache_write, self.cache_write_long)


class UnloggedRecord(_Record, tag="unlogged"):
    """Is something that was paid for, but whose tokens are not logged."""

    machine: MachineIndex
    revision: Revision
    key: Text
    session: Text
    at: Time
    model: Text
    kind: Text
    count: Annotated[int, Meta(ge=-1, le=MOST_TOKENS)]
    searches: Count = 0

    def __post_init__(self) -> None:
        self.session, self.model = _session_id(self.session), cleaned(self.model)


class RemovalRecord(_Record, tag="removal"):
    """Withdraws a record that a machine's logs have disproved."""

    machine: MachineIndex
    revision: Revision
    key: Text
    of: Literal["requests", "unlogged"]


class OriginRecord(_Record, tag="origin"):
    """Says that a fork's request is a repeat, if its parent has one with these counts."""

    key: Text
    parent: Text
    until: Time
    total: Text
    input: Count
    cache_read: Count
    output: Count


class SessionRecord(_Record, tag="session"):
    """Has a session's parent and names."""

    machine: MachineIndex
    revision: Revision
    id: Text
    parent: Text = ""
    title: Text = ""
    project: Text = ""
    main_project: Text = ""
    branch: Text = ""

    def __post_init__(self) -> None:
        self.id, self.parent = printable(self.id), printable(self.parent)
        self.title, self.branch = cleaned(self.title), cleaned(self.branch)
        self.project, self.main_project = map(cleaned_folder, (self.project, self.main_project))


class Step(Struct, omit_defaults=True, gc=False):
    """Is a move to a branch, a commit or a pull request."""

    kind: Literal["move", "shownMove", "commit", "pullRequest"]
    at: Time
    repository: Text
    branch: Text = ""
    hash: Annotated[str, Meta(pattern="^[0-9a-f]*$", max_length=64)] = ""
    subject: Text = ""
    number: Count = 0
    url: Annotated[str, Meta(pattern="^(https?://|$)", max_length=LONGEST_TEXT)] = ""

    def __post_init__(self) -> None:
        self.repository, self.branch = cleaned_folder(self.repository), cleaned(self.branch)
        self.hash, self.subject = self.hash.strip(), cleaned(self.subject)
        self.url = cleaned(self.url)


class GitRecord(_Record, tag="git"):
    """Has what a session did in git, up to a time."""

    machine: MachineIndex
    revision: Revision
    session: Text
    until: Time
    steps: list[Step]

    def __post_init__(self) -> None:
        self.session = printable(self.session)


class End(_Record, tag="end"):
    """Is the last line. It has the SHA-256 of all lines before it."""

    sha256: str


Record = RequestRecord | UnloggedRecord | RemovalRecord | OriginRecord | SessionRecord | GitRecord
