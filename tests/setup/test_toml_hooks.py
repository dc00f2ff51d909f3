"""Codex's hooks in every spelling of TOML."""

import tomllib

import pytest

from agentgauge.setup import toml_hooks
from tests.support.product import run
from tests.support.systems import sampled_under_wine
from tests.support.toml_spellings import SPELLINGS

OURS = '{ hooks = [{ command = "agentgauge-hook codex" }] }'
THEIRS = '{ hooks = [{ command = "true" }] }'
OTHER_SETTINGS = """a = '''\nhooks = {\n[hooks]''''
b = { at = 1979-05-27 07:32:00Z, "c.d".e = [[1.5], "\\"]"] }
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("spelling", SPELLINGS)
@sampled_under_wine
def test_install_keeps_the_users_hook_first_and_uninstall_keeps_later_edits(
    home, spelling, newline
):
    config = home / ".codex/config.toml"
    config.parent.mkdir()
    original = (OTHER_SETTINGS + SPELLINGS[spelling]).replace("\n", newline).encode()
    config.write_bytes(original)
    run("install", "codex")
    installed = config.read_bytes()
    hooks = tomllib.loads(installed.decode())["hooks"]
    assert hooks["Stop"][0] == tomllib.loads(original.decode())["hooks"]["Stop"][0]
    assert ["agentgauge-hook" in str(groups[-1]) for groups in hooks.values()] == [True] * 6
    run("install", "codex")
    assert (config.read_bytes(), list(config.parent.iterdir())) == (installed, [config])
    config.write_bytes(b"later = 1\n" + installed)
    run("uninstall", "codex")
    assert config.read_bytes() == b"later = 1\n" + original


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"Stop = [{OURS}, {THEIRS}]\n", f"Stop = [{THEIRS}]\n"),
        (f"Stop = [{OURS}]\nPreCompact = [{THEIRS}]\n", f"PreCompact = [{THEIRS}]\n"),
        (f"Stop = [ # mine\n  {OURS},\n]\n", "Stop = [ # mine\n]\n"),
        (f"Stop = [{THEIRS}, # mine\n{OURS}]\n", f"Stop = [{THEIRS}, # mine\n]\n"),
        (
            'Stop = [{ hooks = [{ command = "agentgauge-hook codex" }, { command = "true" }] }]',
            f"Stop = [{THEIRS}]",
        ),
    ],
)
def test_our_hook_is_removed_from_any_place(before, after):
    assert toml_hooks.strip(f"[hooks]\n{before}") == f"[hooks]\n{after}"


def test_a_command_that_has_gone_is_fixed_in_any_kind_of_string():
    text = "hooks.Stop = [{hooks = [{command = '/gone/agentgauge-hook codex'}]}]"
    fixed = toml_hooks.add(text, {"Stop": {"command": "agentgauge-hook codex"}})
    assert fixed == 'hooks.Stop = [{hooks = [{command = "agentgauge-hook codex"}]}]'


def test_an_inline_table_over_several_lines():
    text = f"hooks = {{ # mine\n  Stop = [{THEIRS}], # why\n}}\n"
    handler = {"command": "agentgauge-hook codex"}
    added = toml_hooks.add(text, {"Stop": handler, "PreCompact": handler})
    assert [len(groups) for groups in toml_hooks.parse(added)["hooks"].values()] == [2, 1]
    assert toml_hooks.strip(added) == text


def test_headings_that_codex_has_spelled_anew_are_removed():
    added = toml_hooks.add(
        SPELLINGS["dotted"], {"PreCompact": {"command": "agentgauge-hook codex"}}
    )
    assert toml_hooks.strip(added.replace("[[hooks.", "[[hooks .")) == SPELLINGS["dotted"]


@pytest.mark.parametrize("above", ["\n", "# My hooks\n"])
def test_a_table_that_codex_would_damage_becomes_dotted_keys_until_uninstall(home, above):
    config = home / ".codex/config.toml"
    config.parent.mkdir()
    config.write_text(original := f'model = "m"\n{above}{SPELLINGS["table"]}')
    run("install", "codex")
    assert f"{above}hooks.Stop = [" in config.read_text()
    run("uninstall", "codex")
    assert config.read_text() == original
