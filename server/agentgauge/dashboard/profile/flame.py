"""Builds the flame graph's tree: everything, then projects, kinds and names.

However many names a profile has, the tree stays small. What is left out is summed in a last frame
of each row, so a frame's children always add up to it.
"""

import hashlib
import heapq
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from agentgauge.model.parts import PartId, PartKind
from agentgauge.model.text import folder_name
from agentgauge.profile import labels
from agentgauge.system import paths

_MOST_PROJECTS = 20
# A name gets a frame if it is among the dearest of the whole graph, or of its kind in its project.
_DEAREST_OF_ALL, _DEAREST_OF_KIND = 400, 3
_MOST_IN_A_ROW = 40


class PartInProject(Struct, frozen=True, array_like=True):
    project: str
    kind: PartKind
    name: str


class Frame(Struct, kw_only=True, omit_defaults=True):
    # The id depends only on what the frame stands for, so a zoom outlasts a refresh.
    id: str
    label: str
    # This is in dollars or, where nothing has a price, in sent tokens.
    value: float
    # This says more than the label, for the frame that is pointed at.
    detail: str = ""
    kind: PartKind | None = None
    children: list["Frame"] = []
    # A frame that stands for one part can be opened to its calls.
    part: PartInProject | None = None

    def walk(self) -> Iterator["Frame"]:
        yield self
        for child in self.children:
            yield from child.walk()


def flame_graph(values: Mapping[tuple[str, PartId], float]) -> Frame:
    projects: dict[str, dict[PartKind, dict[str, float]]] = {}
    for (project, (kind, name)), value in values.items():
        if value > 0:
            projects.setdefault(project, {}).setdefault(kind, {})[name] = value
    dearest = {
        PartInProject(project, *part)
        for project, part in heapq.nlargest(_DEAREST_OF_ALL, values, key=values.__getitem__)
    }
    frames = _ranked([_project_frame(name, kinds, dearest) for name, kinds in projects.items()])
    children = frames[:_MOST_PROJECTS]
    if rest := [frame.value for frame in frames[_MOST_PROJECTS:]]:
        children.append(rest_frame("all", rest))
    return Frame(id="all", label="All", value=_sum(children), children=children)


def frame_id(*names: str) -> str:
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:12]


def rest_frame(parent: str, values: Sequence[float], kind: PartKind | None = None) -> Frame:
    return Frame(id=f"{parent}-rest", label=f"{len(values):,} more", value=sum(values), kind=kind)


def _project_frame(
    project: str, kinds: Mapping[PartKind, Mapping[str, float]], dearest: set[PartInProject]
) -> Frame:
    children = _ranked(
        [_kind_frame(project, kind, names, dearest) for kind, names in kinds.items()]
    )
    return Frame(
        id=frame_id(project),
        label=folder_name(project) or project,
        detail=paths.shown_from_log(project),
        value=_sum(children),
        children=children,
    )


def _kind_frame(
    project: str, kind: PartKind, names: Mapping[str, float], dearest: set[PartInProject]
) -> Frame:
    frame = Frame(
        id=frame_id(project, kind),
        label=kind,
        detail=f"{kind}: {labels.KIND_DESCRIPTIONS[kind]}",
        value=sum(names.values()),
        kind=kind,
    )
    if list(names) == [""]:
        frame.id, frame.part = frame_id(project, kind, ""), PartInProject(project, kind, "")
        return frame
    rest = []
    for rank, name in enumerate(sorted(names, key=lambda name: (-names[name], name))):
        part = PartInProject(project, kind, name)
        if rank < _DEAREST_OF_KIND or (rank < _MOST_IN_A_ROW and part in dearest):
            frame.children.append(_name_frame(part, names[name]))
        else:
            rest.append(names[name])
    if rest:
        frame.children.append(rest_frame(frame.id, rest, kind))
    return frame


def _name_frame(part: PartInProject, value: float) -> Frame:
    label = labels.label(part.kind, part.name, part.project) or "unnamed"
    # A frame is often narrow, and the end of a path says the most.
    short = folder_name(label) if part.kind in ("read", "instructions") else label
    return Frame(
        id=frame_id(part.project, part.kind, part.name),
        label=short or label,
        detail=label,
        value=value,
        kind=part.kind,
        part=part,
    )


def _ranked(frames: list[Frame]) -> list[Frame]:
    return sorted(frames, key=lambda frame: (-frame.value, frame.id))


def _sum(frames: Sequence[Frame]) -> float:
    return sum(frame.value for frame in frames)
