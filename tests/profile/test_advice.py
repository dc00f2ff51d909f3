"""Each rule finds its pattern in small logs, prices it, and keeps quiet without it."""

import json
import shlex
import time
from pathlib import Path

import msgspec
import pytest

from agentgauge.agents.capabilities.tuning import Usage
from agentgauge.agents.claude.tuning import ClaudeTuning
from agentgauge.agents.codex.tuning import CodexTuning
from agentgauge.system import shells
from tests.support import product
from tests.support.billed import BilledSession
from tests.support.profiles import profile

HOUR, DAY = 3600, 86_400
# These are the dollars for one token of the sessions' model.
READ, WRITE, LONG_WRITE = 0.5e-6, 6.25e-6, 10e-6
SETTINGS = Path("~/.claude/settings.json")
NOTHING = Usage((), (), ())


def pieces(rule, **query):
    return [piece for piece in profile(**query).advice if piece.rule == rule]


def only(rule, **query):
    [piece] = pieces(rule, **query)
    return piece


def test_a_long_session_is_told_to_compact():
    long = BilledSession("long").work(300, 1500)
    BilledSession("short").work(20, 1500)
    found = profile()
    product.valid("profile", json.loads(msgspec.json.encode(found)))
    piece = found.advice[0]
    assert (piece.id, piece.sessions) == ("compact-earlier:claude", (long.id,))
    assert piece.title == "Compact at 217k tokens"
    assert piece.change == f'In {SETTINGS}, set `"autoCompactWindow": 250000`'
    assert piece.saving_share == pytest.approx(piece.saving_usd / found.total.cost_usd, abs=1e-5)
    assert "sizes are assumed" in piece.assumes


@pytest.mark.parametrize(("setting", "is_made"), [(250_000, True), (400_000, False)])
def test_a_compaction_point_that_has_been_set_since_is_not_asked_for_again(home, setting, is_made):
    BilledSession("long").work(300, 1500)
    (home / ".claude/settings.json").write_text(json.dumps({"autoCompactWindow": setting}))
    assert ("already compact at 217k" in only("compact-earlier").change) == is_made


def test_the_sizes_of_a_compaction_are_the_users_own():
    BilledSession("long").work(300, 1500)
    BilledSession("other").work(30, 1500).compact(9000).read("/repo/a", 31_500).work(30, 1500)
    assumes = only("compact-earlier").assumes
    assert "summary of 9k tokens" in assumes
    # The read is 30k more than usual, and the start of the next turn is 1.5k less.
    assert "reads 29k tokens again. These sizes come from your own 1 compaction." in assumes


def test_no_threshold_leaves_too_little_room():
    BilledSession("large prefix", system=110_000).work(400, 1000)
    assert only("compact-earlier").title == "Compact at 267k tokens"


def test_work_that_would_compact_every_few_requests_is_left_alone():
    BilledSession().work(40, 20_000)
    assert pieces("compact-earlier") == []


def test_passing_a_threshold_just_before_the_end_is_no_reason():
    BilledSession().work(102, 1500)
    assert pieces("compact-earlier") == []


def test_only_the_period_counts():
    BilledSession(age=9 * DAY).work(300, 1500).pause(8 * DAY).work(1, 100)
    assert pieces("compact-earlier")
    assert pieces("compact-earlier", since=time.time() - 2 * DAY) == []


def test_a_period_that_cuts_a_session_replays_only_its_own_requests():
    session = BilledSession(age=9 * DAY).work(300, 1500)
    before = only("compact-earlier")
    session.pause(8 * DAY).work(50, 1500)
    assert only("compact-earlier").saving_usd > before.saving_usd
    assert only("compact-earlier", until=time.time() - 2 * DAY) == before


@pytest.mark.parametrize(
    ("pause", "size", "count"), [(2, 110_000, 1), (0.5, 110_000, 0), (2, 50_000, 0)]
)
def test_a_large_context_is_not_worth_resuming_after_a_break(pause, size, count):
    BilledSession().read("/repo/a", size).pause(pause * HOUR).work(10, 100)
    found = pieces("fresh-start")
    assert len(found) == count
    for piece in found:
        assert "`agentgauge handoff`" in piece.change
        # The old context is written once and then read, and 38k of a new one takes its place.
        assert piece.saving_usd == pytest.approx((size - 38_000) * (WRITE + 10 * READ), rel=0.4)


