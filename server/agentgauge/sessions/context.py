"""Measures how full a session's context is, and marks the figures that are estimates."""

import math

from agentgauge.agents.base import Agent, Scale, Window
from agentgauge.config.settings import Settings, Thresholds
from agentgauge.model.digest import Digest
from agentgauge.model.session import Context, Level

# A compaction beyond this multiple of the expected point was caused by one large step across that
# point, so it does not show where the point is.
_OVERSHOOT_FACTOR = 1.05
# From this share of the expected point, tool output that no reading has counted yet can take a
# session the rest of the way.
_UNCOUNTED_STEP_SHARE = 0.75


def measure(agent: Agent, digest: Digest, settings: Settings) -> Context:
    reading = digest.reading
    tokens = reading.tokens if reading else None
    window = _window(agent, digest, settings)
    scale = _corrected_scale(agent.scale(digest, window.size), digest) if window else None
    percent = agent.percent(tokens, scale.percent_of) if scale and tokens is not None else None
    limit = (scale.compact_at or window.size) if scale and window else None
    fullness = 100 * tokens / limit if tokens and limit else 0
    share = reading.share if reading and percent is None else None
    if share is not None:
        percent = min(100, math.floor(100 * share + 0.5))
        fullness = 100 * share * (window.size / limit if window and limit else 1)
    return Context(
        tokens=tokens,
        estimated=bool(reading and reading.estimated and tokens is not None),
        source=reading.source if reading and (tokens, share) != (None, None) else None,
        window=window.size if window else None,
        window_estimated=bool(window and window.source in ("observed", "table")),
        window_source=window.source if window else None,
        percent=percent,
        percent_of=scale.percent_of if scale else None,
        compact_at=scale.compact_at if scale else None,
        compact_at_estimated=bool(scale and scale.compact_at and not scale.exact),
        level=_level(fullness, settings.thresholds),
    )


def level_of(context: Context, thresholds: Thresholds) -> Level:
    """Returns the level that a measured context has under other thresholds."""
    limit = context.compact_at or context.window
    if context.tokens and limit:
        return _level(100 * context.tokens / limit, thresholds)
    scale = context.window / limit if context.window and limit else 1
    return _level((context.percent or 0) * scale, thresholds)


def _window(agent: Agent, digest: Digest, settings: Settings) -> Window | None:
    configured = settings.window_for(digest.requested_model, digest.model)
    window = Window(configured, "setting") if configured else agent.window(digest)
    if window is None:
        return None
    if window.source == "agent" and digest.window_assumed:
        window = Window(window.size, "table")
    if window.source in ("setting", "agent"):
        # A session can run a little over a stated window. The window is widened only while it does.
        measured = (
            digest.reading.tokens if digest.reading and not digest.reading.estimated else None
        )
        return Window(measured, "observed") if measured and measured > window.size else window
    if digest.peak > window.size:
        return Window(_smallest_window_for(agent, digest.peak) or digest.peak, "observed")
    if window.source == "table" and digest.compacted_at:
        size = _smallest_window_for(agent, max(digest.peak, digest.compacted_at))
        if size and size < window.size:
            return Window(size, "observed")
    return window


def _smallest_window_for(agent: Agent, tokens: int) -> int | None:
    return next((size for size in agent.window_sizes if size >= tokens), None)


def _corrected_scale(scale: Scale, digest: Digest) -> Scale:
    """Corrects the compaction point if the session has been compacted automatically."""
    compacted_at, expected = digest.compacted_at, scale.compact_at
    if compacted_at is None or scale.exact:
        return scale
    if digest.compacted_later:
        plausible = expected and compacted_at > expected * _UNCOUNTED_STEP_SHARE
        return scale if plausible else Scale(scale.percent_of, compacted_at)
    if expected and digest.peak <= expected < compacted_at / _OVERSHOOT_FACTOR:
        return scale
    return Scale(scale.percent_of, min(compacted_at, scale.percent_of), exact=True)


def _level(share: float, thresholds: Thresholds) -> Level:
    if share >= thresholds.critical:
        return "critical"
    return "warn" if share >= thresholds.warn else "ok"
