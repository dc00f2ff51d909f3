"""Keeps the lenses and diagnostics of a window's files up to date.

Whatever reads other files runs in a thread, a moment after the typing stops. A lens is then worked
out from that result and the newest text.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls import uris

from agentgauge.documents.figure_cache import FigureCache
from agentgauge.documents.notes import Document, Lens, Problem
from agentgauge.documents.recognition import Recognised, recognise
from agentgauge.documents.texts import is_text
from agentgauge.lsp.documents import messages
from agentgauge.lsp.server import GaugeServer

_TYPING_PAUSE_SECONDS = 0.3
# Other files can change on disk unseen, so a request for lenses renews an older result.
_FRESH_SECONDS = 5
_MOST_UNOPENED = 20
_OWNER = "documents"

logger = logging.getLogger(__name__)


class _Checked(NamedTuple):
    recognised: Recognised
    # These are the problems in the text that was recognised.
    problems: Sequence[Problem]
    at: float


class DocumentService:
    def __init__(self, server: GaugeServer) -> None:
        self._server = server
        self._figures = FigureCache(self._version_of_figures, self._on_figures_changed)
        self._settings = server.follower.settings
        # These map a URI to the client's text, and to what is known of that file.
        self._texts: dict[str, str] = {}
        self._checked: dict[str, _Checked] = {}
        self._one_check = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    def set_text(self, uri: str, text: str) -> None:
        is_new, was_unreadable = uri not in self._texts, self._texts.get(uri) == "\0"
        # A NUL stands for a huge text, so that it is treated as binary and not kept.
        self._texts[uri] = text if is_text(text) else "\0"
        if is_new:
            self._checked.pop(uri, None)
        # A check that is still under way has an older text.
        if uri not in self._checked or self._needs_text(uri) or was_unreadable:
            self._check_all_after(0 if is_new else _TYPING_PAUSE_SECONDS)

    def on_saved(self) -> None:
        """A file that has just come to exist can be an instruction file, or a missing import."""
        self._check_all_after(_TYPING_PAUSE_SECONDS)

    def close(self, uri: str) -> None:
        # The other files were checked against this text, which may not have been saved.
        self._check_all_after(_TYPING_PAUSE_SECONDS)
        self._texts.pop(uri, None)
        self._checked.pop(uri, None)
        self._server.diagnostics.set(_OWNER, uri, [])

    async def code_lenses(self, uri: str) -> list[types.CodeLens]:
        lenses, text = await self._lenses(uri)
        return messages.code_lenses(lenses, self._positions(text))

    async def hover(self, uri: str, line: int) -> types.Hover | None:
        if not self._needs_text(uri):
            return None
        lenses, text = await self._lenses(uri)
        return messages.hover(lenses, line, self._positions(text))

    async def quick_fixes(self, uri: str, place: types.Range) -> list[types.CodeAction]:
        if (
            uri not in self._texts
            or not (checked := self._checked.get(uri))
            or not checked.problems
        ):
            return []
        # An edit that was made for an older text would damage this one.
        if checked.recognised.text != self._texts[uri]:
            checked = await self._check(uri)
        if checked.recognised.text != self._texts.get(uri):
            return []
        positions, actions = self._positions(checked.recognised.text), []
        for problem in checked.problems:
            own = positions.range(problem.start, problem.end)
            if (
                problem.fix
                and own.start.line <= place.end.line
                and place.start.line <= own.end.line
            ):
                actions.append(messages.quick_fix(uri, problem, problem.fix, positions))
        return actions

    def on_history_changed(self) -> None:
        if any(map(self._needs_text, self._texts)):
            self._figures.renew()

    def check_settings(self) -> None:
        if self._settings is not self._server.follower.settings:
            self._settings = self._server.follower.settings
            self._checked.clear()
            self.check_everything()

    def check_everything(self) -> None:
        self._checked = {uri: one for uri, one in self._checked.items() if uri in self._texts}
        self._check_all_after(0)
        self._ask_for_refresh()

    def stop(self) -> None:
        self._figures.stop()
        for pending in (self._timer, *self._tasks):
            if pending:
                pending.cancel()

    async def _lenses(self, uri: str) -> tuple[Sequence[Lens], str]:
        checked = self._checked.get(uri)
        is_stale = checked is None or time.monotonic() - checked.at > _FRESH_SECONDS
        if checked is None or (is_stale and uri not in self._texts):
            checked = await self._check(uri)
        elif is_stale:
            self._check_all_after(_TYPING_PAUSE_SECONDS)
        recognised = checked.recognised
        text = self._texts.get(uri, recognised.text) if recognised.document.needs_text else ""
        return await _lenses_of(recognised, text), text

    def _check_all_after(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._start_checking_all)

    def _start_checking_all(self) -> None:
        self._tasks.add(task := asyncio.create_task(self._check_all()))
        task.add_done_callback(self._tasks.discard)

    async def _check_all(self) -> None:
        for uri in list(self._texts):
            await self._check(uri)

    async def _check(self, uri: str) -> _Checked:
        if self._wants_figures():
            await self._figures.wait_for_first()
        async with self._one_check:
            is_first = uri not in self._checked
            # A file can also be open through a link, with another text. The last one counts.
            keys = sorted(self._texts, key=lambda key: key == uri)
            texts = {path: self._texts[key] for key in keys if (path := _path_of(key))}
            checked = await asyncio.to_thread(self._read, uri, texts)
            before = self._checked.pop(uri, None)
            self._checked[uri] = checked
        for old in [key for key in self._checked if key not in self._texts][:-_MOST_UNOPENED]:
            del self._checked[old]
        if checked.recognised.document.needs_text:
            self._after_check(uri, checked, is_first)
        else:
            self._server.diagnostics.set(_OWNER, uri, [])
        if before and await _have_other_lenses(before.recognised, checked.recognised):
            self._ask_for_refresh()
        return checked

    def _read(self, uri: str, texts: dict[Path, str]) -> _Checked:
        """This runs in a thread, and changes nothing."""
        settings, folders = self._server.follower.settings, self._server.workspace.folders
        given = [folder.uri for folder in list(folders.values())] or [
            self._server.workspace.root_uri
        ]
        workspace = [path for one in given if one and (path := _path_of(one))]
        try:
            if file := _path_of(uri):
                found = recognise(file, workspace, texts, settings, self._figures.figures)
                wants_problems = settings.show.diagnostics and file in texts
                problems = found.document.problems(found.text) if wants_problems else ()
                return _Checked(found, problems, time.monotonic())
        except (OSError, ValueError) as error:
            logger.info("Cannot explain %s: %s", uri, error)
        return _Checked(Recognised(Document(), False), (), time.monotonic())

    def _after_check(self, uri: str, checked: _Checked, is_first: bool) -> None:
        if is_first and self._wants_figures():
            # With no live session, nothing else would have the logs indexed.
            self._server.scheduler.want_history()
            self._figures.hurry()
        if self._texts.get(uri) == checked.recognised.text:
            positions = self._positions(checked.recognised.text)
            found = [messages.diagnostic(problem, positions) for problem in checked.problems]
            self._server.diagnostics.set(_OWNER, uri, found)
        elif uri not in self._texts and (file := _path_of(uri)):
            self._server.registration.ask_for_text_of(file)

    def _wants_figures(self) -> bool:
        show = self._server.follower.settings.show
        return show.has_lenses or show.diagnostics

    def _version_of_figures(self) -> object:
        return self._server.scheduler.changes, self._server.follower.settings.prices

    def _on_figures_changed(self, have_changed: bool) -> None:
        if have_changed and self._checked:
            self.check_everything()
        self.on_history_changed()

    def _ask_for_refresh(self) -> None:
        workspace = self._server.client_capabilities.workspace
        if workspace and workspace.code_lens and workspace.code_lens.refresh_support:
            self._server.workspace_code_lens_refresh(None)

    def _needs_text(self, uri: str) -> bool:
        return uri in self._checked and self._checked[uri].recognised.document.needs_text

    def _positions(self, text: str) -> messages.Positions:
        return messages.Positions(text, self._server.workspace.position_codec)


async def _lenses_of(recognised: Recognised, text: str) -> Sequence[Lens]:
    document = recognised.document
    if not (recognised.shows_lenses and is_text(text)):
        return ()
    if len(text) <= document.quick_length:
        return document.lenses(text)
    return await asyncio.to_thread(document.lenses, text)


async def _have_other_lenses(before: Recognised, after: Recognised) -> bool:
    return await _lenses_of(before, after.text) != await _lenses_of(after, after.text)


def _path_of(uri: str) -> Path | None:
    path = uris.to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path) if path and "\0" not in path else None
