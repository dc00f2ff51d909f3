"""Puts what a session is doing into words: its call or question, and its plan's progress."""

import re

from msgspec.structs import replace

from agentgauge.agents.parsing.open_calls import tool_in_words
from agentgauge.model import path_spellings
from agentgauge.model.secrets import masked
from agentgauge.model.session import Doing, PlanProgress, Session
from agentgauge.model.text import path_within, printable, shortened
from agentgauge.model.work_events import UNREAD_CALLS, OpenCall
from agentgauge.sessions import asking
from agentgauge.sessions.rows import Row

_LONGEST_TEXT = 200
_LONGEST_IN_A_LIST, _MOST_IN_A_LIST = 55, 3
_CHANGE_OF_FOLDER = re.compile(r"cd (.+?) && ")
_LINE_BREAKS = re.compile(r"[\r\n]\s*")


def with_doing(session: Session, row: Row) -> Session:
    doing, status = _doing(row), row.digest.plan
    if doing is None and status is None:
        return session
    text, plan = session.text, None
    if doing:
        text = replace(text, activity=f"{text.state}: {doing.text}")
    if status:
        plan = PlanProgress(done=status.done, total=status.total, current=status.current)
        count = f"{plan.done} of {plan.total}"
        text = replace(text, plan=f"{count} · {plan.current}" if plan.current else count)
    return replace(session, doing=doing, plan=plan, text=text)


def _doing(row: Row) -> Doing | None:
    match row.activity.state, row.activity.detail:
        case "waiting", "question":
            text = _question(row)
            return Doing(kind="question", text=text) if text else None
        case "waiting", "permission":
            text = _call_that_asks(row)
        case "working", None:
            text = _running_call(row)
        case _:
            return None
    return Doing(kind="call", text=text) if text else None


def _question(row: Row) -> str | None:
    calls = (call for asker in asking.askers_of(row) for call in asker.row.digest.calls)
    return next((_in_words(call, row) for call in calls if call.kind == "question"), None)


def _call_that_asks(row: Row) -> str | None:
    askers = asking.askers_of(row)
    # A subagent can have a folder of its own, so all are worded as seen from the one that is shown.
    texts = [
        _in_words(call, row, asker.row) for asker in askers for call in asking.possible_calls(asker)
    ]
    if not texts or "" in texts:
        tools = {tool for asker in askers for tool in asker.tools}
        name = _one_line(tool_in_words(tools.pop())) if len(tools) == 1 else None
        return shortened(f"a call to {name}", _LONGEST_TEXT) if name else None
    if len(set(texts)) == 1:
        return texts[0]
    listed = [shortened(text, _LONGEST_IN_A_LIST) for text in texts[:_MOST_IN_A_LIST]]
    more = ["…"] if len(texts) > _MOST_IN_A_LIST else []
    return f"one of {len(texts)} calls ({' · '.join([*listed, *more])})"


def _running_call(row: Row) -> str | None:
    calls = [call for call in row.digest.calls if call != UNREAD_CALLS and call.kind != "question"]
    first = next((call for call in calls if call.text), None)
    if first is None:
        return None
    more = f" (+{len(calls) - 1} more)" if len(calls) > 1 else ""
    return shortened(_in_words(first, row), _LONGEST_TEXT - len(more)) + more


def _in_words(call: OpenCall, shown: Row, caller: Row | None = None) -> str:
    project, text = shown.digest.project or "", call.text
    if call.kind == "command" and text:
        folder = call.folder or (caller or shown).digest.project or project
        change = _CHANGE_OF_FOLDER.match(text)
        target = change and path_spellings.from_git_bash(change[1].strip('"'), project)
        if change and path_spellings.same(target, project):
            text, folder = text[change.end() :], project
        is_elsewhere = folder != "." and not path_spellings.same(folder, project)
        if is_elsewhere and not text.startswith("cd /"):
            # The folder comes first, so that it is not lost when a long command is cut.
            text = f"(in {path_within(folder, project)}) {text}"
    elif path_spellings.is_of_windows(project):
        names = map(re.escape, project.rstrip("\\").split("\\"))
        start = r" (?:\\\\\?\\)?" + r"[\\/]".join([*names, ""])
        text = re.sub(start, " ", text, flags=re.IGNORECASE)
    elif project:
        text = text.replace(f" {project}/", " ").replace(f" {project}\\", " ")
    # In a command, a line break starts another command, and a space would hide that.
    return shortened(_one_line(text, " ↵ " if call.kind == "command" else " "), _LONGEST_TEXT)


def _one_line(text: str, line_break: str = " ") -> str:
    return printable(" ".join(_LINE_BREAKS.sub(line_break, masked(text).strip()).split()))
