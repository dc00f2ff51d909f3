"""Which session the line shows, and when it may trust what another process has published."""

import json
import os
import sys
import time

import psutil
import pytest

from agentgauge.line import choice, files
from agentgauge.line.tmux import Pane
from agentgauge.system import leases
from tests.support.cline import ClineSession
from tests.support.limits import codex_readings, in_hours
from tests.support.lines import (
    imports_of,
    line,
    published,
    published_texts,
    start_publisher,
    until,
)
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import configure, git, run, valid
from tests.support.systems import WINDOWS

TOKENS = ("--format", "{tokens}")


def publications(home):
    return list(home.glob(".agentgauge/run/line/*.json"))


def test_nothing_to_say(home):
    assert run("line").stdout == ""
    ClaudeLog(project="/elsewhere").prompt().reply(1000)
    assert run("line").stdout == ""


def test_the_tokens_stand_in_for_the_percentage_of_an_unknown_window():
    ClineSession(model="my-model").prompt().reply(20_000)
    assert line("--all") == "Cline 20k"
    configure('[windows]\n"my-model" = 100_000')
    assert line("--all") == "Cline 20%"


def test_the_folders_last_prompted_session_and_every_projects_waiting_ones(home, shop, spawn):
    ClaudeLog("older", shop, age=60).prompt().reply(1000)
    ClaudeLog("newer", shop, age=30).prompt().reply(2000)
    ClaudeLog("newer", shop, subagent="helper").prompt().reply(3000)
    ClaudeLog("script", shop, entrypoint="sdk-cli").prompt().reply(4000)
    ClaudeLog("other", "/elsewhere").prompt().reply(5000).register(spawn().pid, "waiting")
    git(shop, "worktree", "add", home / "tree")
    (shop / "deep").mkdir()
    for folder in (shop, shop / "deep", home / "tree"):
        assert line("--format", "{tokens} · {waiting}", cwd=folder) == "2k · 1"
    (home / "shop-2").mkdir()
    assert line(cwd=home / "shop-2") == "◆1 waiting"
    assert line("--all", *TOKENS, cwd=shop) == "5k"


def test_a_pane_has_its_own_session_or_else_its_folders(home, shop, spawn):
    first, second = spawn().pid, spawn().pid
    ClaudeLog("first", shop, age=60).prompt().reply(1000).register(first)
    ClaudeLog("second", shop).prompt().reply(2000).register(second)
    files.want_figures()
    start_publisher(spawn)
    sessions = until(published)["sessions"]
    panes = [Pane(first, "/"), Pane(second, "/"), Pane(0, str(shop)), Pane(0, str(home / "x"))]
    chosen = [choice.choose(sessions, pane, everywhere=False) for pane in panes]
    assert [one and one["texts"]["tokens"] for one in chosen] == ["1k", "2k", "2k", None]


def test_each_session_has_the_limits_of_its_own_account(home, spawn):
    configure(f"folders.codex = [{json.dumps(str(home / 'work'))}]")
    for number, (root, used) in enumerate((("work", 91), (".codex", 12))):
        (project := home / f"project-{number}").mkdir()
        window = {"used_percent": used, "window_minutes": 300, "resets_at": int(time.time()) + 900}
        log = CodexLog(number, project, home / root).prompt()
        log.count(20_000, rate_limits={"limit_id": "codex", "primary": window})

    def lines():
        return [line("--format", "{limit}", cwd=home / f"project-{n}") for n in (0, 1)]

    assert lines() == ["5h 91%", "5h 12%"]
    start_publisher(spawn)
    until(lambda: all(entry["limits"] for entry in until(published)["sessions"]))
    assert lines() == ["5h 91%", "5h 12%"]


def test_alone_a_cost_that_the_history_lags_behind_is_marked():
    log = ClaudeLog().prompt().reply(100_000)
    run("usage")
    assert line("--all", "--format", "{cost}") == "$0.03"
    log.prompt().reply(150_000)
    assert line("--all", "--format", "{cost}") == "$0.03+"


@pytest.mark.parametrize("command", [("monitor", "--json"), ("serve", "--port", "0")], ids=str)
def test_beside_a_publisher_the_line_is_the_same_and_imports_nothing_slow(home, spawn, command):
    ClaudeLog(project=home).prompt("Fix #1").reply(100_000)
    configure('currency = { code = "EUR", rate = 2 }\nbudgets.month = 50')
    run("usage")
    arguments = ["--style=tmux", "--format", "{agent} {percent} {title} {cost} {budget} {id}"]
    alone = line(*arguments)
    assert "€0.06 month €0.06 of €100" in alone
    assert line(*arguments, env=os.environ | {"AGENTGAUGE_LOG_LEVEL": "error"}) == alone
    start_publisher(spawn, *command)
    until(lambda: any(published_texts("cost")) and published()["budgets"])

    printed, imported = imports_of("agentgauge", "line", *arguments)
    assert printed == alone + "\n"
    assert "agentgauge.line.files" in imported
    assert imported & {"click", "msgspec", "pathlib", "typing", "subprocess", "tomllib"} == set()
    valid("line-publication", json.loads(publications(home)[0].read_bytes()))
    valid("line-caller", files.known_caller())
    assert "Usage: agentgauge line" in run("line", "--help").stdout
    for wrong in (["--style", "zsh"], ["--format"], ["--format", "{x}"], ["--pane", "3"], ["x"]):
        assert "Error:" in run("line", *wrong, code=2).stderr


