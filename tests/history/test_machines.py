"""Joining histories counts each request once, whatever the order."""

import itertools
import json
import shutil
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentgauge.history import database
from agentgauge.history.machines import forgetting
from agentgauge.system import host
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.machines import Machine
from tests.support.opencode import Store
from tests.support.product import configure, run, valid

_numbers = itertools.count()


@pytest.fixture
def laptop(tmp_path):
    return Machine(tmp_path / "laptop")


@pytest.fixture
def desktop(tmp_path, laptop):
    return Machine(tmp_path / "desktop")


def session_on(machine, name="aaaa1111", replies=1, **options):
    log = ClaudeLog(name, root=machine.home / ".claude", age=600, **options).prompt()
    for _ in range(replies):
        log.age -= 10
        log.reply(20_000)
    return log


def copy_logs(source, target):
    for folder in (".claude", ".codex"):
        if (source.home / folder).exists():
            shutil.copytree(source.home / folder, target.home / folder, dirs_exist_ok=True)


def drop_last_line(log):
    log.path.write_bytes(b"".join(log.path.read_bytes().splitlines(keepends=True)[:-1]))


def test_the_total_and_the_split_do_not_depend_on_the_order(tmp_path, laptop, desktop):
    box = Machine(tmp_path / "box")
    shared = session_on(laptop, "shared", replies=2)
    shared.reply(30_000, id="msg_slow", stop=None, usage={"output_tokens": 1})
    parent = CodexLog(1, root=laptop.home / ".codex", age=600).turn(10_000).turn(20_000)
    parent.item("web_search_call", action={"type": "search", "query": "cart"})
    copy_logs(laptop, desktop)
    withdrawn = session_on(laptop, "withdrawn", replies=2)
    files = [laptop.export(), desktop.export(names=False)]
    shared.reply(30_000, id="msg_slow", usage={"speed": "fast"})
    drop_last_line(withdrawn)
    laptop.index(again=True)
    session_on(desktop, "own")
    desktop.take(files[0])
    fork = CodexLog(2, root=box.home / ".codex", forked_from_id=parent.thread, age=100).prompt()
    for size in (10_000, 20_000, 30_000):
        fork.age -= 2
        fork.count(size)
    files += [laptop.export(), desktop.export(), box.export()]
    # The reference is one machine that has all the logs.
    whole = Machine(tmp_path / "whole")
    for machine in (desktop, laptop, box):
        copy_logs(machine, whole)
    expected = whole.report("session")
    assert expected["total"]["requests"] == 8

    @settings(
        max_examples=12, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.permutations([*files, *files[:2], "logs", "reindex", "return"]))
    def check(steps):
        here = Machine(tmp_path / f"here-{next(_numbers)}", "here")
        for step in steps:
            if step == "logs":
                copy_logs(desktop, here)
                copy_logs(box, here)
                here.index()
            elif step == "reindex":
                here.index(again=True)
            else:
                here.take(here.export() if step == "return" else step)
        assert here.report("session") == expected
        assert here.column() == {"laptop": 6, "desktop": 1, "box": 1}

    check()
    for machine in (laptop, desktop, box):
        machine.take(*files)
        assert machine.report() == laptop.report()
        assert machine.report()["total"] == expected["total"]


def test_a_later_export_lowers_a_count_and_an_older_one_does_not_restore_it(laptop, desktop):
    log = session_on(laptop, replies=0).reply(20_000, id="msg_1", usage={"output_tokens": 9000})
    old = laptop.export()
    desktop.take(old)
    assert desktop.column("outputTokens") == {"laptop": 9000}
    log.path.unlink()
    session_on(laptop, replies=0).reply(20_000, id="msg_1")
    desktop.take(laptop.export(), old)
    assert desktop.column("outputTokens") == {"laptop": 100}


def test_a_shorter_local_log_does_not_disprove_imported_requests(laptop, desktop):
    log = session_on(desktop, replies=3)
    copy_logs(desktop, laptop)
    laptop.take(desktop.export())
    assert laptop.column() == {"laptop": 3}
    log.path = laptop.home / log.path.relative_to(desktop.home)
    drop_last_line(log)
    laptop.index(again=True)
    assert laptop.column() == {"laptop": 2, "desktop": 1}


def test_credits_and_tiers_travel_and_a_key_of_format_1_meets_its_successor(laptop, desktop):
    log = CodexLog(root=laptop.home / ".codex", age=60).prompt().record(10_000)
    copy_logs(laptop, desktop)
    desktop.index()
    (desktop.home / log.path.relative_to(laptop.home)).unlink()
    with desktop.used(), database.opened() as history:
        history.execute("UPDATE requests SET key = substr(key, 1, instr(key, '#') - 1)")
    desktop.take(laptop.export())
    assert desktop.column() == {"laptop": 1}
    with laptop.used(), database.opened() as history:
        history.execute("UPDATE requests SET credits = 2.5, tier = 'priority', us_only = 1")
    desktop.take(laptop.export())
    assert desktop.report() == laptop.report()
    assert desktop.column("credits") == {"laptop": 2.5}


def test_two_machines_with_one_name_and_a_renamed_one(tmp_path, laptop):
    namesake = Machine(tmp_path / "other", "laptop")
    session_on(laptop)
    session_on(namesake, "bbbb", replies=2)
    old = namesake.export()
    laptop.take(old)
    assert laptop.column() == {f"laptop ({laptop.id[-8:]})": 1, f"laptop ({namesake.id[-8:]})": 2}
    with namesake.used():
        configure("[history]\nmachine = 'work'")
    laptop.take(namesake.export(), old)
    assert laptop.column() == {"laptop": 1, "work": 2}


