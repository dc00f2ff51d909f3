"""One folder or file counts once, however an agent, an editor or an earlier release spelled it."""

import os
import time
from pathlib import PureWindowsPath

import pytest

from agentgauge.agents.codex import config
from agentgauge.config.settings import Settings
from agentgauge.conversation.git_commands import joined
from agentgauge.conversation.parts import full_path
from agentgauge.edits.real_paths import real_path
from agentgauge.handoff import armed_briefs
from agentgauge.history import database
from agentgauge.history.repositories import Repositories
from agentgauge.live.terminals import Terminals
from agentgauge.live.tree.projects import Projects
from agentgauge.model import path_spellings
from agentgauge.model.text import path_within
from agentgauge.sessions import lookup
from agentgauge.sessions.scope import Scope, places_of
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import signal_files
from tests.support import history, product, profiles, search
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.systems import BASE_PYTHON, WINDOWS, not_on_windows

SHOP = r"C:\Users\José Smith\Shop"
SPELLINGS = [
    SHOP,
    r"c:\Users\José Smith\Shop",
    "C:/Users/José Smith/Shop/",
    r"\\?\C:\Users\José Smith\Shop",
    r"c:\users\josé smith\shop",
]
each_spelling = pytest.mark.parametrize("spelling", SPELLINGS)
only_on_windows = pytest.mark.skipif(not WINDOWS, reason="It needs real folders on a drive.")
respellings = pytest.mark.parametrize(
    "respell",
    [
        lambda path: str(path).lower(),
        lambda path: str(path).upper(),
        lambda path: path.as_posix(),
        lambda path: f"\\\\?\\{path}",
    ],
    ids=["lower", "upper", "slashes", "long"],
)


@pytest.fixture
def folder(home):
    (home / "Shop").mkdir()
    return home / "Shop"


@pytest.mark.parametrize(
    ("path", "cleaned"),
    [
        *((spelling, SHOP) for spelling in SPELLINGS[:4]),
        ("//?/c:/a", r"C:\a"),
        ("c:/", "C:\\"),
        (r"\\?\UNC\Server\Share\a", r"\\Server\Share\a"),
        (r"\\?\Volume{1}\a", r"\\?\Volume{1}\a"),
        (r"/home/dev/a\b/", r"/home/dev/a\b/"),
        ("//home/dev", "//home/dev"),
        ("c:notes", "c:notes"),
        ("", ""),
    ],
)
def test_cleaning(path, cleaned):
    assert [path_spellings.clean(one, "linux") for one in (path, cleaned)] == [cleaned] * 2


@pytest.mark.parametrize(
    ("platform", "path", "folder", "rest"),
    [
        ("win32", r"\\?\C:\Shop\Src\A.py", "c:/shop", "Src/A.py"),
        ("win32", r"\\?\unc\Box\Share\A", "//box/share/", "A"),
        ("win32", r"C:\A", "c:\\", "A"),
        ("win32", "C:\\İİ\\A", "c:\\İİ", "A"),
        ("win32", r"C:\Straße", r"C:\Strasse", None),
        ("win32", r"C:\Shop", "", None),
        ("darwin", "/Users/dev/Cafe\u0301/A", "/users/dev/café", "A"),
        ("linux", "/mnt/c/users/dev/a", "/mnt/c/Users/dev", "a"),
        ("linux", "/mnt/data/shop", "/mnt/data/Shop", None),
        ("linux", "/a/b", "/", "a/b"),
        ("linux", "/a", "/a", ""),
    ],
)
def test_the_rest_of_a_path(platform, path, folder, rest):
    assert path_spellings.below(path, folder, platform) == rest


@pytest.mark.parametrize("spelling", SPELLINGS[:4])
def test_a_session_shows_its_folder_cleaned(spelling):
    CodexLog(project=spelling).prompt()
    assert product.only()["project"] == SHOP


@not_on_windows("Only WSL mounts the drives.")
@each_spelling
def test_wsl_finds_a_windows_agents_folder(spelling):
    assert path_spellings.same(places_of(spelling)[0], "/mnt/c/Users/José Smith/Shop")


@each_spelling
def test_a_file_is_named_within_its_project(spelling):
    file = spelling.rstrip("/") + r"\src\Cart.py"
    assert path_within(file, SHOP) == path_within(SHOP + r"\src\Cart.py", spelling) == "src/Cart.py"
    assert path_spellings.same(joined(spelling, "../fix"), r"C:\Users\José Smith\fix")


def test_git_bash_has_a_drive_as_a_folder():
    assert joined(SHOP, "/c/Users/José\\ Smith/fix") == "C:/Users/José Smith/fix"
    assert full_path("/d/a.py", SHOP) == r"D:\a.py"
    assert full_path("/d/a.py", "/repo") == joined("/repo", "/d/a.py") == "/d/a.py"
    assert full_path("/tmp/a.py", SHOP) == "/tmp/a.py"


def test_a_relative_path_on_a_share():
    assert full_path("a/../B.py", r"\\?\UNC\box\share") == r"\\box\share\B.py"


