import re
from types import SimpleNamespace

import pytest
from pygls.exceptions import JsonRpcInvalidParams

from agentgauge.agents import editors
from agentgauge.dashboard import log_reports
from agentgauge.dashboard.findings import split_findings
from agentgauge.dashboard.session.report import session_report
from tests.support import product, recordings
from tests.support.editor import open_editor
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.pages import HOSTILE, text_of
from tests.support.systems import REPO


async def test_empty_states():
    async with open_editor() as editor:
        assert "No agent is running" in await text_of(editor, "Nothing yet today")
        await text_of(editor, "No requests in this range", view="history")
        await text_of(editor, "No requests in this range", view="profile")
        await text_of(editor, "No sessions yet", view="waste")
        await text_of(editor, "log is gone", view="session", session="claude:absent")
        assert "Not found" in await text_of(editor, "Claude", view="agents")
        with pytest.raises(JsonRpcInvalidParams, match="view"):
            await editor.ask("agentgauge/page", {"view": "../base"})


async def test_an_editor_without_chats_is_not_found_and_an_unknown_window_has_advice(home):
    editors.default_user_folder().mkdir(parents=True)
    recordings.lay_out("pi/tools", home)
    async with open_editor() as editor:
        agents = await text_of(editor, "Copilot Chat Not found", view="agents")
        assert "User · no sessions" in agents
        assert agents.index(".pi") < agents.index("Copilot Chat")
        assert "agentgauge install pi" in await text_of(editor, "window is unknown")


async def test_every_view_has_its_figures_and_text_stays_text():
    product.configure('prices."*" = {input = 10, output = 0}')
    log = ClaudeLog(project=f"/{HOSTILE}").prompt(HOSTILE).call(100_000, command=HOSTILE)
    log.result("x" * 40_000).reply(150_000, HOSTILE[:20])
    limits = {"primary": {"used_percent": 41, "window_minutes": 300}}
    CodexLog().prompt().count(50_000, rate_limits=limits).call("request_user_input")
    old = CodexLog(2, age=3 * 86_400).turn(30_000, "An old one")
    async with open_editor() as editor:
        pushed = await editor.until(
            lambda s: s["limits"] and all(r["spend"] for r in s["sessions"])
        )
        assert (
            pushed["sessions"][1]["text"]["details"][-1]["value"]
            == "$2.50 at list price · 2 requests"
        )
        now = await text_of(editor, "Turns finished today 1")
        limit, cache = "Codex 5h 41% Seen just now", "Cache goes cold in"
        for words in ("Waiting 1 Working 0 Idle 1", HOSTILE, limit, cache, "$1.50 to rewarm"):
            assert words in now
        session = await text_of(editor, "What fills the window", view="session", session=log.id)
        assert f"Bash {HOSTILE} ~" in session
        assert "$0.30" in await text_of(
            editor, "Point at a request", view="session", session=old.id
        )
        history = await text_of(editor, "Top sessions", view="history", by="model", range="7d")
        assert "Spend at list price $3.30 Requests 4" in history
        assert "Codex gpt-5.5 $0.80 2 80k 0 0 200 Total $3.30 4 80k 0 250k 400" in history
        assert "Claude claude-sonnet-4-6 $1.00 1 5 0 100k 100" in history
        assert "$3.30" in await text_of(editor, "Did it work?", view="profile")


async def test_findings_have_a_cost_and_open_to_their_evidence():
    product.configure('prices."*" = {input = 100, output = 0}')
    for name in ("aaaa", "bbbb"):
        log = ClaudeLog(name).prompt(f"Look at {name}")
        for key in (f"{name}-1", f"{name}-2"):
            log.call(20_000, "Read", key, file_path=HOSTILE).result(f"{key[:4]}\n" * 800, key)
        log.reply(22_000)
    (finding,) = session_report(log.id).findings
    async with open_editor() as editor:
        place = {"view": "session", "session": log.id}
        closed = await text_of(editor, f"same result: {HOSTILE}", **place)
        assert f"${finding.cost_usd:.2f}" in closed
        assert "You asked" not in closed
        await text_of(editor, f"whose result you still have: `{HOSTILE}`", view="waste")
        for view in (place, {"view": "waste"}):
            opened = await text_of(editor, "You asked", **view, finding=finding.id)
            assert "Look at bbbb Read" in opened
            assert "bbbb bbbb bbbb" in opened
            assert "aaaa aaaa" not in opened
        assert "You asked" not in await text_of(editor, "same result", **place, finding="gone.1")


def test_one_rule_does_not_crowd_out_the_others():
    findings = [SimpleNamespace(rule=rule) for rule in ["cache"] * 20 + ["read"]]
    listed, rest = split_findings(findings)
    assert ([one.rule for one in listed], len(rest)) == (["cache"] * 4 + ["read"], 16)


def test_a_fork_does_not_finish_its_parents_turns_again(home):
    recordings.lay_out("claude/fork", home)
    today = log_reports.today()
    assert today.finished == len(product.requests())


async def test_an_ended_session_has_no_warning_colour(spawn):
    log = ClaudeLog(project=REPO).prompt().reply(155_000).register((process := spawn()).pid)
    async with open_editor() as editor:

        async def red_parts():
            places = [{"view": "now"}, {"view": "session", "session": log.id}]
            pages = [(await editor.ask("agentgauge/page", place))["html"] for place in places]
            return [len(re.findall(r'class="[^"]*critical', page)) for page in pages]

        await editor.shows(155_000)
        assert await red_parts() == [2, 1]
        process.kill()
        process.wait()
        ended = await editor.until(lambda s: s["sessions"][0]["state"] == "ended")
        assert (await red_parts(), ended["sessions"][0]["context"]["level"]) == ([0, 0], "critical")


async def test_now_does_not_wait_for_the_days_activity():
    CodexLog().prompt().call("request_user_input")
    async with open_editor() as editor:
        assert "Reading today's logs" in await text_of(editor, "Waiting 1")
        await text_of(editor, "Codex started")
