"""Defines the parameters of `agentgauge/petChanged`."""

from agentgauge.model.session import Wire


class PetView(Wire, frozen=True, kw_only=True):
    # This is a whole page. It is None once the pet has been turned off.
    html: str | None
