"""Works out where each major version of opencode compacts."""

import re

from agentgauge.agents.opencode.config import Config, Limit, count
from agentgauge.agents.opencode.product import Product

# 1.x keeps at most this much free for a reply. The first figure applies to the whole window, and
# the second to a limit on input.
_LONGEST_REPLY, _LARGEST_RESERVE = 32_000, 20_000
# 2.x keeps this share free. It keeps at least the second figure if the window is at least twice
# that.
_BUFFER_SHARE, _LEAST_BUFFER = 0.15, 16_000
_PERCENT = re.compile(r"[1-9]\d?(\.\d+)?%")


def _is_off(configs: list[Config]) -> bool:
    rules = (one.compaction for one in configs)
    return next((rule.auto for rule in rules if rule.auto is not None), True) is False


def point_in_version_1(
    product: Product, window: int, limit: Limit, configs: list[Config]
) -> int | None:
    """Returns None if compaction is turned off."""
    if product.is_set("DISABLE_AUTOCOMPACT") or _is_off(configs):
        return None
    chosen = product.variable("EXPERIMENTAL_OUTPUT_TOKEN_MAX")
    longest = (int(chosen) if re.fullmatch(r"\d{1,12}", chosen) else 0) or _LONGEST_REPLY
    reply = min(count(limit.output) or longest, longest)
    if most := count(limit.input):
        reserves = (one.compaction.reserved for one in configs)
        numbers = (count(one) for one in reserves if isinstance(one, int | float))
        return min(most, window) - next(numbers, min(reply, _LARGEST_RESERVE))
    return window - reply


def point_in_version_2(window: int, limit: Limit, configs: list[Config]) -> int | None:
    """Returns None if compaction is turned off."""
    if _is_off(configs):
        return None
    size = min(count(limit.input) or window, window)
    buffers = (b for one in configs for b in (one.compaction.buffer, one.compaction.reserved))
    chosen = next((buffer for buffer in buffers if buffer is not None), None)
    if isinstance(chosen, str):
        chosen = size * float(chosen[:-1]) / 100 + 0.5 if _PERCENT.fullmatch(chosen) else None
    if chosen is not None and chosen < size:
        return size - count(chosen)
    return size - max(int(size * _BUFFER_SHARE), _LEAST_BUFFER if size >= 2 * _LEAST_BUFFER else 0)
