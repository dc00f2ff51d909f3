import csv
import json
import os
import subprocess

import pytest
from rich.console import Console

from agentgauge.cli import output
from agentgauge.cli.profile.profile_text import print_profile
from agentgauge.cli.profile.trend_text import print_trend
from agentgauge.history import database
from tests.support import product, profiles
from tests.support.billed import BilledSession
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import run


def reading(name, project, path, age=0):
    log = ClaudeLog(name, project, age=age).prompt("Check the prices")
    return log.call(20_000, "Read", name, file_path=path).result("x" * 18_000, name).reply(25_100)


def profile(*options):
    return product.valid("profile", json.loads(run("profile", "--json", *options).stdout))


def test_context_is_of_the_projects_last_session_by_kind_and_then_by_name(home):
    reading("elsewhere", "/repo", "/repo/a.py")
    log = reading("aaaa1111", home, cart := str(home / "src/cart.py"))
    found = product.valid("context", json.loads(run("context", "--json").stdout))
    assert (found["session"], found["tokens"]) == (log.id, 25_100)
    assert (found["parts"][1]["kind"], found["parts"][1]["name"]) == ("read", cart)
    names = [line.split()[0] for line in run("context").stdout.splitlines()[3:6]]
    assert names == ["system", "read", "src/cart.py"]


def test_a_log_with_no_usage_still_has_a_context(home):
    CodexLog(project=home).prompt("Read it").call(cmd="cat a.py").result("x" * 8000)
    found = json.loads(run("context", "--json").stdout)
    assert (found["parts"][0]["name"], found["parts"][0]["estimated"]) == (str(home / "a.py"), True)
    assert "No requests" in run("profile").stdout


def test_the_default_is_30_days_and_a_named_session_counts_whole(home):
    old = reading("aaaa1111", home / "shop", "/a.py", age=40 * 86_400)
    reading("bbbb2222", home / "blog", "/b.py")

    def files(*options):
        return sorted(row["name"] for row in profile(*options)["rows"] if row["kind"] == "read")

    assert files() == ["/b.py"]
    assert files(old.session[:4]) == files("--project", "shop", "--since", "all") == ["/a.py"]
    assert files("--since", "all") == ["/a.py", "/b.py"]
    assert files("--agent", "codex") == []


def test_every_format_has_the_same_cost_and_keeps_names_as_text(home):
    reading("aaaa1111", "/repo", "/repo/a;b [red]\x1b[2J.py")
    reading("bbbb2222", "", "=1+1")
    cost = profile()["total"]["costUsd"]
    rows = list(csv.DictReader(run("profile", "--csv").stdout.splitlines()))
    assert sum(float(row["costUsd"]) for row in rows) == pytest.approx(cost, abs=1e-6)
    assert "'=1+1" in [row["name"] for row in rows]
    stacks = dict(line.rsplit(" ", 1) for line in run("profile", "--folded").stdout.splitlines())
    assert sum(map(int, stacks.values())) == pytest.approx(cost * 1e6, abs=len(stacks))
    assert "/repo;read;a,b [red].py" in stacks
    assert "a;b [red].py" in run("profile").stdout


@pytest.mark.parametrize("column", ["days", "steps", "opening", "replay"])
def test_a_damaged_row_still_adds_up_and_is_then_read_again(column):
    BilledSession().work(100, 4000)
    before = profile()
    with database.opened() as history:
        history.execute(f"UPDATE parts SET {column} = x'c1ff'")
    assert sum(row["sentTokens"] for row in profile()["rows"]) == before["total"]["sentTokens"]
    assert profile() == before


@pytest.mark.parametrize("option", ["--folded", "--csv"])
def test_a_closed_pipe_is_no_error_to_show(option):
    reading("aaaa1111", "/repo", "/a.py")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        command = ["agentgauge", "profile", option]
        assert subprocess.run(command, stdout=closed, stderr=subprocess.PIPE).stderr == b""


def test_unpriced_requests_are_never_passed_over_in_silence():
    BilledSession(model="our-own-model").work(1, 100)
    assert "none of these requests has a price" in run("profile", "--advice").stdout
    BilledSession("bbbb2222").work(1, 100)
    assert "leave out 2 requests" in run("profile", "--folded").stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--until", "2020-01-01"], "No requests in the 30 days until 2020-01-01."),
        (["--agent", "codex", "--advice"], "No requests of codex since 30d."),
        (["01a2"], "No requests with token counts."),
    ],
)
def test_an_empty_profile_says_what_was_asked_for(options, words):
    reading("aaaa1111", "/repo", "/a.py")
    CodexLog().prompt()
    assert words in run("profile", *options).stdout


def screen(columns, monkeypatch, capsys, show):
    console = Console(width=columns, markup=False)
    monkeypatch.setattr(output, "console", lambda: console)
    for week in (1, 2):
        session = BilledSession(f"aaaa{week}", age=week * 7 * 86_400).work(100, 4000)
        for number in range(5):
            session.read(f"/repo/{number}.py", 900).call("Bash", 900, command=f"tool{number}")
    show(profiles.profile())
    return capsys.readouterr().out


@pytest.mark.parametrize(("columns", "most_lines"), [(60, 46), (80, 36)])
def test_a_narrow_screen_stays_short_and_keeps_the_trend(columns, most_lines, monkeypatch, capsys):
    text = screen(columns, monkeypatch, capsys, lambda report: print_profile(report, ""))
    assert len(text.splitlines()) <= most_lines
    assert "cache misses 0% → 0%" in " ".join(text.split())


def test_a_narrow_table_of_weeks_cuts_no_figure(monkeypatch, capsys):
    assert "…" not in screen(60, monkeypatch, capsys, print_trend)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["profile", "nothing"], 1, "No session's id starts with 'nothing'"),
        (["profile", "--json", "--folded"], 2, "choose one of"),
        (["profile", "--since", "soon"], 2, "is not a duration"),
        (["context"], 1, "This project has no session"),
    ],
)
def test_bad_input(arguments, code, words):
    assert words in run(*arguments, code=code).stderr
