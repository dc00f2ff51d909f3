"""What must hold for any bytes. Each target comes with inputs to start from."""

import io
import json
import sqlite3
from contextlib import closing

import msgspec

from agentgauge.agents.claude.log import Transcript as ClaudeLog
from agentgauge.agents.cline import messages as cline_messages
from agentgauge.agents.cline import session as cline
from agentgauge.agents.cline.manifest import Manifest
from agentgauge.agents.cline.parser import Setting
from agentgauge.agents.cline.tasks import items as cline_items
from agentgauge.agents.cline.tasks import log as cline_tasks
from agentgauge.agents.cline.tasks.task_list import Listed
from agentgauge.agents.codex.log import Rollout
from agentgauge.agents.copilot.log import EventLog as CopilotLog
from agentgauge.agents.copilot_chat import chat as copilot_chat
from agentgauge.agents.copilot_chat.events import ChatEvents
from agentgauge.agents.copilot_chat.journal import Replay
from agentgauge.agents.gemini.log import Chat
from agentgauge.agents.opencode import log as opencode
from agentgauge.agents.opencode.messages import Row
from agentgauge.agents.parsing import lines, records
from agentgauge.agents.pi.log import SessionFile as PiLog
from agentgauge.agents.qoder.log import Transcript as QoderLog
from agentgauge.agents.qwen.log import Transcript as QwenLog
from agentgauge.conversation.timeline import Timeline
from agentgauge.handoff.dialogue import Dialogue
from agentgauge.handoff.items import for_brief
from agentgauge.handoff.notes import gather
from agentgauge.history.prices import PriceList
from agentgauge.history.rates import Rate
from agentgauge.model.digest import Digest
from agentgauge.model.events import Topic
from agentgauge.model.times import to_iso
from agentgauge.setup import json_hooks, task_file
from agentgauge.setup.editing.jsonc import Document
from agentgauge.waste.analysis import findings_in
from tests.fuzz import exports
from tests.support.recordings import FOLDER

PRICES = PriceList({"claude-sonnet-4-6": {"": [Rate(0, 0, 3, 0.3, 3.75, 6, 15)]}})
LOGS = {
    "claude": ClaudeLog("s", "s.jsonl"),
    "codex": Rollout("s", "s", "s.jsonl", lambda _: None),
    "gemini": Chat("s", "absent/chats/s.jsonl"),
    "qwen": QwenLog("s", "s.jsonl"),
    "qoder": QoderLog("s", "s.jsonl"),
    "copilot": CopilotLog("s", "s.jsonl"),
    "pi": PiLog("s", "s.jsonl"),
}
HANDLER = {"type": "command", "command": "/bin/agentgauge-hook claude"}
NAMES = [*LOGS, "copilot-chat", "opencode", "kilo", "cline", "cline-task", "jsonc", "export"]


def check(name, data):
    if name == "jsonc":
        _splice(data.decode("utf-8", "replace"))
    elif name == "export":
        exports.check(data)
    elif name.startswith("cline"):
        _fold(_cline_session(data) if name == "cline" else _cline_task(data))
    elif name == "copilot-chat":
        _fold(_journal(data))
    elif name == "kilo":
        _fold(_rows_with_parts(data))
    else:
        _fold(_rows(data) if name == "opencode" else _lines(LOGS[name], data))
        if name == "claude":
            _fold(_lines(LOGS[name], data, {Topic.SPEND, Topic.OUTLINE}))


def seeds(name):
    if name == "export":
        yield from exports.seeds()
    if name == "jsonc":
        yield b'\xef\xbb\xbf// a\r\n{"hooks": {"Stop": [{"hooks": [{"command": "x"},]} /* b */]},}'
        yield b'{\n\t"version": "2.0.0",\n\t"tasks": [{"label": "a\\"b"} // c\n]}'
    for file in FOLDER.glob("opencode/v2-*/opencode.sql") if name == "opencode" else ():
        rows = (row for row in file.read_bytes().splitlines() if b'"session_message"' in row[:40])
        yield b"\n".join(row[row.find(b"{") : row.rfind(b"}") + 1] for row in rows)
    for file in FOLDER.glob("kilo/*/kilo.sql") if name == "kilo" else ():
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(file.read_text("utf-8"))
            query = """SELECT data FROM (SELECT id AS message, '' AS part, data FROM message
                UNION SELECT message_id, id, data FROM part) ORDER BY message, part"""
            yield "\n".join(data for (data,) in database.execute(query)).encode()
    for file in FOLDER.glob("cline/*/home/**/sessions/*/*.*.json") if name == "cline" else ():
        yield msgspec.json.format(file.read_bytes(), indent=-1)
    if name == "cline-task":
        yield from map(msgspec.json.encode, _cline_task_seeds())
    if name == "copilot-chat":
        # A journal's lines are long, and mean little without those before them.
        yield from (file.read_bytes() for file in FOLDER.glob(f"{name}/*/home/**/*.jsonl"))
    for file in FOLDER.glob(f"{name}/*/home/**/*.jsonl"):
        short = [line for line in file.read_bytes().splitlines() if len(line) < 3000]
        yield from (b"\n".join(short[start : start + 8]) for start in range(0, len(short), 6))


