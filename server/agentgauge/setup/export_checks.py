"""Checks the folder of other machines' exports for `agentgauge doctor`."""

from collections.abc import Iterator
from functools import partial

from agentgauge.config.settings import Settings
from agentgauge.history import database
from agentgauge.history.machines import folder
from agentgauge.model.errors import UserError
from agentgauge.model.text import plural
from agentgauge.setup.checks import Check
from agentgauge.system import paths


def examine(settings: Settings) -> Iterator[Check]:
    if (path := settings.history.folder_path) is None:
        return
    check = partial(Check, subject="agentgauge", topic="exports")
    try:
        files = folder.files_in(path)
        with database.opened() as history:
            problems = folder.problems(history, files)
    except UserError as error:
        yield check(status="fault", message=error.cause, fix=error.fix or "Try again.")
        return
    count = len(files) - len(problems)
    message = f"{paths.shown(path)} has {plural(count, 'export')}"
    if count:
        yield check(message=message, count=count)
    else:
        fix = "Run `agentgauge history export` on each machine, or set history.export there."
        yield check(status="note", message=message, count=count, fix=fix)
    for problem in problems:
        fix = "Let it finish syncing, export it again, or move it out of the folder."
        yield check(status="note", message=problem.removesuffix("."), fix=fix)