def test_short_pauses_call_for_the_long_cache():
    session = BilledSession()
    for _ in range(10):
        session.work(1, 100).pause(600)
    before = profile().total.cost_usd
    piece = only("cache-lifetime")
    assert piece.change.endswith('`"promptCacheTtl": "1h"`')
    same = BilledSession("same", lifetime=HOUR, age=HOUR * 3)
    for _ in range(10):
        same.work(1, 100).pause(600)
    assert piece.saving_usd == pytest.approx(before - profile(sessions=[same.id]).total.cost_usd)
    # The newest session shows that the change has been made.
    assert pieces("cache-lifetime") == []


def test_work_without_pauses_calls_for_the_short_cache():
    session = BilledSession(lifetime=HOUR).work(20, 2000)
    piece = only("cache-lifetime")
    assert piece.change.endswith('`"promptCacheTtl": "5m"`')
    assert piece.message.endswith("and no pause needed it.")
    assert piece.saving_usd == pytest.approx(session.cached * (LONG_WRITE - WRITE), rel=0.001)


@pytest.mark.parametrize(("model", "count"), [("claude-opus-4-7", 1), ("claude-sonnet-4-6", 0)])
def test_subagents_on_a_dear_model(model, count):
    parent = BilledSession().work(2, 100)
    BilledSession(subagent="helper", model=model).work(20, 2000)
    found = pieces("subagent-model")
    assert [piece.sessions for piece in found] == [(parent.id,)] * count
    assert all('{"CLAUDE_CODE_SUBAGENT_MODEL": "sonnet"}' in piece.change for piece in found)


def loaded(count, project="/repo", **prefix):
    name = project.strip("/")
    return [BilledSession(f"{name}{n}", project, **prefix).work(3, 100) for n in range(count)]


def test_a_server_that_no_project_uses_is_removed():
    for project in ("/repo", "/site"):
        sessions = loaded(5, project, servers=["jira", "github"])
    sessions[0].call("mcp__github__search", 100)
    piece = only("unused-servers")
    assert (piece.project, piece.change) == (None, "Run `claude mcp remove jira`")
    assert piece.saving_usd == pytest.approx(10 * 3000 * (WRITE + 3 * READ), rel=0.1)


def test_a_server_that_another_project_uses_is_only_denied_here():
    loaded(10, servers=["jira"])
    loaded(1, "/site", servers=["jira"])[0].call("mcp__jira__search", 100)
    piece = only("unused-servers")
    denied = '`"deniedMcpServers": [{"serverName": "jira"}]`'
    assert piece.change == f"In /repo/.claude/settings.local.json, set {denied}"
    assert piece.project == "/repo"


def test_a_file_in_a_windows_project_is_spelled_as_on_windows():
    for number in range(10):
        BilledSession(f"a{number}", "C:\\shop", servers=["jira"], instructions=9000).work(3, 100)
    loaded(1, "/site", servers=["jira"])[0].call("mcp__jira__search", 100)
    assert only("unused-servers").change.startswith(r"In C:\shop\.claude\settings.local.json, set")
    assert only("large-instructions").change.startswith(r"Cut C:\shop\CLAUDE.md to")


def test_unused_needs_ten_sessions_and_all_of_a_projects():
    sessions = loaded(9, servers=["jira"])
    assert pieces("unused-servers") == []
    sessions += [BilledSession(name, servers=["jira"]).work(3, 100) for name in ("ten", "eleven")]
    assert pieces("unused-servers")
    assert pieces("unused-servers", sessions=[one.id for one in sessions[:10]]) == []


def test_a_server_that_is_gone_is_not_advice():
    loaded(10, servers=["jira"])
    for number in range(3):
        BilledSession(f"new{number}", age=HOUR).work(1, 100)
    assert pieces("unused-servers") == []


def test_each_way_of_using_a_skill_counts():
    skills = [
        "called",
        "typed",
        "read",
        "idle",
        "workflow-authoring",
        "kit:one",
        "kit:two",
        "spare:three",
    ]
    first, second, third, *_ = loaded(10, skills=skills)
    first.call("Skill", 10, skill="called").call("Skill", 10, skill="one")
    second.log.prompt("<command-name>/typed</command-name>")
    second.log.prompt("Do as the skill says.", isMeta=True)
    second.work(1, 100)
    third.read("/home/dev/.claude/skills/read/SKILL.md", 100)
    assert only("unused-skills").change.splitlines() == [
        "In /repo/.claude/settings.local.json, set"
        ' `"skillOverrides": {"idle": "user-invocable-only"}`',
        "In /repo, run `claude plugin disable --scope local spare`",
    ]


