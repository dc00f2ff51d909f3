"""Builds the wheel and the extension into dist/, with no make and no development tools."""

import shutil
import subprocess
import sys
import tempfile
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
DIST = ROOT / "dist"


def build_wheel() -> None:
    print("Building the wheel...", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        if uv := shutil.which("uv"):
            command = [uv, "build", "--wheel", "--python", sys.executable, "--out-dir"]
        else:
            command = [python_with_pip(Path(scratch)), "-m", "pip", "wheel", "--no-deps"]
            command += ["--disable-pip-version-check", "--wheel-dir"]
        subprocess.run([*command, str(DIST), "--quiet", str(ROOT)], check=True)


def python_with_pip(scratch: Path) -> str:
    """Some Pythons have pip only in the environments that they create."""
    if find_spec("pip"):
        return sys.executable
    venv.create(scratch, with_pip=True, symlinks=sys.platform != "win32")
    return str(scratch / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))


def build_extension() -> None:
    # Beside npm.cmd lies a shell script called npm, which Windows cannot run.
    npm = shutil.which("npm.cmd" if sys.platform == "win32" else "npm")
    if npm is None:
        print("The extension is left out, because building it needs Node 20 or later.")
        return
    print("Building the extension...", flush=True)
    install = ["install", "--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error"]
    for arguments in (install, ["run", "--silent", "package"]):
        subprocess.run([npm, *arguments], cwd=ROOT / "vscode-extension", check=True)


def main() -> None:
    try:
        for earlier in [*DIST.glob("agentgauge-*.whl"), *DIST.glob("agentgauge.vsix")]:
            earlier.unlink()
        build_wheel()
        build_extension()
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"Could not build agentgauge: {error}")


if __name__ == "__main__":
    main()
