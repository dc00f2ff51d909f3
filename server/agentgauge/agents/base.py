"""The interface between the features and the agents.

A subclass of `Agent` must say where its logs are. Everything else has a default, including the
optional capabilities in `capabilities/`.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from agentgauge.agents.capabilities.headless import Headless
from agentgauge.agents.capabilities.hooks import Hooks
from agentgauge.agents.capabilities.launching import Launcher
from agentgauge.agents.capabilities.presence import PresenceReader
from agentgauge.agents.log import Log
from agentgauge.model import path_spellings
from agentgauge.model.digest import Digest
from agentgauge.model.events import Topic
from agentgauge.model.session import WindowSource

if TYPE_CHECKING:
    from agentgauge.agents.capabilities.documents import Documents
    from agentgauge.agents.capabilities.tuning import Tuning


class Window(NamedTuple):
    """Holds the size of a context window in tokens, and where that figure came from."""

    size: int
    source: WindowSource


class Scale(NamedTuple):
    """Holds the token counts at which an agent shows 100% and at which it compacts."""

    percent_of: int
    compact_at: int | None
    # True if the compaction point comes from the agent's configuration, and not from an estimate.
    exact: bool = False


class ReaderRules(NamedTuple):
    """Tells the history index how to treat the requests in an agent's logs."""

    # Raise this when the reader's spend events change. The index then reads the agent's logs
    # again, so that the correction reaches the history.
    number: int = 1
    # The agent deletes real requests from a log, for example at an undo. So a request that has
    # gone from a log was still paid for.
    removes_requests: bool = False
    # One session's requests can be spread over several logs.
    has_several_logs: bool = False


