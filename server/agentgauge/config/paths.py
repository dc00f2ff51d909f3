"""Where our own files are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def home() -> Path:
    return Path(os.environ.get("AGENTGAUGE_HOME") or "~/.agentgauge").expanduser().absolute()


def settings_file() -> Path:
    return home() / "config.toml"


def bundled(folder: str) -> Path:
    """A data folder: inside the package in a wheel, at the top of the repository in a checkout."""
    packaged = _PACKAGE / folder
    return packaged if packaged.is_dir() else _PACKAGE.parent.parent / folder
