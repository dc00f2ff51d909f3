"""Puts a session into words, so that every front end uses the same ones."""

from collections.abc import Iterator

from msgspec.structs import replace

from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.model.events import Activity
from agentgauge.model.money import credits_text, money
from agentgauge.model.parts import MCP_PREFIX, PartKind
from agentgauge.model.session import Context, Detail, Session, Spend, Wording
from agentgauge.model.text import folder_name, plural, printable, short_count
from agentgauge.sessions.timed_wording import describe_cache

_STATE_DETAILS = {
    "permission": "needs permission",
    "question": "has a question",
    "error": "stopped on an error",
    "interrupted": "interrupted",
    "compacting": "compacting",
}
FULLNESS = {"ok": "", "warn": "getting full", "critical": "nearly full"}
# Each kind of part has one wording for a part with a name, and one for a part without.
_PARTS: dict[PartKind, tuple[str, str]] = {
    "system": ("system prompt", "system prompt"),
    "tools": ("definition of {}", "definitions of tools"),
    "instructions": ("{}", "instructions"),
    "skills": ("skill {}", "list of skills"),
    "injected": ("reminders: {}", "reminders"),
    "prompt": ("your prompts", "your prompts"),
    "reply": ("replies", "replies"),
    "thinking": ("thinking", "thinking"),
    "call": ("{} calls", "calls"),
    "read": ("{}", "files that were read"),
    "search": ("results of {}", "results of searches"),
    "command": ("output of {}", "output of commands"),
    "edit": ("results of {}", "results of edits"),
    "web": ("results of {}", "web pages"),
    "mcp": ("results of {}", "results of MCP tools"),
    "subagent": ("reports of {}", "reports of subagents"),
    "summary": ("summary of earlier turns", "summary of earlier turns"),
}
_UNEXPLAINED = "not explained by the log"
_WINDOW = "Window"


def describe(agent: Agent, activity: Activity, context: Context, model: str | None) -> Wording:
    state = _STATE_DETAILS[activity.detail] if activity.detail else activity.state
    state = "hit a rate limit" if activity.limited else state
    assumed = context.estimated or context.window_estimated
    if context.percent is None:
        percent, used = "?", "context unknown"
    else:
        percent = f"{'~' if assumed else ''}{context.percent}%"
        used = f"{'about ' if assumed else ''}{context.percent}% of context used"
    fullness = "" if activity.state == "ended" else FULLNESS[context.level]
    return Wording(
        agent=agent.label,
        state=state,
        activity=state,
        percent=percent,
        tokens=_tokens(context),
        spoken=f"{agent.label}, {state}, {used}" + (f", {fullness}" if fullness else ""),
        details=tuple(
            Detail(label=label, value=value) for label, value in _details(agent, context, model)
        ),
    )


def with_spend(session: Session, spend: Spend, rewarm_cost: float | None) -> Wording:
    """Returns the session's wording with its spend and the cost of a cold cache added."""
    cache = describe_cache(session.state, session.cache_expires_at, rewarm_cost)
    text = replace(session.text, cache=cache)
    if not spend.requests:
        return text
    cost = money(spend.cost_usd, bool(spend.unpriced_requests))
    priced = cost if spend.cost_usd is None else f"{cost} at list price"
    if spend.credits:
        billed = credits_text(spend.credits)
        priced = billed if spend.cost_usd is None else f"{billed} · {priced}"
    value = f"{priced} · {plural(spend.requests, 'request')}"
    if (kind := registry.kind_of(session.agent)) and kind.has_partial_spend:
        value += " · tokens are partial" if spend.credits else " · partial"
    return replace(text, details=(*text.details, Detail(label="Spend", value=value)))


def window_note(session: Session) -> str | None:
    """Returns how to supply a window that is unknown, for a view that lacks the details."""
    value = next((one.value for one in session.text.details if one.label == _WINDOW), None)
    return f"{session.text.agent}'s window is {value}" if value else None


def describe_part(kind: PartKind, name: str, tokens: int) -> Detail:
    """Returns a label such as "output of go test", with the part's estimated tokens."""
    named, unnamed = _PARTS.get(kind, (_UNEXPLAINED, _UNEXPLAINED))
    if kind in ("read", "instructions"):
        name = folder_name(name)
    elif kind == "tools" and name.startswith(MCP_PREFIX):
        named = "tools of {}"
    label = named.format(printable(name.removeprefix(MCP_PREFIX))) if name else unnamed
    return Detail(label=label, value=f"~{short_count(tokens)}")


def summary(focus: Session | None, unmeasured: str | None, waiting: int) -> str:
    parts = [f"{focus.text.agent} {focus.text.percent}"] if focus else []
    if unmeasured:
        parts.append(f"{unmeasured} ?")
    if waiting:
        parts.append(f"{waiting} waiting")
    return " · ".join(parts)


def sentence(session: Session, what: str) -> str:
    """Returns a sentence such as "Codex in shop finished after 3m: Fix the cart"."""
    return f"{_who(session)} {what}" + (f": {session.title}" if session.title else ".")


def waiting_sentence(session: Session) -> str:
    """Returns a sentence such as "Codex in shop needs permission: make clean · “Fix the cart”".

    The title is quoted, so that it cannot be taken for the call that is waiting.
    """
    what = session.text.activity if session.state_detail else "is waiting for you"
    # A full stop after a command would read as part of it.
    ending = f" · “{session.title}”" if session.title else "" if session.doing else "."
    return f"{_who(session)} {what}{ending}"


def _who(session: Session) -> str:
    where = f" in {folder_name(session.project)}" if session.project else ""
    return f"{session.text.agent}{where}"


def _estimate_marks(context: Context) -> list[str]:
    marks = {"est": context.estimated, "win?": context.window_estimated}
    return [mark for mark, applies in marks.items() if applies]


def _tokens(context: Context) -> str:
    if context.tokens is None:
        return ""
    counts = [short_count(n) for n in (context.tokens, context.percent_of) if n is not None]
    return " ".join(["/".join(counts), *_estimate_marks(context)])


def _details(agent: Agent, context: Context, model: str | None) -> Iterator[tuple[str, str]]:
    tokens, of = context.tokens, context.percent_of
    if tokens is None:
        yield "Context", "no count yet" if context.percent is None else "no count is given"
    else:
        marks = f" ({', '.join(_estimate_marks(context))})" if _estimate_marks(context) else ""
        yield "Context", (f"{tokens:,} of {of:,} tokens" if of else f"{tokens:,} tokens") + marks
        if context.window is None and agent.window_advice:
            yield _WINDOW, f"unknown. {agent.window_advice}"
    if context.percent is not None:
        yield f"{agent.label} shows", agent.percent_text(context.percent)
    if tokens is not None and context.compact_at:
        left = context.compact_at - tokens
        about = "about " if context.compact_at_estimated or context.estimated else ""
        yield "Auto-compaction", f"in {about}{short_count(left)} tokens" if left > 0 else "due now"
    if model:
        wider = context.window if context.window != of else None
        yield "Model", printable(model) + (f" ({short_count(wider)} window)" if wider else "")
