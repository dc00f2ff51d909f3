"""Writes a session in the scratch home as Copilot CLI does."""

import itertools
import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from agentgauge.model.times import to_iso

_numbers = itertools.count(1)
_USAGE_TABLE = """
    CREATE TABLE IF NOT EXISTS assistant_usage_events (
        id INTEGER PRIMARY KEY, session_id, agent_id, model, input_tokens, output_tokens,
        cache_read_tokens, total_nano_aiu, initiator, created_at
    )
"""
MODEL = "claude-sonnet-4.6"


class CopilotLog:
    """An old client writes a request only to its table, and a new one to its log too."""

    def __init__(self, session="first", is_old=False, starts=None, **workspace):
        self.session, self.id, self.is_old = session, f"copilot:{session}", is_old
        self.root = Path.home() / ".copilot"
        self.folder = self.root / "session-state" / session
        self.folder.mkdir(parents=True)
        self.path, self.project = self.folder / "events.jsonl", str(Path.home() / "shop")
        self.now = starts or time.time() - 60
        self.describe(**workspace)
        self.add("session.start", context={"cwd": self.project}, copilotVersion="1.0.102")

    def describe(self, **fields):
        lines = (f"{key}: {value}\n" for key, value in ({"cwd": self.project} | fields).items())
        (self.folder / "workspace.yaml").write_bytes("".join(lines).encode())

    def lock(self):
        (file := self.folder / f"inuse.{os.getpid()}.lock").touch()
        return file

    def add(self, line_type, agent=None, **data):
        line = {"type": line_type, "data": data, "id": f"line-{next(_numbers)}"}
        line |= {"timestamp": self._tick()} | ({"agentId": agent} if agent else {})
        with self.path.open("ab") as file:
            file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
        return self

    def prompt(self, text="Fix the cart", **more):
        return self.add("user.message", content=text, **more)

    def reply(self, tokens, text="Done.", agent=None, calls=(), nano=None):
        if not self.is_old:
            usage = {"model": MODEL, "inputTokens": tokens, "outputTokens": 10}
            usage |= {"maxPromptTokens": 100_000, "copilotUsage": {"totalNanoAiu": nano}}
            self.add("session.usage_record", agent, usage=usage)
        self.row(tokens, agent, nano)
        return self.add("assistant.message", agent, model=MODEL, content=text, toolRequests=calls)

    def call(self, tokens, tool, key, agent=None, **arguments):
        call = {"toolCallId": key, "name": tool, "arguments": arguments}
        return self.reply(tokens, "", agent, [call])

    def result(self, key, text="ok", agent=None):
        outcome = {"toolCallId": key, "success": True, "result": {"content": text}}
        return self.add("tool.execution_complete", agent, **outcome)

    def ask(self, key, agent=None):
        about = {"toolCallId": key}
        return self.add("permission.requested", agent, requestId=key, permissionRequest=about)

    def row(self, tokens, agent=None, nano=None, initiator=None):
        values = (self.session, agent, MODEL, tokens, nano, initiator, self._tick())
        with closing(sqlite3.connect(self.root / "session-store.db")) as store, store:
            store.execute("PRAGMA synchronous = OFF")
            store.execute(_USAGE_TABLE)
            query = "INSERT INTO assistant_usage_events VALUES (NULL, ?, ?, ?, ?, 10, 0, ?, ?, ?)"
            store.execute(query, values)

    def _tick(self):
        self.now += 0.01
        return to_iso(self.now)
