"""Shows conflicts in an editor, as a warning on each file."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types
from pygls import uris

from agentgauge.live import conflict_wording
from agentgauge.live.conflicts import ConflictWatcher
from agentgauge.lsp.diagnostics import DiagnosticPublisher
from agentgauge.model import path_spellings
from agentgauge.system.checkouts import real_path

_CODE = "conflict"
# LSP takes a position past the end of a line for that end.
_FIRST_LINE = types.Range(types.Position(0, 0), types.Position(0, 1000))


class ConflictMarks:
    def __init__(self, watcher: ConflictWatcher, diagnostics: DiagnosticPublisher) -> None:
        self._watcher, self._diagnostics = watcher, diagnostics
        # This maps each workspace folder's URI, as the client spells it, to its real path.
        self._folders: dict[str, str] = {}
        self._marked: set[str] = set()
        self._collisions = watcher.collisions

    def set_folders(self, given: Iterable[str | None]) -> None:
        paths = {uri: uris.to_fs_path(uri) for uri in given if uri}
        self._folders = {uri: real_path(path) for uri, path in paths.items() if path}
        self.publish()

    def publish_if_changed(self) -> None:
        if self._collisions is not self._watcher.collisions:
            self.publish()

    def publish(self) -> None:
        self._collisions = self._watcher.collisions
        editors: dict[str, dict[str, None]] = {}
        for one in self._watcher.collisions:
            editors.setdefault(one.file, {}).update({one.later: None, one.earlier: None})
        before, self._marked = self._marked, set()
        for file, keys in editors.items():
            mark = types.Diagnostic(
                _FIRST_LINE,
                conflict_wording.mark([self._watcher.parties[key] for key in keys]),
                types.DiagnosticSeverity.Warning,
                code=_CODE,
                source="agentgauge",
            )
            for uri in self._uris_of(file):
                self._marked.add(uri)
                self._diagnostics.set(_CODE, uri, [mark])
        for uri in before - self._marked:
            self._diagnostics.set(_CODE, uri, [])

    def _uris_of(self, file: str) -> Iterator[str]:
        """A window marks the files in its folders, or all files if it has no folder."""
        if not self._folders:
            yield Path(file).as_uri()
        for uri, folder in self._folders.items():
            if inside := path_spellings.below(file, folder):
                yield f"{uri.removesuffix('/')}/{quote(inside)}"
