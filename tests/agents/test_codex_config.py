"""Where Codex compacts, by each place that it reads its settings from."""

import pytest

from agentgauge.agents.codex import config
from tests.support.logs import CodexLog
from tests.support.product import figures, git
from tests.support.systems import WINDOWS

USUAL = 244_800


def limit(tokens):
    return f"model_auto_compact_token_limit = {tokens}\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def trusting(folder, level="trusted"):
    return f"[projects.'{folder}']\ntrust_level = '{level}'\n"


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop/api").mkdir(parents=True)
    git(tmp_path / "shop", "init")
    return tmp_path / "shop"


def test_each_layer_beats_the_ones_before_it(shop, home):
    CodexLog(project=shop / "api").turn(95_000)
    user, trust = home / ".codex/config.toml", trusting(shop)
    system = shop.parent / ("ProgramData/OpenAI/Codex" if WINDOWS else "etc/codex")
    layers = [
        (system / "config.toml", limit(160_000)),
        (user, limit(150_000) + trust),
        (user, f"profile = 'a'\n{limit(150_000)}{trust}[profiles.a]\n{limit(140_000)}"),
        (shop / ".codex/config.toml", limit(130_000)),
        (shop / "api/.codex/config.toml", limit(120_000)),
        (system / "managed_config.toml", limit(110_000)),
    ]
    for (path, text), wanted in zip(layers, range(160_000, 100_000, -10_000), strict=True):
        write(path, text)
        assert figures("compactAt", "compactAtEstimated") == (wanted, False)


@pytest.mark.parametrize("trust", ["", "untrusted"])
def test_a_project_that_is_not_trusted_sets_nothing(shop, home, trust):
    CodexLog(project=shop).turn(95_000)
    write(home / ".codex/config.toml", trusting(shop, trust) if trust else "")
    write(shop / ".codex/config.toml", limit(100_000))
    assert figures("compactAt", "level") == (USUAL, "ok")


def test_a_worktree_has_the_trust_of_its_repository(shop, home):
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", "../fix")
    CodexLog(project=shop.parent / "fix").turn(95_000)
    write(home / ".codex/config.toml", trusting(shop))
    write(shop.parent / "fix/.codex/config.toml", limit(100_000))
    assert figures("compactAt", "level") == (100_000, "critical")


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        (["-p", "small"], 90_000),
        (["--profile=small"], 90_000),
        (["--profile", "absent"], 150_000),
        (["-p", "small", "-c", "model_auto_compact_token_limit=80000"], 80_000),
        (["--config", "model=not-toml", "-p"], 150_000),
    ],
)
def test_the_clients_arguments(shop, home, arguments, wanted):
    write(home / ".codex/config.toml", limit(150_000))
    write(home / ".codex/small.config.toml", limit(90_000))
    settings = config.Config(home / ".codex").settings(str(shop), ["codex", *arguments])
    assert config.scale_by(settings, 258_400).compact_at == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("model_post_turn_compact_threshold_percent = 50", (129_200, False)),
        ("tui = {\n  animations = false,\n}\n" + limit(100_000), (100_000, False)),
        ("model_post_turn_compact_threshold_percent = 0", (USUAL, True)),
        (
            limit(40_000) + "model_auto_compact_token_limit_scope = 'body_after_prefix'",
            (52_000, True),
        ),
        ("profile = [1]\nprofiles = 3\nprojects = 'x'\n" + limit("'many'"), (USUAL, True)),
    ],
)
def test_the_other_settings(shop, home, text, wanted):
    CodexLog(project=shop).turn(20_000)
    write(home / ".codex/config.toml", text)
    assert figures("compactAt", "compactAtEstimated") == wanted
