"""Decides, at the cost of a look at one folder, whether there may be a brief to deliver."""

import json
import os
import sys

from agentgauge.agents import payloads
from agentgauge.config import places, signal_files

# A hook that is registered twice fires twice for one prompt.
_SAME_PROMPT = 2


def deliver(agent: str, signal: dict[str, object], at: float) -> None:
    event, session = signal.get("hook_event_name"), f"{agent}:{signal['session_id']}"
    text = None
    if agent not in payloads.TAKE_CONTEXT or "agent_id" in signal:
        return
    if event == payloads.PROMPT and _any_armed() and (cleared_at := _cleared_at(session, at)):
        from agentgauge.handoff import arming

        text = arming.take(session, str(signal.get("cwd")), cleared_at)
    elif (event, signal.get("source")) == (payloads.START, "compact") and _may_remind():
        from agentgauge.handoff import arming

        text = arming.remind(session)
    if text:
        answer = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
        sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False).encode())
        sys.stdout.buffer.flush()


def _any_armed() -> bool:
    folder = os.path.join(places.home(), places.ARMED)
    return os.path.isdir(folder) and bool(os.listdir(folder))


def _cleared_at(session: str, now: float) -> float | None:
    """When the session began with a clear, if this is its first prompt."""
    cleared_at = None
    with open(signal_files.file_of(session), "rb") as file:
        for line in file:
            signal = json.loads(line)
            event = signal.get("hook_event_name")
            if event == payloads.START and signal.get("source") == "clear":
                cleared_at = float(signal["at"])
            elif event == payloads.PROMPT and signal["at"] < now - _SAME_PROMPT:
                return None
    return cleared_at


def _may_remind() -> bool:
    path = os.path.join(places.home(), places.SETTINGS)
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return b"after_compaction" in file.read()