@each_spelling
def test_what_a_session_does_leaves_its_own_folder_out(spelling):
    ClaudeLog("a", SHOP).prompt().call(9000, command=f'cd "{spelling}" && make')
    ClaudeLog("b", SHOP).prompt().call(9000, "Read", file_path=spelling.rstrip("/") + r"\cart.py")
    doing = {key: row["doing"]["text"] for key, row in product.sessions().items()}
    assert doing == {"claude:a": "make", "claude:b": "read cart.py"}


def test_what_a_session_does_leaves_out_its_own_folder_as_git_bash_spells_it():
    ClaudeLog("a", SHOP).prompt().call(9000, command='cd "/c/Users/José Smith/Shop" && make')
    assert product.sessions()["claude:a"]["doing"]["text"] == "make"


@each_spelling
def test_a_claude_in_the_same_folder_may_have_the_session(spelling):
    log = ClaudeLog("old", SHOP).prompt()
    ClaudeLog("new", spelling).register(os.getpid())
    assert product.sessions()[log.id]["state"] == "working"


@each_spelling
def test_codex_trusts_a_project_in_any_spelling(spelling):
    assert config._trust_in(PureWindowsPath(SHOP), {spelling: {"trust_level": "trusted"}})


def test_the_sessions_view_has_one_project():
    for number, spelling in enumerate(SPELLINGS):
        CodexLog(number, spelling).prompt()
    groups = Projects([]).group(lookup.read_all(Settings(), 0))
    assert [len(sessions) for _, sessions in groups] == [len(SPELLINGS)]


@pytest.mark.parametrize("by", ["project", "branch"])
def test_the_history_has_one_project_also_as_an_earlier_release_stored_it(by):
    logs = [ClaudeLog(f"s{n}", one).prompt().reply(9000) for n, one in enumerate(SPELLINGS)]
    for _ in range(2):
        (row,) = history.report(by)["rows"]
        assert (row.get("project", row["key"]), row["requests"]) == (SHOP, len(SPELLINGS))
        with database.opened() as stored:
            for log in logs:
                query = "UPDATE sessions SET project = ?1, main_project = ?1 WHERE id = ?2"
                stored.execute(query, (log.project, log.id))
            stored.commit()


def test_the_profile_counts_a_file_once():
    for number, spelling in enumerate(SPELLINGS):
        log = ClaudeLog(f"s{number}", spelling).prompt()
        log.call(9000, "Read", file_path=spelling.rstrip("/") + r"\cart.py")
        log.result("total = 0\n" * 500).reply(11_000)
    reads = [(row.label, row.sessions) for row in profiles.profile().rows if row.kind == "read"]
    assert reads == [("cart.py", len(SPELLINGS))]


@only_on_windows
@each_spelling
def test_a_removed_worktree_is_remembered(spelling):
    with database.opened() as stored:
        stored.execute("INSERT INTO checkouts VALUES (?, ?)", (SPELLINGS[3], r"\\?\D:\Main"))
        assert Repositories(stored).in_main_checkout(spelling + r"\Api") == r"D:\Main\Api"


@only_on_windows
@respellings
def test_scope_search_and_edits(folder, respell):
    log = ClaudeLog(project=respell(folder)).prompt("Fix the cart").reply(9000)
    assert Scope([folder]).holds(respell(folder))
    assert not Scope([folder]).holds(respell(folder.parent))
    assert search.sessions("cart", project=folder) == [log.id]
    (folder / "Cart.py").touch()
    assert real_path(respell(folder / "Cart.py")) == str((folder / "Cart.py").resolve())


@only_on_windows
@respellings
def test_a_client_is_found_in_the_folder_as_it_was_typed(home, folder, respell, spawn):
    (home / "Codex.py").write_text("print(flush=True)\ninput()")
    client = spawn([BASE_PYTHON, home / "Codex.py"], cwd=str(folder).lower(), stdin=-1, stdout=-1)
    client.stdout.readline()
    CodexLog(project=respell(folder), age=-2).prompt()
    assert Terminals().process_of(lookup.read_all(Settings(), 0)[0]) == client.pid


@only_on_windows
@respellings
def test_a_hooks_spelling_of_the_log_adds_no_second_folder(respell):
    log, tracker = CodexLog().prompt(), Tracker.of(Settings())
    path = PureWindowsPath(respell(log.root), log.path.relative_to(log.root))
    fields = {"session_id": log.thread, "transcript_path": str(path), "hook_event_name": "Stop"}
    signal_files.append("codex", fields, time.time(), unless_repeated=False)
    tracker.rescan(0)
    assert [agent.root for agent in tracker.agents if agent.name == "codex"] == [log.root]


@only_on_windows
@respellings
def test_a_brief_reaches_the_next_session(folder, respell, monkeypatch):
    now = time.time()
    armed = armed_briefs.ArmedBrief(
        session="codex:a", project=respell(folder), pid=None, at=now, brief="", edited=False
    )
    monkeypatch.setattr(armed_briefs, "waiting", lambda moment: [(folder, armed)])
    assert armed_briefs.meant_for("codex:b", str(folder), None, now, now) == [(folder, armed)]
