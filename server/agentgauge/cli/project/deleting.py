"""`agentgauge project delete`: says what would be lost, asks, and deletes."""

import sys

from agentgauge.cli import output
from agentgauge.model.errors import UserError
from agentgauge.supervisor.service import deletion
from agentgauge.supervisor.service.deletion import Deletion, UnmergedWorkError
from agentgauge.supervisor.store.database import Store
from agentgauge.supervisor.store.records import short


def run(store: Store, project_id: str, yes: bool, as_json: bool) -> None:
    try:
        done = deletion.delete(store, project_id, confirmed=yes)
    except UnmergedWorkError as error:
        if as_json or not (sys.stdin and sys.stdin.isatty()):
            raise UserError(
                f"{_unmerged(error.unmerged)}\nNothing was deleted. To delete that work too:"
                f" agentgauge project delete {project_id} --yes"
            ) from None
        _ask(deletion.plan(store, project_id))
        done = deletion.delete(store, project_id, confirmed=True)
    if as_json:
        output.print_json(done)
        return
    output.say(f"Deleted {done.project.name} ({done.project.id}).")
    for sentence in done.kept:
        output.say(sentence)


def _ask(plan: Deletion) -> None:
    for worker in plan.workers:
        output.say(f"{worker.name} is working on {short(worker.task or '')}, and will be stopped.")
    for line in _unmerged(plan.unmerged).splitlines():
        output.say(line)
    if not output.confirm(f"Delete project {plan.project.id} with that work?"):
        raise UserError("Nothing was deleted.")


def _unmerged(found: list[deletion.UnmergedWork]) -> str:
    lines = (f"  {one.name}: {one.detail}" for one in found)
    return "\n".join(["The project has work that none of your branches holds:", *lines])
