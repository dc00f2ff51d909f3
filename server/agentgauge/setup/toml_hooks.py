"""Adds and removes our handlers in a TOML file: in a marked block, or inline beside the user's."""

import json
import re
from collections.abc import Mapping
from typing import Any

import tomli

from agentgauge.setup import commands
from agentgauge.setup.editing import toml_inline
from agentgauge.setup.json_hooks import (
    Handlers,
    IsBroken,
    handlers_in,
    is_gone,
    ours_in,
    program_of,
)

BEGIN = "# agentgauge: begin. `agentgauge uninstall` removes these hooks."
END = "# agentgauge: end."
_MARKS = re.compile(
    rf"(?:^\r?\n)?^{re.escape(BEGIN)}\r?\n|^{re.escape(END)}(?:\r?\n|\Z)", re.MULTILINE
)
# When Codex saves the file, it spells every heading's `hooks` as the user spelled the first.
_HOOKS = r"""\[\[ *["']?hooks["']? *\. *"""
_GROUP = re.compile(
    rf"^{_HOOKS}(\w+)\]\]\s*^{_HOOKS}\1\.hooks\]\][ \t]*\r?\n(?:\w+ *=.*(?:\n|\Z))+", re.MULTILINE
)


def parse(text: str) -> dict[str, Any]:
    return tomli.loads(text.removeprefix("\ufeff"))


def add(text: str, wanted: Handlers, is_broken: IsBroken = is_gone) -> str:
    new, present = text, ours_in(parse(text))
    for hook in filter(is_broken, present):
        if handler := wanted.get(hook.event):
            new = _with_command(new, hook.handler["command"], handler["command"])
    tables: list[str] = []
    for event, handler in wanted.items():
        if all(hook.event != event for hook in present):
            new = _safe_for_codex(new)
            if inline := _add_inline(new, event, handler):
                new = inline
            else:
                tables += _table(event, handler)
    if tables:
        newline = "\r\n" if "\r\n" in text else "\n"
        separator = newline if text.endswith("\n") else newline * 2
        new += separator + newline.join([BEGIN, *tables, END, ""])
    try:
        return _checked(text, new)
    except tomli.TOMLDecodeError:
        raise ValueError("one of the events under hooks is not a list") from None


def strip(text: str) -> str:
    """Removes our tables one by one, since the agent writes its own between the marks."""
    if not ours_in(parse(text)):
        return text
    new = _MARKS.sub("", _GROUP.sub(_unless_ours, text))
    while item := _our_inline_item(new):
        new = toml_inline.remove(new, item)
    new = _checked(text, new)
    if ours_in(parse(new)):
        raise ValueError(f"its {commands.HOOK} entries were rearranged, so remove them by hand")
    return new


def _with_command(text: str, old: object, new: object) -> str:
    for item in reversed(list(toml_inline.items(text))):
        if (item.path[0], item.path[-1]) == ("hooks", "command") and item.value_in(text) == old:
            text = text[: item.value_start] + _value(new) + text[item.end :]
    return text


def _safe_for_codex(text: str) -> str:
    """Rewrites `hooks = {...}` as dotted keys if it follows a comment or an empty line.

    When Codex records its trust, it turns that table into a heading with the preceding lines
    inside the brackets, and then cannot read its own file.
    """
    for item in toml_inline.items(text):
        if item.path == ("hooks",) and text[item.value_start] == "{":
            before = text[: item.start].removeprefix("\ufeff").split("\n")[-2:-1]
            if before and before[0].strip()[:1] in ("", "#"):
                return toml_inline.as_dotted_keys(text, item)
    return text


def _add_inline(text: str, event: str, handler: Mapping[str, object]) -> str | None:
    """Adds a handler to a list or table that is written inline, or returns None if there is none.

    TOML does not let a later table extend an inline one.
    """
    items, group = list(toml_inline.items(text)), {"hooks": [handler]}
    for path, opening, new in (
        (("hooks", event), "[", _value(group)),
        (("hooks",), "{", f"{event} = {_value([group])}"),
    ):
        if item := next((item for item in items if item.path == path), None):
            if text[item.value_start] != opening:
                break
            return toml_inline.append(text, item, new)
    return None


def _our_inline_item(text: str) -> toml_inline.Item | None:
    """Finds a handler of ours, or its group or its event's list if they hold nothing else."""
    for item in toml_inline.items(text):
        is_command = (item.path[0], *item.path[2:]) == ("hooks", "hooks", "command")
        if is_command and item.parent and commands.hook_program(item.value_in(text)):
            whole = item.parent
            handlers = whole.parent
            if handlers and handlers.parent and len(handlers.children) == 1:
                whole = handlers.parent
                groups = whole.parent
                if groups and len(groups.children) == 1 and _is_alone(text, whole, groups):
                    whole = groups
            return whole
    return None


def _is_alone(text: str, item: toml_inline.Item, container: toml_inline.Item) -> bool:
    return "#" not in text[container.value_start : item.start] + text[item.end : container.end]


def _unless_ours(group: re.Match[str]) -> str:
    # A handler of the user's in the same group needs the group's heading.
    shared = re.compile(rf"\s*{_HOOKS}{group[1]}\.hooks\]\]").match(group.string, group.end())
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
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_value(one)}" for key, one in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False)
