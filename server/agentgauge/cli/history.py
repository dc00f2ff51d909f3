"""Defines `agentgauge history export`, `history import` and `history forget`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentgauge.cli import output, reports
from agentgauge.model.errors import UserError
from agentgauge.model.text import plural
from agentgauge.system import paths

if TYPE_CHECKING:
    from agentgauge.history.machines.importing import Imported

# An import of this many records takes a few seconds.
_MANY_RECORDS = 50_000


@click.group()
def history() -> None:
    """Join the spend of several machines."""


@history.command()
@click.argument("file", type=click.Path(readable=False), required=False)
@click.option(
    "--names/--no-names",
    default=None,
    help="Include titles, folders, branches, commits and pull requests. Default: yes.",
)
@click.option("--own-only", is_flag=True, help="Leave out what was imported from other machines.")
@click.option("--new-id", is_flag=True, help="Become a separate machine, after cloning a disk.")
def export(file: str | None, names: bool | None, own_only: bool, new_id: bool) -> None:
    """Write the history to FILE, for another machine to import.

    If FILE is a folder, the file is named after this machine. The default is history.folder in
    config.toml. A name that ends in .gz gives a compressed file.
    """
    from agentgauge.config.settings import load_strictly
    from agentgauge.history import database, index
    from agentgauge.history.branches import index as branches
    from agentgauge.history.machines import exporting, identity
    from agentgauge.history.totals import Selection

    # The defaults would export names that a broken config.toml asks to leave out.
    settings = load_strictly()
    target = Path(os.path.expanduser(file)) if file else settings.history.folder_path
    if target is None:
        raise click.UsageError("name a file or a folder, or set history.folder in config.toml")
    if file == "-":
        raise click.UsageError("an export cannot go to standard output, so name a file")
    folder = target if not file or file.endswith(("/", os.sep)) else target.parent
    if not os.path.isdir(folder):
        raise UserError(f"The folder {paths.shown(folder)} does not exist.")
    names = settings.history.export_names if names is None else names
    if settings.history.export and settings.history.export_names and not names:
        _refuse_own_folder(target, settings.history.folder_path)
    with database.opened() as connection:
        identity.own_id(connection, renew=new_id)
        with reports.progress_bar() as progress:
            warnings = index.update(connection, settings, progress, in_parallel=True)
            if names:
                warnings += branches.update(connection, settings, Selection(), progress)
        for warning in dict.fromkeys(warnings):
            output.warn(warning)
        done = exporting.export(
            connection, settings, target, exporting.Contents(names, not own_only)
        )
    others = len(done.machines) - 1
    whose = done.machines[0].name + (f" and {plural(others, 'other machine')}" if others else "")
    output.say(
        f"Exported {plural(done.requests, 'request')} of {whose} to {paths.shown(done.path)},"
        f" {'with' if names else 'without'} titles, folders and branches."
    )


def _refuse_own_folder(target: Path, folder: Path | None) -> None:
    if folder and os.path.realpath(folder) in map(os.path.realpath, (target, target.parent)):
        raise UserError(
            f"history.export keeps an export with names in {paths.shown(folder)}",
            fix="To leave them out there, set history.export_names = false in config.toml.",
        )


@history.command("import")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False)
)
def import_files(files: tuple[str, ...]) -> None:
    """Add other machines' exports to the history.

    Each request counts once, however often it is imported. A folder stands for the files in it.
    If one file is bad, none is imported.
    """
    from agentgauge.history import database, index, lock
    from agentgauge.history.machines import identity, importing

    checked = _checked(files)
    settings = output.load_settings()
    with database.opened() as connection:
        with reports.progress_bar() as progress:
            # The local logs come first, so that what they have is not reported as new.
            for warning in index.update(connection, settings, progress, in_parallel=True):
                output.warn(warning)
            with lock.held(lambda: progress(0, 0)):
                results = importing.import_checked(connection, checked)
        labels = identity.labels(connection, settings)
    for result in results:
        output.say(f"{paths.shown(result.path)}, from {labels[result.machine]}: {_effect(result)}.")
    output.say("`agentgauge usage --by machine` shows each machine's share.")


def _checked(names: tuple[str, ...]) -> list[Path]:
    from agentgauge.history.machines import export_file, folder

    files: list[Path] = []
    for path in (Path(os.path.expanduser(name)) for name in names):
        found = list(folder.files_in(path)) if os.path.isdir(path) else [path]
        if not found:
            raise UserError(f"{paths.shown(path)} has no files. Nothing was imported.")
        files += found
    refusals, records = [], 0
    for path in files:
        try:
            records += export_file.check(path)
        except UserError as error:
            refusals.append(str(error))
    if refusals:
        raise UserError("\n".join([*refusals, "Nothing was imported."]))
    if records >= _MANY_RECORDS:
        output.warn(f"Importing {records:,} records. Reports of spend wait until that is done.")
    return files


def _effect(result: "Imported") -> str:
    effects = []
    if result.added > 0:
        effects.append(plural(result.added, "new request"))
    elif result.added < 0:
        effects.append(f"{plural(-result.added, 'request')} fewer")
    if (known := result.changed - abs(result.added)) > 0:
        effects.append(f"{known:,} already counted or corrected")
    return ", ".join(effects) or "nothing new"


@history.command()
@click.argument("machine")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget(machine: str, yes: bool) -> None:
    """Take an imported machine out of the history.

    MACHINE is its name in `usage --by machine`. Importing its export again brings it back.
    """
    from agentgauge.config.settings import load_strictly
    from agentgauge.history import database, lock
    from agentgauge.history.machines import forgetting

    # The defaults would hide the folder of exports that a broken config.toml names.
    settings = load_strictly()
    with database.opened() as connection:
        found = forgetting.machine_named(connection, settings, machine)
        forgetting.check_folder(settings, found)
        if not yes:
            _confirm(machine, forgetting.requests_of(connection, found))
        with reports.progress_bar() as progress, lock.held(lambda: progress(0, 0)):
            fewer = forgetting.forget(connection, found)
    output.say(f"Forgot {machine}. The history has {plural(max(0, fewer), 'request')} fewer.")


def _confirm(machine: str, requests: int) -> None:
    loss = f"The history has {plural(requests, 'request')} of {machine}"
    loss += ", which only an export can bring back"
    if not (sys.stdin and sys.stdin.isatty()):
        raise UserError(loss, fix="To forget that machine, add --yes.")
    if not output.confirm(f"{loss}. Forget that machine?"):
        raise UserError("Nothing was changed.")
