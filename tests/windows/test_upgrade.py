"""The README's install command on Windows, which cannot change a file that a process runs."""

import asyncio
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support import editor as editor_support
from tests.support import systems
from tests.support.editor import open_editor
from tests.support.logs import ClaudeLog

ROOT = Path(__file__).parents[2]
WHEELS = ROOT / ".tools/windows/wheels"
CREATE_SUSPENDED = 0x4


@pytest.fixture
def clone(home, monkeypatch):
    """Holds what the wheel is built from. With no Node on PATH, the extension is left out."""
    folder = home / "R&D clone"
    for name in ("samples", "schemas", "scripts", "server", "tasks-templates"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    kept = [path for path in os.get_exec_path() if not shutil.which("npm.cmd", path=path)]
    monkeypatch.setenv("PATH", os.pathsep.join(kept))
    # Compiling every dependency would double the test's time.
    monkeypatch.setenv("PIP_COMPILE", "false")
    # Wine has no network. On Windows itself nothing fetched the wheels, and pip uses the index.
    if WHEELS.exists():
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("PIP_FIND_LINKS", WHEELS.as_uri())
    return folder


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, input="", capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(clone, *arguments):
    return run(systems.BASE_PYTHON, "scripts/install.py", *arguments, cwd=clone)


def release(clone, version):
    source = clone / "server/agentgauge/__init__.py"
    text = re.sub(r'__version__ = ".*"', f'__version__ = "{version}"', source.read_text())
    source.write_text(text)


def make_outdated(packages, name):
    """Relabels an installed package as too old, so that an upgrade has to replace its files."""
    [label] = packages.glob(f"{name}-*.dist-info")
    old = label.rename(packages / f"{name}-0.1.dist-info")
    (old / "RECORD").write_text((old / "RECORD").read_text().replace(label.name, old.name))
    (old / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 0.1\n")
    return old


def stop_of(session):
    return json.dumps({"session_id": session, "hook_event_name": "Stop"}).encode()


def has_signal(home, session):
    return any(home.glob(f".agentgauge/signals/**/*{session}*"))


@pytest.mark.timeout(1200)
async def test_an_upgrade_beside_a_running_server_and_hook(clone, home, spawn, monkeypatch):
    environment = home / ".local/share/agentgauge/venv"
    command, hook = home / ".local/bin/agentgauge.exe", environment / "Scripts/agentgauge-hook.exe"
    log = ClaudeLog().prompt().reply(84_000)
    said = install(clone)
    assert ("needs Node" in said, "~42%" in said.splitlines()[-1]) == (True, True)
    run(environment / "Scripts/python.exe", "-c", "import mcp, redis, uvicorn")
    run(command, "install", "claude")
    settings = (home / ".claude/settings.json").read_bytes()

    release(clone, "99.0")
    monkeypatch.setattr(editor_support, "_COMMAND", [str(command), "lsp"])
    async with open_editor(fork=False) as editor:
        await editor.shows(84_000)
        # A hook ends within moments, so this one is held at its start.
        held = spawn([hook, "claude"], stdin=subprocess.PIPE, creationflags=CREATE_SUSPENDED)
        outdated = make_outdated(environment / "Lib/site-packages", "msgspec")
        [library] = environment.glob("Lib/site-packages/msgspec/_core*.pyd")
        for running in (command, hook, library):
            with pytest.raises(PermissionError):
                running.open("r+b")

        await asyncio.to_thread(install, clone)

        assert run(command, "--version").split()[-1] == "99.0"
        assert not outdated.exists()
        log.prompt().reply(90_000)
        await editor.shows(90_000)
        psutil.Process(held.pid).resume()
        held.communicate(stop_of("held-through-the-upgrade"))
        assert (held.returncode, has_signal(home, "held-through-the-upgrade")) == (0, True)
        assert list(home.glob(".local/**/.agentgauge-retired/*"))

    assert (home / ".claude/settings.json").read_bytes() == settings
    subprocess.run([hook, "claude"], input=stop_of("started-afterwards"), check=True)
    assert has_signal(home, "started-afterwards")
    install(clone, "dist", "--only", "core")
    assert sorted(file.name for file in command.parent.iterdir()) == [hook.name, command.name]
    assert not (environment / ".agentgauge-retired").exists()