class Agent(ABC):
    """Reads one folder of one agent, such as `~/.codex`.

    Methods that take a digest do no I/O, except to read a cached side file.
    """

    # The name in session ids, settings and arguments.
    name: str
    # The name that people see.
    label: str
    # The name of the executable.
    program: str
    # Arguments that show that a process of the program is not an interactive session.
    unattended_words: ClassVar[Sequence[str]] = ()
    # The environment variable that tells a command which session has run it.
    session_variable: ClassVar[str] = ""
    # When a session outgrows an assumed window, the next of these sizes is assumed instead.
    window_sizes: ClassVar[Sequence[int]] = ()
    # If the window is often unknown, this sentence tells the user how to supply it.
    window_advice: ClassVar[str] = ""
    # For each major version, the newest release that tests/real/install-programs.sh installs.
    tested_versions: ClassVar[Sequence[str]] = ()
    reader_rules: ClassVar[ReaderRules] = ReaderRules()
    # The profile reads these topics. An agent whose log shows more than the conversation, such as
    # its prompt and tools, implements `Topic.PARTS` and gives that with `Topic.SPEND` instead.
    profile_topics: ClassVar[Sequence[Topic]] = (Topic.GAUGE, Topic.SPEND, Topic.CONVERSATION)
    # A brief needs the conversation, and the branch that the agent logged along the way.
    brief_topics: ClassVar[Sequence[Topic]] = (Topic.GAUGE, Topic.CONVERSATION)
    # The logs record the account's rate limits, and implement `Topic.LIMITS`.
    logs_limits: ClassVar[bool] = False
    # If the logs are written well after the fact, these words say why. Such a session shows its
    # age, and raises no alert about its state, which may have passed.
    delay_note: ClassVar[str] = ""
    # The logs lack the tokens of many requests, so a session's spend is marked as partial.
    has_partial_spend: ClassVar[bool] = False
    # The field in which a state file may give the path of one of this agent's logs.
    state_file_log_field: ClassVar[str] = ""

    # The optional capabilities. The defaults for the first two do nothing.
    hooks: Hooks = Hooks()
    presence: PresenceReader = PresenceReader()
    launcher: Launcher | None = None
    headless: ClassVar[Headless | None] = None

    def __init__(self, root: Path) -> None:
        self.root = root

    # Every agent implements these four methods.

    @classmethod
    @abstractmethod
    def usual_roots(cls) -> list[Path]:
        """Returns the folders in which the agent keeps its files, going by its own rules."""

    @abstractmethod
    def folders(self) -> list[Path]:
        """Returns the folders to watch, including their subfolders. They need not exist."""

    @abstractmethod
    def logs(self) -> Iterable[Log]:
        """Lists every log, without reading any."""

    @abstractmethod
    def logs_at(self, path: str) -> Iterable[Log]:
        """Returns the logs that a change to this file may have affected."""

    # Override these where the agent's files need it.

    def is_found(self) -> bool:
        """Tells whether the agent has been used with this folder."""
        return self.root.exists()

    def environment(self) -> Mapping[str, str]:
        """Returns the environment variables that make the agent use this folder."""
        return {}

    @classmethod
    def root_of(cls, log: Path) -> Path | None:
        """Returns the agent's folder that a log is in, judging by the log's path."""
        return None

    def log_of(self, session: str, path: str) -> Log | None:
        """Returns the log at a path that a hook or a state file gave, even outside this folder."""
        return None

    def editor_resource(self, log: Log) -> str | None:
        """Returns the URI by which the editor window that started us opens the session, if any."""
        return None

    def flat_folders(self) -> list[Path]:
        """Returns the folders to watch without their subfolders."""
        return []

    def listing_mark(self) -> object:
        """Returns a value that stays equal until a log is added, removed or changed.

        It lets a rescan skip `logs`. None means that there is no cheap way to tell.
        """
        return None

    def possible_subagent_logs(self, parent: Log) -> Iterable[Log]:
        """Lists the logs among which a session's subagents are, without reading any."""
        return self.logs()

    def side_logs(self) -> Iterable[Log]:
        """Lists the extra files that record a session's requests but no conversation."""
        return ()

    def side_log_at(self, path: str) -> Log | None:
        return None

    def read_errors(self) -> Iterable[tuple[Path, str]]:
        """Returns the files that the last listing could not read, each with the cause."""
        return ()

    def refresh(self) -> bool | set[str]:
        """Rereads what is outside the logs, such as locks and settings, and tells if it changed.

        If only some sessions and their subagents are affected, it may return those sessions.
        """
        return False

    def relate_sessions(
        self, digests: Mapping[str, Digest], changed: Collection[str]
    ) -> Iterable[str]:
        """Receives all followed sessions at once, before the presence of any is asked for.

        Returns the other sessions whose presence or window may depend on those that changed.
        """
        return ()

    @classmethod
    def tuning(cls) -> "Tuning":
        """Returns the settings that advice can name. Only a profile needs to import them."""
        from agentgauge.agents.capabilities.tuning import Tuning

        return Tuning(cls.usual_roots()[0])

    @classmethod
    def documents(cls, root: Path) -> "Documents":
        """Returns the rules for instruction files. Only an editor's lenses need to import them."""
        from agentgauge.agents.capabilities.documents import Documents

        return Documents(root)

    # Override these to match the context figures that the agent itself shows.

    def window(self, digest: Digest) -> Window | None:
        """Returns the agent's own figure, or else its configured one, or else one from a table."""
        return Window(digest.window, "agent") if digest.window else None

    def scale(self, digest: Digest, window: int) -> Scale:
        return Scale(window, None)

    @classmethod
    def percent(cls, tokens: int, of: int) -> int:
        """Returns the percentage used, by the agent's own formula."""
        return min(100, rounded_percent(tokens, of))

    @classmethod
    def percent_text(cls, percent: int) -> str:
        """Words the percentage as the agent's own screen does."""
        return f"{percent}% used"


def rounded_percent(part: int, whole: int) -> int:
    """Rounds halves up, as the agents do. Python's `round` would take them to the even number."""
    return (200 * part + whole) // (2 * whole)


def folder_from(variable: str, default: str) -> Path:
    return Path(path_spellings.clean(os.environ.get(variable) or default)).expanduser().absolute()
