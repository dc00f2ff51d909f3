"""Templates, styles and the fields that depend on the clock."""

import pytest

from agentgauge.line import fields, styles, template
from tests.support.lines import line
from tests.support.logs import ClaudeLog
from tests.support.product import configure, run


def filled(text, style="plain", **values):
    template.check(text)
    spans = {name: one if isinstance(one, tuple) else (one, "") for name, one in values.items()}
    return styles.written(template.fill(text, spans), style)


def test_the_default_template():
    known = {"agent": "Claude", "context": "78%", "cost": "$12.40", "limit": "5h 91%"}
    whole = filled(template.DEFAULT, **known, cache="3m", waiting="1")
    assert whole == "Claude 78% · $12.40 · 5h 91% · cache 3m · ◆1 waiting"
    assert filled(template.DEFAULT, waiting="2") == "◆2 waiting"
    assert filled(template.DEFAULT) == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{cost} | {agent} | {limit} | {title}", "Claude | Fix {cost} · it"),
        ("{agent} ({branch}) {cost}, cache {cache}", "Claude"),
        ("{{{agent}}} {title:6}", "{Claude} Fix {…"),
        ("AI · {cost}", ""),
        ("AI · {agent}", "AI · Claude"),
    ],
)
def test_what_is_unknown_vanishes_and_values_are_not_templates(text, expected):
    assert filled(text, agent="Claude", title="Fix {cost} · it") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{precent}", "unknown field {precent} (known: agent, percent,"),
        ("{agent.__class__}", "unknown field {agent.__class__}"),
        ("{title[0]}", "unknown field"),
        ("{title!r}", "unknown field"),
        ("{title:>9}", "only a width can follow"),
        ("{title", "has a { with no partner"),
        ("{title}\n{cost}", "must be one line"),
        ("x" * 1001, "over the limit"),
    ],
)
def test_a_wrong_template_is_explained(text, message):
    done = run("line", "--format", text, code=2)
    assert (done.stdout, message in done.stderr) == ("", True)


def test_the_template_in_the_settings():
    ClaudeLog().prompt().reply(100_000)
    configure('line.format = "{project}: {tokens}"')
    assert (line("--all"), line("--all", "--format={agent}")) == ("repo: 100k", "Claude")
    configure('line.format = "{projekt}"')
    done = run("line", "--all")
    assert "line.format has the unknown field {projekt}" in done.stderr
    assert done.stdout.startswith("Claude ")


def test_colours():
    known = {"agent": "Claude", "context": ("95%", "critical"), "waiting": ("1", "waiting")}
    assert filled(template.DEFAULT, "ansi", **known) == (
        "Claude \x1b[1;31m95%\x1b[0m · \x1b[1;35m◆1 waiting\x1b[0m"
    )


@pytest.mark.parametrize("style", styles.STYLES)
def test_a_title_or_a_branch_cannot_steer_the_terminal(style):
    ClaudeLog(gitBranch="a\x1b]0;b\x07\u202e").prompt("c\x1b[2J\x9b").reply(1000)
    shown = line("--all", "--style", style, "--format", "{branch} {title}")
    assert shown == "a\ufffd]0;b\ufffd\ufffd c\ufffd"


def test_countdowns_and_resets_go_by_the_time_of_the_call():
    limits = [
        {"text": "5h 91%", "usedPercent": 91, "resetsAt": 1100, "level": "warn"},
        {"text": "7d 40%", "usedPercent": 40, "resetsAt": 9000, "level": "ok"},
    ]
    session = {"state": "idle", "level": "ok", "texts": {}, "cacheExpiresAt": 1180}
    session["limits"] = limits

    def at(now):
        values = fields.values({"sessions": [session], "budgets": []}, session, now)
        return filled("{cache}, {limit}, {limits}", **values)

    assert at(1000) == "3m, 5h 91%, 5h 91% 7d 40%"
    assert at(1179) == "1m, 7d 40%, 7d 40%"
    assert at(1180) == "cold, 7d 40%, 7d 40%"
    assert at(9000) == "cold"
