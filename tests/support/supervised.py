"""A repository, and projects in it whose workers are stand-ins."""

import json
import os
import sys
import time
from pathlib import Path

import psutil

from agentgauge.supervisor.service import merge_queue, projects, virtual_workers
from agentgauge.supervisor.service.task_list import convert
from agentgauge.supervisor.store.records import Checkpoint
from tests.support import forked
from tests.support.product import configure, git, run, valid
from tests.support.systems import not_on_windows

STAND_IN = [sys.executable, str(Path(__file__).with_name("stand_in.py"))]
# This adds a line to the file `list` or, if that has a conflict, keeps both sides.
ADD_A_LINE = (
    "grep -qsx {0} list || echo {0} >> list; grep -v '^[<=>]' list > list.new; mv list.new list"
)
needs_posix_shell = not_on_windows("Its tasks and tests are commands for a POSIX shell")


def repository(folder, **files):
    folder.mkdir()
    git(folder, "init", "--quiet", "--initial-branch=main")
    for name, text in ({"README": "A shop\n"} | files).items():
        (folder / name).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message=Start")
    return folder


def settings(more="", **values):
    values = {"retry_seconds": 0.01} | values
    lines = [f"{key} = {json.dumps(value)}" for key, value in values.items()]
    commands = f"[supervisor.commands]\ncodex = {json.dumps(STAND_IN)}"
    return "\n".join(["[supervisor]", *lines, commands, more])


def use_stand_in(more="", **values):
    configure(settings(more, **values))


def task(subject, script=None, *dependencies, **more):
    """By default, its worker writes a file named like it."""
    description = f"run: {script or f'echo {subject} > {subject}'}"
    return {"subject": subject, "description": description, "dependencies": dependencies, **more}


def create(store, folder, *tasks, **options):
    drafts = convert(json.loads(json.dumps(tasks))) if tasks else None
    new = projects.NewProject(folder=str(folder), description="A shop", tasks=drafts, **options)
    return projects.create(store, new, running=True)


def block_a_task(store, folder, subject):
    """Creates a project whose one task is blocked, and returns the task."""
    return _reported(store, folder, subject, "blocked", "Which rate applies?")


def submit_a_task(store, folder, subject):
    """Creates a project whose one task awaits review, and returns the checkpoint."""
    project = _reported(store, folder, subject, "done", "It is done.").project
    merge_queue.process(store, project)
    return store.in_project(Checkpoint, project)[0]


def _reported(store, folder, subject, progress, note):
    project = create(store, folder, task(subject), no_tests=True)
    virtual_workers.bind(store, project.id, session := f"codex:{project.id}")
    virtual_workers.next_task(store, session)
    return virtual_workers.report(store, session, None, progress, note)


def arguments(folder, *tasks, test="true", review="auto", workers=2):
    words = ["project", "run", "-d", str(folder), "-D", "A shop", "--tasks", json.dumps(tasks)]
    return [*words, "--test", test, "--review", review, "--workers", str(workers)]


def start(spawn, *words):
    with open(os.devnull, "r+") as nothing:
        streams = {"stdin": nothing, "stdout": nothing, "stderr": sys.__stderr__}
        return spawn(["agentgauge", *words], launch=forked.start, **streams)


def status():
    """Of the latest project."""
    listed = valid("projects", json.loads(run("project", "list", "--all", "--json").stdout))
    key = listed["projects"][0]["project"]["id"]
    return valid("project", json.loads(run("project", "status", key, "--json").stdout))


def kinds(store, task=None):
    query = "SELECT kind FROM messages WHERE task LIKE ? OR ? IS NULL ORDER BY id"
    return [kind for (kind,) in store.connection.execute(query, (f"%-{task}", task))]


def files(folder, branch):
    names = git(folder, "ls-tree", "-r", "--name-only", branch).splitlines()
    return {name: git(folder, "show", f"{branch}:{name}") for name in names if name != "README"}


def prompts(home):
    return [json.loads(line)["prompt"] for line in (home / "prompts.jsonl").open()]


def running_in(folder):
    found = []
    for process in psutil.process_iter(["cwd", "status"]):
        cwd, state = process.info["cwd"] or "", process.info["status"]
        if cwd.startswith(str(folder)) and state != psutil.STATUS_ZOMBIE:
            found.append(process)
    return found


def until(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came to that"
        time.sleep(0.05)
    return value