def test_a_publisher_writes_only_what_is_wanted_and_has_changed(home, spawn):
    log = ClaudeLog(project=home).prompt().reply(1000)
    publisher = start_publisher(spawn)
    until((home / ".agentgauge/history.db").exists)
    assert not (home / ".agentgauge/run/line").exists()
    assert line(*TOKENS) == "1k"
    until(lambda: published_texts("tokens") == ["1k"])

    log.prompt().reply(200_000)
    until(lambda: published_texts("cost") == ["$0.06"])
    (file,) = publications(home)
    before = file.stat().st_mtime_ns
    log.line("system", subtype="informational")
    # By the time that the lease of this moment has run out, it has been renewed.
    renewed_at = leases._now() + 5100
    until(lambda: leases._now() > renewed_at)
    assert (published_texts("tokens"), file.stat().st_mtime_ns) == (["200k"], before)

    for one in file.parent.glob("*-*"):
        # Windows does not delete the lease, which is open.
        if not (WINDOWS and one.suffix == ".lease"):
            one.unlink()
    until(published)
    # Windows can only kill a process, which is the next test's subject.
    if not WINDOWS:
        publisher.terminate()
        publisher.wait()
        assert publications(home) == []


@pytest.mark.parametrize("ending", ["kill", "suspend"])
def test_a_killed_or_suspended_publisher_is_not_believed(home, spawn, ending):
    log = ClaudeLog(project=home).prompt().reply(1000)
    line()
    publisher = start_publisher(spawn)
    until(published)
    getattr(psutil.Process(publisher.pid), ending)()
    until(lambda: not published())
    log.prompt().reply(2000)
    assert (line(*TOKENS), len(publications(home))) == ("2k", 1)


def test_the_lease_of_a_process_that_hangs_runs_out(home, spawn):
    path = str(home / "lease")
    hang = "import sys, time; from agentgauge.system.leases import Lease\n"
    hang += "lease = Lease(sys.argv[1], 0.5)\n"
    hang += "while not __import__('os').path.exists('hang'): lease.renew(); time.sleep(0.05)\n"
    holder = spawn([sys.executable, "-c", hang + "time.sleep(600)", path])
    until(lambda: leases.is_held(path))
    (home / "hang").touch()
    until(lambda: not leases.is_held(path))
    assert holder.poll() is None


def test_a_publisher_with_other_folders_or_another_format_is_ignored(home, spawn, monkeypatch):
    CodexLog(project=home).prompt().count(21_000)
    CodexLog(2, project=home, root=home / "work").prompt().count(42_000)
    line()
    start_publisher(spawn)
    until(published)
    with monkeypatch.context() as patch:
        patch.setenv("CODEX_HOME", str(home / "work"))
        assert [line(*TOKENS), line(*TOKENS)] == ["42k", "42k"]
        # Another spelling of the same folder is no reason to read the logs.
        patch.setenv("CODEX_HOME", f"{home}{os.sep}.codex{os.sep}")
        assert published_texts("tokens") == ["21k"]
    folders = files.known_caller()["folders"]
    for name, other in (("VERSION", 2), ("__version__", "9.9")):
        with monkeypatch.context() as patch:
            patch.setattr(files, name, other)
            assert files.published_figures(folders) is None


def test_a_monitor_of_another_period_publishes_the_usual_one_or_nothing(home, spawn):
    ClaudeLog("old", home, age=7200).prompt().reply(1000)
    ClaudeLog("recent", home, age=300).prompt().reply(2000)
    line()
    start_publisher(spawn, "monitor", "--json", "--since", "1m")
    start_publisher(spawn, "monitor", "--json", "--since", "7d")
    until(published)
    assert (published_texts("tokens"), len(publications(home))) == (["2k"], 1)


def test_with_no_session_only_an_urgent_limit_shows():
    reset = in_hours(2)
    log = codex_readings(CodexLog(age=7200), [(60, 40)], reset)
    assert (line(), line("--format", "{limits}")) == ("", "Codex 5h 40%")
    codex_readings(log, [(50, 91)], reset)
    assert line() == "Codex 5h 91%"


def test_alone_it_starts_one_indexer_and_a_later_call_has_the_cost(home):
    log = ClaudeLog(project=home).prompt().reply(100_000)
    started = home / ".agentgauge/run/locks/index-started"
    line(*TOKENS)
    assert not started.exists()
    line()
    first = started.stat().st_mtime_ns
    until(lambda: line("--format", "{cost}") == "$0.03")
    log.prompt().reply(150_000)
    assert (line("--format", "{cost}"), started.stat().st_mtime_ns) == ("$0.03+", first)
