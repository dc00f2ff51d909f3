"""However a log arrives, and wherever reading starts, the snapshot is that of the whole log."""

import json
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentgauge.agents import registry
from agentgauge.agents.parsing import jsonl, lines
from agentgauge.config.settings import Settings
from agentgauge.sessions import log_reader
from agentgauge.sessions.session_list import list_sessions
from agentgauge.sessions.tracker import Tracker
from tests.support import recordings

LOGS = sorted(
    path
    for pattern in (
        "*/*/home/.claude/projects/**/*.jsonl",
        "*/*/home/.codex/**/rollout-*.jsonl",
        "*/*/home/.gemini/tmp/**/*.jsonl",
        "*/*/home/.qwen/projects/**/*.jsonl",
        "*/*/home/.qoder/projects/**/*.jsonl",
        "*/*/home/.pi/agent/sessions/*/*.jsonl",
        "*/*/home/.copilot/session-state/*/events.jsonl",
    )
    for path in recordings.FOLDER.glob(pattern)
)
NOW = time.time()
# These endings do not change the meaning, but add awkward places for a split.
AWKWARD = [b"", b"\n\n", b"{broken\n", '{"type":"x","a":"字\\ud83d"}{"type":"y"}\r\n'.encode()]


class Copy:
    """Writes one log, piece by piece, into a home of its own."""

    def __init__(self, folder, log):
        inside = Path(*log.parts[log.parts.index("home", len(recordings.FOLDER.parts)) + 1 :])
        self.path = Path(folder) / inside
        self.path.parent.mkdir(parents=True)
        roots = {"pi": ".pi/agent"}
        self.agents = [
            kind(Path(folder, roots.get(kind.name, f".{kind.name}"))) for kind in registry.KINDS
        ]

    def read(self, tracker=None):
        tracker = tracker or Tracker(self.agents)
        tracker.rescan(0)
        while tracker.read_more_of_one():
            pass
        broken = sum(reader.broken for reader in tracker.readers())
        return list_sessions(tracker, Settings(), 0, NOW), broken


@settings(max_examples=300)
@given(st.sampled_from(LOGS), st.sampled_from(AWKWARD), st.integers(50, 5000), st.data())
def test_a_log_split_at_any_byte(log, extra, chunk, data):
    first, rest = log.read_bytes().split(b"\n", 1)
    content = first + b"\n" + extra + rest
    anywhere = st.integers(0, len(content)) | st.integers(len(first), len(first) + len(extra) + 1)
    cuts = sorted(data.draw(st.lists(anywhere, min_size=1, max_size=6)))
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        copy = Copy(folder, log)
        tracker = Tracker(copy.agents)
        patch.setattr(lines, "_CHUNK", chunk)
        for start, end in zip([0, *cuts], [*cuts, len(content)], strict=True):
            with copy.path.open("ab") as file:
                file.write(content[start:end])
            in_pieces = copy.read(tracker)
        patch.undo()
        assert in_pieces == copy.read()
        assert in_pieces[0]


@settings(max_examples=300)
@given(st.sampled_from(LOGS), st.integers(1, 20_000), st.data())
def test_a_log_joined_from_its_end_and_filled_in(log, reach, data):
    content = log.read_bytes()
    joined_at = data.draw(st.integers(0, len(content)))
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        copy = Copy(folder, log)
        tracker = Tracker(copy.agents)
        patch.setattr(jsonl, "_HEAD", 0)
        patch.setattr(log_reader, "FIRST_REACH", reach)
        copy.path.write_bytes(content[:joined_at])
        tracker.rescan(0)
        with copy.path.open("ab") as file:
            file.write(content[joined_at:])
        # A log that is named by its first line is not known before that line is whole.
        tracker.read_files([] if tracker.known else [str(copy.path)], 0)
        tracker.check(0)
        (partly_read,) = list_sessions(tracker, Settings(), 0, NOW)
        filled = copy.read(tracker)
        patch.undo()
        assert filled == copy.read()
        # The first read already gives the right figure.
        assert (partly_read.context.tokens, partly_read.project) == (
            filled[0][0].context.tokens,
            filled[0][0].project,
        )


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=400)
@given(st.sampled_from(LOGS), st.data())
def test_no_value_in_any_field_stops_a_reader(log, data):
    records = [json.loads(line) for line in log.read_bytes().splitlines()]
    for record in data.draw(st.lists(st.sampled_from(records), min_size=4, max_size=12)):
        holder = record
        while True:
            key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else [0]))
            if not (
                isinstance(holder[key], dict | list) and holder[key] and data.draw(st.booleans())
            ):
                break
            holder = holder[key]
        holder[key] = data.draw(JSON)
    with tempfile.TemporaryDirectory() as folder:
        copy = Copy(folder, log)
        copy.path.write_text("".join(json.dumps(record) + "\n" for record in records))
        sessions, broken = copy.read()
        (found,) = [log for agent in copy.agents for log in agent.logs()]
        assert sum(batch.broken for batch in found.read(set(log_reader.Topic))) >= broken
        assert all(0 <= (session.context.percent or 0) <= 100 for session in sessions)
