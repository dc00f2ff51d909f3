"""Installs agentgauge's commands and its extension for the current user.

The extension includes this script and the wheel, and runs it with whatever Python it finds. So it
is one file, and uses only the standard library.
"""

# An older Python must get as far as the message that says it is too old.
from __future__ import annotations

import argparse
import io
import os
import platform
import shutil
import sqlite3
import subprocess
import sys
import uuid
import venv
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

COMMANDS = ("agentgauge", "agentgauge-hook")
EDITORS = ("code", "code-insiders", "codium", "cursor", "windsurf", "positron", "code-server")
WINDOWS = os.name == "nt"
OLDEST_PYTHON = (3, 11)
LONGEST_WAIT_SECONDS = 30 * 60
ATTEMPTS_BESIDE_RUNNING_PROGRAMS = 3
# On Windows, a folder of this name holds replaced files for as long as a process runs them.
RETIRED = ".agentgauge-retired"


def wheel_options(is_musl: bool) -> list[str]:
    """Returns the options that keep pip and uv from compiling, for which most users lack the tools.

    Where a package's newest release has no wheel, they then take an older one that has.
    """
    # watchdog has no wheel for Alpine, and on Linux it has nothing to compile.
    return ["--only-binary", ":all:", *(["--no-binary", "watchdog"] if is_musl else [])]


