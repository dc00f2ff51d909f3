"""Summarises any number of a session's events in constant space, for the gauge."""

from collections.abc import Iterable

from msgspec import Struct, field

from agentgauge.model.events import (
    Activity,
    App,
    Cached,
    Compaction,
    Event,
    Facts,
    Progress,
    PromptSent,
    RateLimits,
    Reading,
    Surface,
    Title,
    TitleSource,
)
from agentgauge.model.work_events import UNREAD_CALLS, CallClosed, OpenCall, PlanStatus

# If a session grows past its last automatic compaction by this factor, the compaction point has
# been changed since.
_OUTGROWN_FACTOR = 1.1
# A reading counts as the session's first only this soon after the start. A long log is read from
# its end, so the first reading that we see may be a later one.
_OPENING_SECONDS = 300
_MOST_RATE_LIMITS = 16
_MOST_OPEN_CALLS = 40
_MOVES = (Activity, Progress, Compaction)


class Digest(Struct):
    """Holds what a session's log says about the session now."""

    project: str | None = None
    parent: str | None = None
    branch: str | None = None
    surface: Surface | None = None
    app: App | None = None
    model: str | None = None
    requested_model: str | None = None
    client_version: str | None = None
    provider: str | None = None
    window: int | None = None
    window_assumed: bool = False
    input_limit: int | None = None
    announces_itself: bool = False
    asks_user: bool = True
    titles: dict[TitleSource, str] = field(default_factory=dict)

    # The time of this event is when the state last changed.
    activity: Activity | None = None
    # These are the calls that have no result yet, in the order in which they were made.
    calls: tuple[OpenCall, ...] = ()
    plan: PlanStatus | None = None
    reading: Reading | None = None
    rate_limits: dict[str, RateLimits] = field(default_factory=dict)
    cached: Cached | None = None
    # These are the largest measured context, and the context's size at the last automatic
    # compaction. Both are reset when the model or the window changes.
    peak: int = 0
    compacted_at: int | None = None
    # This is true if the log did not give that size. `compacted_at` is then the last reading before
    # the compaction, and the true size is higher.
    compacted_later: bool = False
    peak_since_compaction: int = 0
    # This is the size of the session's first request, or 0 if that request was not seen.
    opening: int | None = None

    started_at: float | None = None
    updated_at: float | None = None
    last_prompt_at: float | None = None
    # These are the start and the end of the last turn that made a request and ended well. A queued
    # prompt follows so soon that no reader sees the session idle.
    finished_turn: tuple[float, float] | None = None
    # A hook's signal is out of date if the log has moved on since. These are the cut-off times for
    # a signal about the state, about a wait for the user, and about the window's size.
    moved_at: float | None = None
    unblocked_at: float | None = None
    resized_at: float | None = None

    def title(self, from_outside: Title | None = None) -> str | None:
        """Returns the user's name for the session, else the agent's, else its first prompt."""
        titles = self.titles | ({from_outside.source: from_outside.text} if from_outside else {})
        return titles.get("user") or titles.get("agent") or titles.get("prompt")

    def has_request_since(self, moment: float) -> bool:
        reading = self.reading
        return reading is not None and not reading.estimated and (reading.at or 0) >= moment

    def fold(self, events: Iterable[Event]) -> None:
        """Updates the summary with the next events of the log."""
        for event in events:
            # These are frequent, and their times say nothing that other events do not.
            if isinstance(event, CallClosed):
                self._close_call(event.key)
            elif isinstance(event, OpenCall):
                self._open_call(event)
            else:
                if event.at is not None:
                    self._note_time(event, event.at)
                self._apply(event)

    def _note_time(self, event: Event, at: float) -> None:
        self.started_at = self.started_at or at
        if not self.updated_at or at > self.updated_at:
            self.updated_at = at
        if isinstance(event, _MOVES):
            self.moved_at = at
            if not isinstance(event, Activity) or event.state not in ("working", "waiting"):
                self.unblocked_at = at

    def _apply(self, event: Event) -> None:
        match event:
            case Activity():
                self._apply_activity(event)
            case Reading():
                self._apply_reading(event)
            case Facts():
                self._apply_facts(event)
            case PromptSent():
                self._apply_prompt(event)
            case Title(source="prompt"):
                self.titles.setdefault("prompt", event.text)
            case Title():
                self.titles[event.source] = event.text
            case Compaction():
                self._apply_compaction(event)
            case Cached():
                self.cached = event
            case RateLimits():
                self._apply_rate_limits(event)
            case PlanStatus():
                self.plan = event if event.total else None

    def _apply_rate_limits(self, limits: RateLimits) -> None:
        if limits.key in self.rate_limits or len(self.rate_limits) < _MOST_RATE_LIMITS:
            self.rate_limits = self.rate_limits | {limits.key: limits}

    def _apply_activity(self, new: Activity) -> None:
        old = self.activity
        if old is None or (old.state, old.detail) != (new.state, new.detail):
            self.activity = new
            if new.state == "idle" and self.last_prompt_at:
                self._end_turn(self.last_prompt_at, new)
        if new.state in ("idle", "ended"):
            self.calls = ()

    def _end_turn(self, began: float, end: Activity) -> None:
        if end.at and is_done(end) and self.has_request_since(began):
            self.finished_turn = began, end.at
        elif self.finished_turn and self.finished_turn[0] == began:
            # The turn went on after what looked like its end, and then did not end well.
            self.finished_turn = None

    def _apply_prompt(self, prompt: PromptSent) -> None:
        self.last_prompt_at = prompt.at or self.last_prompt_at
        if self.plan and self.plan.done == self.plan.total:
            self.plan = None

    def _close_call(self, key: str | None) -> None:
        if self.calls:
            self.calls = tuple([call for call in self.calls if key not in (None, call.key)])

    def _open_call(self, new: OpenCall) -> None:
        if len(self.calls) >= _MOST_OPEN_CALLS:
            new = UNREAD_CALLS
        if self.calls and new.key in [call.key for call in self.calls]:
            self.calls = tuple(new if call.key == new.key else call for call in self.calls)
        else:
            self.calls = (*self.calls, new)

    def _apply_reading(self, reading: Reading) -> None:
        self.reading = reading
        if reading.tokens is not None and not reading.estimated:
            if self.opening is None:
                is_first = (reading.at or 0) - (self.started_at or 0) < _OPENING_SECONDS
                self.opening = reading.tokens if is_first else 0
            self.peak = max(self.peak, reading.tokens)
            self.peak_since_compaction = max(self.peak_since_compaction, reading.tokens)
            if self.compacted_at and reading.tokens > self.compacted_at * _OUTGROWN_FACTOR:
                self.compacted_at = None

    def _apply_compaction(self, compaction: Compaction) -> None:
        if compaction.automatic:
            measured = self.reading.tokens if self.reading and not self.reading.estimated else None
            self.compacted_at = compaction.tokens_before or measured or self.compacted_at
            self.compacted_later = not compaction.tokens_before
        self.reading, self.cached, self.peak_since_compaction = None, None, 0

    def _apply_facts(self, facts: Facts) -> None:
        sized_by = (self.model, self.requested_model, self.window)
        self.project = self.project or facts.project
        self.parent = self.parent or facts.parent
        self.branch = facts.branch or self.branch
        if facts.surface:
            self.surface, self.app = facts.surface, facts.app
        self.model = facts.model or self.model
        self.requested_model = facts.requested_model or self.requested_model
        self.client_version = facts.client_version or self.client_version
        self.provider = self.provider if facts.provider is None else facts.provider
        if facts.window:
            self.window, self.window_assumed = facts.window, bool(facts.window_assumed)
        self.input_limit = facts.input_limit or self.input_limit
        self.announces_itself = facts.announces_itself or self.announces_itself
        self.asks_user = self.asks_user if facts.asks_user is None else facts.asks_user
        now_sized_by = (self.model, self.requested_model, self.window)
        if sized_by == now_sized_by:
            return
        if any(old and old != new for old, new in zip(sized_by, now_sized_by, strict=True)):
            self.peak, self.peak_since_compaction, self.compacted_at = 0, 0, None
            self.resized_at = facts.at


def is_done(activity: Activity | None) -> bool:
    """Tells whether a turn is over, and neither failed nor was interrupted."""
    return activity is not None and (activity.state, activity.detail) == ("idle", None)
