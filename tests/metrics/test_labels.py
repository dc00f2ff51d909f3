"""Labels are few and stable, and tell nothing private."""

from types import SimpleNamespace

import pytest

from agentgauge.metrics import labels
from agentgauge.system import atomic_files

ARN = "arn:aws:bedrock:us-east-1:123456789012"
MODELS = {
    "claude-sonnet-4-5-20250929": "claude-sonnet-4-5-20250929",
    "claude-opus-4-6[1m]": "claude-opus-4-6",
    "claude-haiku-4-5@20251001": "claude-haiku-4-5",
    "Qwen/Qwen3-Coder:30B": "qwen3-coder:30b",
    "projects/acme/locations/eu/publishers/google/models/gemini-3-pro": "gemini-3-pro",
    f"{ARN}:inference-profile/us.anthropic.claude-v2:1": "us.anthropic.claude-v2:1",
    "ft:gpt-5.5:acme:payroll:9abc": "ft:gpt-5.5",
    "": "unknown",
    **dict.fromkeys(["/home/ann/big", "~/big", r"C:\Users\ann\big", "D:/big", "a/b.GGUF"], "local"),
    **dict.fromkeys([ARN, "http://box:8080", "ann@example.com", "x" * 65, 'a"\nb', "é"], "other"),
    **dict.fromkeys(
        ["01a2add1-0001-7000-8000-00000000000a", "sk-ant-api03-" + "xZ9" * 12], "other"
    ),
}


def test_a_models_name_is_cleaned():
    assert {name: labels.clean_model(name) for name in MODELS} == MODELS


def test_a_flood_of_names_takes_no_label_away_and_leaves_room_for_priced_models():
    flood = [f"odd-{number}" for number in range(3000)]
    first = labels.of_models([*flood, "gpt-5.5"], priced={"gpt-5.5"})
    assert first["gpt-5.5"] == "gpt-5.5"
    assert len(set(first.values()) - {"other"}) == labels.MOST_UNPRICED_MODELS

    later = labels.of_models(["odd", *reversed(flood), "gpt-6", "gpt-5.5"], priced={"gpt-6"})
    assert later == first | {"odd": "other", "gpt-6": "gpt-6"}
    assert len(set(labels.of_models(flood, set(flood)).values())) <= labels.MOST_MODELS


def test_other_tools_are_limited_and_our_agents_are_not():
    tools = [f"tool-{number}" for number in range(labels.MOST_AGENTS)]
    assert list(labels.of_agents(tools).values()) == tools
    assert labels.of_agents(["a-tool", "/home/ann", "codex", "tool-3"]) == {
        "a-tool": "other",
        "/home/ann": "other",
        "codex": "codex",
        "tool-3": "tool-3",
    }


def test_accounts_are_numbered_and_limits_are_limited():
    def of(folder="/home/ann/.codex", name="codex", minutes=300):
        limit = SimpleNamespace(agent="codex", folder=folder, id=name, window_minutes=minutes)
        return labels.of_limit(limit)

    assert [of(), of("/srv", minutes=10_080), of(name="/home/ann", minutes=None)] == [
        ("1", "codex", "5h"),
        ("2", "codex", "7d"),
        ("1", "other", "unknown"),
    ]
    many = [of(f"/{number}", minutes=number) for number in range(1, 30)]
    assert (many[0], many[-1]) == (("3", "codex", "1m"), ("other", "other", "other"))
    assert of() == ("1", "codex", "5h")


def test_a_name_that_cannot_be_stored_gets_no_label(monkeypatch):
    def refuse(*_):
        raise OSError

    labels.of_agents(["early"])
    monkeypatch.setattr(atomic_files, "replace", refuse)
    assert labels.of_agents(["early", "late"]) == {"early": "early", "late": "other"}


@pytest.mark.parametrize("text", ["{", '{"version": 2}'])
def test_an_unusable_file_is_started_again(home, text):
    (home / ".agentgauge").mkdir()
    (home / ".agentgauge/metric-labels.json").write_text(text)
    assert labels.of_agents(["mybot"]) == {"mybot": "mybot"}