def test_a_forgotten_machine_is_as_if_it_had_never_been_imported(tmp_path, laptop, desktop):
    box = Machine(tmp_path / "box")
    session_on(laptop, "shared", replies=2)
    copy_logs(laptop, desktop)
    session_on(laptop, "with-box")
    copy_logs(laptop, box)
    parent = CodexLog(1, root=laptop.home / ".codex", age=600).turn(10_000)
    parent.item("web_search_call", action={"type": "search", "query": "cart"})
    for number, machine in enumerate((laptop, desktop), 2):
        fork = CodexLog(number, root=machine.home / ".codex", forked_from_id=parent.thread, age=100)
        fork.prompt().count(10_000 if machine is desktop else 15_000)

    def state():
        lines = desktop.export().read_text("utf-8").splitlines()[1:-1]
        records = [json.loads(line) | {"revision": 0} for line in lines]
        return desktop.report(), desktop.report("session"), records

    desktop.take(box.export())
    before, wrong = state(), laptop.export()
    desktop.take(wrong)
    joined = desktop.report()
    with desktop.used(), database.opened() as history:
        forgetting.forget(history, laptop.id)
    assert state() == before
    desktop.take(wrong)
    assert desktop.report() == joined != before[0]


def test_the_hostname_is_the_name_but_not_the_identity(monkeypatch, laptop, desktop):
    session_on(laptop)
    with laptop.used():
        configure("")
    for name in ("before", "after"):
        monkeypatch.setattr(host.platform, "node", lambda name=name: f"{name}.local")
        desktop.take(laptop.export())
        assert desktop.column() == {name: 1}


def test_a_copied_home_is_a_new_machine_and_the_past_stays_with_the_original(tmp_path, laptop):
    session_on(laptop, replies=2)
    laptop.export()
    copy = Machine(shutil.copytree(laptop.home, tmp_path / "copy"))
    session_on(copy, "bbbb")
    laptop.take(copy.export())
    copy.take(laptop.export())
    assert laptop.column() == copy.column() == {"laptop": 2, "copy": 1}


def test_a_history_restored_from_a_backup_takes_its_own_export_back(laptop, desktop):
    file = laptop.home / ".agentgauge/history.db"
    backup = file.read_bytes()
    log = session_on(laptop, replies=2)
    export, text = laptop.export(), log.path.read_bytes()
    log.path.unlink()
    file.write_bytes(backup)
    desktop.take(export, laptop.export())
    laptop.take(export)
    assert laptop.column() == desktop.column() == {"laptop": 2}
    log.raw(text)
    assert laptop.column() == {"laptop": 2}


def work_in_git(machine):
    log = session_on(machine, project="/secret/shop", gitBranch="secret-branch")
    log.line("ai-title", aiTitle="Secret title")
    log.call(21_000, command="git commit -m 'Secret subject'")
    log.result("[secret-branch 1234abc] Secret subject")
    log.call(22_000, key="call-2", command="gh pr create --fill")
    log.result("https://github.com/secret/shop/pull/7", key="call-2")
    session_on(machine, project="/secret/shop", subagent="bbbb")
    return log


def test_every_report_of_imported_sessions_is_that_of_their_machine(tmp_path, laptop, desktop):
    work_in_git(laptop)
    desktop.take(laptop.export())
    third = Machine(tmp_path / "third")
    third.take(desktop.export(), laptop.export(names=False))
    assert "secret/shop#7" in third.column(by="pr")
    for by in ("day", "session", "project", "model", "agent", "branch", "pr", "machine"):
        assert third.report(by) == laptop.report(by)


def test_an_export_without_names_has_none_even_of_other_machines(tmp_path, laptop, desktop):
    work_in_git(laptop)
    desktop.take(laptop.export())
    assert "secret" in desktop.export().read_text().lower()
    for machine in (laptop, desktop):
        file = machine.export(names=False)
        assert "secret" not in file.read_text().lower()
    third = Machine(tmp_path / "third")
    third.take(desktop.export(other_machines=False))
    assert third.column() == {}
    third.take(file)
    assert third.column(by="project") == {"(unknown)": 4}
    assert third.column(by="session") == {"claude:aaaa1111": 4}


@pytest.mark.parametrize("model", ["/home/ann/secret/q", "C:\\secret\\q", "openai//secret/q"])
def test_an_export_without_names_has_no_path_of_a_model(laptop, desktop, model):
    with closing(Store(laptop.home, version=1)) as store:
        store.session().message({"role": "assistant", "modelID": model, "tokens": {"input": 9}})
        named, unnamed = laptop.export(), laptop.export(names=False)
    assert "secret" not in unnamed.read_text()
    desktop.take(unnamed)
    assert desktop.column(by="model") == {"(unknown)": 1}
    desktop.take(named, unnamed)
    assert desktop.column(by="model") == {model: 1}


def test_the_lines_of_an_export_follow_the_schemas(laptop):
    work_in_git(laptop)
    header, *records = map(json.loads, laptop.export().read_bytes().splitlines())
    valid("history-export-header", header)
    kinds = {valid("history-export-record", record)["type"] for record in records}
    assert kinds == {"request", "unlogged", "session", "git", "end"}


def test_the_profile_of_an_imported_session_adds_up_and_says_why_it_has_no_parts(laptop):
    work_in_git(laptop)
    run("history", "import", str(laptop.export()))
    usage = json.loads(run("usage", "--session", "aaaa", "--json").stdout)["total"]
    profile = valid("profile", json.loads(run("profile", "aaaa", "--json").stdout))
    assert [(row["name"], row["costUsd"]) for row in profile["rows"]] == [
        ("on another machine", pytest.approx(usage["costUsd"], abs=1e-6))
    ]
    assert profile["gaps"][0]["kind"] == "imported"
