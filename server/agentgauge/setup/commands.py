"""Our commands as other programs are told to run them."""

import os
import re
import shlex
import shutil
import sysconfig
from pathlib import Path, PureWindowsPath

from agentgauge.model.errors import UserError

HOOK = "agentgauge-hook"
_PLAIN_PATH = re.compile(r"[\w:./-]+")


def stable_path(name: str) -> str:
    """Where one of our commands is: by a link if there is one, since that outlasts an upgrade."""
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", _user_scheme())]
    own = shutil.which(name, path=os.pathsep.join(folders))
    for folder in (str(Path.home() / ".local/bin"), *os.get_exec_path()):
        found = shutil.which(name, path=folder) if os.path.isabs(folder) else None
        if found and (own is None or (os.path.islink(found) and os.path.samefile(found, own))):
            return found
    if own is None:
        raise UserError(f"Cannot find the command {name}. Install agentgauge again.")
    return own


def short_form(name: str) -> str:
    """One of our commands, for a POSIX shell with the PATH that we have."""
    return name if shutil.which(name) else command_line(stable_path(name), "", "bash").strip()


def command_line(program: str, arguments: str, shell: str, windows: bool = os.name == "nt") -> str:
    if not windows:
        return f"{shlex.quote(program)} {arguments}"
    # Git Bash and PowerShell both take forward slashes, and a plain path with no quotes.
    path = PureWindowsPath(program).as_posix()
    if shell == "powershell" and not _PLAIN_PATH.fullmatch(path):
        quoted = re.sub("['‘’]", lambda quote: quote[0] * 2, path)
        return f"& '{quoted}' {arguments}"
    return f"{shlex.quote(path)} {arguments}"


def hook_program(command: object) -> str | None:
    """The program of a command line that runs our hook and nothing else, however it is spelled."""
    if not isinstance(command, str) or HOOK not in command:
        return None
    line = command.strip().removesuffix("|| true").replace("\\", "/")
    if line.startswith("& "):
        line = line[2:].replace("''", "'\"'\"'")
    try:
        program, *arguments = shlex.split(line)
    except ValueError:
        return None
    plain = all(re.fullmatch(r"[\w-]+", word) for word in arguments)
    return program if plain and PureWindowsPath(program).stem == HOOK else None


def exists(program: str) -> bool:
    """Its quotes are gone by now, so a `$` in it may or may not have been meant as a variable."""
    return any(map(shutil.which, (program, os.path.expandvars(os.path.expanduser(program)))))


def _user_scheme() -> str:
    return sysconfig.get_preferred_scheme("user")
