"""Fills the templates.

All text is escaped, and the content security policy allows only our own style and script.
"""

import base64
import hashlib
import time
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from agentgauge.agents.registry import label_of
from agentgauge.dashboard.charts import date_and_time
from agentgauge.dashboard.findings import split_findings
from agentgauge.history.usage import credits_note, list_price_note
from agentgauge.model.money import money, precise_money
from agentgauge.model.outcomes import OUTCOMES
from agentgauge.model.session_id import SessionId
from agentgauge.model.text import folder_name, headline, plural, printable, short_count
from agentgauge.model.times import age, from_iso
from agentgauge.profile.labels import KIND_DESCRIPTIONS
from agentgauge.sessions import timed_wording
from agentgauge.sessions.wording import window_note
from agentgauge.system import paths
from agentgauge.waste.analysis import total_cost

_STATIC = Path(__file__).parent / "static"
Host = Literal["editor", "browser"]
_STYLES = ("page.css", "parts.css", "search.css", "projects.css", "pet.css")
_PAGE_SCRIPTS = ("flame.js", "steps.js", "search.js", "forms.js", "page.js")
_SCRIPTS = {"editor": _PAGE_SCRIPTS, "browser": ("browser.js", *_PAGE_SCRIPTS)}
# A saved file has no script, except the one that a flame graph needs in order to zoom.
_SAVED_SCRIPTS = {"profile": ("flame.js",)}


def render(view: str, host: Host | None, **values: object) -> str:
    """Renders a template. With no host the page is for a saved file."""
    style = _static(_STYLES)
    script = _static(_SCRIPTS[host] if host else _SAVED_SCRIPTS.get(view, ()))
    policy = _policy(style)
    if script:
        policy += f"; script-src {_hash_source(script)}"
    if host == "browser":
        policy += "; connect-src 'self'"
    template = _environment().get_template(f"{view}.html")
    return template.render(
        view=view, host=host, policy=policy, style=style, script=script, **values
    )


def render_alone(name: str, styles: tuple[str, ...], **values: object) -> str:
    """Renders a page that is no view of the dashboard, and has no script."""
    style = _static(styles)
    template = _environment().get_template(f"{name}.html")
    return template.render(policy=_policy(style), style=style, **values)


def _policy(style: str) -> str:
    return (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src {_hash_source(style)}"
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("agentgauge.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals |= {
        "list_price_note": list_price_note,
        "credits_note": credits_note,
        "kind_descriptions": KIND_DESCRIPTIONS,
        "outcome_descriptions": OUTCOMES,
    }
    environment.filters |= {
        "count": lambda number: f"{number:,}",
        "plural": plural,
        "short": short_count,
        "cost": lambda spend: money(spend.cost_usd, bool(spend.unpriced_requests)),
        "money": money,
        "precise_money": precise_money,
        "folder": folder_name,
        "path": paths.shown_from_log,
        "agent": lambda session: label_of(SessionId.parse(session).agent),
        "agent_label": label_of,
        "split_findings": split_findings,
        "total_cost": total_cost,
        "window_note": window_note,
        "percent": lambda share: f"{share:.2f}%",
        "share_of": _share_of,
        "date_and_time": date_and_time,
        "clock": lambda at: f"{datetime.fromtimestamp(at).astimezone():%H:%M}",
        "moment": from_iso,
        "headline": headline,
        "ago": _ago,
        "text_now": lambda text: timed_wording.text_at(text, time.time()),
    }
    return environment


def _share_of(value: float, whole: float) -> str:
    share = value / whole if whole else 0
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def _ago(moment: str | None) -> str:
    seconds = time.time() - (from_iso(moment) or time.time())
    return "just now" if seconds < 60 else f"{age(seconds)} ago"


@cache
def _static(names: tuple[str, ...]) -> Markup:
    return Markup("\n".join((_STATIC / name).read_text("utf-8") for name in names))


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
