"""Parses times from logs and from the user, and formats them for output."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([smhdw])")
_YEAR_3000 = 32_503_680_000


def from_iso(text: str | None) -> float | None:
    try:
        return plausible(datetime.fromisoformat(text).timestamp()) if text else None
    except (ValueError, OverflowError, OSError):
        return None


def from_millis(millis: float | None) -> float | None:
    return plausible(millis / 1000) if millis else None


def plausible(seconds: float | None) -> float | None:
    """Returns None for a time that no real clock gave, since it could not be formatted again."""
    return seconds if seconds and 0 < seconds < _YEAR_3000 else None


def to_iso(seconds: float | None) -> str | None:
    """Formats a time in UTC. The text has a fixed length, so texts sort as the times do."""
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def parse_when(text: str, now: float, zone: tzinfo | None = None, end: bool = False) -> float:
    """Returns the time that `90s`, `2h`, `all` or a date stands for.

    A duration counts back from `now`. A date means the start of that day, or with `end` its end.
    """
    word = text.strip().lower()
    if word == "all":
        return 0.0
    if match := _DURATION.fullmatch(word):
        return max(0.0, now - float(match[1]) * _UNITS[match[2]])
    try:
        moment = datetime.fromisoformat(text.strip())
        moment += timedelta(days=1 if end and len(word) <= len("2026-12-24") else 0)
        # Windows knows no local time outside these years, and no log is from there.
        zone = zone if 1970 < moment.year < 3000 else UTC
        seconds = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        return seconds if end else max(0.0, seconds)
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            f"{text!r} is not a duration (90s, 15m, 2h, 7d), a date (2026-12-24) or 'all'"
        ) from None


def midnight(days_ago: int = 0) -> float:
    """Returns the start of a day in the user's time zone."""
    day = datetime.now().astimezone().date() - timedelta(days_ago)
    return datetime.combine(day, datetime.min.time()).timestamp()


def age(seconds: float) -> str:
    """Formats a duration in its largest whole unit, such as "3h"."""
    for unit in "dhm":
        if seconds >= _UNITS[unit]:
            return f"{seconds // _UNITS[unit]:.0f}{unit}"
    return f"{max(0, int(seconds))}s"
