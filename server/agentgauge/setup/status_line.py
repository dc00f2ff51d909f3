"""Puts our hook in front of the user's status line, the only command that gets the rate limits.

The user's command stays in the file, inside ours, so undoing this needs no saved state.
"""

import re
import shlex
from collections.abc import Callable
from contextlib import suppress

from agentgauge.setup import commands
from agentgauge.setup.editing.jsonc import Document
from agentgauge.system import shell_lines, shells
from agentgauge.system.shell_lines import Syntax

_KEY = "statusLine"
_ROUTE = (_KEY, "command")
# The newline ends any comment in the user's command. `cat` passes the input on if our program is
# gone.
_PIPED = re.compile(r"\{ (.+? --statusline-through) \|\| cat; \} \| \( (.*)\n\)", re.DOTALL)
# On Windows the agent uses Git Bash or, without it, PowerShell, and that can change at any time. So
# the first line defines one function for both: PowerShell skips from `<#` to `#>`, and bash skips
# what follows that. The second line gives it the user's command. If our program is gone or cannot
# start, PowerShell runs that command itself. `hook/own_status_line.py` has the variable and codes.
_FUNCTION = (
    "echo `# <#` >/dev/null; "
    'own_status_line() { { HOOK --statusline-through || cat; } | eval "$1"; } '
    "#> >$null; function own_status_line { $env:AGENTGAUGE_STATUS_LINE = -join $args; "
    "try { HOOK --statusline-around $PSHOME } catch {}; "
    "if ($LASTEXITCODE -in 0, 70) { exit $LASTEXITCODE }; "
    "Invoke-Expression $env:AGENTGAUGE_STATUS_LINE }\n"
    "own_status_line "
)
_IN_FUNCTION = re.compile(re.escape(_FUNCTION).replace("HOOK", "(.+?)") + "(?P<own>.+)", re.DOTALL)


def command_in(document: Document) -> str | None:
    line = document.data.get(_KEY)
    command = line.get("command") if isinstance(line, dict) else None
    return command if isinstance(command, str) else None


def ours_in(document: Document) -> tuple[str | None, str | None]:
    """Returns our program and the user's own command. Either is None if it is not there."""
    if (command := command_in(document)) is None:
        return None, None
    if (piped := _PIPED.fullmatch(command)) and (program := commands.hook_program(piped[1])):
        return program, piped[2]
    if (call := _IN_FUNCTION.fullmatch(command)) and (program := commands.hook_program(call[1])):
        with suppress(ValueError):
            return program, " ".join(shlex.split(call["own"]))
    program = commands.hook_program(command)
    return program, None if program else command


def fails_in(command: str, shell: Syntax) -> bool:
    """Tells whether a shell is sure to misread a status line of ours."""
    if _PIPED.fullmatch(command):
        return shell != "bash"
    return not _IN_FUNCTION.fullmatch(command) and commands.fails_in(command, shell)


def with_other_command(wrapper: str, own: str) -> str:
    """Puts another command in place of the user's, and keeps our part as it is installed."""
    if piped := _PIPED.fullmatch(wrapper):
        return wrapper[: piped.start(2)] + own + wrapper[piped.end(2) :]
    call = _IN_FUNCTION.fullmatch(wrapper)
    return wrapper[: call.start("own")] + shell_lines.quoted_for_both(own) if call else wrapper


def add(text: str, hook_command: Callable[[str], str], shell: Syntax = "bash") -> str:
    document = Document(text)
    program, theirs = ours_in(document)
    if program and commands.exists(program) and not fails_in(command_in(document) or "", shell):
        return text
    if theirs and theirs.strip():
        return document.set_values({_ROUTE: _wrapper(hook_command, theirs)}).text
    if program:
        return document.set_values({_ROUTE: hook_command("--statusline")}).text
    if _KEY in document.data:
        raise ValueError(f'"{_KEY}" has no command to pass the input on to')
    return document.add((), {"type": "command", "command": hook_command("--statusline")}, _KEY).text


def strip(text: str) -> str:
    document = Document(text)
    program, theirs = ours_in(document)
    if program is None:
        return text
    if theirs is None:
        return document.remove((_KEY,)).text
    return document.set_values({_ROUTE: theirs}).text


def _wrapper(hook_command: Callable[[str], str], theirs: str) -> str:
    if not shells.WINDOWS:
        return f"{{ {hook_command('--statusline-through')} || cat; }} | ( {theirs}\n)"
    function = _FUNCTION.replace("HOOK", hook_command("").strip())
    return function + shell_lines.quoted_for_both(theirs)
