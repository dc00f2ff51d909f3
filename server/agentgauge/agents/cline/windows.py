"""Assumes a model's window, which Cline stores only beside its keys, and says when it compacts."""

import re
from functools import lru_cache
from typing import NamedTuple

from agentgauge.agents.base import Window
from agentgauge.model.digest import Digest

# These name the kind of file that a reading came from.
SESSION_SOURCE, TASK_SOURCE = "cline-usage", "cline-task"


class _Size(NamedTuple):
    window: int
    # This is the most input that the model takes, where that is less than its window.
    input: int | None = None


_OLDER_CLAUDE, _MILLION = _Size(200_000), _Size(1_000_000)
# The first pattern that is found in a model's name applies. The sizes are those in the CLI's own
# catalogue. Cline works with any provider's models, and one of another family gets no window.
_FAMILIES = {
    r"claude.*:1m$|claude-[a-z]+-(4[-.][6-9]|[5-9])(?!\d)": _MILLION,
    r"claude": _OLDER_CLAUDE,
    r"gpt-(6|5\.[4-9])(?!.*-(mini|nano))": _Size(1_050_000, 922_000),
    r"gpt-5": _Size(400_000, 272_000),
    r"gemini|kimi-k3|deepseek-(flash|v4-pro)": _Size(1_048_576),
    r"glm-5\.[2-9]|minimax-m3": _MILLION,
}
_TRIGGER_SHARE = 0.9
# Where the client knows no input limit, it takes this share of the window.
_INPUT_SHARE = 0.9
_TASK_LIMITS = {64_000: 37_000, 128_000: 98_000}


def assumed_for(digest: Digest) -> Window | None:
    size = _size_for(digest)
    return Window(size.window, "table") if size else None


def compaction_point(digest: Digest, window: int) -> int:
    if _is_task(digest):
        return _TASK_LIMITS.get(window) or max(window - 40_000, int(window * 0.8))
    size = _size_for(digest)
    is_listed = size is not None and size.window == window
    limit = (size.input or window) if size and is_listed else window * _INPUT_SHARE
    return round(limit * _TRIGGER_SHARE)


def _size_for(digest: Digest) -> _Size | None:
    name = (digest.model or "").lower()
    # The older extension offers Claude's long window as a model of its own.
    if _is_task(digest) and "claude" in name and not name.endswith(":1m"):
        return _OLDER_CLAUDE
    return _size_of(name)


@lru_cache(64)
def _size_of(name: str) -> _Size | None:
    return next((size for pattern, size in _FAMILIES.items() if re.search(pattern, name)), None)


def _is_task(digest: Digest) -> bool:
    return digest.reading is not None and digest.reading.source == TASK_SOURCE
