"""Reads what a turn cost. A chat has the input of only its last call, and no cached share."""

from collections.abc import Iterator
from typing import Any

from agentgauge.agents.copilot_chat.chat import DONE, Turn, count_at, number_at, objects_at, text_at
from agentgauge.model import model_names
from agentgauge.model.events import Event, Request, Unlogged
from agentgauge.model.times import from_millis


def of_turn(turn: Turn) -> Iterator[Event]:
    # The ids that Copilot gave are the only ones that a fork keeps.
    first_round = turn.rounds[0] if turn.rounds else None
    lasting_key = text_at(first_round, "id") or text_at(turn.metadata, "responseId")
    key = lasting_key or ("" if turn.is_copy else turn.key)
    if not key:
        return
    # The history knows by this time that a running turn's request is the same under its later key.
    at = turn.started
    if turn.is_copy:
        at = from_millis(number_at(first_round, "timestamp")) or at
    totals = objects_at(turn.data, "modelTotals")
    requests = _from_totals(turn, key, at, totals) if totals else [_last_call(turn, key, at)]
    yield from (request for request in requests if request.is_billed)
    if turn.is_over and not (turn.is_copy or totals):
        calls = len(turn.rounds) or int(bool(turn.last_input) or turn.state == DONE)
        if missing := calls - bool(turn.last_input):
            yield Unlogged(at, key, "round", missing, turn.model)
        if turn.last_input:
            yield Unlogged(at, key, "cache", 1, turn.model)


def of_summary(turn: Turn, summary: dict[str, Any]) -> Iterator[Event]:
    key = text_at(summary, "toolCallRoundId")
    sent = count_at(summary, "usage", "prompt_tokens")
    if not key or (turn.is_compact_command and turn.last_input):
        return
    if sent:
        cached = min(sent, count_at(summary, "usage", "prompt_tokens_details", "cached_tokens"))
        yield Request(
            turn.started,
            key=f"summary/{key}",
            model=text_at(summary, "model") or turn.model,
            input=sent - cached,
            cache_read=cached,
            output=count_at(summary, "usage", "completion_tokens"),
            aside=True,
            copied=turn.is_copy,
        )
    elif not turn.is_copy:
        yield Unlogged(turn.started, key, "compaction")


def _last_call(turn: Turn, key: str, at: float | None) -> Request:
    return Request(
        at,
        key=key,
        model=turn.model,
        input=turn.last_input,
        output=turn.output,
        credits=number_at(turn.data, "copilotCredits"),
        # With no input, it says nothing of the context.
        aside=not turn.last_input,
        copied=turn.is_copy,
    )


def _from_totals(
    turn: Turn, key: str, at: float | None, totals: list[dict[str, Any]]
) -> list[Request]:
    """Gives the last call its share of the largest total, since its size is that of the context."""
    totals = sorted(totals, key=lambda total: -count_at(total, "inputTokens"))
    requests = []
    for number, total in enumerate(totals):
        model = text_at(total, "model") or turn.model
        sent, output = count_at(total, "inputTokens"), count_at(total, "outputTokens")
        cached = min(sent, count_at(total, "cachedTokens"))
        if number == 0:
            last_sent = min(sent, turn.last_input) or sent
            last_cached = cached * last_sent // (sent or 1)
            last_output = min(output, turn.last_output) if last_sent < sent else output
            requests.append(
                Request(
                    at,
                    key=key,
                    model=model,
                    input=last_sent - last_cached,
                    cache_read=last_cached,
                    output=last_output,
                    credits=number_at(turn.data, "copilotCredits"),
                    aside=not turn.last_input,
                    copied=turn.is_copy,
                )
            )
            sent, cached, output = sent - last_sent, cached - last_cached, output - last_output
        requests.append(
            Request(
                at,
                # Every export has the key, so it must not hold a path.
                key=f"{key}/{number if model_names.is_path(model or '') else model}",
                model=model,
                input=sent - cached,
                cache_read=cached,
                output=output,
                aside=True,
                copied=turn.is_copy,
            )
        )
    return requests
