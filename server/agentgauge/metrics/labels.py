"""Turns names from logs into labels that are few, stable, and safe to share with a team.

A name is cleaned first. The first names to be seen then get a label of their own, and later ones
share `other`. The choice is stored, so that no restart moves a figure from one series to another.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from agentgauge.agents.registry import kind_of
from agentgauge.model import model_names
from agentgauge.model.errors import UserError
from agentgauge.model.secrets import masked
from agentgauge.model.session import AccountLimit
from agentgauge.system import atomic_files, file_locks, json_files, paths

OTHER, UNKNOWN, LOCAL = "other", "unknown", "local"
MOST_MODELS, MOST_AGENTS, MOST_LIMITS, MOST_ACCOUNTS = 60, 8, 16, 8
# Models without a price stop getting labels here, so that a flood of odd names leaves room.
MOST_UNPRICED_MODELS = 30

_PLAIN = re.compile(r"[a-z0-9][a-z0-9._:+-]{0,63}")
# This finds an account's number, a hash or a UUID.
_IDENTIFIER = re.compile(r"[0-9a-f]{12}")
# These name a window, an effort or a snapshot of the same model.
_VARIANT = re.compile(r"\[\w+\]$|\(\w+\)$|@(?:\d{8}|default|latest)$")


class Chosen(msgspec.Struct):
    version: Literal[1] = 1
    # Each group lists its names in the order in which they were first seen.
    names: dict[str, list[str]] = {}


def clean(name: str) -> str:
    """Returns the name if it is a plain word, and `other` if it could tell anything more."""
    lowered = name.lower()
    is_plain = _PLAIN.fullmatch(lowered) and not _IDENTIFIER.search(lowered)
    return lowered if is_plain and masked(name) == name else OTHER


def clean_model(name: str) -> str:
    if not name:
        return UNKNOWN
    if model_names.is_path(name):
        return LOCAL
    # Gateways and clouds put an account or a project before the name.
    last = name.rpartition("/")[2]
    if "://" in name or last.startswith("arn:"):
        return OTHER
    if last.startswith("ft:"):
        # The rest of a fine-tuned model's name is its owner's.
        last = ":".join(last.split(":")[:2])
    return clean(_VARIANT.sub("", last))


def of_models(names: Sequence[str], priced: Collection[str]) -> dict[str, str]:
    """Gives each name its label. If there is no room for all, the earlier names get it."""
    cleaned = {name: clean_model(name) for name in names}
    _choose("models", (cleaned[name] for name in names if name in priced), MOST_MODELS)
    chosen = {*_choose("models", cleaned.values(), MOST_UNPRICED_MODELS), UNKNOWN, LOCAL}
    return {name: label if label in chosen else OTHER for name, label in cleaned.items()}


def of_agents(names: Iterable[str]) -> dict[str, str]:
    """Gives each name its label. Only other tools' names are limited."""
    cleaned = {name: clean(name) for name in sorted(names)}
    others = (label for label in cleaned.values() if not kind_of(label))
    chosen = _choose("agents", others, MOST_AGENTS)
    return {
        name: label if kind_of(label) or label in chosen else OTHER
        for name, label in cleaned.items()
    }


def of_limit(limit: AccountLimit) -> tuple[str, str, str]:
    """Returns the labels of the account, the limit and its window."""
    # An account is a folder, which must not be published, so it gets a number.
    folder = hashlib.sha256(limit.folder.encode(errors="replace")).hexdigest()[:16]
    folders = _choose(f"{limit.agent} accounts", [folder], MOST_ACCOUNTS)
    account = str(folders.index(folder) + 1) if folder in folders else OTHER
    name, window = clean(limit.id), _window(limit.window_minutes)
    if f"{name} {window}" in _choose("limits", [f"{name} {window}"], MOST_LIMITS):
        return account, name, window
    return account, OTHER, OTHER


def _window(minutes: int | None) -> str:
    if not minutes:
        return UNKNOWN
    size, unit = next(one for one in ((1440, "d"), (60, "h"), (1, "m")) if minutes % one[0] == 0)
    return f"{minutes // size}{unit}"


def _choose(group: str, names: Iterable[str], most: int) -> list[str]:
    """Adds names to the group while it has fewer than `most`, and returns all that it has."""
    wanted = [name for name in dict.fromkeys(names) if name not in (OTHER, UNKNOWN, LOCAL)]
    if not wanted:
        return []
    chosen = _load().names.get(group, [])
    if len(chosen) >= most or set(wanted) <= set(chosen):
        return chosen
    # A name that cannot be stored gets no label, since it might not keep it.
    with suppress(OSError, UserError), file_locks.lock(str(_file())):
        stored = _load()
        before = stored.names.get(group, [])
        added = [name for name in wanted if name not in before][: max(0, most - len(before))]
        stored.names[group] = before + added
        atomic_files.replace(_file(), msgspec.json.encode(stored))
        chosen = stored.names[group]
    return chosen


def _load() -> Chosen:
    return json_files.load(_file(), Chosen) or Chosen()


def _file() -> Path:
    return paths.home() / "metric-labels.json"
