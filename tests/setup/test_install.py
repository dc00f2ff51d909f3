import json
import os
import shutil
import subprocess

import pytest

from agentgauge.agents.claude.hooks import ClaudeHooks
from agentgauge.config.settings import Settings
from agentgauge.setup import commands, outcomes
from agentgauge.setup.editing.jsonc import Document
from agentgauge.system import shells
from tests.support import product, recordings, scripts
from tests.support.logs import ClaudeLog
from tests.support.product import run
from tests.support.systems import WINDOWS, not_on_windows

THEIRS = {"type": "command", "command": "say done"}
FILES = {
    "absent": None,
    "empty": b"",
    "braces": b"{}",
    "only a comment": b"// mine",
    "empty containers": b'{"hooks": {"Stop": [ ]}}\n',
    "windows": '\ufeff{\r\n\t// früh\r\n\t"model": "opus",\r\n}'.encode(),
    "their hooks": json.dumps({"hooks": {"Stop": [{"hooks": [THEIRS]}]}}, indent=4).encode(),
}


@pytest.fixture
def file(home):
    (home / ".claude").mkdir()
    return home / ".claude/settings.json"


def install(*names, **options):
    outcome = outcomes.install(Settings(), names, **options)
    assert outcome.errors == []
    return outcome


def uninstall(*names):
    outcome = outcomes.uninstall(Settings(), names)
    assert outcome.errors == []
    return outcome


def hooks_in(file):
    return Document(file.read_bytes().decode()).data["hooks"]


def on_path(folder, monkeypatch, name, version):
    (folder := folder / "R&D").mkdir()
    scripts.saying(folder / name, version)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize("original", FILES.values(), ids=FILES)
def test_install_then_uninstall_gives_the_original_bytes(file, original):
    if original is not None:
        file.write_bytes(original)
    install()
    assert len(hooks_in(file)) == 6
    assert install().changes == []
    install(status_line=True)
    uninstall()
    assert (file.read_bytes() if file.exists() else None) == original


@not_on_windows("a file has no such mode")
def test_a_link_and_a_mode_are_kept_and_a_backup_made(file, home):
    real = home / "dotfiles.json"
    real.write_text('{"env": {"KEY": "x"}}')
    real.chmod(0o600)
    file.symlink_to(real)
    install()
    assert (file.is_symlink(), real.stat().st_mode & 0o777, len(hooks_in(real))) == (True, 0o600, 6)
    (backup,) = home.glob(".agentgauge/backups/*/*.bak")
    assert (backup.read_text(), backup.stat().st_mode & 0o777) == ('{"env": {"KEY": "x"}}', 0o600)


def test_what_others_add_later_stays_even_in_our_group(file):
    install()
    data = json.loads(file.read_text()) | {"model": "opus"}
    data["hooks"]["Stop"][0]["hooks"].append(THEIRS)
    file.write_text(json.dumps(data))
    uninstall()
    assert json.loads(file.read_text()) == {
        "hooks": {"Stop": [{"hooks": [THEIRS]}]},
        "model": "opus",
    }


def test_a_dry_run_prints_the_diff_and_touches_nothing(file, home):
    assert '+    "Stop": [' in run("install", "--dry-run").stdout
    assert [path.name for path in home.rglob("*")] == [".claude"]
    install()
    assert '-    "Stop": [' in run("uninstall", "--dry-run").stdout
    assert file.exists()


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        (b'{\n  "a": oops\n}', 0o644, "line 2"),
        ("{}".encode("utf-16"), 0o644, "not saved as UTF-8"),
        (b"{}" + b" " * 2**23, 0o644, "limit of 8 MiB"),
        (b"{}", 0o444, "read-only"),
    ],
    ids=["broken", "UTF-16", "huge", "read-only"],
)
def test_a_file_that_cannot_be_edited_is_left_and_the_other_agent_done(
    file, home, content, mode, cause
):
    file.write_bytes(content)
    file.chmod(mode)
    (home / ".codex").mkdir()
    message = run("install", code=1).stderr
    assert str(file) in message
    assert cause in message
    assert (file.read_bytes(), (home / ".codex/hooks.json").exists()) == (content, True)


