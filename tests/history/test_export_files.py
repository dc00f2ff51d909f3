"""Exports as files: the commands, bad input, and the folder that is read by itself."""

import asyncio
import gzip
import json
import shutil
from pathlib import Path

import pytest

from agentgauge.cli import history as commands
from agentgauge.config import settings
from agentgauge.dashboard import pages
from agentgauge.history import database, index, scheduler
from agentgauge.history.machines import export_file, importing, records
from agentgauge.model.errors import UserError
from agentgauge.setup import export_checks
from tests.support import history
from tests.support.logs import ClaudeLog
from tests.support.machines import Machine
from tests.support.product import configure, run
from tests.support.systems import is_private


@pytest.fixture
def laptop(tmp_path):
    machine = Machine(tmp_path / "laptop")
    machine.log = ClaudeLog(root=machine.home / ".claude").prompt().reply(20_000).reply(30_000)
    return machine


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sync").mkdir()
    configure(f"[history]\nmachine = 'here'\nfolder = '{tmp_path / 'sync'}'")
    return tmp_path / "sync"


def warnings():
    with database.opened() as connection:
        return index.update(connection, settings.load_strictly())


def made_up(path, *content, name="box"):
    machines = [records.Machine("0" * 20, "box", 1)]
    machines[0].name = name
    export_file.write(path, records.Header(records.FORMAT, 1, len(content), machines), content)
    return path


DAMAGE = [
    (lambda data: b"", "it is empty"),
    (lambda data: bytes(len(data)), "may still be being copied"),
    (lambda data: data[:20], "cut short"),
    (lambda data: data[:-30], "cut short"),
    (lambda data: data[: data.rindex(b'{"type":"end"')], "cut short"),
    (lambda data: gzip.compress(data)[:-4], "cut short"),
    (lambda data: gzip.compress(data)[:-8] + b"12345678", "damaged"),
    (lambda data: data.replace(b'"output":100', b'"output":900'), "checksum"),
    (lambda data: data.replace(b'"output":100', b'"output":-1'), "line 2"),
    (lambda data: data.replace(b'"machine":0', b'"machine":1'), "not listed"),
    (lambda data: data + data, "follows its last line"),
    (lambda data: data + b"\n" + data, "follows its last line"),
    (lambda data: data.replace(b'"version":1', b'"version":2'), "newer agentgauge"),
    (lambda data: data.replace(b'"records":4', b'"records":1'), "more records"),
    (lambda data: data.replace(b'"records":4', b'"records":5000001'), "limit of 5,000,000"),
    (lambda data: gzip.compress(data[:-9] + b" " * 2**23, 1), "limit of 4 MiB"),
    (lambda data: b'{"version": 1, "rows": []}\n', "not an export"),
    (lambda data: b"SQLite format 3\0\xff", "not an export"),
    (lambda data: b"[" * 100_000, "not an export"),
]


def test_a_bad_file_is_refused_with_the_cause(tmp_path, laptop):
    sound, file = laptop.export().read_bytes(), tmp_path / "bad"
    for damage, cause in DAMAGE:
        file.write_bytes(damage(sound))
        with pytest.raises(UserError, match=cause):
            export_file.check(file)


def test_a_file_that_was_saved_again_on_windows_is_the_same_export(laptop):
    file = laptop.export()
    expected = list(export_file.read(file)[1])
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert list(export_file.read(file)[1]) == expected
    assert export_file.is_export(file)


def test_an_export_that_was_saved_as_utf_16_is_named_and_can_be_replaced(laptop):
    file = laptop.export()
    file.write_bytes(file.read_text("utf-8").encode("utf-16"))
    assert "saved as UTF-16" in run("history", "import", str(file), code=1).stderr
    ClaudeLog("bbbb").prompt().reply(20_000)
    run("history", "export", str(file))
    assert export_file.check(file) > 0


def test_no_file_is_imported_if_one_is_bad_or_goes_bad(tmp_path, laptop):
    good, bad = laptop.export(), tmp_path / "bad"
    bad.write_bytes(good.read_bytes()[:-9])
    said = run("history", "import", str(good), str(bad), "absent", code=1).stderr
    assert said.count("Cannot import") == 2
    assert "Nothing was imported" in said
    with database.opened() as connection, pytest.raises(UserError, match="cut short"):
        importing.import_checked(connection, [good, bad])
    assert history.total()["requests"] == 0


def test_only_a_large_import_announces_itself(monkeypatch, capsys, laptop):
    file = str(laptop.export())
    monkeypatch.setattr(commands, "_MANY_RECORDS", 5)
    commands._checked((file,))
    assert not capsys.readouterr().err
    commands._checked((file, file))
    assert "Importing 8 records" in capsys.readouterr().err


def test_export_names_a_private_file_in_a_folder_and_replaces_only_exports(tmp_path, laptop):
    ClaudeLog("bbbb").prompt().reply(20_000)
    configure("[history]\nmachine = 'my desk'")
    (out := tmp_path / "out").mkdir()
    assert "1 request of my desk" in run("history", "export", str(out)).stdout
    (file,) = out.iterdir()
    assert (file.name[:8], file.name[-9:], is_private(file)) == ("my-desk-", ".jsonl.gz", True)
    assert [one.added for one in laptop.take(file, file)] == [1, 0]
    (notes := tmp_path / "notes.txt").write_text("Mine")
    assert "is not an export" in run("history", "export", str(notes), code=1).stderr
    assert notes.read_text() == "Mine"


