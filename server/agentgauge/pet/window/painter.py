"""Draws a card on a Tk canvas, with rectangles and text only, since X11 smooths nothing else."""

import tkinter
from tkinter import font

from agentgauge.pet import art, pictures
from agentgauge.pet.card import Card

_PAPER, _EDGE, _TRACK = "#fbf6ec", art.OUTLINE, "#e2d9c8"
_INK, _QUIET, _FILL, _HIGHLIGHT = art.OUTLINE, "#756b7d", art.COLOURS["G"], art.COLOURS["y"]
# Only X11 needs this, since the other systems draw menus themselves.
MENU_STYLE = {
    "background": _PAPER,
    "foreground": _INK,
    "disabledforeground": _QUIET,
    "activebackground": _TRACK,
    "activeforeground": _INK,
    "relief": "solid",
}
# These are in the picture's own pixels. The picture is 64 pixels wide on an ordinary screen.
_WIDTH, _HEIGHT, _PICTURE_LEFT, _PICTURE_TOP = 48, 61, 9, 4
_ORDINARY_DPI, _ORDINARY_SCALE = 96, 2


class Painter:
    def __init__(self, root: tkinter.Tk) -> None:
        scale = round(_ORDINARY_SCALE * root.winfo_fpixels("1i") / _ORDINARY_DPI)
        self._scale = max(_ORDINARY_SCALE, scale)
        self.size = width, height = _WIDTH * self._scale, _HEIGHT * self._scale
        self.canvas = tkinter.Canvas(
            root, width=width, height=height, background=_EDGE, highlightthickness=0, borderwidth=0
        )
        self.canvas.pack()
        family = font.nametofont("TkDefaultFont", root).actual("family")
        # A negative size is in pixels.
        self._font = family, -6 * self._scale

    def is_on_menu_button(self, x: int, y: int) -> bool:
        return x < 12 * self._scale and y < 9 * self._scale

    def draw(self, card: Card, frame: int) -> None:
        self.canvas.delete("all")
        self._box(1, 1, _WIDTH - 2, _HEIGHT - 2, _PAPER)
        for x in (4, 6, 8):
            self._box(x, 4, 1, 1, _QUIET)
        for run in pictures.runs(card.level, card.mood, frame):
            self._box(_PICTURE_LEFT + run.x, _PICTURE_TOP + run.y, run.length, 1, run.colour)
        if card.problem:
            self._text(39, "paused", art.COLOURS["r"])
        else:
            self._box(8, 38, 32, 2, _TRACK)
            self._box(8, 38, 32 * card.percent // 100, 2, _FILL)
        self._text(46, card.working, _INK if card.mood != "resting" else _QUIET)
        if card.mood == "waiting":
            self._box(3, 50, _WIDTH - 6, 8, _HIGHLIGHT)
        self._text(54, card.waiting, _INK if card.mood == "waiting" else _QUIET)

    def _box(self, x: int, y: int, width: int, height: int, colour: str) -> None:
        if width:
            left, top, right, bottom = (n * self._scale for n in (x, y, x + width, y + height))
            self.canvas.create_rectangle(left, top, right, bottom, fill=colour, width=0)

    def _text(self, y: int, text: str, colour: str) -> None:
        middle = self.size[0] // 2
        self.canvas.create_text(middle, y * self._scale, text=text, fill=colour, font=self._font)
