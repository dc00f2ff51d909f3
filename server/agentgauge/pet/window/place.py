"""Remembers where the window was, and keeps it on a monitor."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from agentgauge.model.session import Wire
from agentgauge.pet.window.monitors import Area
from agentgauge.system import atomic_files, json_files, paths, plain_paths

Point = tuple[int, int]

_FILE = "pet-window.json"
# A new window keeps this far from the corner, to stay clear of a task bar or a dock.
_MARGIN = 80

logger = logging.getLogger(__name__)


class PetPlace(Wire, frozen=True, kw_only=True):
    version: Literal[1]
    x: int
    y: int


def load() -> Point | None:
    place = json_files.load(paths.home() / _FILE, PetPlace)
    return (place.x, place.y) if place else None


def save(point: Point) -> None:
    data = msgspec.json.encode(PetPlace(version=1, x=point[0], y=point[1]))
    try:
        atomic_files.replace(Path(plain_paths.make_folder(), _FILE), data)
    except OSError as error:
        logger.warning("Cannot save the window's place: %s", error.strerror)


def on_screen(wanted: Point | None, size: Point, monitors: Sequence[Area]) -> Point:
    """Returns the place nearest to `wanted` at which the whole window is on one monitor."""
    width, height = size
    main = next((area for area in monitors if (area.x, area.y) == (0, 0)), monitors[0])
    x, y = wanted or (
        main.x + main.width - width - _MARGIN,
        main.y + main.height - height - _MARGIN,
    )
    places = [
        (
            max(area.x, min(x, area.x + area.width - width)),
            max(area.y, min(y, area.y + area.height - height)),
        )
        for area in monitors
    ]
    return min(places, key=lambda place: abs(place[0] - x) + abs(place[1] - y))
