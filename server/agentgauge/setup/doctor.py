"""Runs the checks of `agentgauge doctor`, which say what does not work and how to fix it."""

import os
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from agentgauge.agents import registry, tested_versions
from agentgauge.agents.base import Agent
from agentgauge.config import settings
from agentgauge.history import database
from agentgauge.model.digest import Digest
from agentgauge.model.errors import UserError
from agentgauge.model.session import Wire
from agentgauge.model.text import headline, plural
from agentgauge.model.times import age, from_iso
from agentgauge.pet import state_file as pet_file
from agentgauge.sessions import context, state_files
from agentgauge.sessions.tracker import Tracker
from agentgauge.setup import alert_checks, export_checks, hook_checks, hooks
from agentgauge.setup.checks import Check
from agentgauge.system import paths, plain_paths

_RECENT = 7 * 86_400
_MOST_LISTED = 3


class DoctorReport(Wire, frozen=True, kw_only=True):
    version: int = 1
    ok: bool
    checks: tuple[Check, ...]


def examine(selftest: bool = False) -> DoctorReport:
    config, error = settings.load()
    checks = [_settings(error), *_history(), *_hook_failures(), *_state_files(config)]
    checks += _pet(config)
    checks += export_checks.examine(config)
    checks += alert_checks.examine(config.alerts, selftest)
    tracker = Tracker.of(config)
    tracker.rescan(time.time() - _RECENT)
    while tracker.read_more_of_one():
        pass
    installers = hooks.installers(config)
    for agent in tracker.agents:
        checks += _logs(agent, tracker)
        for installer in installers:
            same = (installer.agent.name, installer.agent.root) == (agent.name, agent.root)
            if same and installer.is_found:
                checks += hook_checks.examine(installer, selftest)
    return DoctorReport(ok=all(check.status != "fault" for check in checks), checks=tuple(checks))


def with_absent_agents_joined(checks: Sequence[Check]) -> list[Check]:
    """Sums up the agents that are not installed in one check, for people. JSON keeps each.

    A missing folder that the user chose is worth its own line, and so stays.
    """
    missing = [check for check in checks if (check.topic, check.status) == ("folder", "note")]
    absent = {check.subject for check in missing}
    absent -= {check.subject for check in checks if check not in missing}
    absent = {name for name in absent if not _has_chosen_folder(name)}
    kept = [check for check in checks if check.subject not in absent]
    if not absent:
        return kept
    names = ", ".join(kind.name for kind in registry.KINDS if kind.name in absent)
    summary = Check(
        subject="other agents",
        topic="folder",
        status="note",
        message=f"Not found: {names}",
        fix="If you use one, add its folder to folders.NAME in config.toml."
        " --json shows where agentgauge looked.",
    )
    return [*kept, summary]


def _has_chosen_folder(name: str) -> bool:
    return bool(settings.load()[0].folders_of(name))


def _settings(error: str | None) -> Check:
    file = paths.settings_file()
    if error:
        return Check(
            subject="agentgauge",
            topic="config",
            status="fault",
            message=error,
            fix="Correct the file.",
        )
    state = "is valid" if file.exists() else "is absent, so the defaults apply"
    return Check(subject="agentgauge", topic="config", message=f"{paths.shown(file)} {state}")


def _history() -> Iterator[Check]:
    check = partial(Check, subject="agentgauge", topic="history")
    if database.file().exists():
        try:
            count = database.verify()
        except UserError as error:
            yield check(status="fault", message=error.cause, fix=error.fix or "Try again.")
        else:
            message = f"{paths.shown(database.file())} has {plural(count, 'request')}"
            yield check(message=message, count=count)


def _state_files(config: settings.Settings) -> Iterator[Check]:
    for file, cause in state_files.unusable_files(state_files.folders(config.folders_of("state"))):
        message, fix = f"{paths.shown(file)} is not a state file: {cause}", "Correct or remove it."
        yield Check(subject="agentgauge", topic="state", status="fault", message=message, fix=fix)


def _pet(config: settings.Settings) -> Iterator[Check]:
    if not config.pet.enabled:
        return
    try:
        pet_file.read()
    except UserError as error:
        fix = error.fix or "Give your user access to it, or move it away to start a new pet."
        message = error.cause.removesuffix(".")
        yield Check(subject="agentgauge", topic="pet", status="fault", message=message, fix=fix)


