"""Folders of logs that the user adds, and the hooks in each."""

import os
import re
import tomllib
from pathlib import Path

import pytest

from agentgauge.setup import folders
from agentgauge.system import paths
from tests.support import product
from tests.support.editor import open_editor
from tests.support.logs import ClaudeLog, CodexLog


def config():
    return paths.settings_file().read_bytes().decode()


async def agents_page(editor):
    return (await editor.ask("agentgauge/page", {"view": "agents"}))["html"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\r\n[thresholds]\r\nwarn = 60",
        "[folders] # mine\ncodex = []\n[alerts]\n",
        "[folders]\n# claude = []\nclaude = [\n  '~/old', # mine\n]\n",
        "\ufefffolders.codex = []\n",
    ],
)
def test_adding_a_folder_keeps_the_rest_of_the_config(text, home):
    product.configure(text)
    (home / "wörk").mkdir()
    assert [folders.add("claude", home / "wörk") for _ in range(2)] == [True, False]
    assert tomllib.loads(config().lstrip("\ufeff"))["folders"]["claude"][0] == "~/wörk"
    rest = iter(config())
    assert all(character in rest for character in text)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('["~/a"]', "[]"),
        ('["~/a", "~/b"]', '["~/b"]'),
        ("['~/b', '~/a']  # it's '~/a'", "['~/b']  # it's '~/a'"),
        ('[\r\n  "~/a",\r\n  "~/b",\r\n]', '[\r\n  "~/b",\r\n]'),
        ('[\n  "~/b",\n  "~/a", # mine\n]', '[\n  "~/b",\n  # mine\n]'),
        ('["~/a" # mine\n, "~/b"]', '[ # mine\n"~/b"]'),
        ('["~/a/", "~/b", "../a", """~/\\u0061"""]', '["~/b"]'),
    ],
)
def test_removing_a_folder_keeps_every_other_byte(before, after, home):
    text = "\ufeff# Don't touch\n[folders]\ncodex = ['~/a']\nclaude = {}\ngemini = [\"~/a\"]"
    product.configure(text.format(before))
    assert [folders.remove("claude", home / "a") for _ in range(2)] == [True, False]
    assert config() == text.format(after)


async def test_a_folder_without_logs_is_refused_or_flagged_and_can_be_removed(home):
    CodexLog()
    CodexLog(2, root=home / "backup/.codex")
    (home / "no-logs").mkdir()
    async with open_editor() as editor:

        async def change(command, agent, name):
            result = await editor.execute(command, {"agent": agent, "folder": str(home / name)})
            said = " ".join(result["messages"]), " ".join(result["faults"])
            return tuple(text.replace(os.sep, "/") for text in said)

        for agent, name, advice in [
            ("codex", ".codex/sessions", "Did you mean ~/.codex? That one is read already."),
            ("codex", "backup/.codex/sessions/2026/01", "Did you mean ~/backup/.codex?"),
            ("codex", "backup", "Did you mean ~/backup/.codex?"),
            ("claude", "backup/.codex", "It looks like a folder of Codex."),
            ("claude", "absent", "is not the full path of a folder."),
        ]:
            said, error = await change("addFolder", agent, name)
            assert (said, error.endswith(advice)) == ("", True), error
        assert "Already reading" in (await change("addFolder", "codex", ".codex"))[0]
        assert "not among the folders" in (await change("removeFolder", "codex", ".codex"))[0]
        assert not paths.settings_file().exists()

        added = await change("addFolder", "codex", "backup/.codex")
        assert added == (f"Added {home.as_posix()}/backup/.codex.", "")
        assert "no Codex logs so far" in (await change("addFolder", "codex", "no-logs"))[0]
        assert (await agents_page(editor)).count("No Codex logs here") == 1
        assert (
            "No longer reading ~/no-logs" in (await change("removeFolder", "codex", "no-logs"))[0]
        )
        assert "no-logs" not in await agents_page(editor)
        assert tomllib.loads(config()) == {"folders": {"codex": ["~/backup/.codex"]}}


async def test_each_folder_has_its_own_hooks(home):
    own, archive = ClaudeLog().root, ClaudeLog("bbbb", root=home / "archive").root
    product.configure("folders.claude = ['~/archive']")
    async with open_editor() as editor:

        async def switches():
            page = (await agents_page(editor)).replace(os.sep, "/")
            return re.findall(r'aria-checked="(\w+)" aria-label="Claude hooks in (\S+)"', page)

        async def change(command, **choice):
            result = await editor.execute(command, {"agents": ["claude"]} | choice)
            assert result["faults"] == []
            return result["messages"], [state == "true" for state, _ in await switches()]

        assert await switches() == [("false", "~/.claude"), ("false", "~/archive")]
        assert (await change("addHooks", folder=str(own)))[1] == [True, False]
        messages, states = await change("addHooks", skipAdded=True)
        assert (str(Path("~/archive")) in messages[-1], states) == (True, [True, False])
        assert [path.name for path in archive.iterdir()] == ["projects"]
        statuses = (await editor.execute("hookStatus", {}))["agents"]
        assert [(one["folder"], one["added"], one["installed"]) for one in statuses] == [
            (str(own), False, True),
            (str(archive), True, False),
        ]

        assert (await change("addHooks", folder=str(archive)))[1] == [True, True]
        assert (await change("removeHooks", folder=str(own)))[1] == [False, True]
        assert (await change("addHooks"))[1] == [True, True]
        unknown = await editor.execute("addHooks", {"agents": ["claude"], "folder": str(home)})
        assert "not among the folders" in unknown["faults"][0]
        removed = await editor.execute("removeFolder", {"agent": "claude", "folder": str(archive)})
        assert "still has hooks" in removed["messages"][1]
