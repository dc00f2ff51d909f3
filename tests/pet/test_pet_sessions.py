"""What the pet makes of real logs."""

import json
import time

import pytest

from agentgauge.live.follower import Follower
from agentgauge.live.pet_keeper import PetKeeper
from agentgauge.model.times import to_iso
from agentgauge.pet import state_file
from agentgauge.pet.stopwatch import Moment
from agentgauge.system import paths
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import configure, run, valid
from tests.support.systems import REPO

ONLY_TURNS = "[pet]\nenabled = true\nworking_per_minute = 0\nresting_per_minute = 0\n"


class Window:
    """It has watched for a minute, so a log's `age` can place lines within that time."""

    def __init__(self, overrides=None):
        self.cards, self.behind = [], 60
        self.follower = Follower(lambda _: None, pytest.fail)
        self.follower.override(overrides)
        self.follower.refresh()
        self.keeper = PetKeeper(self.follower, self.cards.append, self.clock)
        for self.behind in range(60, -1, -5):
            self.keeper.on_check()

    def clock(self):
        now = time.time() - self.behind
        return Moment(now, now)

    def look(self):
        self.follower.refresh(rescan=True)
        self.keeper.on_check()
        return state_file.read().energy


@pytest.fixture(autouse=True)
def only_turns_count():
    configure(ONLY_TURNS + "waiting_per_minute = 0\n")


def test_a_turn_counts_once_for_two_windows_even_if_neither_saw_it_run():
    first, second = Window(), Window()
    log = CodexLog(1, age=30).prompt()
    assert (first.look(), second.look()) == (0, 0)
    log.count(20_000).done()
    assert (first.look(), second.look()) == (30, 30)
    log.count(21_000)
    assert (first.look(), Window().look()) == (30, 30)
    log.age = 20
    log.turn(30_000)
    assert (second.look(), first.look()) == (60, 60)
    assert first.cards[-1] == second.cards[-1]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_turn_counts_though_a_queued_prompt_follows_it_at_once(agent):
    first, second = Window(), Window()
    log = (ClaudeLog if agent == "claude" else CodexLog)(age=30).prompt()
    finish = log.reply if agent == "claude" else lambda tokens: log.count(tokens).done()
    assert first.look() == 0
    moment = to_iso(time.time() - 20)
    log.now = lambda: moment
    finish(20_000).prompt("Now the tests")
    assert (first.look(), second.look()) == (30, 30)
    moment = to_iso(time.time() - 10)
    finish(30_000)
    assert (second.look(), first.look()) == (60, 60)
    moment = to_iso(time.time() - 5)
    log.prompt("And the docs")
    assert (first.look(), second.look()) == (60, 60)


def test_an_interrupted_turn_does_not_count_when_a_prompt_follows_it():
    window = Window()
    log = CodexLog(age=20).prompt().count(20_000).event("turn_aborted", reason="interrupted")
    log.prompt("Do it differently")
    assert window.look() == 0


def test_turns_from_before_the_start_do_not_count_even_if_found_later():
    CodexLog(1, age=70).turn(20_000)
    window = Window()
    CodexLog(2, age=300).turn(20_000)
    assert window.look() == 0
    assert len(window.follower.sessions) == 2


def test_interrupted_failed_and_subagents_turns_do_not_count():
    window = Window()
    CodexLog(1, age=9).prompt().count(20_000).event("turn_aborted", reason="interrupted")
    ClaudeLog("bbbb", age=9).prompt().reply(9, model="<synthetic>", isApiErrorMessage=True)
    parent = ClaudeLog(age=9).prompt().call(20_000, "Agent")
    ClaudeLog(subagent="one", age=9).prompt().reply(10_000)
    ClaudeLog(subagent="two", age=9).prompt().call(10_000)
    assert window.look() == 0
    details = {session.state_detail for session in window.follower.sessions}
    assert details == {None, "interrupted", "error"}
    assert window.cards[-1].working == "1 working"
    ClaudeLog(subagent="two", age=8).result().reply(11_000)
    parent.age = 7
    parent.result().reply(21_000)
    assert window.look() == 30


def test_a_command_that_is_over_at_once_with_no_request_is_no_turn():
    log = CodexLog(age=70).turn(20_000)
    window = Window()
    moment = to_iso(time.time() - 9)
    log.now = lambda: moment
    log.prompt("/status").done()
    assert window.look() == 0
    [session] = window.follower.sessions
    assert (session.state, session.last_prompt_at) == ("idle", moment)


@pytest.mark.parametrize(("is_interrupted", "energy"), [(True, 0), (False, 30)])
def test_an_agent_that_reports_idle_is_believed_once_its_log_agrees(spawn, is_interrupted, energy):
    pid = spawn().pid
    log = ClaudeLog(project=REPO, age=20).prompt().call(20_000).register(pid, "busy")
    window = Window()
    log.register(pid, "idle")
    assert (window.look(), window.cards[-1].mood) == (0, "resting")
    log.age = 0
    if is_interrupted:
        log.prompt("[Request interrupted by user]")
    else:
        log.result().reply(21_000)
    assert window.look() == energy


def test_a_run_that_exits_with_its_turn_counts_and_one_that_is_killed_does_not(spawn):
    finishing, killed = spawn(), spawn()
    log = ClaudeLog(project=REPO, age=20).prompt().call(20_000).register(finishing.pid, "busy")
    ClaudeLog("bbbb", REPO, age=20).prompt().call(20_000).register(killed.pid, "busy")
    window = Window()
    log.age = 10
    log.result().reply(21_000)
    for process in finishing, killed:
        process.kill()
        process.wait()
    assert window.look() == 30
    assert {session.state for session in window.follower.sessions} == {"ended"}


def test_moods_follow_config_toml_and_not_one_editors_thresholds():
    window = Window({"thresholds": {"warn": 1, "critical": 2}})
    log = CodexLog(1).prompt().count(50_000)
    window.look()
    log.count(250_000)
    window.look()
    CodexLog(2, "/other").prompt().call("request_user_input")
    window.look()
    assert [card.mood for card in window.cards] == ["resting", "working", "worried", "waiting"]


def test_json_alone_turns_nothing_on_and_writes_nothing():
    paths.settings_file().unlink()
    paths.home().rmdir()
    CodexLog(1).prompt()
    report = valid("pet", json.loads(run("pet", "--json").stdout))
    assert report == {
        "version": 1,
        "energy": 0,
        "level": 1,
        "nextLevelAt": 300,
        "mood": "working",
        "working": 1,
        "waiting": 0,
        "enabled": False,
    }
    assert not paths.home().exists()


def test_json_gives_the_stored_pet_or_says_why_not():
    state_file.path().write_text('{"version": 1, "energy": 899.999, "level": 2}')
    report = json.loads(run("pet", "--json").stdout)
    assert (report["energy"], report["level"], report["nextLevelAt"]) == (899.99, 2, 900)
    state_file.path().write_text("{")
    assert "pet.json is damaged" in run("pet", "--json", code=1).stderr
