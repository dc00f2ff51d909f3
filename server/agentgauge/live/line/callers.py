"""Stores what config.toml and the environment mean for a line, so that later calls skip both."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from agentgauge import __version__
from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.config import settings
from agentgauge.line import files
from agentgauge.line.documents import Caller
from agentgauge.system import atomic_files, checkouts, plain_paths
from agentgauge.system.files import entries

_KEPT_SECONDS = 30 * 86_400


def folders_of(agents: Iterable[Agent], config: settings.Settings) -> list[str]:
    """Names what a process reads. Two processes with the same list see the same sessions."""
    named = [(agent.name, agent.root) for agent in agents]
    named += [("state", folder) for folder in config.folders_of("state")]
    # `ascii` makes a name that is not UTF-8 fit for JSON.
    return sorted(f"{name} {checkouts.identity(folder)!a}" for name, folder in named)


def learn_caller() -> tuple[Caller, settings.Settings]:
    # The stamp is taken first, so that a change during the loading is noticed by the next call.
    stamp = files.settings_stamp()
    config, problem = settings.load()
    currency = config.currency
    caller = Caller(
        version=files.VERSION,
        release=__version__,
        settingsStamp=stamp,
        problem=problem,
        folders=folders_of(registry.agents(config), config),
        template=config.line.format,
        thresholds=[config.thresholds.warn, config.thresholds.critical],
        currency={
            "prefix": currency.written(0, decimals=0).removesuffix("0"),
            "rate": currency.rate,
            "decimals": currency.decimals,
        },
    )
    if caller != files.known_caller():
        # With a read-only home, each call works this out again.
        with suppress(OSError, UnicodeError):
            _store(caller)
    return caller, config


def _store(caller: Caller) -> None:
    for entry in entries(plain_paths.make_folder(files.CALLERS)):
        if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
            os.unlink(entry.path)
    atomic_files.replace(Path(files.caller_file()), msgspec.json.encode(caller), durable=False)
