"""The products of the family, each of which has a folder of its own."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

from agentgauge.agents.base import Stamp, folder_from


class Product(NamedTuple):
    label: str
    kind: Literal["cli", "cli-cn", "app"]


_CLI = Product("Qoder", "cli")
_CLI_CN = Product("Qoder", "cli-cn")
_APPS = {
    ".qoderwork": Product("QoderWork", "app"),
    ".qoderworkcn": Product("QoderWork", "app"),
    ".qwenworkcn": Product("QwenWork", "app"),
    ".QwenWorkCN": Product("QwenWork", "app"),
}


def roots() -> list[Path]:
    """The command line's folder, and those of the others that exist."""
    found = [_cli_root("QODER", ".qoder")]
    for root in (_cli_root("QODERCN", ".qoder-cn"), *(Path.home() / name for name in _APPS)):
        # Where case does not count, two spellings are one folder.
        if Stamp.of(root) and not any(Stamp.of(old) and root.samefile(old) for old in found):
            found.append(root)
    return found


def product_at(root: Path) -> Product:
    return _CLI_CN if root == _cli_root("QODERCN", ".qoder-cn") else _APPS.get(root.name, _CLI)


def _cli_root(prefix: str, name: str) -> Path:
    home = folder_from(f"{prefix}_CLI_HOME", "~")
    name = os.environ.get(f"{prefix}_CONFIG_DIR_NAME") or name
    return folder_from(f"{prefix}_CONFIG_DIR", str(home / name))
