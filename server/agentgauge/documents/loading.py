"""Works out which agents load a file, when they do, and with which other files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agentgauge.agents import registry
from agentgauge.agents.capabilities.documents import Documents, SizeLimit, folders_from_checkout
from agentgauge.config.settings import Settings
from agentgauge.documents.imports import imports_of, may_open
from agentgauge.documents.markdown import Outline
from agentgauge.documents.texts import Texts, real
from agentgauge.system.plain_paths import is_checkout

_MOST_FILES = 500
# A rule with only these paths applies to everything.
_EVERYWHERE = frozenset("*/[]\"', -")


class Loader(NamedTuple):
    """Holds one folder of one agent, with that agent's rules."""

    agent: str
    label: str
    rules: Documents

    @property
    def is_installed(self) -> bool:
        return self.rules.root.is_dir()


class Loading(NamedTuple):
    """Describes how one agent loads one file."""

    loader: Loader
    # The file is loaded only for work in this subfolder, if there is one.
    subfolder: str | None
    # The file is a rule that is loaded only for some paths, or such a rule imports it.
    needs_matching_path: bool
    # These other files are loaded whenever this one is.
    companions: Sequence[Path]
    limit: SizeLimit | None


class _LoadedFile(NamedTuple):
    # The agent reaches the file by this path, which may be a link.
    path: Path
    # This rule for some paths is the file itself, or has imported it.
    rule: Path | None


def loaders(settings: Settings) -> list[Loader]:
    return [
        Loader(kind.name, kind.label, kind.documents(root))
        for kind in registry.KINDS
        for root in (*kind.usual_roots(), *settings.folders_of(kind.name))
    ]


def loadings_of(
    file: Path, workspace: Sequence[Path], loaders: Sequence[Loader], texts: Texts
) -> list[Loading]:
    """Imagines a session in each folder from the project's top down to the file."""
    holders = [folder for folder in workspace if file.is_relative_to(folder)]
    folders = folders_from_checkout(file.parent)
    # A project can also import a file from outside it.
    others = workspace
    if holders:
        top = max(holders, key=lambda folder: len(folder.parts))
        if top in folders[0].parents and is_checkout(folders[0]):
            # A repository or a worktree inside the workspace is a project of its own.
            others = [top]
        else:
            folders = [folder for folder in reversed(file.parents) if folder.is_relative_to(top)]
            others = []
    # Only an import reaches a file that is not Markdown, and to look further would be slow.
    folders = folders if file.suffix.lower() == ".md" else folders[:1]
    found = (_loading(file, folders, others, loader, texts) for loader in loaders)
    return [loading for loading in found if loading]


def with_imports(
    file: Path, rules: Documents, texts: Texts, importer: Path | None = None
) -> Iterator[Path]:
    """Yields a file and then all that it imports, each once, and never its own importer."""
    seen = {importer}
    waiting = [(file, 1 if importer else 0)]
    while waiting and len(seen) < _MOST_FILES:
        path, hops = waiting.pop(0)
        if (target := real(path)) in seen or (text := texts.of(target)) is None:
            continue
        seen.add(target)
        yield path
        if rules.import_rules and hops < rules.import_rules.depth:
            imported = (one.target for one in imports_of(target, text, rules.import_rules))
            waiting += [
                (one, hops + 1) for one in imported if os.path.isfile(one) and may_open(target, one)
            ]


def _loading(
    file: Path, folders: Sequence[Path], others: Sequence[Path], loader: Loader, texts: Texts
) -> Loading | None:
    target = real(file)
    for folder in (*folders, *others):
        loaded = _loaded_in(folder, loader.rules, texts)
        if own := loaded.pop(target, None):
            is_below = folder in folders[1:]
            return Loading(
                loader,
                folder.relative_to(folders[0]).as_posix() if is_below else None,
                own.rule is not None,
                [path for path, other in loaded.items() if other.rule in (None, own.rule)],
                loader.rules.size_limit(own.path, texts.size_of),
            )
    return None


def _loaded_in(folder: Path, rules: Documents, texts: Texts) -> dict[Path, _LoadedFile]:
    loaded: dict[Path, _LoadedFile] = {}
    for file in filter(os.path.isfile, rules.instruction_files(folder)):
        if not may_open(file, file):
            continue
        rule = file if _is_for_some_paths(file, rules, texts) else None
        for path in with_imports(file, rules, texts):
            if (known := loaded.get(real(path))) is None or (known.rule and not rule):
                loaded[real(path)] = _LoadedFile(path, rule)
    return loaded


def _is_for_some_paths(file: Path, rules: Documents, texts: Texts) -> bool:
    if not rules.is_rule(file):
        return False
    fields = Outline(texts.of(file) or "").fields()
    return not _EVERYWHERE.issuperset(fields.get(rules.rule_field, ""))
