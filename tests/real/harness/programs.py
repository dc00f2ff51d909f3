"""Where the real programs are. One that is missing fails the test."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
OUTPUT = ROOT / "test-output"
_TOOLS = ROOT / ".tools"
# `make drift` points this at the newest releases.
AGENTS = _TOOLS
_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"])


def system(name):
    return _required(Path(shutil.which(name, path=_PATH) or f"/usr/bin/{name}"))


def agent(name, folder="agents"):
    return _required(AGENTS / folder / "node_modules/.bin" / name)


def package_file(folder, path):
    return _required(AGENTS / folder / "node_modules" / path)


def code_server():
    # Its own wrapper takes Node from PATH, and on Node 20 no extension starts.
    parts = ["bin/node", "share/code-server/out/node/entry.js"]
    return [_required(_TOOLS / "code-server" / part) for part in parts]


def neovim():
    return _required(_TOOLS / "nvim/bin/nvim")


def powershell():
    return _required(_TOOLS / "powershell/powershell/pwsh")


def prometheus():
    return _required(_TOOLS / "prometheus/bin/prometheus")


def redis():
    return _required(_TOOLS / "redis-server/bin/redis-server")


def server():
    return _required(Path(sys.executable).with_name("agentgauge"))


def vsix():
    return _required(ROOT / "dist/agentgauge.vsix")


def _required(path):
    if not path.exists():
        pytest.fail(f"{path} is missing: `make test-real` provides it.", pytrace=False)
    return path
