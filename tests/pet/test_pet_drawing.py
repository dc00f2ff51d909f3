"""The drawings, and the place of the window."""

import itertools
from typing import get_args

import pytest

from agentgauge.pet import art, pictures, svg
from agentgauge.pet.moods import Mood
from agentgauge.pet.window import place
from agentgauge.pet.window.monitors import Area
from agentgauge.system import paths
from tests.support import pet_sheet
from tests.support.product import valid

SIXTEEN = list(itertools.product((1, 2, 3, 4), get_args(Mood)))


def silhouette(level, mood, frame=0):
    runs = pictures.runs(level, mood, frame)
    return frozenset((run.x + step, run.y) for run in runs for step in range(run.length))


def test_all_sixteen_differ_in_outline_alone_and_each_can_move():
    assert len({silhouette(*one) for one in SIXTEEN}) == 16
    assert [one for one in SIXTEEN if silhouette(*one) == silhouette(*one, 1)] == []


def test_nothing_is_cut_off_and_no_row_is_ragged():
    for level, mood in SIXTEEN:
        for frame in 0, 1:
            assert set(pictures._compose(level, mood, frame)) == silhouette(level, mood, frame)
    pieces = [form.left_half for form in art.FORMS]
    pieces += [text for one in art.EXPRESSIONS.values() for text in (one.face, one.sign, one.prop)]
    assert [piece for piece in pieces if len(set(map(len, piece.split()))) > 1] == []


def test_a_still_picture_has_one_frame():
    assert svg.picture(2, "working", True).count("<g") == 2
    assert svg.picture(2, "working", False).count("<g") == 1


def test_the_manuals_sheet_is_current():
    assert pet_sheet.FILE.read_text() == pet_sheet.text()


LAPTOP, TALL_ON_THE_LEFT = Area(0, 0, 1000, 800), Area(-900, -400, 900, 1600)


@pytest.mark.parametrize(
    ("wanted", "monitors", "found"),
    [
        (None, [TALL_ON_THE_LEFT, LAPTOP], (820, 600)),
        ((-500, -300), [LAPTOP, TALL_ON_THE_LEFT], (-500, -300)),
        ((-500, -300), [LAPTOP], (0, 0)),
        ((3000, 100), [LAPTOP], (900, 100)),
        ((700, 1000), [LAPTOP, TALL_ON_THE_LEFT], (700, 680)),
    ],
    ids=["new", "on the second", "second has gone", "gone on the right", "in a blind corner"],
)
def test_the_window_is_wholly_on_a_monitor(wanted, monitors, found):
    assert place.on_screen(wanted, (100, 120), monitors) == found


def test_the_place_is_remembered_and_a_damaged_one_is_ignored():
    place.save((-5, 7))
    assert place.load() == (-5, 7)
    valid("pet-window", {"version": 1, "x": -5, "y": 7})
    (paths.home() / "pet-window.json").write_text("[")
    assert place.load() is None