def test_connectors_and_built_in_servers_are_not_removed_like_the_users_own(home):
    tuning = ClaudeTuning(home / ".claude")
    names = ["claude_ai_Google_Drive", "plugin_kit_db", "ide"]
    assert tuning.remove_servers(names, NOTHING, None) == (
        names[:2],
        [
            f'In {SETTINGS}, set `"disableClaudeAiConnectors": true`',
            "In each project, type `/mcp` and disable plugin:kit:db",
        ],
    )
    lines = tuning.remove_servers(names[:1], Usage(["claude_ai_Gmail"], (), ()), "/repo").lines
    assert lines == ["In /repo, type `/mcp` and disable claude.ai Google Drive"]


def test_codex_hides_a_skill_only_if_no_project_uses_it(home):
    tuning, elsewhere = CodexTuning(home / ".codex"), Usage((), ["used"], ())
    assert tuning.hide_skills(["used", "idle"], NOTHING, "/repo", elsewhere).names == ["idle"]
    assert tuning.hide_skills(["used", "idle"], NOTHING, "/repo", None).names == []


@pytest.mark.parametrize("name", ["a b; echo $(id) 'c'", "--help"])
def test_a_name_from_a_log_is_one_argument(name, monkeypatch):
    monkeypatch.setattr(shells, "users_syntax", lambda: "bash")
    for project in ("/repo", "/site"):
        loaded(5, project, servers=[name, "a`b", "sk-ant-api03-" + "aB3" * 20])
    words = shlex.split(only("unused-servers").change.removeprefix("Run ").strip("`"))
    assert words == ["claude", "mcp", "remove", *(["--"] if name == "--help" else []), name]


def test_a_name_is_quoted_for_the_users_shell(home, monkeypatch):
    monkeypatch.setattr(shells, "users_syntax", lambda: "powershell")
    removal = ClaudeTuning(home / ".claude").remove_servers(["$a 'b'"], NOTHING, None)
    assert removal.lines == ["Run `claude mcp remove '$a ''b'''`"]


def test_a_large_instruction_file():
    loaded(3, instructions=10_000)
    piece = only("large-instructions")
    assert (piece.title, piece.project) == ("Shorten CLAUDE.md", "/repo")
    assert piece.cost_usd == pytest.approx(3 * 10_000 * (WRITE + 3 * READ), rel=0.05)
    assert piece.saving_usd == pytest.approx(piece.cost_usd * 0.8 * 0.75, rel=0.05)
    BilledSession("shortened", instructions=1500, age=HOUR).work(1, 100)
    assert pieces("large-instructions") == []


def test_large_files_that_many_sessions_read():
    for number, session in enumerate(loaded(3)):
        session.read("/repo/big one.py", 20_000).read("/repo/small.py", 2000)
        session.read(f"/repo/once{number}.py", 20_000).read("/repo/shot.png", 9000).work(20, 100)
    piece = only("large-reads")
    assert piece.change.startswith("In /repo/CLAUDE.md, add: ")
    assert piece.change.endswith(": `'big one.py'`.")


def test_noisy_commands_are_those_whose_output_is_not_their_purpose():
    session = BilledSession()
    for _ in range(5):
        session.call("Bash", 6000, command="pytest -v").call("Bash", 6000, command="git diff")
        session.call("Bash", 200, command="npm run lint")
    session.work(30, 100)
    assert only("noisy-commands").title == "Cut the output of pytest"


def test_an_id_outlasts_the_figures():
    sessions = loaded(10, servers=["jira"], instructions=9000)
    before = {piece.id: piece.saving_usd for piece in profile().advice}
    sessions[0].work(10, 100)
    after = {piece.id: piece.saving_usd for piece in profile().advice}
    assert len(before) == 2
    assert before.keys() == after.keys()
    assert before != after


def test_an_unpriced_model_gives_no_advice_and_hides_none():
    BilledSession("unpriced", model="house-model-1", instructions=9000).work(300, 1500)
    assert profile().advice == ()
    priced = BilledSession("priced").work(300, 1500)
    assert only("compact-earlier").sessions == (priced.id,)


def test_the_screen_has_the_change_and_the_flag_has_the_assumptions():
    BilledSession().work(300, 1500)
    brief, full = product.run("profile").stdout, product.run("profile", "--advice").stdout
    assert '"autoCompactWindow": 250000' in brief
    assert '"autoCompactWindow": 250000' in full
    assert "Assumes:" in full
    assert "Assumes:" not in brief