def test_no_folder_is_made_for_an_absent_agent(home):
    assert "No agent was found" in run("install").stdout
    assert "does not exist" in run("install", "codex", code=1).stderr
    assert "claude" in run("install", "clod", code=2).stderr
    assert list(home.iterdir()) == []


def test_an_equivalent_command_stays_and_a_dead_one_is_mended(file, home):
    install()
    program = commands.stable_path(commands.HOOK)
    copy = shutil.copy(program, home)
    line = commands.command_line(program, "claude")
    mine = '& "$env:USERPROFILE/agentgauge-hook"' if WINDOWS else '"$HOME/agentgauge-hook"'
    written, by_hand = (json.dumps(one, ensure_ascii=False) for one in (line, f"{mine} claude"))
    assert written in file.read_text("utf-8")
    file.write_text(file.read_text("utf-8").replace(written, by_hand), "utf-8")
    assert install().changes == []
    os.unlink(copy)
    install()
    assert hooks_in(file)["Stop"] == [
        {"hooks": [{"type": "command", "command": line, "timeout": 10}]}
    ]


@not_on_windows("the commands in ~/.local/bin are copies there, and no links")
def test_the_command_is_the_stable_link_and_survives_a_shell(tmp_path, monkeypatch):
    home = tmp_path / "it's my $HOME"
    (home / ".local/bin").mkdir(parents=True)
    (home / ".claude").mkdir()
    (home / ".local/bin/agentgauge-hook").symlink_to(shutil.which("agentgauge-hook"))
    monkeypatch.setenv("HOME", str(home))
    install()
    assert (
        ".local/bin" in hooks_in(home / ".claude/settings.json")["Stop"][0]["hooks"][0]["command"]
    )
    assert "its signal arrived" in run("doctor", "--selftest").stdout


@pytest.mark.parametrize(
    "line", ["echo agentgauge-hook", "agentgauge-hook claude; say done", "my-agentgauge-hook"]
)
def test_a_command_that_does_more_is_the_users(line):
    assert commands.hook_program(line) is None


def test_the_lines_on_linux_and_macos_stay_as_released(file, home, monkeypatch):
    monkeypatch.setattr(shells, "WINDOWS", False)
    monkeypatch.setattr(commands, "stable_path", lambda name: f"/R&D/{name}")
    file.write_text(json.dumps({"statusLine": {"command": "mine"}}))
    names = {"codex": "hooks.json"} | dict.fromkeys(("claude", "gemini", "qwen"), "settings.json")
    for agent in names:
        (home / f".{agent}").mkdir(exist_ok=True)
    install(status_line=True)
    for agent, name in names.items():
        [handler] = hooks_in(home / f".{agent}" / name)["SessionStart"][0]["hooks"]
        assert handler == {
            "type": "command",
            "command": f"'/R&D/agentgauge-hook' {agent}",
            "timeout": 10_000 if agent == "gemini" else 10,
        }
    wrapper = "{ '/R&D/agentgauge-hook' claude --statusline-through || cat; } | ( mine\n)"
    assert json.loads(file.read_text())["statusLine"]["command"] == wrapper
    tools = """allowed-tools: ["Bash('/R&D/agentgauge' handoff --arm)"]\n"""
    assert tools in (home / ".claude/commands/handoff.md").read_text()


def test_a_program_in_the_current_folder_is_not_taken_for_the_agent(home):
    scripts.saying(home / "codex", "codex-cli 0.177.3")
    assert "does not exist" in run("install", "codex", code=1).stderr


