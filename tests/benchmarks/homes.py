"""Large homes, made from the recordings."""

import os
import re
import shutil
import time
import uuid

from tests.support.logs import ClaudeLog, CodexLog
from tests.support.recordings import FOLDER

CLAUDE = next(FOLDER.glob("claude/tools/home/.claude/projects/*/*.jsonl"))
CODEX = next(FOLDER.glob("codex/tools-direct/home/.codex/sessions/*/*/*/*.jsonl"))
CHAT = next(FOLDER.glob("copilot-chat/tools/home/**/chatSessions/*.jsonl"))


def add_old_logs(home, count):
    """Half for each agent, over 50 projects and 336 days."""
    for number in range(count):
        name = uuid.UUID(int=number)
        if number % 2:
            path, source = home / f".claude/projects/-p{number % 100}/{name}.jsonl", CLAUDE
        else:
            month, day = divmod(number // 2 % 336, 28)
            folder = home / f".codex/sessions/2025/{month + 1:02}/{day + 1:02}"
            path, source = folder / f"rollout-2025-01-01T00-00-00-{name}.jsonl", CODEX
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, path)
    age(home)


def add_old_chats(home, count, workspaces):
    """Copilot's chats, in the storage of an editor whose extensions have folders there too."""
    for number in range(count):
        project = number % workspaces
        storage = home / f".local/share/code-server/User/workspaceStorage/{project:032x}"
        for folder in ("chatSessions", f"chatEditingSessions/{number}/contents", "vscode.git"):
            (storage / folder).mkdir(parents=True, exist_ok=True)
        (storage / "workspace.json").write_text(f'{{"folder": "file:///p{project}"}}')
        shutil.copyfile(CHAT, storage / f"chatSessions/{uuid.UUID(int=number)}.jsonl")
    age(home / ".local")


def add_history(home, size):
    """Long sessions of both agents up to that many bytes, in which every request is distinct."""
    ids = re.compile(rb"(?<=msg_)|(?<=resp_)")
    number = written = 0
    while written < size:
        name = uuid.UUID(int=(number := number + 1))
        if number % 2:
            path, source = home / f".claude/projects/-p{number % 20}/{name}.jsonl", CLAUDE
        else:
            path, source = (
                home / f".codex/sessions/2025/01/01/rollout-2025-01-01-{name}.jsonl",
                CODEX,
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        pieces = ids.split(source.read_bytes())
        written += path.write_bytes(
            b"".join((b"%dx%dx" % (number, n)).join(pieces) for n in range(10))
        )


def copy_logs(source, home):
    for folder in (".claude/projects", ".codex/sessions"):
        if (source / folder).is_dir():
            shutil.copytree(source / folder, home / folder)
    age(home)


def age(home):
    month_ago = time.time() - 30 * 86_400
    for path in home.rglob("*.jsonl"):
        os.utime(path, (month_ago, month_ago))


def long_log(home, size):
    """A running session whose log repeats a recorded one up to that many bytes."""
    log = ClaudeLog(root=home / ".claude")
    block = CLAUDE.read_bytes()
    with log.path.open("ab") as file:
        for _ in range(-(-size // len(block))):
            file.write(block)
        os.fsync(file.fileno())
    return log.prompt().reply(50_000).register(os.getpid())


def add_small_logs(home, count):
    """Old sessions of three turns, half for each agent, in which every request is distinct."""
    claude, codex = ClaudeLog("@", root=home / ".claude"), CodexLog(0, root=home / ".codex")
    for tokens in (20_000, 30_000, 40_000):
        claude.prompt().call(tokens, command="ls").result().reply(tokens + 500)
        codex.prompt().call(cmd="ls").result().count(tokens).done()
    claude_text = claude.path.read_text().replace("msg_", "msg_@")
    codex_text = codex.path.read_text().replace(codex.thread, "@")
    claude.path.unlink()
    codex.path.unlink()
    for number in range(count):
        name = str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))
        if number % 2:
            path, text = home / f".claude/projects/-p{number % 100}/{name}.jsonl", claude_text
        else:
            folder = home / f".codex/sessions/2025/01/{number // 2 % 28 + 1:02}"
            path, text = folder / f"rollout-2025-01-01T00-00-00-{name}.jsonl", codex_text
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("@", name))
    age(home)
