import json
import os
import time

import pytest

from agentgauge.agents.claude.agent import Claude
from agentgauge.agents.claude.settings import _MANAGED
from agentgauge.model.digest import Digest
from agentgauge.system.files import system_folder
from tests.support.logs import ClaudeLog
from tests.support.product import figures, state


@pytest.fixture(autouse=True)
def managed(home):
    folder = system_folder(*_MANAGED)
    (folder / "managed-settings.d").mkdir(parents=True)
    return folder


def sizes():
    """The window, the compaction window and the compaction point, in thousands."""
    return tuple(size and size / 1000 for size in figures("window", "percentOf", "compactAt"))


def settings(folder, name="settings.json", **values):
    (folder / ".claude").mkdir(exist_ok=True)
    (folder / ".claude" / name).write_text(json.dumps(values))


@pytest.mark.parametrize(
    ("model", "window", "of", "compact_at"),
    [
        ("claude-opus-5-6", 1_000_000, 400_000, 367_000),
        ("claude-opus-4-7", 1_000_000, 400_000, 367_000),
        ("claude-sonnet-4-6", 200_000, 200_000, 167_000),
        ("us.anthropic.claude-opus-4-6-v1", 200_000, 200_000, 167_000),
        ("claude-haiku-4-5-20251001", 200_000, 200_000, None),
        ("claude-sonnet-4-20250514", 200_000, 200_000, 167_000),
        ("claude-3-5-haiku-20241022", 200_000, 200_000, 167_000),
        ("somebody-elses-model", 1_000_000, 1_000_000, 967_000),
    ],
)
def test_windows_from_the_table_are_marked_as_assumed(model, window, of, compact_at):
    ClaudeLog().prompt("Use the 1M context").reply(130_000, model)
    assert figures("window", "percentOf", "compactAt") == (window, of, compact_at)
    assert figures("windowSource", "windowEstimated") == ("table", True)


def test_the_warning_comes_before_the_compaction():
    ClaudeLog().prompt().reply(155_000)
    assert figures("percent", "level") == (78, "critical")


def test_an_old_log_takes_the_suffix_from_the_settings(home):
    settings(home, model="sonnet[1m]")
    ClaudeLog().prompt().reply(150_000)
    assert figures("percent", "window", "windowSource") == (15, 1_000_000, "agent-config")


@pytest.mark.parametrize(
    ("configured", "logged"),
    [("opus[1m]", {}), ("sonnet[1m]", {"requestedModel": "claude-sonnet-4-6"})],
)
def test_the_suffix_in_the_settings_is_for_that_model_alone(home, configured, logged):
    settings(home, model=configured)
    ClaudeLog().prompt().reply(150_000, **logged)
    assert figures("window") == (200_000,)


