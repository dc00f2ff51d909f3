"""Runs the rules over sessions, and works out what each finding cost."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from agentgauge.config import settings as user_settings
from agentgauge.config.settings import Settings
from agentgauge.conversation.timeline import ContextSpan, MeasuredCall, Timeline
from agentgauge.history.prices import PriceList
from agentgauge.model.events import Topic
from agentgauge.model.session import Wire
from agentgauge.model.session_id import SessionId
from agentgauge.model.text import headline
from agentgauge.sessions.selection import SessionRef
from agentgauge.waste.costs import SpanCosts, session_cost
from agentgauge.waste.prices import prices_of
from agentgauge.waste.reverts import mark_commits
from agentgauge.waste.rules.base import Hit, Kind, Rule
from agentgauge.waste.rules.catalog import RULES

_LEAST_RECURRING = 2


class Evidence(Wire, frozen=True, kw_only=True):
    turn: int
    call_id: str


class Finding(Wire, frozen=True, kw_only=True):
    id: str
    kind: Kind
    rule: str
    session: str
    subject: str
    tokens: int
    carried_tokens: int
    # This is what it cost to write the tokens and to carry them. It is None without a price.
    cost_usd: float | None = None
    estimated: bool
    # Earlier releases marked the findings of doubtful rules with this. No rule is doubtful now.
    hint: bool = False
    message: str
    advice: str
    evidence: tuple[Evidence, ...]


class SessionSummary(Wire, frozen=True, kw_only=True):
    id: str
    title: str | None
    turns: int
    calls: int
    # This counts all that the conversation's own requests sent, whether cached or not.
    sent_tokens: int
    findings: int
    carried_tokens: int
    # This is the cost of the whole session, without its subagents and its unpriced requests.
    cost_usd: float | None = None
    unpriced_requests: int = 0
    # This is the cost of its findings.
    wasted_usd: float | None = None


class Pattern(Wire, frozen=True, kw_only=True):
    rule: str
    subject: str
    findings: int
    sessions: int
    carried_tokens: int
    cost_usd: float | None = None
    instruction: str | None


class WasteReport(Wire, frozen=True, kw_only=True):
    version: int = 1
    findings: tuple[Finding, ...]
    sessions: tuple[SessionSummary, ...]
    recurring: tuple[Pattern, ...]


def report_on(sessions: Iterable[SessionRef], settings: Settings | None = None) -> WasteReport:
    """Without `settings`, it loads the user's, since they may hold prices."""
    settings = settings or user_settings.load()[0]
    return _report(_analyse(session, settings) for session in sessions)


def total_cost(findings: Iterable[Finding]) -> float | None:
    """Returns None if a finding has no price, since leaving it out would count it as free."""
    return _total(finding.cost_usd for finding in findings)


def _total(costs: Iterable[float | None]) -> float | None:
    total = 0.0
    for cost in costs:
        if cost is None:
            return None
        total += cost
    return round(total, 6)


def _analyse(chosen: SessionRef, settings: Settings) -> tuple[SessionSummary, list[Finding]]:
    session = chosen.id
    timeline = Timeline(chosen.events(Topic.SPEND, *chosen.log.outline_topics))
    mark_commits(timeline)
    billed = timeline.requests.values()
    prices = prices_of({request.model for request in billed if request.model}, settings)
    findings = [f for span in timeline.spans for f in findings_in(session, span, prices)]
    cost, unpriced = session_cost(timeline, prices)
    summary = SessionSummary(
        id=session,
        title=chosen.title,
        turns=timeline.turns,
        calls=sum(len(span.calls) for span in timeline.spans),
        sent_tokens=sum(request.sent for span in timeline.spans for _, request in span.requests),
        findings=len(findings),
        carried_tokens=sum(finding.carried_tokens for finding in findings),
        cost_usd=cost,
        unpriced_requests=unpriced,
        wasted_usd=total_cost(findings),
    )
    return summary, findings


def findings_in(session: str, span: ContextSpan, prices: PriceList) -> Iterator[Finding]:
    claimed: set[str] = set()
    costs = None
    for rule in RULES:
        for hit in rule.find(span):
            own = [call for call in hit.wasted if call.key not in claimed]
            claimed.update(call.key for call in own)
            if own or hit.request:
                costs = costs or SpanCosts(span, prices)
                yield _finding(session, rule, hit, own, len(span.requests), _cost(hit, own, costs))


def _cost(hit: Hit, own: list[MeasuredCall], costs: SpanCosts) -> float | None:
    if hit.request:
        return _total([costs.of_cache_miss(hit.request[1], hit.tokens or 0)])
    if hit.tokens:
        return _total(costs.of_call(call, hit.tokens, 0) for call in own)
    return _total(costs.of_call(call, call.tokens, call.argument_tokens) for call in own)


def _finding(
    session: str, rule: Rule, hit: Hit, own: list[MeasuredCall], requests: int, cost: float | None
) -> Finding:
    calls = sorted([*hit.context, *hit.wasted], key=lambda call: (call.first_request, call.turn))
    places = [hit.request] if hit.request else [(call.turn, call.key) for call in calls]
    sizes = [hit.tokens or call.tokens + call.argument_tokens for call in own]
    # Every later request sends the text again. If there is none yet, the text counts once.
    carried = sum(
        size * (1 if call.pruned else max(1, requests - call.first_request))
        for size, call in zip(sizes, own, strict=True)
    )
    mark = hashlib.sha256(ascii((rule.name, places[0][1])).encode()).hexdigest()[:6]
    return Finding(
        id=f"{SessionId.parse(session).own}.{mark}",
        kind=rule.kind,
        rule=rule.name,
        session=session,
        subject=headline(hit.subject),
        tokens=sum(sizes) or hit.tokens or 0,
        carried_tokens=carried or hit.tokens or 0,
        cost_usd=cost,
        estimated=hit.request is None,
        message=headline(hit.message),
        advice=rule.advice,
        evidence=tuple(Evidence(turn=turn, call_id=key) for turn, key in places),
    )


def _report(results: Iterable[tuple[SessionSummary, list[Finding]]]) -> WasteReport:
    """Lists each finding once, the most expensive first. Sessions keep the order given."""
    summaries: list[SessionSummary] = []
    by_evidence: dict[object, Finding] = {}
    for summary, found in results:
        summaries.append(summary)
        # A fork repeats its parent's calls, and their findings must count only once.
        for finding in found:
            by_evidence[finding.rule, finding.subject, finding.tokens, finding.evidence] = finding
    findings = sorted(
        by_evidence.values(), key=lambda f: (-(f.cost_usd or 0), -f.carried_tokens, f.id)
    )
    return WasteReport(
        findings=tuple(findings), sessions=tuple(summaries), recurring=_recurring(findings)
    )


def _recurring(findings: Sequence[Finding]) -> tuple[Pattern, ...]:
    instructions = {rule.name: rule.instruction for rule in RULES}
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.rule, finding.subject), []).append(finding)
    patterns = [
        Pattern(
            rule=rule,
            subject=subject,
            findings=len(group),
            sessions=len({finding.session for finding in group}),
            carried_tokens=sum(finding.carried_tokens for finding in group),
            cost_usd=total_cost(group),
            instruction=line.format(f"`{subject.replace('`', '')}`")
            if (line := instructions[rule])
            else None,
        )
        for (rule, subject), group in groups.items()
        if len(group) >= _LEAST_RECURRING
    ]
    return tuple(
        sorted(patterns, key=lambda p: (-p.sessions, -(p.cost_usd or 0), -p.carried_tokens))
    )