def test_an_old_claude_gets_no_event_that_it_does_not_know(file, tmp_path, monkeypatch):
    on_path(tmp_path, monkeypatch, "claude", "2.0.30 (Claude Code)")
    install()
    assert "PermissionRequest" not in hooks_in(file)


@pytest.mark.parametrize(("version", "background"), [("0.147.0", None), ("0.177.3", True)])
def test_codex_gets_background_hooks_only_where_it_runs_them(
    home, tmp_path, monkeypatch, version, background
):
    on_path(tmp_path, monkeypatch, "codex", f"codex-cli {version}")
    install("codex")
    hooks = {
        event: groups[0]["hooks"][0]
        for event, groups in hooks_in(home / ".codex/hooks.json").items()
    }
    assert (hooks["PermissionRequest"].get("async"), hooks["SessionStart"].get("async")) == (
        background,
        None,
    )


def test_codex_hooks_are_appended_and_trust_is_left_to_the_user(home):
    recordings.lay_out("codex/plain-tui", home)
    before = {name: (home / ".codex" / name).read_bytes() for name in ("hooks.json", "config.toml")}
    assert "Hooks need review" in run("install").stdout
    assert [len(groups) for groups in [hooks_in(home / ".codex/hooks.json")["Stop"]]] == [2]
    assert "jq" in hooks_in(home / ".codex/hooks.json")["Stop"][0]["hooks"][0]["command"]
    assert (home / ".codex/config.toml").read_bytes() == before["config.toml"]
    uninstall()
    assert (home / ".codex/hooks.json").read_bytes() == before["hooks.json"]


def test_codex_hooks_go_where_the_users_are(home):
    config = home / ".codex/config.toml"
    config.parent.mkdir()
    original = '[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "say done"'
    config.write_text(original)
    install()
    assert (install().changes, [path.name for path in config.parent.iterdir()]) == (
        [],
        ["config.toml"],
    )
    uninstall()
    assert config.read_text() == original
    config.write_text('hooks = {Stop = [{hooks = [{command = "say done"}]}], PreCompact = 1}')
    assert "is not a list" in run("install", code=1).stderr


@pytest.mark.parametrize("hook_is_there", [True, False])
def test_the_users_status_line_still_gets_its_input(file, hook_is_there):
    log = ClaudeLog().prompt().reply(20_000)
    shell = ClaudeHooks(file.parent, is_cowork=False).shells_for({})[0]
    own = "cat; echo ' mine'" if shell.syntax == "bash" else "[Console]::In.ReadToEnd() + ' mine'"
    file.write_text(json.dumps({"statusLine": {"type": "command", "command": f"{own} # note"}}))
    install(status_line=True)
    command = json.loads(file.read_text())["statusLine"]["command"]
    command = command if hook_is_there else command.replace("agentgauge-hook", "gone")
    limits = {"five_hour": {"used_percentage": 42, "resets_at": 1_798_221_600}}
    payload = json.dumps(
        {"session_id": log.session, "model": {"id": "claude-sonnet-4-6"}, "rate_limits": limits}
    )
    words = [shell.program, *shell.options, command]
    hidden = subprocess.CREATE_NO_WINDOW if WINDOWS else 0
    done = subprocess.run(
        words, input=payload, capture_output=True, text=True, creationflags=hidden
    )
    assert done.stdout == f"{payload} mine\n"
    seen = [
        (limit["windowMinutes"], limit["usedPercent"]) for limit in product.only()["rateLimits"]
    ]
    assert seen == [(300, 42)] * hook_is_there


def test_a_broken_config_does_not_keep_our_hooks_in_the_other_file(home):
    (home / ".codex").mkdir(exist_ok=True)
    run("install", "codex")
    (home / ".codex/config.toml").write_text("model = ")
    done = run("uninstall", "codex", code=1)
    assert ("hooks.json" in done.stdout, "config.toml" in done.stderr) == (True, True)
    assert not (home / ".codex/hooks.json").exists()