@pytest.mark.parametrize(
    ("values", "window", "of", "compact_at"),
    [
        ({"env": {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}}, 200_000, 200_000, 167_000),
        ({"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "250000"}}, 1_000_000, 250_000, 217_000),
        ({"autoCompactWindow": 600_000}, 1_000_000, 600_000, 567_000),
        ({"env": {"DISABLE_AUTO_COMPACT": "true"}}, 1_000_000, 1_000_000, None),
        ({"env": {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}}, 1_000_000, 400_000, 190_000),
        ({"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "lots"}}, 1_000_000, 400_000, 367_000),
    ],
)
def test_the_clients_own_settings(home, values, window, of, compact_at):
    settings(home, **values)
    ClaudeLog().prompt().reply(100_000, "claude-opus-5-6")
    assert figures("window", "percentOf", "compactAt") == (window, of, compact_at)


def test_a_projects_settings_beat_the_users(home, tmp_path):
    settings(home, autoCompactWindow=600_000)
    settings(tmp_path, "settings.local.json", autoCompactWindow=300_000)
    ClaudeLog(project=tmp_path).prompt().reply(100_000, "claude-opus-5-6")
    assert figures("percentOf") == (300_000,)


def test_use_above_a_window_widens_it_until_the_model_changes():
    log = ClaudeLog().prompt().reply(250_000).compaction("manual", 250_000).reply(50_000)
    assert figures("percent", "window", "windowSource") == (5, 1_000_000, "observed")
    log.reply(50_000, "claude-haiku-4-5")
    assert figures("percent", "window", "windowSource") == (25, 200_000, "table")


def test_an_automatic_compaction_corrects_the_point_and_narrows_an_assumed_window():
    log = ClaudeLog().prompt().reply(164_000, "claude-opus-4-7").compaction("auto", 170_251)
    log.reply(130_000, "claude-opus-4-7")
    assert figures("percent", "window", "windowSource") == (65, 200_000, "observed")
    assert figures("compactAt", "compactAtEstimated") == (170_251, False)


def test_a_compaction_never_narrows_a_stated_window():
    named = {"requestedModel": "claude-sonnet-4-6[1m]"}
    ClaudeLog().prompt().reply(160_000, **named).compaction("auto", 170_000).reply(30_000, **named)
    assert figures("window", "compactAt") == (1_000_000, 170_000)


@pytest.mark.parametrize(("trigger", "before"), [("manual", 90_000), ("auto", 195_000)])
def test_compactions_that_say_nothing_of_the_point(trigger, before):
    ClaudeLog().prompt().reply(90_000).compaction(trigger, before).reply(30_000)
    assert figures("compactAt") == (167_000,)


def test_the_compaction_window_is_outgrown_only_until_a_compaction():
    log = ClaudeLog().prompt().reply(450_000, "claude-opus-5-6")
    assert figures("percentOf") == (1_000_000,)
    log.compaction("manual", 450_000).reply(300_000, "claude-opus-5-6")
    assert figures("percent", "compactAt") == (75, 367_000)


def test_lone_surrogates_in_side_files(home):
    settings(home, model="sonnet[1m]", note="\ud83d")
    ClaudeLog().prompt().reply(150_000).register(os.getpid(), "waiting", name="Fix \ud83d")
    assert (state(), figures("percent")) == (("waiting", "permission"), (15,))


SMALL, FULL, CAPPED = (200, 200, 167), (1000, 1000, 967), (1000, 400, 367)
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1"}
GATEWAY = {"ANTHROPIC_BASE_URL": "https://relay.example.com"}


@pytest.mark.parametrize(
    ("version", "model", "env", "wanted"),
    [
        ("2.0.76", "claude-sonnet-4-5", {}, (200, 200, 155)),
        ("2.1.21", "claude-sonnet-4-5", {}, SMALL),
        ("2.1.116", "claude-opus-4-7", {}, SMALL),
        ("2.1.117", "claude-opus-4-7", {}, FULL),
        ("2.1.177", "kimi-k2.7-code:cloud", {}, SMALL),
        ("2.1.177", "kimi", {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "262000"}, SMALL),
        ("2.1.219", "kimi", {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "262000"}, (262, 262, 229)),
        ("2.1.219", "claude-opus-5", {}, FULL),
        ("2.1.219", "claude-opus-5", BEDROCK, SMALL),
        ("2.1.219", "claude-opus-5", {"CLAUDE_CODE_USE_FOUNDRY": "true"}, SMALL),
        ("2.1.219", "claude-opus-5", {"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}, FULL),
        ("2.1.219", "claude-sonnet-5", BEDROCK, (1000, 967, 934)),
        ("2.1.260", "claude-sonnet-5", GATEWAY, SMALL),
        ("2.1.284", "claude-opus-5", GATEWAY, SMALL),
        ("2.1.285", "claude-opus-5", GATEWAY, FULL),
        ("2.1.286", "claude-opus-5", BEDROCK, SMALL),
        ("2.1.287", "claude-opus-5", BEDROCK, FULL),
        ("2.1.323", "kimi", {}, SMALL),
        ("2.1.324", "kimi", {}, FULL),
        ("2.1.333", "claude-opus-5", {}, FULL),
        ("2.1.334", "claude-opus-5", {}, CAPPED),
        ("2.1.358", "claude-mythos-5", {}, CAPPED),
        ("2.1.358", "claude-mythos-preview", {}, FULL),
        ("2.1.358", "claude-opus-5", {"DISABLE_COMPACT": "1"}, (1000, 1000, None)),
        ("2.1.358", "claude-opus-5", {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"}, (1000, 400, 379)),
        ("2.1.358", "claude-opus-5", {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "9"}, (1000, 100, 67)),
        ("2.1.358", "claude-opus-4-6", {"ANTHROPIC_MODEL": "opus[1m]"}, FULL),
        ("2.1.90", "claude-opus-4-6", {"ANTHROPIC_DEFAULT_OPUS_MODEL": "opus-4-6[1m]"}, FULL),
        ("not a version", "claude-opus-5", {}, CAPPED),
    ],
)
def test_the_rules_of_each_release_and_provider(home, version, model, env, wanted):
    settings(home, env=env)
    ClaudeLog(version=version).prompt().reply(60_000, model)
    assert sizes() == wanted


@pytest.mark.parametrize("key", ["msg_bdrk_01", "msg_vrtx_01"])
def test_a_replys_id_shows_the_cloud(key):
    ClaudeLog(version="2.1.219").prompt().reply(160_000, "claude-opus-5", id=key)
    assert figures("window", "percent", "level") == (200_000, 80, "critical")


def test_a_large_first_request_raises_the_compaction_window():
    log = ClaudeLog(version="2.1.358").prompt().reply(300_000, "claude-opus-5-6")
    log.prompt().reply(380_000, "claude-opus-5-6")
    assert (sizes(), figures("level")) == ((1000, 633, 600), ("ok",))


def test_a_late_reading_is_not_taken_for_the_first_request():
    log = ClaudeLog(version="2.1.358", age=3600).prompt()
    log.age = 0
    log.reply(300_000, "claude-opus-5-6")
    assert sizes() == CAPPED


@pytest.mark.parametrize(
    ("version", "in_state", "in_settings", "compact_at"),
    [
        ("2.1.358", False, None, None),
        ("2.1.358", True, False, None),
        ("2.1.358", False, True, 167_000),
        ("2.1.118", False, True, None),
    ],
)
def test_the_switch_for_automatic_compaction(home, version, in_state, in_settings, compact_at):
    state = {"projects": {"/repo": {"history": ["\ud83d"]}}, "autoCompactEnabled": in_state}
    (home / ".claude.json").write_text(json.dumps(state))
    settings(home, autoCompactEnabled=in_settings)
    ClaudeLog(version=version).prompt().reply(155_000)
    assert figures("compactAt") == (compact_at,)


def test_each_level_of_settings_beats_those_before_it(home, tmp_path, managed):
    ClaudeLog(project=tmp_path).prompt().reply(60_000, "claude-opus-5-6")
    (tmp_path / ".claude").mkdir()
    files = [
        home / ".claude/settings.json",
        tmp_path / ".claude/settings.json",
        tmp_path / ".claude/settings.local.json",
        managed / "managed-settings.json",
        managed / "managed-settings.d/10-all.json",
        managed / "managed-settings.d/20-team.json",
        home / ".claude/remote-settings.json",
    ]
    for number, file in enumerate(files, 1):
        file.write_text(json.dumps({"autoCompactWindow": number * 110_000}))
        assert figures("percentOf") == (number * 110_000,)


@pytest.mark.parametrize(
    ("model", "of"),
    [("claude-opus-5-6", 400_000), ("claude-opus-4-7", 300_000), ("claude-sonnet-5-6", 600_000)],
)
def test_a_compaction_window_for_one_model(home, model, of):
    chosen = {"claude-opus-5-6": "auto", "sonnet": 600_000}
    by_model = {name: {"autoCompactWindow": size} for name, size in chosen.items()}
    settings(home, autoCompactWindow=300_000, modelSettings=by_model)
    ClaudeLog().prompt().reply(60_000, model)
    assert figures("percentOf") == (of,)


def test_the_state_file_is_read_again_only_now_and_then(home, monkeypatch):
    agent, digest = Claude(home / ".claude"), Digest(model="claude-sonnet-4-6")
    agent.refresh()
    assert agent.scale(digest, 200_000).compact_at == 167_000
    (home / ".claude.json").write_text('{"autoCompactEnabled": false}')
    assert not agent.refresh()
    later = time.monotonic() + 60
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert agent.refresh()
    assert agent.scale(digest, 200_000).compact_at is None
