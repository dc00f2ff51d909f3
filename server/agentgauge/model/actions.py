"""What a tool call does, whatever the agent calls the tool."""

from msgspec import Struct


class Read(Struct, frozen=True):
    path: str
    # The tool's own words for a range. Empty for the whole file.
    part: str = ""


class Search(Struct, frozen=True):
    """A search of contents or of names."""

    query: str
    folder: str = ""


class Shell(Struct, frozen=True):
    command: str
    folder: str = ""
    # Its result says only that it has started.
    background: bool = False


class Edit(Struct, frozen=True):
    """`old` is None where the whole file was written, and `new` where it was deleted."""

    path: str
    old: str | None
    new: str | None


class Poll(Struct, frozen=True):
    """Asks after something that runs in the background."""


class Note(Struct, frozen=True):
    """Changes no file: a plan, a question to the user, a look at the web."""

    # Its result is the user's answer.
    asks: bool = False


Action = Read | Search | Shell | Edit | Poll | Note
