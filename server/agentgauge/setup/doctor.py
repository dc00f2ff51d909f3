"""What works, what does not, and the mend."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from agentgauge.agents.base import Agent
from agentgauge.config import paths, places, settings
from agentgauge.live import state_files
from agentgauge.live.tracker import Tracker
from agentgauge.model.errors import UserError
from agentgauge.model.session import Wire
from agentgauge.model.times import age, from_iso
from agentgauge.setup import commands, hooks, json_hooks
from agentgauge.setup.hooks import HookInstaller
from agentgauge.setup.plugin import PluginInstaller

_RECENT = 7 * 86_400
_MOST_LISTED = 3


class Check(Wire, frozen=True, kw_only=True):
    """`note` is something that could be better, and `fault` something that is broken."""

    subject: str
    topic: str
    status: Literal["ok", "note", "fault"] = "ok"
    message: str
    mend: str | None = None
    count: int | None = None


class Report(Wire, frozen=True, kw_only=True):
    version: int = 1
    ok: bool
    checks: tuple[Check, ...]


def examine(selftest: bool = False) -> Report:
    chosen, fault = settings.load()
    checks = [_settings(fault), *_hook_failures(), *_state_files(chosen)]
    tracker = Tracker.of(chosen)
    tracker.rescan(time.time() - _RECENT)
    while tracker.fill_one():
        pass
    installers = hooks.installers(chosen)
    for agent in tracker.agents:
        checks += _logs(agent, tracker)
        for installer in installers:
            same = (installer.agent.name, installer.agent.root) == (agent.name, agent.root)
            if same and installer.is_found and isinstance(installer, HookInstaller):
                checks += _hooks(installer, selftest)
            elif same and installer.is_found and isinstance(installer, PluginInstaller):
                checks += _plugin(installer, selftest)
    return Report(ok=all(check.status != "fault" for check in checks), checks=tuple(checks))


def _settings(fault: str | None) -> Check:
    file = paths.settings_file()
    if fault:
        return Check(
            subject="agentgauge",
            topic="config",
            status="fault",
            message=fault,
            mend="Correct the file.",
        )
    state = "is valid" if file.exists() else "is absent, so the defaults apply"
    return Check(subject="agentgauge", topic="config", message=f"{paths.shown(file)} {state}")


def _state_files(chosen: settings.Settings) -> Iterator[Check]:
    for file, cause in state_files.faults(state_files.folders(chosen.folders_of("state"))):
        message, mend = f"{paths.shown(file)} is not a state file: {cause}", "Correct or remove it."
        yield Check(subject="agentgauge", topic="state", status="fault", message=message, mend=mend)


def _hook_failures() -> Iterator[Check]:
    log = paths.home() / places.LOG
    lines = log.read_text("utf-8", "replace").splitlines() if log.is_file() else []
    dated = [(from_iso(line.partition(" ")[0]) or 0, line.partition(" hook ")[2]) for line in lines]
    if recent := [(at, text) for at, text in dated if text and at > time.time() - _RECENT]:
        (at, text), failures = recent[-1], _some(len(recent), "hook failure")
        yield Check(
            subject="agentgauge",
            topic="hook-failures",
            status="note",
            count=len(recent),
            message=f"{failures} this week, the last {age(time.time() - at)} ago: {text}",
            mend=f"{paths.shown(log)} has them all. --selftest tries the hooks now.",
        )


def _logs(agent: Agent, tracker: Tracker) -> Iterator[Check]:
    subject, root = agent.name, paths.shown(agent.root)
    if not agent.root.exists():
        mend = f"If you use {agent.label}, add its folder to folders.{subject} in config.toml."
        yield Check(
            subject=subject,
            topic="folder",
            status="note",
            message=f"{root} does not exist",
            mend=mend,
        )
        return
    for folder in (agent.root, *agent.folders()):
        if folder.exists() and not os.access(folder, os.R_OK | os.X_OK):
            message, mend = f"{paths.shown(folder)} cannot be read", "Give your user access to it."
            yield Check(subject=subject, topic="folder", status="fault", message=message, mend=mend)
    known = [one for one in tracker.known.values() if one.agent is agent]
    running = sum(owner is agent for owner in tracker.running.values())
    message = f"{root} has {_some(len(known), 'session')}, {running} running"
    yield Check(subject=subject, topic="sessions", message=message, count=len(known))
    trails = [one.trail for one in known if one.trail]
    faults = {Path(trail.log.path): trail.fault for trail in trails if trail.fault}
    for file, cause in list((faults | dict(agent.faults())).items())[:_MOST_LISTED]:
        message = f"{paths.shown(file)} cannot be read: {cause}"
        yield Check(
            subject=subject,
            topic="log",
            status="fault",
            message=message,
            mend="If it stays so, update agentgauge, or restore the file or move it away.",
        )
    if damaged := sorted((t for t in trails if t.broken), key=lambda t: -t.broken):
        count = sum(trail.broken for trail in damaged)
        names = ", ".join(paths.shown(Path(trail.log.path)) for trail in damaged[:_MOST_LISTED])
        yield Check(
            subject=subject,
            topic="lines",
            status="note",
            count=count,
            message=f"{_some(count, 'unreadable line')} in this week's logs: {names}",
            mend="The rest was read. If the count keeps growing, update agentgauge.",
        )


def _hooks(installer: HookInstaller, selftest: bool) -> Iterator[Check]:
    subject = installer.agent.name
    install = f"Run `agentgauge install {subject}`."

    def fault(topic: str, message: str, mend: str) -> Check:
        return Check(subject=subject, topic=topic, status="fault", message=message, mend=mend)

    try:
        installed = installer.installed()
    except UserError as error:
        yield fault("hooks", str(error), "Correct the file.")
        return
    if not installed:
        message = "Hooks are not installed. The gauge works without them"
        yield Check(subject=subject, topic="hooks", status="note", message=message, mend=install)
        return
    file = paths.shown(installed[0].file)
    if dead := next(filter(json_hooks.is_dead, installed), None):
        yield fault("hooks", f"{file} runs {json_hooks.program_of(dead)}, which is gone", install)
    elif missing := installer.missing():
        yield fault("hooks", f"{file} has no hook for {', '.join(missing)}", install)
    else:
        yield Check(subject=subject, topic="hooks", message=f"Hooks are installed in {file}")
    match installer.agent.hook_obstacle(installed, installer.version):
        case (message, mend):
            yield fault("trust", message, mend)
        case None if installer.table.next_step:
            yield Check(subject=subject, topic="trust", message="Nothing keeps them from running")
    for command in sorted({str(hook.handler["command"]) for hook in installed}) if selftest else ():
        yield _selftest(subject, command, installer.table.windows_shell)


def _plugin(installer: PluginInstaller, selftest: bool) -> Iterator[Check]:
    subject, file = installer.agent.name, paths.shown(installer.file)
    install = f"Run `agentgauge install {subject}`."
    check = partial(Check, subject=subject, topic="hooks")
    try:
        installed, program = installer.is_installed(), installer.hook_program()
    except UserError as error:
        yield check(status="fault", message=str(error), mend="Correct the file.")
        return
    if installer.is_foreign():
        message = f"{file} is not ours, so the plugin cannot be installed"
        yield check(status="note", message=message, mend=f"Rename it. {install}")
    elif not installed:
        message = "The plugin is not installed. The gauge works without it"
        yield check(status="note", message=message, mend=install)
    elif danger := installer.danger():
        mend = f"Update {installer.agent.label}, or run `agentgauge uninstall {subject}`."
        yield check(status="fault", message=f"{file}: {danger}", mend=mend)
    elif program and not commands.exists(program):
        yield check(status="fault", message=f"{file} runs {program}, which is gone", mend=install)
    elif not installer.is_current():
        yield check(status="note", message=f"{file} is edited or out of date", mend=install)
    else:
        yield check(message=f"The plugin is installed in {file}")
    if selftest and installed and program:
        yield _selftest(
            subject, commands.command_line(program, subject, "powershell"), "powershell"
        )


def _selftest(subject: str, command: str, windows_shell: str) -> Check:
    check = partial(Check, subject=subject, topic="selftest")
    if cause := _try_hook(command, windows_shell):
        mend = f"Run `agentgauge install {subject}`."
        return check(status="fault", message=f"`{command}` {cause}", mend=mend)
    return check(message="The hook ran and its signal arrived")


def _try_hook(command: str, windows_shell: str) -> str | None:
    """Runs a hook as its agent would. Its event means nothing, so no session appears."""
    session = f"selftest-{os.urandom(6).hex()}"
    payload = json.dumps({"session_id": session, "hook_event_name": "SelfTest"}).encode()
    shell = windows_shell if os.name == "nt" else "/bin/sh"
    try:
        done = subprocess.run(
            [shell, "-c", command],
            input=payload,
            cwd=tempfile.gettempdir(),
            capture_output=True,
            timeout=20,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"did not run: {error}"
    arrived = list((paths.home() / places.SIGNALS).glob(f"*{session}*"))
    for signal in arrived:
        signal.unlink()
    if done.returncode or done.stdout:
        said = (done.stderr or done.stdout).decode("utf-8", "replace").strip().rpartition("\n")[2]
        return f"exited with {done.returncode} and said: {said}"
    return None if arrived else f"left no signal: is {paths.shown(paths.home())} writable?"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
