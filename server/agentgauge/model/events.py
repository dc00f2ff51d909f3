"""The facts in a log, in words that are the same for every agent.

Times are seconds since the epoch. Logs are in order but their clocks are not, so the order of
events counts for more than their times. Where events have a `key`, a later one of the same type
and key replaces the earlier one.
"""

from enum import Enum, auto
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from agentgauge.model import path_spellings
from agentgauge.model.actions import Action
from agentgauge.model.parts import PartKind
from agentgauge.model.secrets import masked, masked_start
from agentgauge.model.text import printable

State = Literal["working", "waiting", "idle", "ended", "unknown"]
StateDetail = Literal["permission", "question", "error", "interrupted", "compacting"]
Surface = Literal["terminal", "panel", "headless"]
# What shows a session whose surface is a panel. "vscode" is the agent's extension, also in a fork.
App = Literal["vscode", "desktop", "jetbrains"]
TitleSource = Literal["prompt", "agent", "user"]

# A log repeats the same few names on every line.
masked_name = lru_cache(256)(masked)
_LONGEST_PART_NAME = 400


@lru_cache(4096)
def _safe_part_name(name: str) -> str:
    return printable(masked_start(path_spellings.clean(name), _LONGEST_PART_NAME))


class Topic(Enum):
    """A family of events. A reader decodes only what its topics need."""

    # Facts, Title, PromptSent, Activity, Progress, Reading, Compaction, Cached, RateLimits,
    # and those in work_events.py
    GAUGE = auto()
    # Request, Unlogged, and RateLimits where they have changed
    SPEND = auto()
    # Prompt, Interjection, Reply, ToolCall, ToolResult, Plan, Rewind, PullRequestLink,
    # and those in handoff_events.py
    CONVERSATION = auto()
    # Part, Prefix, Compaction, Rewind. Only logs that record their requests' content have it.
    PARTS = auto()
    # RateLimits, and Facts for the parent. Only an agent with `logs_limits` has it.
    LIMITS = auto()
    # CONVERSATION, and from GAUGE only Compaction and the Facts that give the project and the
    # branch. Not every log has it, so ask for it through `Log.outline_topics`.
    OUTLINE = auto()


class Event(Struct, frozen=True):
    """On its own, it says only that the session was active."""

    at: float | None


class Facts(Event, frozen=True, kw_only=True):
    """What the session is. A field left as None says nothing."""

    project: str | None = None
    parent: str | None = None
    branch: str | None = None
    surface: Surface | None = None
    app: App | None = None
    model: str | None = None
    # The model as it was asked for, which can hold options that the API's name lacks.
    requested_model: str | None = None
    # The version of the agent's program that wrote this part of the log.
    client_version: str | None = None
    # The cloud that served the model, where the log shows it. It is empty for any other.
    provider: str | None = None
    window: int | None = None
    window_assumed: bool | None = None
    # The part of the window that a request's input may take, where the log gives that apart.
    input_limit: int | None = None
    # Whether the program that wrote the log shows from outside that it still has it open.
    announces_itself: bool | None = None
    # False where approvals go to a reviewer or are refused, and so never to the user.
    asks_user: bool | None = None

    def __post_init__(self) -> None:
        if self.project:
            force_setattr(self, "project", path_spellings.clean(self.project))
        # Users type these names, so a key can end up in one.
        for field in ("branch", "model"):
            if name := getattr(self, field):
                force_setattr(self, field, masked_name(name))


class Title(Event, frozen=True):
    text: str
    source: TitleSource


class PromptSent(Event, frozen=True):
    """The user sent a prompt."""


class Activity(Event, frozen=True):
    """A turn begins, goes on, blocks or ends."""

    state: State
    detail: StateDetail | None = None
    # With `error`: a rate limit or a quota was the cause.
    limited: bool = False


class Progress(Event, frozen=True):
    """Whatever the session was blocked on is over."""


class Reading(Event, frozen=True):
    """The size of the context from here on."""

    tokens: int | None
    source: str
    estimated: bool = False
    # The part of the window that is used, from 0 to 1. It stands in where there is no count.
    share: float | None = None


class Compaction(Event, frozen=True):
    """The context was replaced by a summary. Earlier readings no longer hold."""

    automatic: bool
    tokens_before: int | None = None
    # The last request of the conversation was the one that wrote the summary.
    by_last_request: bool = False


class Cached(Event, frozen=True):
    """The provider keeps the context for this long from now, and charges less while it does."""

    seconds: int


class Limit(Struct, frozen=True):
    window_minutes: int | None
    used_percent: float
    resets_at: float | None


class RateLimits(Event, frozen=True):
    """One allowance of the account. Some models have one of their own, under another key."""

    limits: tuple[Limit, ...]
    key: str
    name: str | None = None


