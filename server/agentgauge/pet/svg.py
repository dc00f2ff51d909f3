"""Draws the pet as SVG."""

from collections import defaultdict

from agentgauge.pet import art, pictures
from agentgauge.pet.moods import Mood


def picture(level: int, mood: Mood, is_animated: bool) -> str:
    """The second frame is hidden unless the page's style shows it, so the default is still."""
    frames = f"<g>{paths(level, mood, 0)}</g>"
    if is_animated:
        frames += f'<g visibility="hidden">{paths(level, mood, 1)}</g>'
    classes = f"pet-picture pet-{mood}" + (" animated" if is_animated else "")
    return (
        f'<svg class="{classes}" viewBox="0 0 {art.SIZE} {art.SIZE}" shape-rendering="crispEdges"'
        f' role="img" aria-label="{art.FORMS[level - 1].name}, {mood}">{frames}</svg>'
    )


def paths(level: int, mood: Mood, frame: int) -> str:
    shapes: dict[str, str] = defaultdict(str)
    for x, y, length, colour in pictures.runs(level, mood, frame):
        shapes[colour] += f"M{x} {y}h{length}v1h-{length}z"
    return "".join(f'<path fill="{colour}" d="{shape}"/>' for colour, shape in shapes.items())
