"""Reads the settings for a Codex session's window and instructions, from where Codex does."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from agentgauge.agents.base import Scale
from agentgauge.model import path_spellings
from agentgauge.system.files import SideFile, system_folder
from agentgauge.system.plain_paths import is_checkout

# Codex reports 95% of a model's window as usable, and compacts at 90% of the whole.
_USABLE, _COMPACT = 95, 90
_WINDOW, _LIMIT = "model_context_window", "model_auto_compact_token_limit"
_SCOPE = "model_auto_compact_token_limit_scope"
_AFTER_TURN = "model_post_turn_compact_threshold_percent"
INSTRUCTIONS_LIMIT, FALLBACK_NAMES = "project_doc_max_bytes", "project_doc_fallback_filenames"
# Nothing else is kept, since the same files can hold API keys.
_KEPT = (
    _WINDOW,
    _LIMIT,
    _SCOPE,
    _AFTER_TURN,
    INSTRUCTIONS_LIMIT,
    FALLBACK_NAMES,
    "profile",
    "trust_level",
)

Layer = dict[str, Any]


class Config:
    def __init__(self, root: Path, assumes_trust: bool = False) -> None:
        """With `assumes_trust`, a project that the user has not been asked about is trusted."""
        self._root, self._usual_trust = root, "trusted" if assumes_trust else None
        self._system = system_folder("/etc/codex", "/etc/codex", r"C:\ProgramData\OpenAI\Codex")
        self._files: dict[Path, SideFile[Layer]] = {}
        self._project_folders: dict[str, list[Path]] = {}

    def refresh(self) -> bool:
        changed = [file.refresh() for file in self._files.values()]
        return any(changed)

    def settings(self, project: str | None, arguments: Sequence[str]) -> Layer:
        """Merges a session's settings. `arguments` is its client's command line, if known."""
        system, user = self._layer(self._system), self._layer(self._root)
        options = list(_options(arguments))
        profile = dict(options).get("profile") or user.get("profile")
        layers = [
            system,
            user,
            # Older clients keep their profiles in tables, and newer ones in files.
            user.get("profiles", {}).get(profile, {}) if isinstance(profile, str) else {},
            self._layer(self._root, f"{profile}.config.toml") if profile else {},
            *self._project_layers(project, user),
            *(_override(text) for option, text in options if option == "config"),
            self._layer(self._system, "managed_config.toml"),
        ]
        return {key: value for layer in layers for key, value in layer.items()}

    def _project_layers(self, project: str | None, user: Layer) -> list[Layer]:
        """Returns a trusted project's settings, from the repository's top down to the project."""
        rules = user.get("projects", {})
        if not project or not os.path.isabs(project) or "\0" in project:
            return []
        if not rules and not self._usual_trust:
            return []
        if project not in self._project_folders:
            self._project_folders[project] = _folders_down_to(Path(project))
        main, *folders = self._project_folders[project]
        layers, trust = [], _trust_in(main, rules) or self._usual_trust
        for folder in folders:
            trust = _trust_in(folder, rules) or trust
            if trust == "trusted" and folder / ".codex" != self._root:
                layers.append(self._layer(folder / ".codex"))
        return layers

    def _layer(self, folder: Path, name: str = "config.toml") -> Layer:
        if (path := folder / name) not in self._files:
            self._files[path] = SideFile(path, _parse)
        return self._files[path].value or {}


def _trust_in(folder: Path, rules: Layer) -> Any:
    """On Windows, Codex writes a project's folder in lower case, and finds it in any."""
    name = str(folder)
    if name not in rules and path_spellings.is_of_windows(name):
        name = next((other for other in rules if path_spellings.same(other, name)), name)
    return rules.get(name, {}).get("trust_level")


def window_by(settings: Layer) -> int | None:
    size = _count(settings, _WINDOW)
    return max(1, size * _USABLE // 100) if size else None


def scale_by(settings: Layer, window: int) -> Scale:
    usual, limit = window * _COMPACT // _USABLE, _count(settings, _LIMIT)
    if settings.get(_SCOPE) == "body_after_prefix":
        # With this scope, the limit does not count the first request after the last compaction.
        # That request is at least as large as Codex's own instructions. The sum is capped only by
        # the usable window.
        scale = Scale(window, min(window, (limit or usual) + 12_000))
    elif limit and limit < usual:
        scale = Scale(window, limit, exact=True)
    else:
        scale = Scale(window, usual)
    after_turn = window * (_count(settings, _AFTER_TURN) or 100) // 100
    return Scale(window, after_turn, exact=True) if after_turn < (scale.compact_at or 0) else scale


def _count(settings: Layer, key: str) -> int | None:
    value = settings.get(key)
    return value if type(value) is int and value > 0 else None


def _folders_down_to(project: Path) -> list[Path]:
    """Returns the main checkout, and then each folder from the top down to the project.

    A linked worktree inherits its trust from the main checkout.
    """
    upwards = [project, *project.parents]
    top = next((index for index, folder in enumerate(upwards) if is_checkout(folder)), 0)
    pointer = SideFile(upwards[top] / ".git", lambda text: text.removeprefix("gitdir:").strip())
    own = Path(os.path.normpath(upwards[top] / (pointer.value or "")))
    main = own.parents[2] if own.match(".git/worktrees/*") else upwards[top]
    return [main, *upwards[top::-1]]


def _options(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    names = {"-p": "profile", "--profile": "profile", "-c": "config", "--config": "config"}
    for word, following in pairwise([*arguments, ""]):
        option, joined, value = word.partition("=")
        if option in names:
            yield names[option], value if joined else following


def _override(text: str) -> Layer:
    with suppress(ValueError):
        return _parse(text)
    # Codex takes a value that is not TOML as a string.
    key, _, value = text.partition("=")
    return _kept({key.strip(): value.strip()})


def _parse(text: str) -> Layer:
    import tomli

    document = tomli.loads(text)
    layer = _kept(document)
    for group in ("profiles", "projects"):
        if isinstance(tables := document.get(group), dict):
            layer[group] = {name: _kept(t) for name, t in tables.items() if isinstance(t, dict)}
    return layer


def _kept(table: Layer) -> Layer:
    return {key: table[key] for key in _KEPT if key in table}
