"""Loads config.toml, and applies the settings that an editor may override."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agentgauge.config import schemas
from agentgauge.config.budgets import Budgets
from agentgauge.line import template
from agentgauge.model import path_spellings
from agentgauge.model.errors import ConflictError, UserError
from agentgauge.model.money import Currency, show_in
from agentgauge.model.text import printable
from agentgauge.system import paths

T = TypeVar("T")
_SIZE_LIMIT = 2**20
_FILE_ONLY = {"command", "command_after_minutes", "command_seconds"}


class Thresholds(Struct, frozen=True):
    """Sets where the warn and critical levels begin, as percentages of the compaction point."""

    warn: float = 70
    critical: float = 90


class Alerts(Struct, frozen=True):
    waiting: bool = True
    finished: bool = True
    failed: bool = True
    critical: bool = True
    conflict: bool = True
    limit: bool = True
    budget: bool = True
    desktop: bool = False
    command: tuple[str, ...] = ()
    command_after_minutes: float = 0
    command_seconds: float = 30


class Show(Struct, frozen=True):
    activity: bool = True
    instruction_lenses: bool = True
    server_lenses: bool = True
    read_lenses: bool = True
    read_lens_usd: float = 1
    diagnostics: bool = True

    @property
    def has_lenses(self) -> bool:
        return self.instruction_lenses or self.server_lenses or self.read_lenses


class Line(Struct, frozen=True):
    format: str = template.DEFAULT


class Price(Struct, frozen=True):
    """Holds a model's prices, in dollars for a million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None


class Task(Struct, frozen=True):
    enabled: bool = True


class Handoff(Struct, frozen=True):
    after_compaction: bool = False


class Pet(Struct, frozen=True):
    enabled: bool = False
    animate: bool = True
    working_per_minute: float = 2
    finished_turn: float = 30
    waiting_per_minute: float = 1
    resting_per_minute: float = 0.5
    level_2_at: float = 300
    level_3_at: float = 900
    level_4_at: float = 2000

    @property
    def levels_at(self) -> tuple[float, float, float]:
        return self.level_2_at, self.level_3_at, self.level_4_at


class History(Struct, frozen=True):
    machine: str | None = None
    folder: str | None = None
    export: bool = False
    export_names: bool = True

    @property
    def folder_path(self) -> Path | None:
        return _folder_named(self.folder) if self.folder else None


class Supervisor(Struct, frozen=True):
    agent: str | None = None
    commands: dict[str, list[str]] = {}
    sandbox: Literal["read-only", "workspace-write", "danger-full-access"] = "workspace-write"
    # Maps a folder to its test command, or to false if it has no tests.
    tests: dict[str, str | bool] = {}
    sandbox_tests: bool = True
    # Maps a folder to its set-up command.
    setup: dict[str, str] = {}
    sandbox_setup: bool = True
    workers: int = 2
    attempts: int = 3
    conflicts: int = 5
    handovers: int = 20
    token_budget: int = 5_000_000
    retry_seconds: float = 10
    stall_seconds: float = 600
    attempt_seconds: float = 7200
    test_seconds: float = 900
    setup_seconds: float = 900
    lease_seconds: float = 60
    virtual_lease_seconds: float = 1800
    port: int = 3000
    redis_url: str | None = None
    remote: str = "origin"


class Settings(Struct, frozen=True):
    thresholds: Thresholds = Thresholds()
    alerts: Alerts = Alerts()
    show: Show = Show()
    line: Line = Line()
    budgets: Budgets = Budgets()
    currency: Currency = Currency()
    task: Task = Task()
    handoff: Handoff = Handoff()
    pet: Pet = Pet()
    history: History = History()
    supervisor: Supervisor = msgspec.field(default_factory=Supervisor)
    windows: dict[str, int] = {}
    prices: dict[str, Price] = {}
    folders: dict[str, list[str]] = {}

    def window_for(self, *names: str | None) -> int | None:
        return _for_model(self.windows, names)

    def price_for(self, model: str) -> Price | None:
        return _for_model(self.prices, [model])

    def folders_of(self, agent: str) -> list[Path]:
        """Returns the extra folders to read for an agent."""
        return [_folder_named(name) for name in self.folders.get(agent, [])]


def _folder_named(name: str) -> Path:
    """A relative path starts at agentgauge's home folder, wherever the command is run."""
    return paths.home() / path_spellings.clean(os.path.expanduser(name))