def _lines(log, data, topics=frozenset(Topic)):
    parsers, events = log.parsers(topics), []
    for chunk in lines.split(io.BytesIO(data), 0, False, None):
        for line in chunk.lines:
            records.parse(parsers, line, events)
    return events


def _cline_session(data):
    """Reads the bytes as the messages and as the compaction, since the two are alike."""
    raws = cline_messages.split(data)[0]
    setting = Setting(
        Manifest(status=("running", "pending", "idle", "failed")[len(data) % 4]),
        compacted=cline.compaction_in(data.decode("utf-8", "replace")),
        from_task=cline_messages.count_from_task(data, raws),
    )
    return [event for batch in cline.batches(raws, set(Topic), setting) for event in batch.events]


def _cline_task_seeds():
    change = "------- SEARCH\n1\n=======\n2\n+++++++ REPLACE"
    sent = "[replace_in_file for 'a'] Result:\nok\n# Current Working Directory (/a) Files"
    request = ("say", "api_req_started", json.dumps({"request": sent, "tokensIn": 9}))
    for row in (
        ("ask", "tool", json.dumps({"tool": "editedExistingFile", "path": "a", "content": change})),
        ("say", "tool", json.dumps({"tool": "summarizeTask", "content": "So far"})),
        ("ask", "use_mcp_server", json.dumps({"serverName": "a", "toolName": "b"})),
        ("ask", "followup", json.dumps({"question": "Why?"})),
        ("ask", "command", "make"),
        ("say", "task_progress", "- [x] Read\n- [ ] Fix"),
    ):
        rows = enumerate([("say", "task", "Fix it"), request, row, request], 1_700_000_000_000)
        yield [{"ts": ts, how: kind, "text": text} for ts, (how, kind, text) in rows]


def _cline_task(data):
    parsers, events = cline_tasks.parsers_for(set(Topic), "1", Listed()), []
    for raw in cline_items.split(data)[0]:
        records.parse(parsers, bytes(raw), events)
    return events


def _journal(data):
    replay = Replay(copilot_chat.shape(with_text=True))
    for line in data.splitlines():
        records.parse([replay], line, [])
    turns = ChatEvents(set(Topic), "/repo", 1.8e9).by_turn(replay)
    return [event for events in turns for event in events]


def _rows(data):
    kinds = {b'"text"': "user", b'"outcome"': "idle", b'"reason"': "compaction"}
    rows = [
        Row(place, str(place), next((k for m, k in kinds.items() if m in line), "assistant"), line)
        for place, line in enumerate(data.splitlines())
    ]
    rows = [row._replace(type="assistant") if b'"tokens"' in row.data else row for row in rows]
    return opencode._Reader(set(Topic)).events(rows)


def _rows_with_parts(data):
    """Reads the layout of Kilo and opencode 1.x, with a message's parts on the lines after it."""
    messages = []
    for line in data.splitlines():
        if b'"role"' in line or not messages:
            messages.append((line, []))
        else:
            messages[-1][1].append(line)
    rows = [Row(n, str(n), None, line, parts.copy) for n, (line, parts) in enumerate(messages)]
    return opencode._Reader(set(Topic)).events(rows)


def _fold(events):
    """No feature may fail on the events, and each must be fit to store and to send."""
    digest, timeline = Digest(), Timeline(events)
    digest.fold(events)
    findings = [one for part in timeline.spans for one in findings_in("a:b", part, PRICES)]
    notes = gather(events, "/repo")
    items = list(for_brief(notes, Dialogue(notes))) if notes.turns else []
    msgspec.json.encode([events, findings, items, [to_iso(event.at) for event in events]])


def _splice(text):
    """An edit is refused, or it keeps every character and all that is not ours."""
    edits = [
        (lambda text: json_hooks.add(text, {"Stop": HANDLER}), json_hooks.strip),
        (task_file.add, task_file.strip),
    ]
    for add, strip in edits if "agentgauge" not in text else ():
        if cause := _refusal(add, text):
            assert " is not " in cause or _refusal(Document, text), cause
            continue
        before, added = Document(text).data, add(text)
        rest = iter(added)
        assert all(character in rest for character in text)
        assert add(added) == added
        after = Document(strip(added)).data
        kept = before.keys() - {"hooks", "tasks"}
        assert json.dumps([after[key] for key in kept]) == json.dumps([before[key] for key in kept])


def _refusal(action, text):
    try:
        action(text)
    except ValueError as error:
        return str(error)
    return None
