"""Words the prompt cache and the rate limits, whose texts change as time passes."""

import math

from agentgauge.model.durations import duration
from agentgauge.model.money import money
from agentgauge.model.session import RateLimitWording, TimedText
from agentgauge.model.text import printable
from agentgauge.model.times import from_iso

_LONGEST_NAME = 24


def describe_cache(
    state: str, expires_at: str | None, rewarm_cost: float | None = None
) -> TimedText | None:
    """Returns the words that follow "Cache". A session that is working keeps its cache warm."""
    if expires_at is None or state not in ("idle", "waiting"):
        return None
    cost = f" · {money(rewarm_cost)} to rewarm" if rewarm_cost else ""
    return TimedText(
        before="goes cold in {left}" + cost, after="is cold" + cost, deadline=expires_at
    )


def describe_age(updated_at: str | None, delay_note: str) -> TimedText | None:
    """Returns the words that follow "As of", for an agent whose logs are written late."""
    if not delay_note:
        return None
    text = f"{{ago}} · {delay_note}"
    return TimedText(before=text, after=text, deadline=None, since=updated_at)


def describe_rate_limit(
    name: str | None,
    window_minutes: int | None,
    used_percent: float,
    resets_at: str | None,
    seen_at: str | None,
) -> RateLimitWording:
    label = f"{duration(window_minutes)} limit" if window_minutes else "Rate limit"
    if name:
        label += f" ({short_name(name)})"
    before, after = [], []
    if resets_at:
        before.append("resets in {left}")
        after.append("has reset since")
    if seen_at:
        before.append("seen {ago}")
        after.append("seen {ago}")
    timing = TimedText(
        before=" · ".join(before), after=" · ".join(after), deadline=resets_at, since=seen_at
    )
    used = f"{math.floor(used_percent + 0.5)}% used"
    return RateLimitWording(label=label, used=used, timing=timing)


def short_name(allowance: str) -> str:
    if len(allowance) > _LONGEST_NAME:
        allowance = allowance[: _LONGEST_NAME - 1].rstrip() + "…"
    return printable(allowance)


def is_past_deadline(text: TimedText, now: float) -> bool:
    deadline = from_iso(text.deadline)
    return deadline is not None and deadline <= now


def text_at(text: TimedText, now: float) -> str:
    """Fills in the times. The extension's `textAt` is tested against the same examples."""
    template = text.after if is_past_deadline(text, now) else text.before
    minutes_left = math.ceil(((from_iso(text.deadline) or now) - now) / 60)
    minutes_ago = math.floor((now - (from_iso(text.since) or now)) / 60)
    ago = f"{duration(minutes_ago)} ago" if minutes_ago >= 1 else "just now"
    return template.replace("{left}", duration(minutes_left)).replace("{ago}", ago)
