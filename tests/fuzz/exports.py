"""An export is refused with a cause, or every report can be made from it."""

import hashlib
import os
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC
from functools import cache
from pathlib import Path
from typing import get_args

import msgspec

from agentgauge.config.settings import Price, Settings
from agentgauge.history import database, usage
from agentgauge.history.machines import export_file, importing, records
from agentgauge.history.totals import Selection

SETTINGS = Settings(prices={"*": Price(input=1, output=5)})


def seeds():
    at, session = 1.8e9, "codex:a"
    steps = [
        records.Step("move", at, "/repo", "work"),
        records.Step("commit", at, "/repo", "work", "abc123", "Fix it"),
        records.Step("pullRequest", at, "/repo", "work", number=1, url="https://example.com/1"),
    ]
    content = [
        records.RequestRecord(0, 1, "codex:1/9", session, at, "m", 5, 4, 3, 2, 1, 1, 1, 0.5),
        records.UnloggedRecord(0, 1, "codex:search:1", session, at, "m", "search", 1, 1),
        records.RemovalRecord(0, 2, "codex:2", "requests"),
        records.OriginRecord("codex:1/9", "codex:b", at, "9", 5, 4, 1),
        records.SessionRecord(0, 1, session, "codex:b", "Fix it", "/repo", "/repo", "work"),
        records.SessionRecord(0, 1, "codex:b", session),
        records.GitRecord(0, 1, session, at, steps),
    ]
    machine = records.Machine("0" * 20, "laptop", 2)
    header = records.Header(records.FORMAT, 1, len(content), [machine])
    yield b"\n".join(map(msgspec.json.encode, [header, *content]))


def check(data):
    """Adds the right checksum, without which no change would get past the check."""
    empty, file = _empty_history_and_file()
    data += b"\n"
    end = records.End(hashlib.sha256(data).hexdigest())
    file.write_bytes(data + msgspec.json.encode(end) + b"\n")
    try:
        export_file.check(file)
    except export_file.RefusedFileError:
        return
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as history:
        empty.backup(history)
        importing.import_checked(history, [file])
        for by in get_args(usage.By):
            msgspec.json.encode(usage.report(history, SETTINGS, by, Selection(), UTC))


@cache
def _empty_history_and_file():
    folder = os.environ["AGENTGAUGE_HOME"] = tempfile.mkdtemp(dir=os.environ["HOME"])
    empty = sqlite3.connect(":memory:")
    with database.opened() as history:
        history.backup(empty)
    return empty, Path(folder, "export.jsonl")
