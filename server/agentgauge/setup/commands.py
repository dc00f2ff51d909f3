"""Builds and recognises the command lines with which other programs run our commands."""

import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from agentgauge.model.errors import UserError
from agentgauge.system import programs, shell_lines, shells
from agentgauge.system.shell_lines import Syntax

HOOK = "agentgauge-hook"
_MISREAD: dict[Syntax, re.Pattern[str]] = {
    # bash has no call operator, and drops a backslash that is not in quotes.
    "bash": re.compile(r"""&|%|[A-Za-z]:\\[^\\]"""),
    # PowerShell takes a line that begins with a quote or a variable for an expression.
    "powershell": re.compile(r"""["'$%]"""),
    # Single quotes mean nothing to cmd, and double ones do not reach it.
    "cmd": re.compile(r"""[&$~]|.*["']"""),
}


def stable_path(name: str) -> str:
    """Returns the path of one of our commands. It prefers a symlink, which survives an upgrade."""
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", _user_scheme())]
    own = programs.find(name, folders)
    for folder in (str(Path.home() / ".local/bin"), *os.get_exec_path()):
        found = programs.find(name, [folder]) if os.path.isabs(folder) else None
        if found and (own is None or (os.path.islink(found) and os.path.samefile(found, own))):
            return found
    if own is None:
        raise UserError(f"Cannot find the command {name}. Install agentgauge again.")
    return own


def short_form(name: str) -> str:
    """Spells one of our commands for an agent's shell: by name if it is on PATH, else in full."""
    if programs.find(name):
        return name
    program = stable_path(name)
    return _without_quotes(program) or command_line(program, "").strip()


def command_line(program: str, arguments: str, shell: Syntax = "bash") -> str:
    """Spells a command. On Windows, the spelling for bash works in PowerShell too."""
    if not shells.WINDOWS:
        return f"{shlex.quote(program)} {arguments}"
    # All three shells take forward slashes, and a plain path with no quotes.
    path = PureWindowsPath(program).as_posix()
    if shell == "powershell":
        return f"{shell_lines.join([path], shell)} {arguments}"
    return f"{shell_lines.program_for_both(path)} {arguments}"


def handler_fields(program: str, arguments: str, shell: Syntax) -> dict[str, str]:
    """Returns the fields of a hook's handler that say what to run."""
    if not shells.WINDOWS or shell != "cmd":
        return {"command": command_line(program, arguments, shell)}
    # Node puts a backslash before each quote on the way to cmd, so no quoted path arrives there.
    if path := _without_quotes(program):
        return {"command": f"{path} {arguments}"}
    return {"command": command_line(program, arguments), "shell": "powershell"}


def hook_program(command: object) -> str | None:
    """Returns the program of a command line that runs only our hook, however it is spelled."""
    if not isinstance(command, str) or HOOK not in command:
        return None
    line = command.strip().removesuffix("|| true").replace("\\", "/")
    if line.startswith("& "):
        line = re.sub("(['‘’‚‛])\\1", r"""'"\1"'""", line[2:])
    try:
        program, *arguments = shlex.split(line)
    except ValueError:
        return None
    return program if is_hook_call(program, arguments) else None


def is_hook_call(program: str, arguments: Iterable[object]) -> bool:
    plain = all(re.fullmatch(r"[\w-]+", str(word)) for word in arguments)
    return plain and PureWindowsPath(program).stem == HOOK


def fails_in(command: str, shell: Syntax) -> bool:
    """Tells whether a shell on Windows is sure to misread a line that runs only our hook."""
    return shells.WINDOWS and bool(_MISREAD[shell].match(command.strip()))


def exists(program: str) -> bool:
    """Tells whether a program exists, with or without expanding variables in its path.

    Its quotes are gone by now, so we cannot know whether a `$` was meant as a variable.
    """
    paths = [program, os.path.expandvars(os.path.expanduser(program))]
    if os.name == "nt":
        # These are the spellings of Git Bash and PowerShell. All shells add a missing `.exe`.
        path = re.sub(r"^/(\w)/", r"\1:/", re.sub(r"^\$(HOME\b|\{HOME\})", "~", program))
        path = os.path.expandvars(os.path.expanduser(re.sub(r"(?i)\$env:", "$", path)))
        paths += [path, f"{path}.exe"]
    return any(map(shutil.which, paths))


def _without_quotes(program: str) -> str | None:
    """Returns a spelling that works in all three shells of Windows, if there is one."""
    if not shells.WINDOWS:
        return None
    folder, name = os.path.split(program)
    paths = (program, os.path.join(shells.short_folder(folder), name))
    return next(filter(shell_lines.is_plain, (path.replace("\\", "/") for path in paths)), None)


def _user_scheme() -> str:
    return sysconfig.get_preferred_scheme("user")
