"""Collects the data of the dashboard's Pet view, and renders the pet's own view in an editor."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from agentgauge.config import settings
from agentgauge.dashboard.render import render_alone
from agentgauge.model.errors import UnavailableError
from agentgauge.model.session import Session
from agentgauge.pet import state_file, svg
from agentgauge.pet.card import Card, card_of
from agentgauge.pet.moods import counts_of


def values(sessions: Sequence[Session]) -> dict[str, Any]:
    """Reads the settings anew, since the form is about the file and not an editor's overrides."""
    config, config_problem = settings.load()
    try:
        state, problem = state_file.read(), None
    except UnavailableError as error:
        state, problem = None, str(error)
    card = card_of(state, counts_of(sessions, config.thresholds), config.pet, problem)
    if not config.pet.enabled:
        card = card._replace(mood="resting", is_animated=False)
    return {"rules": config.pet, "config_problem": config_problem, **_drawn(card)}


def side_bar_page(card: Card) -> str:
    return render_alone("pet/side_bar", ("page.css", "pet.css"), **_drawn(card))


def _drawn(card: Card) -> dict[str, Any]:
    return {"card": card, "picture": Markup(svg.picture(card.level, card.mood, card.is_animated))}
