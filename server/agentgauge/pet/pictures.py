"""Puts the pieces of `art.py` together into rows of colour, which SVG and Tk both draw."""

from functools import cache
from itertools import groupby
from typing import NamedTuple

from agentgauge.pet import art
from agentgauge.pet.moods import Mood

Pixels = dict[tuple[int, int], str]

# Each of the two frames is shown for this long.
FRAME_MS: dict[Mood, int] = {"working": 500, "waiting": 500, "resting": 1500, "worried": 750}
# The last row is left for the outline.
_GROUND = art.SIZE - 1


class Run(NamedTuple):
    """Pixels of one colour that lie side by side."""

    x: int
    y: int
    length: int
    colour: str


@cache
def runs(level: int, mood: Mood, frame: int = 0) -> tuple[Run, ...]:
    """Returns frame 0, which is also the still picture, or frame 1, in which the pet nods."""
    pixels, found = _compose(level, mood, frame), []
    for y in range(art.SIZE):
        x = 0
        for colour, same in groupby(pixels.get((column, y)) for column in range(art.SIZE)):
            length = len(list(same))
            if colour:
                found.append(Run(x, y, length, colour))
            x += length
    return tuple(found)


def _compose(level: int, mood: Mood, frame: int) -> Pixels:
    form, expression = art.FORMS[level - 1], art.EXPRESSIONS[mood]
    body = [half + half[::-1] for half in form.left_half.split()]
    # Without its third row from the bottom, the body sinks a little while its feet stay put.
    body = body[:-3] + body[-2:] if frame else body
    prop = expression.prop.split()
    sign = _placed(
        expression.sign.split(),
        form.sign_at[0] + expression.sign_offset[0],
        form.sign_at[1] + expression.sign_offset[1] + frame,
    )
    letters = (
        _outlined(_centred(body, _GROUND - len(body)))
        | _centred(expression.face.split(), form.face_row + frame)
        | _outlined(_centred(prop, _GROUND - len(prop)))
        | (_outlined(sign) if expression.has_outlined_sign else sign)
    )
    colours = art.COLOURS | dict(zip("bls", form.skin, strict=True))
    return {place: colours[letter] for place, letter in letters.items()}


def _centred(rows: list[str], top: int) -> Pixels:
    return _placed(rows, art.MIDDLE - len(rows[0]) // 2, top) if rows else {}


def _placed(rows: list[str], left: int, top: int) -> Pixels:
    return {
        (x, y): letter
        for y, row in enumerate(rows, top)
        for x, letter in enumerate(row, left)
        if letter != "."
    }


def _outlined(pixels: Pixels) -> Pixels:
    steps = (1, 0), (-1, 0), (0, 1), (0, -1)
    return {(x + across, y + down): "k" for x, y in pixels for across, down in steps} | pixels
