"""Reads a reply's open calls and the plan's progress, for the gauge."""

from collections.abc import Iterator

from msgspec.structs import replace

from agentgauge.agents.opencode import tools
from agentgauge.agents.opencode.messages import Part, Row, Standing, parts_in
from agentgauge.agents.parsing.open_calls import COMMAND, all_arguments, kept_start, open_call
from agentgauge.agents.parsing.patches import patch_in_words
from agentgauge.model.events import Event
from agentgauge.model.work_events import CallClosed, OpenCall, PlanStatus


def _may_change_plan(row: Row) -> bool:
    """Tells from the bytes alone, so that most replies' parts need not be decoded."""
    return any(b'"todowrite"' in data for data in ([row.data] if row.type else row.parts()))


def work_in(row: Row, newest_parts: list[Part] | None) -> Iterator[Event]:
    """Yields a reply's events. `newest_parts` is None for a reply that another has followed."""
    yield CallClosed(None)
    parts = newest_parts
    if parts is None:
        parts = parts_in(row, Part) if _may_change_plan(row) else []
    for number, part in enumerate(parts):
        tool, state = part.tool or part.name or "", part.state
        if part.type != "tool" or state is None:
            continue
        if state.status not in ("completed", "error"):
            yield _open_call(f"{row.id}/{number}", tool, state)
        elif state.status == "completed" and tool == "todowrite":
            yield PlanStatus.of(tools.plan_of(tool, all_arguments(state.input)) or ())


def _open_call(key: str, tool: str, state: Standing) -> OpenCall:
    if tool == "background_process" and all_arguments(state.input).get("command"):
        # Kilo starts a command with this tool, and also uses it to look at one.
        return open_call(None, key, tool, state.input, {tool: COMMAND})
    call = open_call(None, key, tool, state.input, tools.PHRASES)
    if tool in ("apply_patch", "patch"):
        patch = str(all_arguments(state.input).get("patchText"))
        return replace(call, text=kept_start(patch_in_words(patch)))
    return call
