"""Has an earlier release use a scratch home, and saves what it wrote as a fixture.

Run `python -m tests.released.record COMMIT tests/released/VERSION.json` on Linux or macOS.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

from tests.support import scripts
from tests.support.logs import ClaudeLog, CodexLog

CONFIG = """version = 1

[thresholds]
warn = 60

[windows]
"claude-*" = 400_000

[prices]
"claude-*" = { input = 1, output = 1 }
"gpt-*" = { input = 2, output = 2 }

[supervisor]
workers = 3
"""
OWN_SETTINGS = '{\n  "statusLine": {"type": "command", "command": "echo mine"},\n  "hooks": {}\n}\n'
AGENT_FOLDERS = (".claude", ".codex", ".gemini", ".qwen", ".qoder", ".local/share/opencode")
_WRITE_PROCESS_RECORD = """
import msgspec, pathlib
from agentgauge.config import places
from agentgauge.supervisor.leash import Note
file = pathlib.Path(places.make_folder("locks"), places.file_name("worker") + ".json")
file.write_bytes(msgspec.json.encode(Note(session=4242, at=1.5, started={4243: 2.5})))
"""


def run(*command, given=""):
    return subprocess.run(
        command, input=given, text=True, check=True, stdout=subprocess.PIPE
    ).stdout


def fire(log, event, **fields):
    agent, _, session = log.id.partition(":")
    payload = {"session_id": session, "transcript_path": str(log.path), "cwd": log.project}
    run("agentgauge-hook", agent, given=json.dumps(payload | {"hook_event_name": event} | fields))


def use(home):
    for folder in (*AGENT_FOLDERS, ".agentgauge/state", ".local/bin"):
        (home / folder).mkdir(parents=True)
    for name in ("agentgauge", "agentgauge-hook"):
        (home / ".local/bin" / name).symlink_to(Path(sys.executable).with_name(name))
    (home / ".claude/settings.json").write_text(OWN_SETTINGS)
    (home / ".agentgauge/config.toml").write_text(CONFIG)
    state = {"version": 1, "sessionId": "42", "host": "mybot", "projectPath": str(home / "shop")}
    state |= {"updatedAt": 1_767_000_000_000, "state": "waiting", "usage": {"tokens": 50_000}}
    (home / ".agentgauge/state/bot.json").write_text(json.dumps(state))
    shop, declined = home / "shop", home / "declined"
    for folder in (shop, declined):
        run("git", "init", "--quiet", "--initial-branch=main", folder)
        run("agentgauge", "task", "add", folder)
    author = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    run("git", "-C", shop, *author, "commit", "--allow-empty", "--message=Start")
    run("agentgauge", "task", "remove", declined)
    # The plugin is written only for a version of opencode that is known.
    opencode = scripts.saying(home / ".local/bin/opencode", "1.19.5")
    run("agentgauge", "install", "--statusline", "--mcp")
    opencode.unlink()

    age = time.time() - 1_767_000_000
    first = ClaudeLog("first", shop, age=age).prompt("Fix the cart").reply(99_900)
    second = ClaudeLog("second", shop, age=age).prompt("Go on").reply(199_900)
    codex = CodexLog(project=shop, age=age).prompt().count(50_000)
    run("agentgauge", "handoff", first.id, "--arm")
    fire(second, "SessionStart", source="clear")
    fire(second, "UserPromptSubmit")
    run("agentgauge", "handoff", second.id, "--arm", "--brief", "-", given="Mend the till.")
    fire(codex, "PermissionRequest", tool_name="Bash")
    run("agentgauge", "usage", "--since", "all")
    run(sys.executable, "-c", _WRITE_PROCESS_RECORD)

    with subprocess.Popen(["agentgauge", "serve", "--port=0"], stdout=subprocess.PIPE) as server:
        try:
            link = httpx.URL(server.stdout.readline().decode().strip())
            body = {"folder": str(shop), "description": "A shop", "testCommand": "true"}
            httpx.post(
                link.join("/api/projects"),
                json=body | {"tasks": [{"subject": "Fix the cart"}]},
                headers={"Authorization": f"Bearer {link.params['token']}"},
            ).raise_for_status()
        finally:
            server.terminate()


def text_of(file):
    if file.suffix != ".db":
        return file.read_text()
    with closing(sqlite3.connect(file)) as database:
        names = ("application_id", "user_version")
        marks = [f"PRAGMA {n} = {database.execute(f'PRAGMA {n}').fetchone()[0]};" for n in names]
        return "\n".join([*marks, *database.iterdump()])


def is_kept(file):
    is_gits = ".git" in file.parts and not (file.match(".git/HEAD") or file.name == "exclude")
    is_passing = "run" in file.parts or file.name.endswith(("-wal", "-shm"))
    return file.is_file() and not (is_gits or is_passing or file.is_symlink())


def main(commit, target):
    target = Path(target).resolve()
    with tempfile.TemporaryDirectory(prefix="release-", dir="/tmp") as scratch:
        code, home = Path(scratch).resolve() / "code", Path(scratch).resolve() / "home"
        run("git", "archive", "--prefix=code/", f"--output={scratch}/code.tar", commit)
        run("tar", "-xf", f"{scratch}/code.tar", "-C", scratch)
        home.mkdir()
        os.chdir(home)
        os.environ.clear()
        os.environ.update(
            HOME=str(home),
            PATH=f"{home}/.local/bin:/usr/bin:/bin",
            PYTHONPATH=str(code / "server"),
            AGENTGAUGE_SYSTEM_ROOT=scratch,
        )
        assert str(code) in run(sys.executable, "-c", "import agentgauge; print(agentgauge)")
        use(home)
        files = {
            str(file.relative_to(home)): text_of(file).split("\n")
            for file in sorted(filter(is_kept, home.rglob("*")))
        }
        recorded = {"commit": commit, "home": str(home), "at": time.time(), "files": files}
        target.write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
