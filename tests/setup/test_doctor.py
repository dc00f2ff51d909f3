import json
from pathlib import Path

from agentgauge.agents.codex import hooks as codex_hooks
from agentgauge.pet import state_file as pet_file
from agentgauge.setup import json_hooks
from tests.support import product, recordings, scripts
from tests.support.cline import ClineSession
from tests.support.logs import ClaudeLog
from tests.support.product import run


def checks(*options, code=0):
    report = product.valid(
        "doctor", json.loads(run("doctor", "--json", *options, code=code).stdout)
    )
    return {(check["subject"], check["topic"]): check for check in report["checks"]}


def test_an_empty_home_has_no_fault():
    assert checks()["codex", "folder"]["message"] == f"{Path('~/.codex')} does not exist"


def test_a_damaged_pet_is_a_fault_only_while_the_pet_is_on():
    product.configure("[pet]\nenabled = true")
    assert ("agentgauge", "pet") not in checks()
    pet_file.path().write_text("{")
    assert checks(code=1)["agentgauge", "pet"]["message"].endswith("pet.json is damaged")
    product.configure("[pet]\nenabled = false")
    assert ("agentgauge", "pet") not in checks()


def test_agents_that_are_not_installed_share_one_line(home):
    ClaudeLog().prompt().reply(20_000)
    product.configure(f"[folders]\nqwen = [{json.dumps(str(home / 'moved'))}]")
    lines = run("doctor").stdout.splitlines()
    (summary,) = [line for line in lines if "Not found: " in line]
    named = set(summary.partition("Not found: ")[2].split(", "))
    assert named >= {"codex", "gemini", "opencode"}
    assert not named & {"claude", "qwen", *lines}
    assert any("moved does not exist" in line for line in lines)


def test_a_model_with_no_known_window_is_named_until_the_user_gives_one():
    ClineSession(model="my-model").prompt().reply(20_000)
    assert checks()["cline", "window"]["message"].endswith(": my-model")
    product.configure('[windows]\n"my-model" = 100_000')
    assert ("cline", "window") not in checks()


def test_sessions_broken_lines_and_hook_failures():
    ClaudeLog().prompt().raw(b"{broken\n" * 2).reply(20_000)
    product.hook("claude", payload=b"{")
    found = checks()
    counts = [
        found[key]["count"]
        for key in [("claude", "sessions"), ("claude", "lines"), ("agentgauge", "hook-failures")]
    ]
    assert counts == [1, 2, 1]
    assert "agentgauge install claude" in run("doctor").stdout


def test_the_selftest_runs_the_command_as_installed(home, tmp_path):
    (home / ".qwen").mkdir()
    run("install")
    assert checks("--selftest")["qwen", "selftest"]["status"] == "ok"
    assert list(home.glob(".agentgauge/signals/*")) == []
    dud = scripts.saying(tmp_path / "agentgauge-hook", "")
    file = home / ".qwen/settings.json"
    line = json.loads(file.read_bytes())["hooks"]["Stop"][0]["hooks"][0]["command"]
    file.write_text(file.read_text().replace(line, f"{dud.as_posix()} qwen"))
    assert "left no signal" in checks("--selftest", code=1)["qwen", "selftest"]["message"]
    dud.unlink()
    assert "is gone" in checks(code=1)["qwen", "hooks"]["message"]


def test_the_selftest_runs_our_part_of_the_status_line_and_not_the_users(home):
    (file := home / ".claude/settings.json").parent.mkdir()
    file.write_text(json.dumps({"statusLine": {"command": "mkdir ~/ran"}}))
    run("install", "--statusline")
    assert checks("--selftest")["claude", "statusline"]["status"] == "ok"
    assert not (home / "ran").exists()


def test_a_status_line_whose_program_is_gone_is_a_fault_until_the_next_install(home):
    (file := home / ".claude/settings.json").parent.mkdir()
    run("install")
    line = {"statusLine": {"command": "/gone/agentgauge-hook claude --statusline"}}
    file.write_text(json.dumps(json.loads(file.read_bytes()) | line))
    assert "which is gone" in checks(code=1)["claude", "statusline"]["message"]
    run("install")
    assert ("claude", "statusline") not in checks()


def test_codex_hooks_start_untrusted(home):
    (home / ".codex").mkdir()
    run("install")
    assert "Hooks need review" in checks(code=1)["codex", "trust"]["mend"]


def test_trust_is_read_as_the_real_codex_wrote_it(home):
    recordings.lay_out("codex/plain-tui", home)
    root = home / ".codex"
    config = root / "config.toml"
    config.write_text(config.read_text().replace("/home/dev", home.as_posix()))
    placed = list(
        json_hooks.handlers_in(json.loads((root / "hooks.json").read_text()), root / "hooks.json")
    )
    assert (len(placed), codex_hooks.distrusted(root, placed, None)) == (12, [])
    placed[0].handler["timeout"] = 5
    assert codex_hooks.distrusted(root, placed, None) == ["SessionStart (changed)"]


def test_hooks_that_are_all_switched_off(home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    assert "disableAllHooks" in run("install").stdout
    assert "disableAllHooks" in checks(code=1)["claude", "trust"]["message"]


def test_the_history(home):
    ClaudeLog().prompt().reply(20_000)
    run("usage")
    assert checks()["agentgauge", "history"]["count"] == 1
    (home / ".agentgauge/history.db").write_bytes(b"not a database" * 100)
    assert "--reindex" in checks(code=1)["agentgauge", "history"]["mend"]


def test_a_full_stop_in_the_historys_path_does_not_split_its_message(home, monkeypatch):
    folder = home / "Dr. Who"
    folder.mkdir()
    (folder / "history.db").write_bytes(b"not a database" * 100)
    monkeypatch.setenv("AGENTGAUGE_HOME", str(folder))
    check = checks(code=1)["agentgauge", "history"]
    assert check["message"].startswith(f"{folder / 'history.db'} is damaged")
    assert check["mend"].startswith("Restore it from a backup")
