"""What Kilo does not share with opencode: its names, its threshold and its process."""

import json
import os
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from agentgauge.agents.kilo.agent import Kilo
from agentgauge.agents.opencode.hooks import OpencodeHooks
from agentgauge.system import signal_files
from tests.support import product, recordings, systems


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def limit(context):
    model = {"limit": {"context": context, "output": 8000}}
    return {"provider": {"mock": {"models": {"demo-model": model}}}}


def signal(session, event, pid):
    fields = {"session_id": session, "hook_event_name": event, "pid": pid, "cwd": systems.REPO}
    signal_files.append("kilo", fields, time.time(), unless_repeated=False)


@pytest.fixture
def session(home):
    recordings.lay_out("kilo/plain", home)
    return product.only()["id"].removeprefix("kilo:")


def test_kilo_and_opencode_keep_their_own_sessions_and_settings(session, home, monkeypatch):
    recordings.lay_out("opencode/plain", home)
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", json.dumps(limit(300_000)))

    def windows():
        return {row["agent"]: row["context"]["window"] for row in product.sessions().values()}

    assert windows() == {"kilo": 100_000, "opencode": 300_000}
    write(home / ".kilo/kilo.jsonc", limit(150_000))
    assert windows() == {"kilo": 150_000, "opencode": 300_000}
    monkeypatch.setenv("KILO_CONFIG_CONTENT", json.dumps(limit(200_000)))
    assert windows() == {"kilo": 200_000, "opencode": 300_000}


def test_a_moved_database_and_the_catalogue(session, home, monkeypatch):
    (home / ".local/share/kilo/kilo.db").rename(home / "moved.db")
    (home / ".config/kilo/kilo.json").unlink()
    write(home / ".cache/kilo/models.json", limit(64_000)["provider"])
    assert product.sessions() == {}
    monkeypatch.setenv("KILO_DB", str(home / "moved.db"))
    assert product.figures("tokens", "window") == (42_150, 64_000)


@pytest.mark.parametrize(
    ("compaction", "point"),
    [
        ({}, 92_000),
        ({"threshold_percent": 50}, 50_000),
        ({"threshold_percent": 99}, 92_000),
        ({"threshold_percent": "half"}, 92_000),
        ({"threshold_percent": 50, "auto": False}, None),
    ],
)
def test_the_compaction_point(compaction, point, session, home):
    write(home / ".config/kilo/kilo.jsonc", {"compaction": compaction})
    assert product.figures("compactAt") == (point,)


def test_a_session_ends_with_the_process_that_the_plugin_named(session):
    with subprocess.Popen(systems.SLEEP) as process:
        try:
            signal(session, "Window", process.pid)
            assert (product.state(), product.only()["pid"]) == (("idle", None), process.pid)
        finally:
            process.kill()
    assert product.state() == ("ended", None)


def test_a_request_beside_the_conversation_is_no_session(session):
    signal(f"title-{session}", "Window", os.getpid())
    assert list(product.sessions()) == [f"kilo:{session}"]


def test_it_gets_opencodes_plugin_under_its_own_name_without_being_on_path(session, home):
    product.run("install", "kilo")
    text = (home / ".config/kilo/plugins/agentgauge.js").read_text("utf-8")
    assert 'spawn(HOOK, ["kilo"]' in text
    assert "opencode" not in text
    assert not OpencodeHooks().plugin().file.exists()


def test_instruction_files(home, tmp_path):
    root, project = home / ".local/share/kilo", tmp_path / "shop"
    claude = [write(home / ".claude/CLAUDE.md", "a"), write(project / "CLAUDE.md", "b")]

    def loaded():
        return [file for file in Kilo.documents(root).instruction_files(project) if file.exists()]

    assert loaded() == []
    root.mkdir(parents=True)
    assert loaded() == claude
    own = [write(home / ".config/kilo/AGENTS.md", "c"), write(project / "AGENTS.md", "d")]
    assert loaded() == own


def test_a_provider_or_model_that_is_null_hides_no_other(session, home):
    config = limit(150_000)
    config["provider"]["removed"] = config["provider"]["mock"]["models"]["removed"] = None
    write(home / ".config/kilo/kilo.json", config)
    assert product.figures("window") == (150_000,)


def test_no_other_value_of_the_configuration_is_shown_logged_or_stored(session, home, monkeypatch):
    # This does not look like a key, so masking cannot be what hides it.
    secret = "plainword"
    config = limit(150_000) | {"compaction": {"reserved": secret, "threshold_percent": secret}}
    config["provider"]["mock"]["options"] = {"apiKey": secret}
    write(home / ".config/kilo/kilo.json", config)
    write(home / ".config/kilo/kilo.jsonc", f'{{"apiKey": "{secret}" {secret}')
    write(home / ".kilo/kilo.json", limit(secret))
    write(home / ".kilo/kilo.jsonc", {"provider": {secret: secret}})
    monkeypatch.setenv("AGENTGAUGE_LOG_LEVEL", "debug")
    commands = ("status --all --json", "install kilo", "doctor --json", "profile", "search hello")
    commands += (f"handoff {session} --print", "uninstall")
    runs = [product.run(*command.split()) for command in commands]
    assert json.loads(runs[0].stdout)["sessions"][0]["context"]["window"] == 150_000
    assert runs[0].stderr.count("Cannot read") == 3
    assert not [run for run in runs if secret in run.stdout + run.stderr]
    stored = [file for file in (home / ".agentgauge").rglob("*") if file.is_file()]
    assert {"history.db", "search.db"} <= {file.name for file in stored}
    assert not [file for file in stored if secret.encode() in file.read_bytes()]


@pytest.mark.parametrize(
    ("tool", "state", "doing"),
    [("suggest", "idle", None), ("background_process", "working", "touch notes.txt")],
)
def test_an_open_call_of_kilos_own_tools(tool, state, doing, home):
    recordings.lay_out("kilo/waiting", home)
    with closing(sqlite3.connect(home / ".local/share/kilo/kilo.db")) as database, database:
        database.execute("UPDATE part SET data = json_replace(data, '$.tool', ?)", (tool,))
    row = product.only()
    assert (row["state"], row["doing"] and row["doing"]["text"]) == (state, doing)
