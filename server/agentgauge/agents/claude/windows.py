"""Claude Code's windows and compaction points, which no transcript states."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec import Struct

from agentgauge.agents.base import Scale, Window
from agentgauge.agents.records import decode_text
from agentgauge.model.digest import Digest

SMALL, LARGE = 200_000, 1_000_000
# Auto-compaction starts this far below the size that the client measures against.
_BUFFER = 33_000
_SUFFIX = "[1m]"


class Model(NamedTuple):
    window: int
    # None where the client compacts only once the API refuses a request.
    compaction_window: int | None


# The first match counts. Cloud providers put their own prefix and suffix around these names.
_MODELS = (
    (re.compile(r"(opus|sonnet|haiku)-4[-.]5"), Model(SMALL, None)),
    (re.compile(r"opus-4[-.][78]|(opus|sonnet|haiku|fable)-5"), Model(LARGE, 400_000)),
    (re.compile(r"(opus|sonnet|haiku)-4|claude-[23]"), Model(SMALL, SMALL)),
)
_UNKNOWN = Model(LARGE, LARGE)


class Variables(Struct, frozen=True, rename="upper"):
    """Of a settings file's `env`, only these are kept: the others may be keys."""

    anthropic_model: object = None
    claude_code_disable_1m_context: object = None
    claude_code_max_context_tokens: object = None
    claude_code_auto_compact_window: object = None
    claude_autocompact_pct_override: object = None
    disable_auto_compact: object = None


class SettingsFile(Struct, frozen=True, rename="camel"):
    model: object = None
    auto_compact_window: object = None
    env: Variables | None = None


def parse_settings(text: str) -> dict[str, object]:
    """The keys of a settings file that bear on the window."""
    file = decode_text(text, SettingsFile)
    values = msgspec.structs.asdict(file.env or Variables())
    values |= {"model": file.model, "auto_compact_window": file.auto_compact_window}
    return {key: value for key, value in values.items() if value is not None}


class Sizing:
    """The sizes for one session, given the settings files that apply to it, weakest first."""

    def __init__(self, digest: Digest, files: Iterable[dict[str, object]]) -> None:
        self._digest = digest
        self._settings = {key: value for file in files for key, value in file.items()}
        name = digest.model or ""
        self._model = next((model for names, model in _MODELS if names.search(name)), _UNKNOWN)

    def window(self) -> Window | None:
        digest = self._digest
        if digest.window:
            return Window(digest.window, "agent")
        if digest.model is None:
            return None
        if self._flag("claude_code_disable_1m_context"):
            return Window(SMALL, "agent-config")
        if (digest.requested_model or "").lower().endswith(_SUFFIX):
            return Window(LARGE, "agent")
        if digest.requested_model is None and self._configured_large(digest.model):
            return Window(LARGE, "agent-config")
        if self._model is _UNKNOWN and (size := self._number("claude_code_max_context_tokens")):
            return Window(size, "agent-config")
        return Window(self._model.window, "table")

    def scale(self, window: int) -> Scale:
        if self._flag("disable_auto_compact"):
            return Scale(window, None)
        chosen = self._number("claude_code_auto_compact_window") or self._number(
            "auto_compact_window"
        )
        usual = self._model.compaction_window if window <= self._model.window else None
        if (limit := chosen or usual) is None:
            return Scale(window, None)
        # For a session already past its limit, the client raises it to a size that we cannot see.
        outgrown = not chosen and self._digest.peak_since_compaction > limit
        of = window if outgrown else min(window, limit)
        compact_at = max(of - _BUFFER, of // 2)
        if share := self._number("claude_autocompact_pct_override"):
            compact_at = min(compact_at, of * share // 100)
        return Scale(of, compact_at, exact=bool(chosen) and not share)

    def _configured_large(self, model: str) -> bool:
        """Old transcripts drop the suffix, but the setting that asked for it keeps it."""
        name = str(self._settings.get("anthropic_model") or self._settings.get("model")).lower()
        return name.endswith(_SUFFIX) and name.removesuffix(_SUFFIX) in model

    def _flag(self, key: str) -> bool:
        return str(self._settings.get(key)).lower() in ("1", "true", "yes", "on")

    def _number(self, key: str) -> int | None:
        text = str(self._settings.get(key)).strip()
        return int(text) or None if re.fullmatch(r"[0-9]{1,12}", text) else None
