"""Draws the manual's sheet of the pet's forms and moods. `make format` writes it."""

from pathlib import Path
from typing import get_args

from agentgauge.pet import art, svg
from agentgauge.pet.moods import Mood

FILE = Path(__file__).parents[2] / "docs/images/pet-sheet.svg"


def text():
    parts = ['<rect width="400" height="330" rx="8" fill="#fbf6ec"/>']
    for column, mood in enumerate(get_args(Mood)):
        x = 76 + 80 * column
        parts.append(f'<text x="{x + 30}" y="22" text-anchor="middle">{mood}</text>')
        for row in range(len(art.FORMS)):
            place = f'transform="translate({x} {32 + 74 * row}) scale(2)"'
            parts.append(
                f'<g {place} shape-rendering="crispEdges">{svg.paths(row + 1, mood, 0)}</g>'
            )
    for row, form in enumerate(art.FORMS):
        parts.append(f'<text x="14" y="{78 + 74 * row}">{form.name}</text>')
    opening = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="330" font-family="sans-serif"'
        f' font-size="13" fill="{art.OUTLINE}">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


if __name__ == "__main__":
    FILE.write_text(text())
