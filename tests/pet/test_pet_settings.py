"""The pet's settings are checked, and changing them keeps the rest of config.toml."""

import pytest

from agentgauge.config import settings
from agentgauge.dashboard import pet_view
from agentgauge.dashboard.render import render
from agentgauge.model.errors import UserError
from agentgauge.setup import pet_settings
from agentgauge.system import paths
from tests.support.product import configure


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "[pet]\nfinished_turn = 5\n"),
        ("# Mine", "# Mine\n\n[pet]\nfinished_turn = 5\n"),
        ("\ufeff[show]\r\n", "\ufeff[show]\r\n\r\n[pet]\r\nfinished_turn = 5\r\n"),
        ("[pet]\nfinished_turn=1_0 # Low\n", "[pet]\nfinished_turn=5 # Low\n"),
        ("[ 'pet' ] # It\n[show]\n", "[ 'pet' ] # It\nfinished_turn = 5\n[show]\n"),
        ("[pet]\nanimate = true", "[pet]\nanimate = true\nfinished_turn = 5\n"),
        ("pet = { animate = true }\n", "pet = { animate = true, finished_turn = 5 }\n"),
        ("pet.animate = true\n[show]\n", "pet.animate = true\npet.finished_turn = 5\n[show]\n"),
    ],
)
def test_only_the_value_that_differs_is_written(before, after):
    configure(before)
    assert pet_settings.change({"finished_turn": 5.0, "level_2_at": 300, "animate": True})
    assert paths.settings_file().read_bytes().decode() == after
    assert not pet_settings.change({"finished_turn": 5})


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("finished_turn", "-1", "pet.finished_turn must be a number from 0 to 1,000,000"),
        ("working_per_minute", "nan", "pet.working_per_minute must be a number from 0"),
        ("level_4_at", "inf", "pet.level_4_at must be a number from 1"),
        ("level_2_at", "900", "pet.level_3_at (900) must be above pet.level_2_at (900)"),
        ("enabled", "1", "pet.enabled must be true or false"),
        ("speed", "1", "pet.speed is not a known key"),
    ],
)
def test_a_bad_value_is_named(key, value, message):
    configure(f"[pet]\n{key} = {value}\n")
    assert message in settings.load()[1]


@pytest.mark.parametrize(
    ("text", "values", "message"),
    [
        ("[pet]\nlevel_3_at = 400\n", {"level_2_at": 500}, "must be above"),
        ("", {"finished_turn": None}, "must be a number"),
        ("[pet", {"enabled": True}, "was left as it is"),
        ("[pet]\nfinished_turn = 7\n[show]\nx = 1\n", {"finished_turn": 30}, "show.x is not"),
    ],
)
def test_a_refused_change_leaves_the_file(text, values, message):
    configure(text)
    with pytest.raises(UserError, match=message):
        pet_settings.change(values)
    assert paths.settings_file().read_text() == text


def test_turning_off_what_is_off_makes_no_file():
    assert pet_settings.save({"enabled": False}) == []
    assert not paths.home().exists()


def test_the_form_has_every_setting_and_is_read_only_in_a_saved_file():
    page = render("pet", None, **pet_view.values([]))
    assert [key for key in settings.Pet.__struct_fields__ if f'name="{key}"' not in page] == [
        "enabled"
    ]
    assert page.count("<fieldset disabled>") == page.count("<fieldset") == 3
    assert "<button" not in page
