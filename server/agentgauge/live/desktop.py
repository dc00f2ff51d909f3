"""Desktop notifications, by the program that each system has for them."""

import html
import logging
import os
import subprocess
import sys
import threading

# The text reaches each script as data: an argument or a variable.
_APPLE = ("on run argv", 'display notification (item 1 of argv) with title "agentgauge"', "end run")
_WINDOWS = """
Add-Type -AssemblyName System.Windows.Forms, System.Drawing
$icon = New-Object System.Windows.Forms.NotifyIcon
$icon.Icon = [System.Drawing.SystemIcons]::Information
$icon.Visible = $true
$icon.ShowBalloonTip(8000, 'agentgauge', $env:AGENTGAUGE_MESSAGE, 'None')
Start-Sleep 9
$icon.Dispose()
"""

logger = logging.getLogger(__name__)


def notify(message: str) -> None:
    threading.Thread(target=_show, args=(message,), daemon=True).start()


def _show(message: str) -> None:
    commands = {
        "darwin": ["osascript", *(word for line in _APPLE for word in ("-e", line)), "--", message],
        "win32": ["powershell", "-NoProfile", "-NonInteractive", "-Command", _WINDOWS],
    }
    # A notification's body is markup there.
    usual = ["notify-send", "--", "agentgauge", html.escape(message, quote=False)]
    command = commands.get(sys.platform, usual)
    environment = os.environ | {"AGENTGAUGE_MESSAGE": message}
    try:
        # The language server's own stdin and stdout carry the protocol.
        subprocess.run(
            command, env=environment, input=b"", capture_output=True, timeout=30, check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        logger.warning("Cannot show a desktop notification with %s: %s", command[0], error)
