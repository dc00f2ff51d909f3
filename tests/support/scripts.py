"""Small programs that stand in for others, on every system."""

import io
import os
import shutil
import sys
import zipfile
from importlib.resources import files

from tests.support.systems import BASE_PYTHON, WINDOWS


def saying(path, text):
    """Writes a program that prints a text. On Windows it is a batch file, as npm's are."""
    if WINDOWS:
        path = path.with_name(f"{path.name}.cmd")
        path.write_text(f"@echo {text}\n" if text else "@rem\n")
    else:
        path.write_text(f"#!/bin/sh\necho '{text}'\n" if text else "#!/bin/sh\n")
        path.chmod(0o755)
    return path


def running(path, code):
    """Writes a program that runs Python code. On Windows it is an executable, as pip makes them."""
    if WINDOWS:
        with zipfile.ZipFile(archive := io.BytesIO(), "w") as script:
            script.writestr("__main__.py", code)
        launcher = (files("pip") / "_vendor/distlib/t64.exe").read_bytes()
        path = path.with_name(f"{path.name}.exe")
        path.write_bytes(launcher + f'#!"{sys.executable}"\n'.encode() + archive.getvalue())
    else:
        path.write_text(f"#!{sys.executable}\n{code}")
        path.chmod(0o755)
    return path


def python_named(path):
    """Makes a Python whose process has another name. It takes `-c CODE`."""
    if not WINDOWS:
        path.symlink_to(sys.executable)
        return path
    # A copy finds its libraries through this file, and its DLLs on PATH.
    (path.parent / "pyvenv.cfg").write_text(f"home = {os.path.dirname(BASE_PYTHON)}\n")
    return shutil.copy(BASE_PYTHON, path.with_name(f"{path.name}.exe"))
