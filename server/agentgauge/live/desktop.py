"""Shows desktop notifications with the program that each system provides."""

import logging
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable

from agentgauge.model.text import headline
from agentgauge.system import programs

_LIMIT_SECONDS = 15
# On Windows a notification lasts only as long as its script, which prints this and then waits.
_SENT = "sent"

# The text is passed to each script as an argument or a variable, so it cannot run as code.
_APPLESCRIPT = (
    "on run argv",
    'display notification (item 1 of argv) with title "agentgauge"',
    "end run",
)
_POWERSHELL_SCRIPT = f"""
$ErrorActionPreference = 'Stop'
Add-Type -AssemblyName System.Windows.Forms, System.Drawing
$icon = New-Object System.Windows.Forms.NotifyIcon
$icon.Icon = [System.Drawing.SystemIcons]::Information
$icon.Visible = $true
$icon.ShowBalloonTip(8000, 'agentgauge', $env:AGENTGAUGE_MESSAGE, 'None')
Write-Output '{_SENT}'
Start-Sleep 9
$icon.Dispose()
"""

logger = logging.getLogger(__name__)


def notify(message: str) -> None:
    threading.Thread(target=_show_or_log, args=(message,), daemon=True).start()


def show(message: str) -> str | None:
    """Hands a notification to the system, and returns the cause if that fails.

    The system may still hide it, and does not say so.
    """
    command = _command_for(message)
    try:
        # The child must not inherit stdin and stdout, which carry the language server's protocol.
        child = subprocess.Popen(
            [programs.to_start(command[0]), *command[1:]],
            env=os.environ | {"AGENTGAUGE_MESSAGE": message},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except FileNotFoundError:
        return f"{command[0]} is not installed"
    except (OSError, ValueError) as error:
        return f"{command[0]} cannot be started: {error}"
    outcomes: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    threading.Thread(target=_follow, args=(child, command[0], outcomes.put), daemon=True).start()
    try:
        return outcomes.get(timeout=_LIMIT_SECONDS)
    except queue.Empty:
        child.kill()
        return f"{command[0]} did not answer"


def _show_or_log(message: str) -> None:
    if cause := show(message):
        logger.warning("Cannot show a desktop notification: %s", cause)


def _command_for(message: str) -> list[str]:
    import html

    script = [word for line in _APPLESCRIPT for word in ("-e", line)]
    commands = {
        "darwin": ["osascript", *script, "--", message],
        "win32": ["powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL_SCRIPT],
    }
    # notify-send treats the body as markup.
    notify_send = ["notify-send", "--", "agentgauge", html.escape(message, quote=False)]
    return commands.get(sys.platform, notify_send)


def _follow(
    child: "subprocess.Popen[bytes]", program: str, report: Callable[[str | None], object]
) -> None:
    output = b""
    with child:
        for line in child.stdout or ():
            output += line
            if line.strip() == _SENT.encode():
                report(None)
    said = headline(output.decode(errors="replace")) or f"exit status {child.returncode}"
    report(f"{program} failed: {said}" if child.returncode else None)
