"""Defines what a detector of alerts or a publisher is told by a long-running front end."""

from typing import TYPE_CHECKING

from agentgauge.model.session import Session

if TYPE_CHECKING:
    from agentgauge.pet.card import Card


class Observer:
    """Overrides the methods that it needs. They run on the event loop, so they must be quick."""

    def on_sessions_changed(self, sessions: list[Session]) -> None:
        """Receives every project's sessions, with their spend and conflicts."""

    def on_history_changed(self) -> None:
        """Is called after each run of the indexer, whichever process did the work."""

    def on_check(self) -> None:
        """Is called at least every three seconds, after the settings have been read again."""

    def on_pet_changed(self, card: "Card | None") -> None:
        """Is called while the pet is on, and with None when it is turned off."""

    def stop(self) -> None:
        """Is called when the front end ends."""
