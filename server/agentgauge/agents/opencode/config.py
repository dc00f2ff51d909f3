"""Reads the models' limits and the compaction settings from opencode's configuration."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct, field

from agentgauge.agents.opencode.product import Product
from agentgauge.config import jsonc
from agentgauge.system import plain_paths
from agentgauge.system.files import SideFile, system_folder

_LARGEST_LIMIT = 2**40


class Limit(Struct, frozen=True):
    """Holds a model's limits in tokens. opencode writes 0 for a limit that it does not know."""

    context: float | None = None
    input: float | None = None
    output: float | None = None


class Model(Struct):
    limit: Limit = Limit()


class Provider(Struct):
    # Kilo accepts null for a model, and for a provider.
    models: dict[str, Model | None] = {}


class Compacting(Struct, frozen=True):
    auto: bool | None = None
    reserved: float | str | None = None
    # 2.x calls `reserved` by this name, and accepts a percentage for either.
    buffer: float | str | None = None
    # Only Kilo has this.
    threshold_percent: object = None


class Config(Struct):
    """Names the only fields that are decoded, so API keys in the file are never kept."""

    provider: dict[str, Provider | None] = {}
    # 2.x calls `provider` by this name, and accepts both.
    providers: dict[str, Provider] = {}
    compaction: Compacting = field(default_factory=Compacting)

    def limit(self, provider: str, model: str) -> Limit:
        return limit_in(self.provider | self.providers, provider, model)


def limit_in(providers: Mapping[str, Provider | None], provider: str, model: str) -> Limit:
    return ((providers.get(provider) or Provider()).models.get(model) or Model()).limit


def count(figure: float | None) -> int:
    return int(figure) if figure and 0 < figure < _LARGEST_LIMIT else 0


class Configs:
    """Reads the configuration files only when a session needs them, so idling costs nothing."""

    def __init__(self, product: Product) -> None:
        self._product = product
        self._files: dict[str, SideFile[Config]] = {}
        folder = product.user_config_folder()
        self._global = [str(folder / name) for name in ("config.json", *product.config_files)]
        self._global += filter(None, [product.variable("CONFIG")])
        in_home = (str(Path.home() / name) for name in product.config_folders)
        self._last = _files_in(product, *in_home, product.variable("CONFIG_DIR"))
        self._managed = _files_in(product, _managed_folder(product))
        self._inline: list[Config] = []
        with suppress(ValueError, RecursionError):
            self._inline.append(_parse(product.variable("CONFIG_CONTENT")))
        switches = ("DISABLE_PROJECT_CONFIG", "CONFIG_PROJECT_DISABLE")
        self._reads_projects = not any(map(product.is_set, switches))

    def of(self, project: str | None) -> list[Config]:
        """Returns the configurations that apply to a project, highest precedence first."""
        own = _project_files(self._product, project if self._reads_projects else None)
        found = self._read(*self._global, *own, *self._last) + self._inline
        return (found + self._read(*self._managed))[::-1]

    def _read(self, *paths: str) -> list[Config]:
        found: list[Config] = []
        for path in paths:
            if file := self._files.get(path):
                file.refresh()
            else:
                file = self._files[path] = SideFile(path, _parse)
            found += filter(None, [file.value])
        return found


def _managed_folder(product: Product) -> str:
    usual = system_folder(
        linux=f"/etc/{product.name}",
        macos=f"/Library/Application Support/{product.name}",
        windows=os.path.join(os.environ.get("PROGRAMDATA") or "C:\\ProgramData", product.name),
    )
    return product.variable("TEST_MANAGED_CONFIG_DIR") or str(usual)


def _files_in(product: Product, *folders: str) -> list[str]:
    return [os.path.join(one, name) for one in folders if one for name in product.config_files]


def _project_files(product: Product, project: str | None) -> Iterator[str]:
    """Yields the project's possible files, from the repository's top down to the project."""
    folders: list[str] = []
    while project and os.path.isabs(project) and project not in folders:
        folders.append(project)
        if not plain_paths.is_checkout(project):
            project = os.path.dirname(project)
    for inner in ("", *product.config_folders):
        for one in reversed(folders):
            yield from (os.path.join(one, inner, name) for name in product.config_files)


def _parse(text: str) -> Config:
    return msgspec.convert(json.loads(jsonc.strict(jsonc.uncommented(text))), Config)
