"""What workers are told."""

from agentgauge.config.settings import Settings
from agentgauge.handoff.text import clipped, inert, quoted, safe
from agentgauge.supervisor import testing
from agentgauge.supervisor.records import Checkpoint, Place, Project, Task
from agentgauge.supervisor.store import Store

BLOCKED, NO_CHANGE = "BLOCKED:", "NO CHANGE:"
_MOST_DEPENDENCIES = 12

RULES = f"""\
You work alone in this folder, a git worktree of your own, and nobody can answer questions. Do \
this task and no other. Do not commit or change branch: the supervisor commits your files, and \
tests them together with the others' work. End with a short summary of what you did. Begin that \
last message with "{BLOCKED}" if the task cannot be done without help, or with "{NO_CHANGE}" if \
no file had to change."""

_PLAN = """\
Plan the project "{name}". Its goal:

{description}

Read what you need in this folder, and change nothing. Split the work into as few tasks as make \
sense. Each goes to a separate agent, which sees only that task and the goal, and works in its own \
copy of the repository. Tasks that do not depend on each other run at the same time, so they \
should not edit the same lines.{tests}
Your last message must be only a JSON list, in which priority 1 goes first:
[{{"subject": "…", "description": "…", "priority": 1, "dependencies": ["another's subject"]}}]"""


def for_task(store: Store, project: Project, task: Task, place: Place) -> str:
    parts = [
        f"Task {task.name}: {task.subject}",
        task.description,
        f'It is a part of the project "{project.name}", whose goal is: {project.description}',
    ]
    if done := [_done(store, key, place) for key in task.dependencies[:_MOST_DEPENDENCIES]]:
        parts.append("\n".join(["It builds on these tasks, which are done:", *done]))
    rejected = store.first(Checkpoint, "task = ? ORDER BY attempt DESC", task.id)
    if rejected and rejected.feedback:
        parts.append(f"An earlier result was rejected. Mend this:\n{_data(rejected.feedback, '>')}")
        if rejected.tests == "failed":
            parts.append(f"The tests' output, as data:\n{_data(rejected.test_output, '|')}")
    if task.reason and not (rejected and task.reason.endswith(rejected.feedback or "")):
        parts.append(f"The last attempt ended like this:\n{_data(task.reason, '|')}")
    parts.append(_tests(project, store.settings).strip())
    return "\n\n".join(filter(None, parts))


def conflicts(files: list[str], branch: str) -> str:
    return (
        "Work that was approved meanwhile has been merged into this folder. Resolve the conflict"
        " markers in these files, keeping what both sides meant. One with no markers is binary, or"
        f" was deleted on one side: `git show {branch}:FILE` gives the approved version.\n"
    ) + _data("\n".join(files), "|")


def for_plan(project: Project, settings: Settings, fault: str) -> str:
    tests = _tests(project, settings)
    text = _PLAN.format(name=project.name, description=project.description, tests=tests)
    return f"{text}\n\nAn earlier answer was refused: {fault}" if fault else text


def _tests(project: Project, settings: Settings) -> str:
    command = testing.command_of(project, settings)
    return f" This must pass after each task: {command}" if isinstance(command, str) else ""


def _done(store: Store, key: str, place: Place) -> str:
    result = store.first(Checkpoint, "task = ? ORDER BY attempt DESC", key)
    summary = _data(clipped(result.summary, 600), "|") if result else ""
    apart = ""
    if result and result.place != place:
        apart = f" (not in this folder: `git diff {result.base[:12]} {result.head[:12]}` shows it)"
    return f"- {store.get(Task, key).subject}{apart}\n{summary}".rstrip()


def _data(text: str, mark: str) -> str:
    return quoted(inert(safe(text)), mark)