class Origin(Struct, frozen=True):
    """Where the original of a request would be, if that request is a fork's copy."""

    session: str
    # The original was made by this time, and has the same counts and this total in its key.
    until: float
    key_ending: str


class Request(Event, frozen=True, kw_only=True):
    """One billed call to a model. Its key is the same in every log that repeats it."""

    key: str
    # This is the key that the request had in format 1 of the history, if that was another.
    former_key: str | None = None
    model: str | None
    # Without the cached tokens.
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    # The part of `cache_write` that is kept for an hour, at a higher price.
    cache_write_long: int = 0
    output: int = 0
    # The part of `output` that was thinking.
    reasoning: int = 0
    # This is the speed or service tier, such as "fast" or "flex". The standard one is "".
    tier: str = ""
    # The request had to be served inside the United States, which costs more.
    us_only: bool = False
    searches: int = 0
    # The agent's maker billed this many of its own credits, which no price list is needed for.
    credits: float = 0
    # The reply was logged before its end, so `output` may be too low.
    unfinished: bool = False
    # Made beside the conversation, such as for a summary, so it says nothing of the context.
    aside: bool = False
    # Known to have been made in another session, whose history this log repeats.
    copied: bool = False
    origin: Origin | None = None
    # This is the branch that the agent logged with the request.
    branch: str | None = None

    def __post_init__(self) -> None:
        if self.model:
            force_setattr(self, "model", masked_name(self.model))
        if self.branch:
            force_setattr(self, "branch", masked_name(self.branch))

    @property
    def sent(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def is_billed(self) -> bool:
        return bool(self.sent or self.output or self.credits)


class Unlogged(Event, frozen=True):
    """The sign of something that was paid for, but that has no usage in the log."""

    key: str
    kind: Literal["recap", "title", "compaction", "search", "reply", "round", "cache", "restore"]
    # This is how many requests are missing. It is -1 where another log supplies a missing one.
    count: int = 1
    model: str | None = None
    searches: int = 0


class Prompt(Event, frozen=True):
    """What the user typed, or what a subagent was asked."""

    key: str
    text: str
    mid_turn: bool = False
    has_picture: bool = False


class Interjection(Event, frozen=True):
    """The model was given a message in mid-turn. The log may not have it as a `Prompt`."""


class Reply(Event, frozen=True):
    key: str
    text: str
    # The log says that more of the turn was to follow.
    goes_on: bool = False


class ToolCall(Event, frozen=True):
    key: str
    name: str
    # As the model wrote them.
    arguments: str
    # Empty for a tool whose effect we do not know.
    actions: tuple[Action, ...] = ()
    # Relative paths start here. It is empty where the log does not say.
    folder: str = ""


class ToolResult(Event, frozen=True):
    """It has the key of its call."""

    key: str
    # Without the parts that differ on every run, such as a timing.
    text: str
    # The characters that the model received, which can be far fewer than the log stores.
    size: int
    failed: bool = False
    truncated: bool = False
    # The user refused the call or stopped it, perhaps with words on what to do in its place.
    refused: bool = False
    # These are those words, or the user's answers if the call asked something.
    user_words: str = ""
    # The agent has since taken it out of the context, at a moment that the log does not give.
    pruned: bool = False
    # The agent did not run the call, as when its arguments were invalid. It has `failed` too.
    never_ran: bool = False
    # The command goes on in the background, so it is not yet known whether it will fail.
    still_running: bool = False
    # This is more output of a command that outlasted its call, and names that call.
    continues: str = ""


class Part(Event, frozen=True, gc=False):
    """A piece of text that enters the context, of which only the size is kept."""

    kind: PartKind
    name: str
    # The size is in bytes, weighted by density where it can be. It is 0 if the log has no text.
    size: int
    # A prompt has its own key here, and a call or its result has the call's.
    key: str = ""
    # Some logs give a reply before the `Request` that produced it. Most give it after.
    precedes_request: bool = False

    def __post_init__(self) -> None:
        # Names are stored and shown, and a path can hold a key.
        if self.name:
            force_setattr(self, "name", _safe_part_name(self.name))


class Prefix(Event, frozen=True):
    """From now on every request starts with these parts, also after a compaction."""

    parts: tuple[Part, ...]


class Step(Struct, frozen=True):
    text: str
    done: bool
    in_progress: bool = False

    @classmethod
    def of(cls, text: object, status: object) -> "Step":
        """All agents use the same words for a step's status."""
        return cls(str(text), status == "completed", status == "in_progress")


class Plan(Event, frozen=True):
    """The agent's whole task list as it now stands."""

    steps: tuple[Step, ...]


class PullRequestLink(Event, frozen=True):
    """The agent has tied the session to a pull request, which it need not have opened."""

    number: int
    url: str


class Rewind(Event, frozen=True):
    """The prompt with this key, and all after it, left the conversation."""

    prompt: str