def test_export_counts_a_request_that_two_machines_have_once(tmp_path, laptop, folder):
    laptop.export().rename(folder / "laptop")
    shutil.copytree(laptop.home / ".claude", Path.home() / ".claude", dirs_exist_ok=True)
    said = run("history", "export", str(tmp_path / "both")).stdout
    assert "2 requests of here and 1 other machine" in said


def test_imported_text_cannot_steer_a_terminal_a_spreadsheet_or_a_page(tmp_path):
    text = "=<script>\x1b]0;x\x07 sk-ant-api03-" + "a1" * 20
    request = records.RequestRecord(0, 1, "k", "new:1", 1.7e9, "", input=5, cache_write_long=9)
    session = records.SessionRecord(0, 1, "new:1")
    request.model = request.branch = session.title = text
    session.project = f"//host/{text}"
    file = made_up(tmp_path / "box", request, session, name=text[:30])
    shown = run("history", "import", str(file)).stdout
    by_machine = "usage", "--by", "machine", "--since", "all"
    assert run(*by_machine, "--csv").stdout.splitlines()[1].startswith("'=<script>")
    run(*by_machine, "--html", str(page := tmp_path / "page.html"))
    assert "By machine" in page.read_text("utf-8")
    assert "=<script>" not in page.read_text("utf-8")
    reports = [history.report(by) for by in ("session", "project", "model", "branch")]
    assert reports[1]["rows"][0]["key"].startswith("host/")
    shown += page.read_text("utf-8") + json.dumps(reports)
    assert [one for one in ("\x1b", "\\u001b", "a1a1a1a1a1a1") if one in shown] == []


def test_the_page_of_an_imported_session_names_its_machine(laptop, folder):
    laptop.export().rename(folder / "laptop")
    assert warnings() == []
    with pytest.raises(UserError, match="imported from laptop"):
        pages._unlisted_family(laptop.log.id, settings.load_strictly())


def test_the_folder_is_read_when_it_changes_and_a_bad_file_stops_nothing(
    monkeypatch, laptop, folder
):
    sound = laptop.export().read_bytes()
    (folder / "a").write_bytes(sound[:-9])
    (folder / "b").write_bytes(sound)
    (folder / ".DS_Store").write_bytes(b"\0")
    (warning,) = warnings()
    assert "a: it is cut short" in warning
    with monkeypatch.context() as patched:
        patched.delattr(export_file, "read")
        assert warnings() == [warning]
    checks = list(export_checks.examine(settings.load_strictly()))
    assert [(one.status, one.count) for one in checks] == [("ok", 1), ("note", None)]
    laptop.log.reply(40_000)
    (folder / "a").write_bytes(laptop.export().read_bytes())
    assert history.column("requests", "machine") == {"laptop": 3}


def test_forget_asks_first_and_refuses_a_machine_that_the_folder_would_bring_back(laptop, folder):
    away = laptop.export()
    file = away.rename(folder / "laptop")
    assert warnings() == []
    forget = "history", "forget"
    said = run(*forget, "here", "--yes", code=1).stderr
    assert "here is this machine. These have been imported: laptop." in said
    assert "imported again" in run(*forget, "laptop", "--yes", code=1).stderr
    file.rename(away)
    assert "2 requests of laptop" in run(*forget, "laptop", code=1, input="").stderr
    assert "2 requests fewer" in run(*forget, laptop.id[-8:], "--yes").stdout
    assert history.total()["requests"] == 0
    away.rename(file)
    assert history.column("requests", "machine") == {"laptop": 2}


def test_a_missing_folder_is_explained_and_not_created(folder):
    folder.rmdir()
    (warning,) = warnings()
    assert "does not exist. Create or mount it" in warning
    (check,) = export_checks.examine(settings.load_strictly())
    assert (check.status, folder.exists()) == ("fault", False)


def test_the_setting_keeps_one_export_current_and_writes_only_after_a_change(laptop, folder):
    setting = f"[history]\nfolder = '{folder}'\nexport = true\nmachine = 'here'\n"
    configure(setting)
    log = ClaudeLog("bbbb", project="/secret").prompt().reply(20_000)
    assert warnings() == []
    (file,) = folder.iterdir()
    first = file.read_bytes()
    assert (warnings(), file.read_bytes()) == ([], first)
    log.reply(30_000)
    assert warnings() == []
    assert [one.added for one in laptop.take(file)] == [2]
    configure(setting.replace("'here'", "'renamed'") + "export_names = false")
    assert (warnings(), list(folder.iterdir())) == ([], [file])
    assert b"secret" in gzip.decompress(first)
    assert b"secret" not in gzip.decompress(file.read_bytes())


async def test_an_idle_windows_budget_follows_the_folder(monkeypatch, laptop, folder):
    monkeypatch.setattr(scheduler, "_EXPORTS_GAP", 0.01)
    monkeypatch.setattr(scheduler, "_TURN_END_GAP", 0)
    configure(f"[history]\nfolder = '{folder}'\n[budgets]\nmonth = 100")
    export, config, changed = laptop.export(), settings.load_strictly(), asyncio.Event()
    warnings()
    indexer = scheduler.IndexScheduler(lambda: config, changed.set, pytest.fail)
    running = asyncio.create_task(indexer.run())
    indexer.added_to([])

    async def until(condition):
        while not (indexer.budgets and condition(indexer.budgets[0].spent_usd)):
            await changed.wait()
            changed.clear()

    await until(lambda spent: spent == 0)
    export.rename(folder / "laptop")
    await until(bool)
    spent = indexer.budgets[0].spent_usd
    running.cancel()
    await asyncio.wait([running])
    assert spent == history.total()["costUsd"]