def _hook_failures() -> Iterator[Check]:
    log = paths.home() / plain_paths.LOG
    lines = log.read_text("utf-8", "replace").splitlines() if log.is_file() else []
    dated = [(from_iso(line.partition(" ")[0]) or 0, line.partition(" hook ")[2]) for line in lines]
    if recent := [(at, text) for at, text in dated if text and at > time.time() - _RECENT]:
        (at, text), failures = recent[-1], plural(len(recent), "hook failure")
        yield Check(
            subject="agentgauge",
            topic="hook-failures",
            status="note",
            count=len(recent),
            message=f"{failures} this week, the last {age(time.time() - at)} ago: {text}",
            fix=f"{paths.shown(log)} has them all. --selftest tries the hooks now.",
        )


def _logs(agent: Agent, tracker: Tracker) -> Iterator[Check]:
    subject, root = agent.name, paths.shown(agent.root)
    for folder in (agent.root, *agent.folders(), *agent.flat_folders()):
        if folder.exists() and not os.access(folder, os.R_OK | os.X_OK):
            message, fix = f"{paths.shown(folder)} cannot be read", "Give your user access to it."
            yield Check(subject=subject, topic="folder", status="fault", message=message, fix=fix)
    if not agent.is_found():
        state = "has no sessions" if agent.root.exists() else "does not exist"
        fix = f"If you use {agent.label}, add its folder to folders.{subject} in config.toml."
        yield Check(
            subject=subject,
            topic="folder",
            status="note",
            message=f"{root} {state}",
            fix=fix,
        )
        return
    known = [one for one in tracker.known.values() if one.agent is agent]
    running = sum(owner is agent for owner in tracker.running.values())
    message = f"{root} has {plural(len(known), 'session')}, {running} running"
    yield Check(subject=subject, topic="sessions", message=message, count=len(known))
    readers = [one.reader for one in known if one.reader]
    yield from _untested_release(agent, {reader.digest.client_version or "" for reader in readers})
    yield from _unknown_windows(agent, [reader.digest for reader in readers])
    errors = {Path(reader.log.path): reader.error for reader in readers if reader.error}
    for file, cause in list((errors | dict(agent.read_errors())).items())[:_MOST_LISTED]:
        message = f"{paths.shown(file)} cannot be read: {cause}"
        yield Check(
            subject=subject,
            topic="log",
            status="fault",
            message=message,
            fix="If this persists, update agentgauge, or restore the file or move it away.",
        )
    if damaged := sorted(
        (reader for reader in readers if reader.broken), key=lambda reader: -reader.broken
    ):
        count = sum(reader.broken for reader in damaged)
        names = ", ".join(paths.shown(Path(reader.log.path)) for reader in damaged[:_MOST_LISTED])
        yield Check(
            subject=subject,
            topic="lines",
            status="note",
            count=count,
            message=f"{plural(count, 'unreadable line')} in this week's logs: {names}",
            fix="The rest was read. If the count keeps growing, update agentgauge.",
        )


def _unknown_windows(agent: Agent, digests: list[Digest]) -> Iterator[Check]:
    config = settings.load()[0]
    measured = ((one.model, context.measure(agent, one, config)) for one in digests)
    models = {model for model, size in measured if model and size.tokens and size.percent is None}
    if models:
        yield Check(
            subject=agent.name,
            topic="window",
            status="note",
            count=len(models),
            message="There is no percentage for a model whose window is unknown: "
            + headline(", ".join(sorted(models))),
            fix=agent.window_advice or "Give its size under [windows] in config.toml.",
        )


def _untested_release(agent: Agent, versions: set[str]) -> Iterator[Check]:
    if newer := [one for one in versions if tested_versions.is_newer_than_tested(agent.name, one)]:
        newest = max(sorted(newer), key=tested_versions.release_number)
        tested = tested_versions.newest_tested(agent.name, newest)
        yield Check(
            subject=agent.name,
            topic="version",
            status="note",
            message=f"{agent.label} {headline(newest)} wrote a log this week, and the newest"
            f" release that agentgauge was tested with is {tested}",
            fix=f"If a figure differs from what {agent.label} shows, update agentgauge.",
        )
