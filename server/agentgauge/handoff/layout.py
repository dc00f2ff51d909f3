"""Defines the fixed headings and marks of a brief, and parses a brief.

A successor's own brief takes over from the one that it was given. So the goal and the decisions
pass down any number of handoffs, with the user's edits, even when the earlier logs are gone. Briefs
stay in logs permanently, so a heading that was ever written must still be read.
"""

import re
from dataclasses import dataclass, field

from agentgauge.model.events import Step
from agentgauge.sessions import brief_title

STATE = "## Where the work stands"
GOAL = "## Present goal"
LATEST = "## Latest exchange"
UNFINISHED = "## Your last calls in that turn"
PLAN = "## Open plan items"
DECISIONS = "## Earlier decisions and instructions, oldest first"
FIRST = "## First request"
FILES = "## Files you changed"
RECALL = "## The rest"
END = "(End of the brief.)"
# The first release wrote these in place of FIRST and DECISIONS.
_OLD_FIRST, _OLD_DECISIONS = "## Original goal", "## The user's later instructions, oldest first"

USER, YOU, DATA = ">", ":", "|"
OPEN_ITEM, ITEM, DELETED = "- [ ] ", "- ", " (deleted)"
GOAL_IS_LATEST, _OLD_GOAL_IS_LATEST = "The request in the latest exchange.", "The request above."
EARLIER, BEFORE, OWN = "Earlier session", "Your message before", "Your own"
POINTED = "while you worked"
PICTURE = "with a picture that is not shown here"

_RECALL_COMMAND = re.compile(r" recall ([\w-]+:\S+) --search ")
_LABEL = re.compile(rf"(?:Turn \d+|{EARLIER}|The user|You).*:")
_NEW_EXCHANGE = re.compile(rf"Turn \d+|{EARLIER}|{BEFORE}|{OWN}")


@dataclass
class Exchange:
    """Holds something that the user said, with what it answered and what came of it."""

    label: str
    prompt: str = ""
    asked: str = ""
    outcome: str = ""
    # The user broke in to say this, or wrote it into a brief.
    is_pointed: bool = False
    # The turn before was cut short, so this may only steer the work that it had begun.
    steers: bool = False
    calls: int = 0
    edits: int = 0
    has_committed: bool = False


@dataclass
class InheritedBrief:
    """Holds what a session takes over from the brief that it was given."""

    predecessor: str
    # These are oldest first, from the first request to the notes that were added to the brief.
    exchanges: list[Exchange] = field(default_factory=list)
    summary: str = ""
    # Each entry of the section on where the work stands is here in full, with all its lines.
    state: list[str] = field(default_factory=list)
    plan: tuple[Step, ...] = ()
    files: dict[str, bool] = field(default_factory=dict)


def read(text: str) -> InheritedBrief | None:
    """Parses the brief in a text, or returns None if there is none."""
    if (match := brief_title.TITLE.search(text)) is None:
        return None
    body, _, after = text[match.end() :].partition(f"\n{END}")
    parts = re.split(r"^(## .*)", body, flags=re.MULTILINE)
    pairs = zip(parts[1::2], parts[2::2], strict=True)
    sections = {heading.rstrip(): part.split("\n") for heading, part in pairs}
    order = (FIRST, _OLD_FIRST, DECISIONS, _OLD_DECISIONS, GOAL, LATEST)
    found = [one for heading in order for one in _exchanges(sections.get(heading, []))]
    state = sections.get(STATE, [])
    added = [
        text[: match.start()],
        *(line for line in state if not line.startswith((ITEM, DATA))),
        after,
    ]
    found += [Exchange(EARLIER, note.strip(), is_pointed=True) for note in added]
    whole = _RECALL_COMMAND.search("\n".join(sections.get(RECALL, [])))
    files = _items(sections.get(FILES, []), ITEM)
    entries = "\n".join(line.rstrip() for line in state if line.startswith((ITEM, DATA)))
    return InheritedBrief(
        predecessor=whole[1] if whole else match[1],
        exchanges=[one for one in found if one.prompt],
        summary=next((one.asked for one in reversed(found) if one.label.startswith(OWN)), ""),
        state=f"\n{entries}".split(f"\n{ITEM}")[1:],
        plan=tuple(Step(step, False) for step in _items(sections.get(PLAN, []), OPEN_ITEM)),
        files={name.removesuffix(DELETED): name.endswith(DELETED) for name in reversed(files)},
    )


def _exchanges(lines: list[str]) -> list[Exchange]:
    """Returns the quoted exchanges, and any plain lines that the user added among them."""
    found, notes = [Exchange("")], []
    label = ""
    for line in map(str.rstrip, lines):
        last, text = found[-1], line[1:].removeprefix(" ")
        if line.startswith(USER):
            if label and last.prompt:
                found.append(last := Exchange(label))
            last.prompt, label = f"{last.prompt}\n{text}".lstrip("\n"), ""
        elif line.startswith(YOU) and last.prompt:
            last.outcome += f"{text}\n"
        elif line.startswith(YOU):
            last.asked += f"{text}\n"
        elif _LABEL.fullmatch(line):
            label = line
            if _NEW_EXCHANGE.match(line):
                found.append(Exchange(line))
        elif _is_users_line(line):
            notes.append(Exchange(EARLIER, line, is_pointed=True))
    for one in found:
        one.is_pointed = POINTED in one.label
    return found + notes


def _is_users_line(line: str) -> bool:
    is_ours = line.startswith(DATA) or line.strip() in (GOAL_IS_LATEST, _OLD_GOAL_IS_LATEST)
    return bool(line.strip()) and not is_ours


def _items(lines: list[str], mark: str) -> list[str]:
    return [line.removeprefix(mark).strip() for line in lines if line.startswith(mark)]