class Environment:
    """Our own virtual environment. Its path is the same for every release, since hooks name it."""

    def __init__(self) -> None:
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        self._folder = data / "agentgauge/venv"
        self.scripts = self._folder / ("Scripts" if WINDOWS else "bin")
        self._python = self.scripts / ("python.exe" if WINDOWS else "python")
        self._uv = shutil.which("uv")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits for any other installer, since each editor window offers to run one."""
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        # SQLite has the standard library's only file lock that works on every system.
        path = self._folder.with_name("install.lock")
        with closing(sqlite3.connect(path, timeout=LONGEST_WAIT_SECONDS)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield

    def install_core(self, wheel: Path) -> None:
        # A running server needs its environment, so it is recreated only if its Python is gone.
        if not self._can_import("sys"):
            venv.create(self._folder, clear=True, symlinks=not WINDOWS)
        if not self._uv and not self._can_import("pip"):
            self._add_pip()
        was_installed = self._can_import("agentgauge")
        self._install(str(wheel))
        if was_installed:
            # Another build of the same version counts as installed already.
            self._install("--force-reinstall", "--no-deps", str(wheel))
        shorten_launcher(self.scripts / "agentgauge-hook")

    def install_extras(self, wheel: Path) -> None:
        self._install(f"{wheel}[all]")
        shorten_launcher(self.scripts / "agentgauge-hook")

    def _can_import(self, module: str) -> bool:
        try:
            command = [str(self._python), "-I", "-c", f"import {module}"]
            return subprocess.run(command, capture_output=True, check=False).returncode == 0
        except OSError:
            return False

    def _add_pip(self) -> None:
        command = [str(self._python), "-I", "-m", "ensurepip", "--default-pip"]
        if subprocess.run(command, stdout=subprocess.PIPE, check=False).returncode != 0:
            sys.exit(
                "Could not install agentgauge, because this Python comes without pip. Install uv,"
                " or on Debian and Ubuntu the package python3-venv, and try again."
            )

    def _install(self, *arguments: str) -> None:
        python = str(self._python)
        if self._uv:
            command = [self._uv, "pip", "install", "--compile-bytecode", "--python", python]
        else:
            command = [python, "-I", "-m", "pip", "install", "--disable-pip-version-check"]
        is_musl = sys.platform == "linux" and platform.libc_ver()[0] != "glibc"
        command += ["--quiet", *wheel_options(is_musl), *arguments]
        for _ in range(ATTEMPTS_BESIDE_RUNNING_PROGRAMS):
            for file in self._files_in_use():
                replace_running_file(file, source=file, retired=self._folder / RETIRED)
            done = subprocess.run(command, check=False)
            # An agent may have started a hook meanwhile, and so locked its file again.
            if done.returncode == 0 or not self._files_in_use():
                break
        delete_retired_files(self._folder / RETIRED)
        done.check_returncode()

    def _files_in_use(self) -> list[Path]:
        """Lists our programs and libraries that Windows would not let an installer replace."""
        if not WINDOWS:
            return []
        files = [self.scripts / f"{command}.exe" for command in COMMANDS]
        files += [*self._folder.glob("Lib/**/*.pyd"), *self._folder.glob("Lib/**/*.dll")]
        return [file for file in files if is_in_use(file)]


def shorten_launcher(script: Path) -> None:
    """Takes the import of re out of a launcher, where it costs as much as all the rest of a hook.

    Older releases of pip use it to strip a suffix that only Windows has.
    """
    lines = [] if WINDOWS else script.read_bytes().splitlines(keepends=True)
    kept = [line for line in lines if line != b"import re\n" and b"= re.sub(" not in line]
    if len(kept) == len(lines) - 2:
        # An agent may start the hook at any moment.
        draft = script.with_suffix(".new")
        draft.write_bytes(b"".join(kept))
        shutil.copymode(script, draft)
        draft.replace(script)


def is_in_use(file: Path) -> bool:
    try:
        file.open("r+b").close()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def replace_running_file(file: Path, source: Path, retired: Path) -> None:
    """Puts a copy of `source` in the place of a file that a Windows process may be running.

    Such a file cannot be changed or deleted. It can be moved within its drive, into the folder
    `retired`, and its process carries on.
    """
    retired.mkdir(exist_ok=True)
    copy = retired / uuid.uuid4().hex
    shutil.copyfile(source, copy)
    try:
        copy.replace(file)
    except PermissionError:
        file.rename(retired / uuid.uuid4().hex)
        copy.rename(file)


def delete_retired_files(retired: Path) -> None:
    """Deletes those that no longer run, and leaves the others to the next upgrade."""
    shutil.rmtree(retired, ignore_errors=True)


def link_commands(scripts: Path) -> None:
    folder = Path.home() / ".local/bin"
    folder.mkdir(parents=True, exist_ok=True)
    for command in COMMANDS:
        if WINDOWS:
            name = f"{command}.exe"
            replace_running_file(folder / name, source=scripts / name, retired=folder / RETIRED)
        else:
            (folder / command).unlink(missing_ok=True)
            (folder / command).symlink_to(scripts / command)
    delete_retired_files(folder / RETIRED)
    print(f"Installed {' and '.join(COMMANDS)} in {folder}.")
    if folder not in map(Path, os.get_exec_path()):
        print(f"Add {folder} to your PATH to run them by name. The extension looks there anyway.")


def install_extension(vsix: Path) -> None:
    installed = False
    for editor in EDITORS:
        if program := shutil.which(editor):
            # On Windows the program is a batch file, so cmd.exe would interpret the folder's name.
            command = [program, "--install-extension", vsix.name, "--force"]
            done = subprocess.run(
                command, cwd=vsix.parent, capture_output=True, errors="replace", check=False
            )
            installed |= done.returncode == 0
            print(
                f"Installed the extension in {editor}."
                if done.returncode == 0
                else f"{editor} refused the extension: {(done.stderr or done.stdout).strip()}"
            )
    if not installed:
        print(f'To add the extension, run "Extensions: Install from VSIX" and choose {vsix}.')


def install_core(environment: Environment, wheel: Path) -> None:
    """Exits on a failure. The extension shows the last line of the error output."""
    print("Installing the gauge...")
    try:
        with environment.locked():
            environment.install_core(wheel)
            link_commands(environment.scripts)
    except subprocess.CalledProcessError:
        sys.exit(
            "Could not install agentgauge's packages. The Python package index may be out of reach,"
            " or lack a wheel for this system."
        )
    except (OSError, sqlite3.Error) as error:
        sys.exit(f"Could not install agentgauge: {error}")


def install_extras(environment: Environment, wheel: Path) -> bool:
    print("Adding the packages for the commands mcp, serve and worker...")
    try:
        with environment.locked():
            environment.install_extras(wheel)
    except (subprocess.CalledProcessError, OSError, sqlite3.Error) as error:
        if not isinstance(error, subprocess.CalledProcessError):
            print(error, file=sys.stderr)
        print(
            "Could not add the packages for the commands mcp, serve and worker. Everything else"
            " works without them.",
            file=sys.stderr,
        )
        return False
    return True


def build_clone() -> Path:
    script = Path(__file__).absolute().with_name("build.py")
    if status := subprocess.run([sys.executable, str(script)], check=False).returncode:
        sys.exit(status)
    return script.parents[1] / "dist"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        help="holds the built wheel and agentgauge.vsix; without it, this clone is built first",
    )
    parser.add_argument(
        "--only",
        choices=["core", "extras"],
        help="installs just the commands, or then just what mcp, serve and worker need",
    )
    return parser.parse_args()


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"agentgauge needs Python 3.11 or later, and this is {platform.python_version()}.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has a code page, which may lack the letters of the user's name.
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    arguments = parse_arguments()
    built = arguments.folder.absolute() if arguments.folder else build_clone()
    wheel = max(built.glob("agentgauge-*.whl"), key=os.path.getmtime, default=None)
    if wheel is None:
        sys.exit(f"There is no agentgauge wheel in {built}.")
    environment, vsix = Environment(), built / "agentgauge.vsix"
    if arguments.only == "extras":
        sys.exit(0 if install_extras(environment, wheel) else 1)
    install_core(environment, wheel)
    if arguments.only == "core":
        return
    if vsix.exists():
        install_extension(vsix)
    if not install_extras(environment, wheel):
        print("Install again to retry them.", file=sys.stderr)
    print()
    status = [str(environment.scripts / "agentgauge"), "status", "--all"]
    sys.exit(subprocess.run(status, check=False).returncode)


if __name__ == "__main__":
    main()