def _for_model(table: dict[str, T], names: Iterable[str | None]) -> T | None:
    """Looks a model up. An exact name wins over a pattern, and a longer pattern over a shorter."""
    known = [name for name in names if name]
    exact = [name for name in known if name in table]
    patterns = [key for key in table if any(_matches(name, key) for name in known)]
    keys = exact or sorted(patterns, key=len, reverse=True)
    return table[keys[0]] if keys else None


def _matches(name: str, pattern: str) -> bool:
    # Model names can contain brackets, as in `[1m]`, so a bracket is not a wildcard.
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def load() -> tuple[Settings, str | None]:
    """Returns the settings. If the file has an error, returns the defaults and a message."""
    try:
        return load_strictly(), None
    except ConflictError as error:
        show_in(Currency())
        return Settings(), f"{error} Using the defaults."


def load_strictly() -> Settings:
    """Returns the settings, or raises ConflictError if the file is invalid.

    From then on, this process shows costs in the file's currency.
    """
    settings = _read()
    show_in(settings.currency)
    return settings


def _read() -> Settings:
    path = paths.settings_file()
    try:
        if path.stat().st_size > _SIZE_LIMIT:
            raise UserError("it is over the limit of 1 MiB")
        # Many users have no such file, and need not wait for this import.
        import tomllib

        return checked(tomllib.loads(path.read_text("utf-8-sig"), parse_float=_number))
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError:
        cause = "it is not saved as UTF-8"
    except (ValueError, UserError, RecursionError) as error:
        cause = str(error)
    raise ConflictError(f"{path}: {cause}.")


def overridden(settings: Settings, section: object) -> Settings:
    """Applies an editor's `agentgauge` section to the settings. Null leaves a key as it is."""
    for table in ("thresholds", "alerts", "show"):
        given = section.get(table) if isinstance(section, dict) else None
        if isinstance(given, dict):
            given = {_file_key(key): value for key, value in given.items() if value is not None}
        if given:
            # A workspace's settings come with a repository, so they must not choose what runs.
            if isinstance(given, dict) and (keys := sorted(_FILE_ONLY & given.keys())):
                raise UserError(f"{table}.{keys[0]} can be set only in config.toml")
            checked({table: given})
            settings = replace(settings, **{table: replace(getattr(settings, table), **given)})
    return settings


def _file_key(editor_key: str) -> str:
    """Returns config.toml's spelling of a key, such as `read_lenses` for `readLenses`."""
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", editor_key)


def _number(text: str) -> float | str:
    """Keeps TOML's `nan` as text, because as a number it would pass every range in the schema."""
    return text if text.endswith("nan") else float(text)


def checked(document: dict[str, Any]) -> Settings:
    """Returns the settings that a parsed config.toml stands for, or raises UserError."""
    if error := schemas.error_in("config", document):
        raise UserError(error)
    settings = msgspec.convert(document, Settings, strict=False)
    for agent, folders in settings.folders.items():
        if unknown := [name for name in folders if os.path.expanduser(name).startswith("~")]:
            raise UserError(f"folders.{agent}: {unknown[0]!r} names no user's home (is ~/ meant?)")
    _check_history(settings.history)
    _check_currency(settings.currency)
    _check_levels(settings.pet)
    settings.budgets.check_currency(settings.currency)
    try:
        template.check(settings.line.format)
    except template.TemplateError as problem:
        raise UserError(f"line.format {problem}") from None
    warn, critical = settings.thresholds.warn, settings.thresholds.critical
    # If only one threshold is set, it may cross the other's default. The warn level is then never
    # reached.
    if {"warn", "critical"} <= document.get("thresholds", {}).keys() and not warn <= critical:
        raise UserError(f"thresholds.warn ({warn:g}) is above thresholds.critical ({critical:g})")
    return settings


def _check_levels(pet: Pet) -> None:
    for level, (lower, upper) in enumerate(pairwise(pet.levels_at), 2):
        if not lower < upper:
            raise UserError(
                f"pet.level_{level + 1}_at ({upper:.10g}) must be above"
                f" pet.level_{level}_at ({lower:.10g})"
            )


def _check_history(history: History) -> None:
    if history.export and not history.folder:
        raise UserError("history.export needs history.folder, which is where the export goes")
    if os.path.expanduser(history.folder or "").startswith("~"):
        raise UserError(f"history.folder: {history.folder!r} names no user's home (is ~/ meant?)")


def _check_currency(currency: Currency) -> None:
    if currency.code == "USD" and currency.rate != 1:
        raise UserError("currency.rate must be 1 for USD, since it is what one dollar is worth")
    if currency.symbol and printable(currency.symbol) != currency.symbol:
        raise UserError("currency.symbol has a character that cannot be printed")
