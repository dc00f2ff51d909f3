import json
import re
import time
from pathlib import Path

import pytest

from agentgauge.live.follower import Follower
from tests.support import product
from tests.support.editor import open_editor
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import figures, only, sessions, state

USAGE = {"tokens": 50_000, "model": "m", "contextWindowSize": 200_000}


def write(name="a", folder=None, **fields):
    path = (folder or Path.home() / ".agentgauge/state") / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    usual = {"sessionId": "mybot:42", "host": "mybot", "projectPath": "/repo", "pid": 2**22 + 7}
    document = usual | {"updatedAt": int(time.time() * 1000)} | fields
    path.write_text(
        json.dumps({key: value for key, value in document.items() if value != "absent"})
    )
    return path


def test_the_manuals_example():
    manual = (Path(__file__).parents[2] / "docs/state-files.md").read_text()
    example = json.loads(re.search(r"```json\n(.*?)```", manual, re.S)[1])
    write(**example | {"updatedAt": time.time() * 1000})
    assert (only()["id"], only()["text"]["percent"], state()) == (
        "mybot:42",
        "25%",
        ("working", None),
    )


def test_guesses_are_marked():
    write(
        usage=USAGE | {"estimated": True, "contextWindowEstimated": True, "source": "mybot-guess"}
    )
    assert figures("estimated", "windowEstimated", "source") == (True, True, "mybot-guess")


def test_with_no_usage_or_state_both_are_unknown():
    write()
    assert (figures("tokens", "percent"), state()) == ((None, None), ("unknown", None))


def test_its_own_time_decides_whether_it_is_recent():
    write(updatedAt=(time.time() - 3600) * 1000)
    assert (sessions(time.time() - 900), len(sessions())) == ({}, 1)


def test_a_measured_reading_in_the_log_wins(tmp_path):
    log = ClaudeLog(root=tmp_path / "elsewhere").prompt()
    write(host="absent", sessionId=log.session, transcriptPath=str(log.path), usage=USAGE)
    assert (only()["id"], figures("tokens"), state()) == (log.id, (50_000,), ("working", None))
    log.reply(30_000)
    assert (figures("tokens"), only()["model"]) == ((30_000,), "claude-sonnet-4-6")


def test_a_transcript_path_is_never_a_codex_log(tmp_path):
    log = CodexLog(root=tmp_path / "elsewhere").turn(30_000)
    write(host="codex", sessionId=log.id, transcriptPath=str(log.path))
    assert only()["logPath"] is None
    write(host="codex", sessionId=log.id, rolloutPath=str(log.path))
    assert figures("tokens") == (30_000,)


def test_hooks_and_a_state_file_make_one_row():
    write(usage=USAGE, state="working")
    product.hook("mybot", "pause", "42")
    assert (figures("tokens"), state()) == ((50_000,), ("waiting", None))


def test_a_folder_from_the_settings_and_a_file_from_notepad(home):
    product.configure('folders.state = ["~/theirs"]')
    path = write(folder=home / "theirs", usage=USAGE)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b", ", b",\r\n"))
    assert figures("percent") == (25,)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"sessionId": "x", "pro', "line 1"),
        (
            b'{"sessionId": "x", "projectPath": "/", "updatedAt": 1770000000}',
            "updatedAt must be a time in milli",
        ),
        (b"{}", "sessionId"),
        (b" " * 2**21, "1 MiB"),
    ],
    ids=["cut", "seconds", "empty", "huge"],
)
def test_an_invalid_file_costs_only_its_row_and_is_left(content, cause):
    write("good")
    (bad := write("bad")).write_bytes(content)
    assert list(sessions()) == ["mybot:42"]
    assert re.search(f"bad.json.*{cause}", product.run("doctor", code=1).stdout)
    assert bad.read_bytes() == content


async def test_the_server_follows_a_file_and_outlasts_half_of_one():
    async with open_editor() as editor:
        await editor.shows()
        path = write(usage=USAGE)
        await editor.shows(50_000)
        path.write_text('{"sessionId"')
        assert len((await editor.ask("agentgauge/sessions"))["sessions"]) == 1
        write(usage=USAGE | {"tokens": 60_000})
        await editor.shows(60_000)
        path.unlink()
        await editor.shows()


def test_a_wait_keeps_its_start_while_the_file_is_written_again(home):
    file, follower = home / ".agentgauge/state/bot.json", Follower(list, print)
    file.parent.mkdir(parents=True)
    starts = []
    for ago, said in ((30, "waiting"), (20, "waiting"), (10, "working"), (0, "waiting")):
        at = (time.time() - ago) * 1000
        stated = {"sessionId": "1", "host": "bot", "projectPath": "/repo", "updatedAt": at}
        file.write_text(json.dumps(stated | {"state": said}) + " " * ago)
        starts.append(follower.refresh(rescan=True)[0].state_since)
    assert starts[0] == starts[1] < starts[2] < starts[3]
