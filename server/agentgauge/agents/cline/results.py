"""Reads what a tool gave back: a text, an object written as text, or a list of outcomes."""

import re
from contextlib import suppress

import msgspec

from agentgauge.agents.cline import tools
from agentgauge.agents.cline.messages import Block
from agentgauge.model.events import ToolResult

# The client sends at most this many characters of an outcome, unless it is a file that was read.
_MOST_SENT = 8000
_REFUSED = re.compile(
    r"rejected by the user|denied by user|user denied|User rejected|was not approved"
    r"|cancelled because the user",
    re.IGNORECASE,
)
_NEVER_RAN = re.compile(
    r"rejected before execution|requires approval but|Invalid input|Unknown tool"
)
_CUT = "[... output truncated"


def of_call(at: float | None, block: Block, tool: str, keys: list[str]) -> list[ToolResult]:
    """Returns a result for each key, where the keys are those of the call's items."""
    content = tools.decoded(block.content)
    if isinstance(content, str) and content.startswith(("{", "[")) and tool != tools.QUESTION:
        with suppress(ValueError, RecursionError):
            content = msgspec.json.decode(content)
    outcomes = content if isinstance(content, list) else [content]
    if len(outcomes) == len(keys):
        pairs = zip(keys, outcomes, strict=True)
        return [_result(at, key, tool, [one], bool(block.is_error)) for key, one in pairs]
    whole = _result(at, keys[0], tool, outcomes, bool(block.is_error))
    return [whole, *(msgspec.structs.replace(whole, key=key, size=0) for key in keys[1:])]


def between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _result(
    at: float | None, key: str, tool: str, outcomes: list[object], is_error: bool
) -> ToolResult:
    text = "\n".join(map(_text_of, outcomes))
    failed = is_error or any(isinstance(o, dict) and o.get("success") is False for o in outcomes)
    refused = is_error and bool(_REFUSED.search(text[:300]))
    size = len(text) if tool == tools.READ else min(len(text), _MOST_SENT)
    answer = text if tool == tools.QUESTION and not failed else ""
    return ToolResult(
        at,
        key,
        text,
        size,
        failed,
        truncated=size < len(text) or _CUT in text,
        refused=refused,
        user_words=between(text, "feedback") if refused else answer,
        never_ran=is_error and not refused and bool(_NEVER_RAN.search(text[:300])),
    )


def _text_of(outcome: object) -> str:
    match outcome:
        case str(text) | {"result": str(text), "success": True}:
            return text
        case {"result": str(text)} if text:
            return text
        case {"error": str(text)} | {"text": str(text)}:
            return text
        case None | {"type": "image"} | {"result": list()}:
            return ""
    return msgspec.json.encode(outcome).decode()
