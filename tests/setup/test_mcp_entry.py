"""`install --mcp`."""

import json
import tomllib

import pytest

from tests.support.product import run

CLAUDE, CODEX = ".claude.json", ".codex/config.toml"


@pytest.fixture(autouse=True)
def agents(home):
    for folder in (".claude", ".codex"):
        (home / folder).mkdir()


def servers(file):
    text = file.read_text("utf-8-sig")
    return (
        tomllib.loads(text)["mcp_servers"]
        if file.suffix == ".toml"
        else json.loads(text)["mcpServers"]
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (CLAUDE, None),
        (CLAUDE, '{\n  "numStartups": 3,\n  "mcpServers": {}\n}'),
        (CLAUDE, '\ufeff{"mcpServers": {"mine": {"command": "x"}}}\r\n'),
        (CODEX, None),
        (CODEX, 'model = "x" # mine'),
        (CODEX, '\ufeff[mcp_servers.mine]\r\ncommand = "x"\r\n\r\n# The end\r\n'),
    ],
)
def test_it_is_added_once_and_taken_out_to_the_byte(home, name, text):
    file = home / name
    if text is not None:
        file.write_bytes(text.encode())
    assert "would add the MCP server" in run("install", "--mcp", "--dry-run").stdout
    run("install", "--mcp")
    assert servers(file)["agentgauge"]["args"] == ["mcp"]
    assert "added" not in run("install", "--mcp").stdout
    run("uninstall")
    assert (file.read_bytes().decode() if file.exists() else None) == text


def test_what_the_agent_wrote_since_stays(home):
    run("install", "--mcp")
    with (home / CODEX).open("a") as file:
        file.write('\n[mcp_servers.agentgauge.tools.task_get]\napproval_mode = "approve"\n')
        file.write('\n# Mine\n[projects."/shop"]\ntrust_level = "trusted"\n')
    (home / CLAUDE).write_text(json.dumps(json.loads((home / CLAUDE).read_text()) | {"tips": 1}))
    run("uninstall")
    assert (home / CODEX).read_text() == '\n# Mine\n[projects."/shop"]\ntrust_level = "trusted"\n'
    assert json.loads((home / CLAUDE).read_text()) == {"tips": 1}


def test_hooks_in_the_same_file_go_too(home):
    text = '[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "mine"\n'
    (home / CODEX).write_text(text)
    run("install", "--mcp")
    run("uninstall")
    assert (home / CODEX).read_text() == text


def test_a_moved_program_is_mended_and_our_home_is_passed_on(home, monkeypatch):
    monkeypatch.setenv("AGENTGAUGE_HOME", str(home / "elsewhere"))
    (home / CODEX).write_text(
        '[mcp_servers.agentgauge]\ncommand = "/gone/agentgauge"\nargs = ["mcp"]\n'
    )
    run("install", "--mcp")
    entry = servers(home / CODEX)["agentgauge"]
    assert "gone" not in entry["command"]
    assert entry["env"] == {"AGENTGAUGE_HOME": str(home / "elsewhere")}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (CLAUDE, '{"mcpServers": {"agentgauge": {"command": "mine"}}}', "runs something else"),
        (CLAUDE, '{"mcpServers": []}', "not a table"),
        (CODEX, 'mcp_servers = { mine = { command = "x" } }\n', "cannot edit safely"),
    ],
)
def test_what_is_not_ours_is_left_alone(home, name, text, cause):
    (home / name).write_text(text)
    assert cause in run("install", "--mcp", code=1).stderr
    run("uninstall")
    assert (home / name).read_text() == text
