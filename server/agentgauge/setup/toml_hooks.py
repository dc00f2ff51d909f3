"""Our handlers as a marked block in a TOML settings file."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from agentgauge.setup import commands
from agentgauge.setup.json_hooks import Handlers, handlers_in, is_dead, ours_in, program_of

BEGIN = "# agentgauge: begin. `agentgauge uninstall` removes these hooks."
END = "# agentgauge: end."
_MARKS = re.compile(
    rf"(?:^\r?\n)?^{re.escape(BEGIN)}\r?\n|^{re.escape(END)}(?:\r?\n|\Z)", re.MULTILINE
)
_GROUP = re.compile(
    r"^\[\[hooks\.(\w+)\]\]\s*^\[\[hooks\.\1\.hooks\]\][ \t]*\r?\n(?:\w+ *=.*(?:\n|\Z))+",
    re.MULTILINE,
)


def parse(text: str) -> dict[str, Any]:
    return tomllib.loads(text.removeprefix("\ufeff"))


def add(text: str, wanted: Handlers) -> str:
    present = ours_in(parse(text))
    for hook in filter(is_dead, present):
        if handler := wanted.get(hook.event):
            text = text.replace(_value(hook.handler["command"]), _value(handler["command"]))
    missing = {e: h for e, h in wanted.items() if all(hook.event != e for hook in present)}
    if not missing:
        return text
    lines = [BEGIN, *(line for event, h in missing.items() for line in _table(event, h)), END, ""]
    newline = "\r\n" if "\r\n" in text else "\n"
    apart = newline * (1 if text.endswith("\n") else 2)
    new = text + apart + newline.join(lines)
    try:
        return _checked(text, new)
    except tomllib.TOMLDecodeError:
        raise ValueError("its hooks are written inline, so none can be appended") from None


def strip(text: str) -> str:
    """Removes our tables one by one, since the agent writes its own between the marks."""
    if not ours_in(parse(text)):
        return text
    new = _checked(text, _MARKS.sub("", _GROUP.sub(_unless_ours, text)))
    if ours_in(parse(new)):
        raise ValueError(f"its {commands.HOOK} entries were rearranged, so remove them by hand")
    return new


def _unless_ours(group: re.Match[str]) -> str:
    # A handler of the user's in the same group needs the group's heading.
    shared = group.string[group.end() :].lstrip().startswith(f"[[hooks.{group[1]}.hooks]]")
    if not ours_in(parse(group[0])):
        return group[0]
    return group[0][: group[0].index("\n") + 1] if shared else ""


def _checked(old: str, new: str) -> str:
    if _not_ours(parse(old)) != _not_ours(parse(new)):
        raise ValueError("the edit would have changed more than our hooks")
    return new


def _not_ours(data: dict[str, Any]) -> str:
    theirs = [(hook.event, hook.handler) for hook in handlers_in(data) if not program_of(hook)]
    hooks = data["hooks"] if isinstance(data.get("hooks"), dict) else {}
    tables = {key: value for key, value in hooks.items() if not isinstance(value, list)}
    theirs.sort(key=lambda pair: pair[0])
    return json.dumps([theirs, data | {"hooks": tables}], sort_keys=True, default=str)


def _table(event: str, handler: Mapping[str, object]) -> list[str]:
    pairs = (f"{key} = {_value(value)}" for key, value in handler.items())
    return [f"[[hooks.{event}]]", f"[[hooks.{event}.hooks]]", *pairs]


def _value(value: object) -> str:
    """JSON's strings, numbers and booleans are TOML's too."""
    return json.dumps(value, ensure_ascii=False)
