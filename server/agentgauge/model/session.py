"""Defines a session as the front ends receive it. The camelCase field names are public."""

from typing import Literal

from msgspec import Struct, field

from agentgauge.model.events import State, StateDetail, Surface
from agentgauge.model.session_id import SessionId

Level = Literal["ok", "warn", "critical"]
BudgetPeriod = Literal["day", "week", "month"]
WindowSource = Literal["setting", "agent", "agent-config", "observed", "table"]


class Wire(Struct, frozen=True, kw_only=True, rename="camel"):
    """A value that leaves the program as JSON. Its times are ISO 8601 in UTC."""


class Context(Wire, frozen=True, kw_only=True):
    tokens: int | None
    estimated: bool
    source: str | None
    window: int | None
    window_estimated: bool
    window_source: WindowSource | None
    percent: int | None
    percent_of: int | None
    compact_at: int | None
    compact_at_estimated: bool
    level: Level


class TimedText(Wire, frozen=True, kw_only=True):
    """A text that depends on the clock. Whoever shows it fills in the times.

    The server thus has nothing to send while only time passes.
    """

    # This text applies until the deadline, or always if there is none.
    before: str
    after: str
    # `{left}` in a text stands for the time until the deadline, such as "1h 30m".
    deadline: str | None
    # `{ago}` in a text stands for the age of this moment, such as "3m ago" or "just now".
    since: str | None = None


class RateLimitWording(Wire, frozen=True, kw_only=True):
    label: str
    used: str
    timing: TimedText


class RateLimit(Wire, frozen=True, kw_only=True):
    id: str
    # An allowance has a name only if it is separate from the account's main one.
    name: str | None
    window_minutes: int | None
    used_percent: float
    resets_at: str | None
    seen_at: str | None
    text: RateLimitWording


class LimitWording(Wire, frozen=True, kw_only=True):
    # Examples are "Claude 5h" for the label, "5h 91%" for `short` and "91%" for `used`.
    label: str
    short: str
    used: str
    # This is such as "+22%/h". It is empty where the pace is unknown.
    pace: str
    # This is such as "out at 10:43, resets 12:48". It can be empty.
    outlook: str
    # This is such as "mostly b8d3f7a2", or empty.
    mostly: str = ""
    # This gives the reading's age, such as "seen 3m ago".
    seen: TimedText
    spoken: str


class AccountLimit(Wire, frozen=True, kw_only=True):
    """One window of an account's allowance, from the readings of all the account's sessions."""

    agent: str
    # The agent's folder stands for the account, since we never open a credential.
    folder: str
    id: str
    name: str | None
    window_minutes: int | None
    used_percent: float
    resets_at: str | None
    seen_at: str | None
    percent_per_hour: float | None
    exhausts_at: str | None
    # It will run out before it resets, or is nearly out, so a status bar should show it.
    urgent: bool
    # This session reported most of the recent rise, or else the newest reading.
    session: str
    text: LimitWording


class Spend(Wire, frozen=True, kw_only=True, omit_defaults=True):
    key: str | None = None
    title: str | None = None
    requests: int
    input_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    output_tokens: int
    reasoning_tokens: int
    cost_usd: float | None
    unpriced_requests: int
    # This is what was billed in credits. It is left out where no request states any.
    credits: float | None = None


class Detail(Wire, frozen=True, kw_only=True):
    label: str
    value: str


class Doing(Wire, frozen=True, kw_only=True):
    """The call that a session runs or asks permission for, or the question that it asks."""

    kind: Literal["call", "question"]
    text: str


class PlanProgress(Wire, frozen=True, kw_only=True):
    done: int
    total: int
    current: str | None


class Wording(Wire, frozen=True, kw_only=True):
    agent: str
    state: str
    # This is the state with what the session is doing, such as "working: go test ./...".
    activity: str
    plan: str | None = None
    percent: str
    tokens: str
    spoken: str
    details: tuple[Detail, ...]
    cache: TimedText | None = None
    # This follows "As of", for an agent whose logs are written late.
    as_of: TimedText | None = None
    # These are the largest parts of the context, the largest first. It is empty if none is known.
    largest_parts: tuple[Detail, ...] = ()


class Conflict(Wire, frozen=True, kw_only=True):
    """A file that another running session has edited too, since it was last committed."""

    file: str
    other: str = field(name="with")


class Session(Wire, frozen=True, kw_only=True):
    id: str
    short_id: str
    agent: str
    title: str | None
    project: str | None
    branch: str | None
    model: str | None
    parent: str | None
    surface: Surface | None
    pid: int | None
    state: State
    state_detail: StateDetail | None
    state_since: str | None
    doing: Doing | None = None
    plan: PlanProgress | None = None
    started_at: str | None
    updated_at: str | None
    last_prompt_at: str | None
    log_path: str | None
    context: Context
    cache_expires_at: str | None
    cache_seconds: int | None
    rewarm_cost_usd: float | None = None
    rate_limits: tuple[RateLimit, ...]
    spend: Spend | None = None
    conflicts: tuple[Conflict, ...] = ()
    text: Wording

    @property
    def own_id(self) -> str:
        """Returns the agent's own id for the session, without our prefix."""
        return SessionId.parse(self.id).own

    @property
    def shown_level(self) -> Level:
        """Returns the level to show. An ended session cannot get fuller, so it needs no warning."""
        return "ok" if self.state == "ended" else self.context.level


class BudgetWording(Wire, frozen=True, kw_only=True):
    # These read like "Day budget", "$31.20 of $50" and "out at 16:40 · $4.10/h".
    label: str
    spent: str
    outlook: str


class Budget(Wire, frozen=True, kw_only=True):
    """The spend of all projects and agents in the current period, against the user's budget."""

    period: BudgetPeriod
    limit_usd: float
    # This leaves out the unpriced requests. It is None if the period has no others.
    spent_usd: float | None
    unpriced_requests: int
    used_percent: float | None
    # This is what the last hour cost.
    usd_per_hour: float | None
    # This is the average of the last seven days. A day's budget has none.
    usd_per_day: float | None
    starts_at: str
    resets_at: str
    # This is None if the budget is used up, or if the period ends first.
    exhausts_at: str | None
    # The level is `warn` from `budgets.warn_percent`, and `critical` once the budget is used up.
    level: Level
    text: BudgetWording


class ProjectWait(Wire, frozen=True, kw_only=True):
    """A supervised project's checkpoint that awaits review, or its task that is blocked."""

    # This is the id of the checkpoint or the task.
    id: str
    kind: Literal["checkpoint", "task"]
    project_id: str
    project_name: str
    folder: str
    subject: str
    # A task that is blocked again has a higher number.
    attempt: int
    since: str | None
    # This is "needs review" or "is blocked".
    need: str


class Others(Wire, frozen=True, kw_only=True):
    working: int
    waiting: int


class ViewState(Wire, frozen=True, kw_only=True):
    pinned: str | None
    all_projects: bool


class Snapshot(Wire, frozen=True, kw_only=True):
    version: int = 1
    focus: str | None
    summary: str
    others: Others
    # This names the agent in the active terminal while it has no session to put in `focus`.
    unmeasured: str | None = None
    view: ViewState
    sessions: tuple[Session, ...]
    limits: tuple[AccountLimit, ...] = ()
    budgets: tuple[Budget, ...] = ()
    project_waits: tuple[ProjectWait, ...] = ()
