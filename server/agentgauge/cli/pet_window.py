"""Runs the pet's window in the main thread, as macOS demands, and follows the logs in another.

On Windows and macOS an open menu holds Tk's thread up, and the pet goes on counting meanwhile.
"""

import asyncio
import threading
from contextlib import closing
from typing import TYPE_CHECKING

from agentgauge.cli import output, terminal
from agentgauge.config import settings
from agentgauge.live.follower import Follower
from agentgauge.live.pet_keeper import PetKeeper
from agentgauge.model.errors import UserError
from agentgauge.model.session import Session
from agentgauge.pet.card import Card
from agentgauge.setup import pet_settings
from agentgauge.system import named_locks

if TYPE_CHECKING:
    from agentgauge.pet.window.window import PetWindow

_STOP_CHECK_SECONDS = 0.25


def show() -> None:
    with terminal.stop_event() as stop, closing(_new_window()) as window:
        if pet_settings.change({"enabled": True}):
            output.warn("The pet is on. To turn it off, right-click it.")
        with named_locks.try_lock("pet-window") as is_only:
            if not is_only:
                output.warn("The pet's window is already open.")
                return
            feeder = _Feeder(stop)
            thread = threading.Thread(target=feeder.run)
            thread.start()
            try:
                window.run(lambda: feeder.card, stop.is_set)
            finally:
                stop.set()
                thread.join()


def _new_window() -> "PetWindow":
    try:
        import tkinter
    except ImportError:
        raise UserError(
            "The pet's window needs Tk, which this Python lacks (Debian's package is python3-tk,"
            " and Homebrew's is python-tk)."
        ) from None
    from agentgauge.pet.window.window import PetWindow

    try:
        return PetWindow(_change_from_menu)
    except tkinter.TclError as error:
        cause = str(error).strip().splitlines()[0].rstrip(".: ")
        raise UserError(f"The pet's window cannot open: {cause}.") from None


def _change_from_menu(values: dict[str, bool]) -> bool:
    try:
        pet_settings.change(values)
    except UserError as error:
        output.warn(str(error))
        return False
    return True


class _Feeder:
    """Keeps `card` up to date until `stop` is set, which it does itself if the pet is off."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self.card: Card | None = None

    def run(self) -> None:
        try:
            asyncio.run(self._follow())
        finally:
            self._stop.set()

    async def _follow(self) -> None:
        self._keeper: PetKeeper | None = None
        self._follower = Follower(self._on_sessions_changed, output.warn)
        following = asyncio.create_task(self._follower.run(self._on_check))
        while not (self._stop.is_set() or following.done()):
            await asyncio.wait([following], timeout=_STOP_CHECK_SECONDS)
        following.cancel()
        if self._keeper:
            self._keeper.stop()

    def _on_sessions_changed(self, sessions: list[Session]) -> None:
        if self._keeper:
            self._keeper.on_sessions_changed(sessions)

    def _on_check(self) -> None:
        if self._follower.settings.pet.enabled:
            self._keeper = self._keeper or PetKeeper(self._follower, self._show)
            self._keeper.on_check()
            return
        if self._keeper:
            self._keeper.stop()
            self._keeper = None
        current, problem = settings.load()
        if not (problem or current.pet.enabled):
            self._stop.set()
        elif problem and self.card:
            # A slip in config.toml only pauses the pet, or the window would close at each typo.
            self.card = self.card._replace(problem=problem)

    def _show(self, card: Card) -> None:
        if card.problem and not (self.card and self.card.problem == card.problem):
            output.warn(card.problem)
        self.card = card
