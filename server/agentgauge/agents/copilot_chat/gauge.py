"""Reads a chat's identity, context size and state."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from agentgauge.agents.copilot_chat import chat, tools
from agentgauge.agents.copilot_chat.chat import Turn, count_at, field, markdown_at, text_at
from agentgauge.agents.copilot_chat.workspaces import path_of
from agentgauge.agents.parsing.open_calls import kept_start, questions_in_words
from agentgauge.model.events import Activity, Compaction, Event, Facts, PromptSent, Reading, Title
from agentgauge.model.text import headline
from agentgauge.model.work_events import CallClosed, OpenCall, PlanStatus

_SOURCE = "chat.promptTokens"
# A message names a file as a link with no text, and puts a command in backticks.
_LINK = re.compile(r"\[[^\]\n]{0,200}\]\(([^)\s#]{1,2000})[^)\s]{0,100}\)")


def identity(document: dict[str, Any], project: str | None) -> Iterator[Event]:
    own_folder = path_of(field(document, "workingDirectory"))
    yield Facts(None, project=own_folder or project, surface="panel", app="vscode")
    if title := headline(text_at(document, "customTitle")):
        # The editor stores the title that Copilot made up in the same field as the user's.
        yield Title(None, title, "agent")


def window(document: dict[str, Any], last: Turn) -> Iterator[Event]:
    """The limits are stored only for the model in the picker, which may have been changed since."""
    model = field(document, "inputState", "selectedModel")
    limits = field(model, "metadata")
    input_limit = (
        count_at(model, "modelConfiguration", "contextSize")
        or count_at(limits, "configurationSchema", "properties", "contextSize", "default")
        or count_at(limits, "maxInputTokens")
    )
    if input_limit:
        yield Facts(
            None,
            window=input_limit + count_at(limits, "maxOutputTokens"),
            window_assumed=last.chosen_model not in ("", text_at(model, "identifier")),
            input_limit=input_limit,
        )


def opening(turn: Turn) -> Iterator[Event]:
    # The name that the API gave comes only at the turn's end, and would count as a change of model.
    model: str | None = turn.chosen_model.removeprefix("copilot/")
    if model in ("", "auto"):
        model = turn.model if turn.is_over else None
    yield Facts(turn.started, model=model)
    if not turn.data.get("isSystemInitiated"):
        yield PromptSent(turn.started)
        if title := headline(turn.prompt):
            yield Title(None, title, "prompt")
    # The user can leave a question unanswered, and send another prompt.
    yield CallClosed(None)
    yield Activity(turn.started, "working")


def compaction(turn: Turn, summary: dict[str, Any]) -> Compaction:
    """Without the size before it, a compaction cannot show where the next one will come."""
    before = count_at(summary, "contextLengthBefore") or None
    by_command = turn.is_compact_command
    return Compaction(turn.started, bool(before) and not by_command, before, by_command)


def reading(turn: Turn) -> Iterator[Event]:
    if turn.last_input and not turn.is_compact_command:
        reply = turn.last_output or (turn.output if len(turn.rounds) == 1 else 0)
        at = turn.ended if turn.is_over else turn.started
        yield Reading(at, turn.last_input + reply, _SOURCE, estimated=not reply)
    elif turn.state == chat.DONE and turn.rounds:
        # The model gave no count, and the context has grown since the last one.
        yield Reading(turn.ended, None, _SOURCE)


def closing(turn: Turn, saved_at: float | None) -> Iterator[Event]:
    """A turn that is under way has no times of its own, so it gets that of the file."""
    if (steps := tools.plan_in(turn.parts)) is not None:
        yield PlanStatus.of(steps)
    match turn.state:
        case chat.DONE:
            yield Activity(turn.ended, "idle")
        case chat.CANCELLED:
            yield Activity(turn.ended, "idle", "interrupted")
        case chat.FAILED:
            error = field(turn.data, "result", "errorDetails")
            limited = field(error, "isRateLimited") or field(error, "isQuotaExceeded")
            yield Activity(turn.ended, "idle", "error", bool(limited))
        case chat.WAITING:
            calls = list(_waiting_calls(turn.parts))
            asks = any(call.kind == "question" for call in calls)
            yield Activity(saved_at, "waiting", "question" if asks else "permission")
            yield from calls
        case _:
            yield Event(saved_at)
            yield from _running_call(turn.parts)


def _waiting_calls(parts: Sequence[dict[str, Any]]) -> Iterator[OpenCall]:
    for number, part in enumerate(parts):
        kind = part.get("kind")
        if kind == "questionCarousel" and not part.get("isUsed"):
            questions = [
                {"question": markdown_at(one, "message") or text_at(one, "title")}
                for one in chat.objects_at(part, "questions")
            ]
            yield OpenCall(
                None, key=str(number), kind="question", text=questions_in_words(questions)
            )
        elif kind == "confirmation" and not part.get("isUsed"):
            text = kept_start(markdown_at(part, "title"))
            yield OpenCall(None, key=str(number), kind="question", text=text)
        elif kind == tools.INVOCATION and part.get("isConfirmed") is None:
            yield _open_call(str(number), part)


def _running_call(parts: Sequence[dict[str, Any]]) -> Iterator[OpenCall]:
    """Every stored call claims to be complete, so only a last one with no outcome is open."""
    for part in parts[-1:]:
        exit_code = field(part, "toolSpecificData", "terminalCommandState", "exitCode")
        has_outcome = exit_code is not None or part.get("pastTenseMessage") is not None
        if part.get("kind") == tools.INVOCATION and not has_outcome:
            yield _open_call("last", part)


def _open_call(key: str, part: dict[str, Any]) -> OpenCall:
    if command := tools.command_in(part):
        return OpenCall(None, key=key, kind="command", text=kept_start(command))
    message = kept_start(markdown_at(part, "invocationMessage"))
    text = _LINK.sub(lambda link: path_of(link[1]) or link[1], message).replace("`", "")
    return OpenCall(None, key=key, text=text or kept_start(text_at(part, "toolId")))
