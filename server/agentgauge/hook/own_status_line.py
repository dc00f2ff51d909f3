"""Runs the user's own status line in PowerShell, with the hook's input.

PowerShell's own pipe cannot do that. It feeds only a single program, and before version 7.4 it
turns the bytes into text, which in Windows PowerShell loses every character outside ASCII.
"""

import os
import subprocess

# The command comes in a variable, because Windows PowerShell drops the quotes inside an argument.
VARIABLE = "AGENTGAUGE_STATUS_LINE"
# This exit code says that the user's command ran and failed. Neither Python nor a launcher uses it.
FAILED = 70
_PROGRAMS = ("pwsh.exe", "powershell.exe", "pwsh")


def start(powershell_home: str) -> "tuple[subprocess.Popen[bytes], int]":
    """Starts the command in the PowerShell of that folder. Returns it and its stdin."""
    programs = (os.path.join(powershell_home, name) for name in _PROGRAMS)
    program = next(filter(os.path.isfile, programs), None)
    if program is None:
        raise FileNotFoundError(f"{powershell_home} has no PowerShell")
    command = [program, "-NoProfile", "-NonInteractive", "-Command", os.environ.pop(VARIABLE)]
    theirs, ours = os.pipe()
    process = subprocess.Popen(command, stdin=theirs)
    os.close(theirs)
    return process, ours
