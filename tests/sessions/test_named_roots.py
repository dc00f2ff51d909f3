"""Folders that only a hook has named are found from one line of each signal file."""

import os
import time

from agentgauge.agents import registry
from agentgauge.agents.parsing import records
from agentgauge.config.settings import Settings
from agentgauge.sessions.named_roots import with_named_roots
from agentgauge.system import signal_files
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.systems import WINDOWS, not_under_wine


def signal(log, **fields):
    agent, _, session = log.id.partition(":")
    usual = {"session_id": session, "transcript_path": str(log.path), "hook_event_name": "Stop"}
    signal_files.append(agent, usual | fields, time.time(), unless_repeated=False)


def further_roots():
    usual = registry.agents(Settings())
    return [(agent.name, agent.root) for agent in with_named_roots(usual)[len(usual) :]]


@not_under_wine("Wine makes no symbolic links.")
def test_a_link_to_the_usual_folder_is_no_further_one(tmp_path, home):
    signal(ClaudeLog("usual"))
    (tmp_path / "link").symlink_to(home / ".claude", target_is_directory=True)
    signal(ClaudeLog("linked", root=tmp_path / "link"))
    assert further_roots() == []


def test_each_further_folder_is_found_once(tmp_path):
    signal(ClaudeLog("usual"))
    signal(ClaudeLog("gone"), transcript_path=str(tmp_path / "gone/projects/a/gone.jsonl"))
    for number in range(2):
        signal(CodexLog(number, root=tmp_path / "b"))
    signal(busy := ClaudeLog("busy", root=tmp_path / "a"))
    for _ in range(50):
        signal(busy, agent_id="helper")
    if not WINDOWS:
        os.mkfifo(signal_files.file_of("claude:pipe"))
    signal_files.append_line(signal_files.file_of(busy.id), '{"version":1,"at')
    assert further_roots() == [("claude", tmp_path / "a"), ("codex", tmp_path / "b")]


def test_one_line_of_a_file_is_decoded(tmp_path, monkeypatch):
    log = ClaudeLog(root=tmp_path / "a")
    for _ in range(100):
        signal(log)
    decoded, decode = [], records.decode_line
    monkeypatch.setattr(records, "decode_line", lambda *a: decoded.append(a) or decode(*a))
    assert (further_roots(), len(decoded)) == ([("claude", tmp_path / "a")], 1)
