"""Delivers an armed brief, or a reminder after a compaction. Usually there is neither."""

import os
import sys

from agentgauge.agents import payloads
from agentgauge.hook.deadline import WAITING, WORKING, Deadline
from agentgauge.system import plain_paths, signal_files, small_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from agentgauge.handoff.armed_briefs import ArmedBrief


def deliver(agent: str, signal: dict[str, object], at: float, deadline: Deadline) -> None:
    event, session = signal.get("hook_event_name"), f"{agent}:{signal['session_id']}"
    if agent not in payloads.TAKE_CONTEXT or "agent_id" in signal:
        return
    if event == payloads.PROMPT:
        if not (_any_armed() and _deliver_brief(session, signal, at, deadline)):
            _deliver_reminder(session, payloads.PROMPT, deadline)
    elif (event, signal.get("source")) == (payloads.START, "compact") and _may_remind():
        deadline.run(WORKING, lambda: _prepare_reminder(session, deadline))
        _deliver_reminder(session, payloads.START, deadline)


def _deliver_brief(session: str, signal: dict[str, object], at: float, deadline: Deadline) -> bool:
    """Delivers the brief that is armed for this session, and tells whether there was one.

    Every step that can run late comes before the claim, so a hook that times out leaves the brief
    armed.
    """
    for file, armed in deadline.run(WORKING, lambda: _meant_for(session, signal, at)):
        from agentgauge.handoff import armed_briefs

        deadline.cancel()
        text = (
            armed.brief if armed.edited else _rebuilt_brief(armed.session, deadline) or armed.brief
        )
        if armed_briefs.claim(file):
            _print_context(payloads.PROMPT, text)
            armed_briefs.record_link(armed, session, text)
            return True
    return False


def _meant_for(
    session: str, signal: dict[str, object], at: float
) -> "list[tuple[Path, ArmedBrief]]":
    if (times := _clear_and_first_prompt(session, at)) is None:
        return []
    from agentgauge.handoff import armed_briefs

    folder, pid = str(signal.get("cwd")), signal.get("pid")
    return armed_briefs.meant_for(session, folder, pid if isinstance(pid, int) else None, *times)


def _any_armed() -> bool:
    folder = os.path.join(plain_paths.home(), plain_paths.ARMED)
    return os.path.isdir(folder) and bool(os.listdir(folder))


def _clear_and_first_prompt(session: str, now: float) -> tuple[float, float] | None:
    """Returns the times of the clear and of the first prompt, if the session began with a clear."""
    cleared_at = None
    for line in small_files.read(signal_files.file_of(session)).splitlines():
        match small_files.parse_object(line):
            case {"hook_event_name": payloads.START, "source": "clear", "at": float(at)}:
                cleared_at = at
            case {"hook_event_name": payloads.PROMPT, "at": float(at)}:
                return (cleared_at, at) if cleared_at else None
    return (cleared_at, now) if cleared_at else None


def _rebuilt_brief(session: str, deadline: Deadline) -> str | None:
    """Builds the brief again, since the session may have continued after it was armed.

    Returns None if its log takes too long to read.
    """
    if not deadline.left(WAITING):
        return None
    import subprocess

    from agentgauge.hook import jobs

    try:
        job = jobs.start("brief", session, stdout=subprocess.PIPE)
    except OSError:
        return None
    try:
        text, _ = job.communicate(timeout=deadline.left(WAITING))
    except subprocess.TimeoutExpired:
        job.kill()
        return None
    return text.decode() if job.returncode == 0 else None


def _may_remind() -> bool:
    """Tells cheaply whether reminders may be switched on. The job then reads the real setting."""
    return b"after_compaction" in small_files.read(
        os.path.join(plain_paths.home(), plain_paths.SETTINGS)
    )


def _prepare_reminder(session: str, deadline: Deadline) -> None:
    """Starts the job that writes the reminder. If it is late, the next prompt delivers it."""
    import subprocess
    from contextlib import suppress

    from agentgauge.hook import jobs

    with suppress(subprocess.TimeoutExpired):
        jobs.start("reminder", session).wait(deadline.left(WAITING))


def _deliver_reminder(session: str, event: str, deadline: Deadline) -> None:
    file = os.path.join(plain_paths.home(), plain_paths.REMINDERS, plain_paths.file_name(session))
    if text := small_files.read(file):
        deadline.cancel()
        os.unlink(file)
        _print_context(event, text.decode())


def _print_context(event: str, text: str) -> None:
    import json

    answer = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
    sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False).encode())
    sys.stdout.buffer.flush()
