"""Builds the profile: the spend of some requests, divided among the parts that they carried."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from agentgauge.config.settings import Settings
from agentgauge.conversation.window import MISSING_START
from agentgauge.history.omissions import Omission, omissions
from agentgauge.history.totals import Selection, Tally
from agentgauge.history.usage import SessionNames
from agentgauge.model.parts import PartId, PartKind
from agentgauge.model.session import Spend, Wire
from agentgauge.model.session_id import short_ids
from agentgauge.model.text import plural, short_count
from agentgauge.profile import labels
from agentgauge.profile.advice.advise import advise
from agentgauge.profile.advice.piece import Advice
from agentgauge.profile.costs import IMPORTED, NOT_PROFILED, Costs, PartCost, costs_of
from agentgauge.profile.prefix_changes import PrefixChange
from agentgauge.profile.selection import ProfileQuery, selection_for
from agentgauge.profile.trend import Trend, Week, trend_of

_MOST_SESSIONS = 10
# Parts of these kinds do not come from a call or a prompt, so they have no count.
_UNCOUNTED_KINDS = ("system", "reply", "thinking", "cache-miss", "other", "summary", "injected")
# The other kinds of gap are those of the usage report.
PROFILE_GAPS = ("unpriced", "notProfiled", "imported", "missingStart")


class Figures(Wire, frozen=True, kw_only=True, omit_defaults=True):
    sent_tokens: int
    output_tokens: int
    cost_usd: float | None
    # The cost leaves out some requests, whose model has no price.
    partly_unpriced: bool = False


class ProfileRow(Figures, frozen=True, kw_only=True):
    kind: PartKind
    name: str
    # This is the name for people, such as a path inside its project.
    label: str
    # The part entered a window this many times, as the result of a call or as a prompt.
    times: int | None
    sessions: int
    mcp_server: bool = False


class KindRow(Figures, frozen=True, kw_only=True):
    kind: PartKind


class SessionRow(Figures, frozen=True, kw_only=True):
    id: str
    short_id: str
    title: str | None
    project: str


class Total(Figures, frozen=True, kw_only=True):
    requests: int
    sessions: int


class ProfileReport(Wire, frozen=True, kw_only=True):
    version: int = 1
    rows: tuple[ProfileRow, ...]
    kinds: tuple[KindRow, ...]
    dearest_sessions: tuple[SessionRow, ...]
    total: Total
    advice: tuple[Advice, ...]
    # These two lists come oldest first.
    weeks: tuple[Week, ...]
    prefix_changes: tuple[PrefixChange, ...]
    # Each of these says what the profile cannot explain, or leaves out.
    gaps: tuple[Omission, ...]
    # This divides the total by what became of the work. It is empty unless it was asked for.
    outcomes: tuple[Spend, ...] = ()


class Profile(NamedTuple):
    """Holds what reports and flame graphs are worked out from."""

    selection: Selection
    names: SessionNames
    costs: Costs
    trend: Trend
    advice: tuple[Advice, ...]
    outcomes: tuple[Spend, ...] = ()


def profile_of(
    database: sqlite3.Connection,
    settings: Settings,
    query: ProfileQuery,
    look_up: bool = True,
    with_advice: bool = True,
) -> Profile:
    """Reads only the history. Without `look_up`, it uses only the prices that are stored."""
    names = SessionNames(database)
    selection = selection_for(query, names)
    costs = costs_of(database, settings, selection, look_up)
    advice = advise(database, settings, selection, names, costs, look_up) if with_advice else ()
    profile = Profile(selection, names, costs, trend_of(database, selection, names, costs), advice)
    if query.with_outcomes:
        from agentgauge.history.branches.outcomes import spend_by_outcome

        return profile._replace(outcomes=spend_by_outcome(database, settings, selection, names))
    return profile


def report(profile: Profile) -> ProfileReport:
    """Every list of costs comes dearest first."""
    costs, names = profile.costs, profile.names
    roots = {session: names.root(session) for session in costs.sessions}
    projects = {session: names.project(session) for session in costs.sessions}
    has_several_projects = len(set(projects.values())) > 1
    kinds: dict[PartKind, PartCost] = {}
    rows = []
    for (kind, name), part in sorted(costs.parts.items(), key=lambda pair: _rank(*pair)):
        kinds.setdefault(kind, PartCost()).add(part)
        project = projects[next(iter(part.sessions))]
        row = ProfileRow(
            kind=kind,
            name=labels.public_name(kind, name),
            label=labels.label(kind, name, project, has_several_projects),
            times=None if kind in _UNCOUNTED_KINDS else part.count,
            sessions=len(set(map(roots.__getitem__, part.sessions))),
            mcp_server=labels.is_mcp_server(kind, name),
            **_figures_of_part(part),
        )
        rows.append(row)
    by_kind = sorted(kinds.items(), key=lambda pair: _rank((pair[0], ""), pair[1]))
    counts: dict[str, Any] = {
        "requests": costs.total.requests,
        "sessions": len(set(roots.values())),
    }
    return ProfileReport(
        rows=tuple(rows),
        kinds=tuple(KindRow(kind=kind, **_figures_of_part(part)) for kind, part in by_kind),
        dearest_sessions=tuple(_dearest_sessions(profile, roots)),
        total=Total(**counts, **_figures_of_tally(costs.total)),
        advice=profile.advice,
        weeks=profile.trend.weeks,
        prefix_changes=profile.trend.prefix_changes,
        gaps=(*_gaps(costs), *omissions(costs.omitted)),
        outcomes=profile.outcomes,
    )


def costs_by_project(profile: Profile) -> dict[tuple[str, PartId], float]:
    """Returns the dollars of each part in each project. With no price at all, it gives tokens."""
    projects = {session: profile.names.project(session) for session in profile.costs.sessions}
    is_priced = profile.costs.total.cost > 0
    totals: dict[tuple[str, PartId], float] = {}
    for key, part in profile.costs.parts.items():
        for session, share in part.sessions.items():
            place = projects[session], key
            totals[place] = totals.get(place, 0) + (share.cost if is_priced else share.sent)
    return totals


def _rank(key: PartId, part: PartCost) -> tuple[float, int, PartId]:
    return -part.cost, -part.sent - part.output, key


def _figures_of_part(part: PartCost) -> dict[str, Any]:
    return {
        "sent_tokens": part.sent,
        "output_tokens": part.output,
        "cost_usd": round(part.cost, 9) if part.is_priced else None,
        "partly_unpriced": part.is_priced and part.is_unpriced,
    }


def _figures_of_tally(tally: Tally) -> dict[str, Any]:
    cost = tally.spend().cost_usd
    return {
        "sent_tokens": tally.sent,
        "output_tokens": tally.output,
        "cost_usd": cost,
        "partly_unpriced": cost is not None and bool(tally.unpriced),
    }


def _dearest_sessions(profile: Profile, roots: dict[str, str]) -> Iterator[SessionRow]:
    totals: dict[str, Tally] = {}
    for session, tally in profile.costs.sessions.items():
        totals.setdefault(roots[session], Tally()).add(tally)
    names = profile.names
    short = short_ids({*names.sessions(), *totals})
    dearest = sorted(totals, key=lambda key: (-totals[key].cost, -totals[key].sent, key))
    for key in dearest[:_MOST_SESSIONS]:
        who: dict[str, Any] = {
            "short_id": short[key],
            "title": names.title(key),
            "project": names.project(key),
        }
        yield SessionRow(id=key, **(who | _figures_of_tally(totals[key])))


def _gaps(costs: Costs) -> Iterator[Omission]:
    if count := costs.total.unpriced:
        text = f"The costs leave out {plural(count, 'request')} whose model has no price."
        yield Omission("unpriced", count, text)
    causes: dict[PartId, tuple[str, str]] = {
        NOT_PROFILED: ("notProfiled", "whose log was gone before it could be profiled"),
        IMPORTED: ("imported", "from another machine, since an export has no parts"),
        ("other", MISSING_START): ("missingStart", "whose log lacks the start of the conversation"),
    }
    for key, (kind, cause) in causes.items():
        if part := costs.parts.get(key):
            count, tokens = len(part.sessions), short_count(part.sent)
            text = f"`other` includes {tokens} tokens of {plural(count, 'session')} {cause}."
            yield Omission(kind, count, text)
