"""Checks desktop notifications and the user's `alerts.command` for `doctor`."""

import asyncio
import sys
import time
from collections.abc import Iterator
from functools import partial

from agentgauge.config.settings import Alerts
from agentgauge.live import command_runs, desktop
from agentgauge.live.alert_report import AlertReport
from agentgauge.model.text import headline
from agentgauge.model.times import age, to_iso
from agentgauge.setup.checks import Check
from agentgauge.system import programs

_FIX = "Correct it in config.toml. --selftest tries it, and a success clears this."
_TEST_MESSAGE = "A test from agentgauge"
_IF_HIDDEN = {
    "darwin": 'open Script Editor, run `display notification "test"` in it, and allow its'
    " notifications when asked. Then check System Settings > Notifications > Script Editor, and"
    " that no Focus is on.",
    "win32": "open Settings > System > Notifications, turn notifications on, also for Windows"
    " PowerShell, and turn Do not disturb (Focus assist) off.",
    "linux": "turn Do Not Disturb off, and check that your desktop runs a notification service.",
}
_IF_FAILED = {
    "darwin": "osascript needs your desktop's session, so run agentgauge there and not over SSH.",
    "win32": "Windows PowerShell must be on PATH, and no policy may restrict its language.",
    "linux": "Install notify-send (libnotify-bin or libnotify), and run agentgauge in a desktop's"
    " session. Over SSH, in WSL or in a container, use alerts.command instead.",
}


def examine(wanted: Alerts, selftest: bool) -> Iterator[Check]:
    # An editor's setting can turn notifications on too, so one is sent whatever config.toml says.
    if selftest:
        yield _desktop(wanted)
    yield from _command(wanted, selftest)


def _desktop(wanted: Alerts) -> Check:
    check = partial(Check, subject="agentgauge", topic="desktop")
    system = sys.platform if sys.platform in _IF_HIDDEN else "linux"
    if (cause := desktop.show(_TEST_MESSAGE)) is None:
        message = f"A desktop notification was sent: “{_TEST_MESSAGE}”"
        fix = f"If it did not show, {_IF_HIDDEN[system]}"
        return check(status="note", message=message, fix=fix)
    message, fix = f"A desktop notification cannot be sent: {cause}", _IF_FAILED[system]
    if wanted.desktop:
        return check(status="fault", message=message, fix=fix)
    return check(status="note", message=message, fix=f"Only alerts.desktop needs that. {fix}")


def _command(wanted: Alerts, selftest: bool) -> Iterator[Check]:
    if not wanted.command:
        return
    check = partial(Check, subject="agentgauge", topic="alert-command")
    program, path = command_runs.words_of(wanted)[0], command_runs.program_of(wanted)
    if "\0" in path or programs.find(path) is None:
        fix = "Give the program and each argument as a word of its own, since no shell splits them."
        message = f"alerts.command names {headline(program)}, which is not a program"
        yield check(status="fault", message=message, fix=fix)
        return
    if selftest:
        report = AlertReport(kind="test", message=_TEST_MESSAGE, at=to_iso(time.time()))
        command_runs.record(wanted, asyncio.run(command_runs.run(wanted, report)))
    if failure := command_runs.last_failure(wanted):
        when = "" if selftest else f" ({age(time.time() - failure.at)} ago)"
        yield check(status="fault", message=f"alerts.command {failure.cause}{when}", fix=_FIX)
    elif selftest:
        yield check(message="alerts.command took a test alert")
    else:
        yield check(message=f"alerts.command runs {headline(program)}")
