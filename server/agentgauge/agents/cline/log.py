"""Reads a session from its three files: the messages, the manifest and the last compaction."""

import os
from collections.abc import Collection, Iterator
from typing import Any

from agentgauge.agents.cline import manifest
from agentgauge.agents.cline.manifest import Manifest
from agentgauge.agents.log import Batch
from agentgauge.agents.parsing.json_documents import DocumentLog, read_bytes
from agentgauge.model.events import Topic
from agentgauge.system.files import SideFile, Stamp


class SessionLog(DocumentLog):
    __slots__ = ("_manifest", "_parent")

    def __init__(self, session: str, path: str, parent: str | None = None) -> None:
        super().__init__(session, path)
        self._parent = parent
        self._manifest: SideFile[Manifest] | None = None

    def stamp(self) -> Stamp | None:
        """Covers all three files, because a change of state shows only in the manifest."""
        own = Stamp.of(self.path)
        if own is None or self._parent:
            return own
        others = (Stamp.of(self._beside(ending)) for ending in (".json", ".compaction.json"))
        stamps = (own, *filter(None, others))
        latest, size = max(one.modified for one in stamps), sum(one.size for one in stamps)
        return Stamp(latest, size, abs(hash(stamps)))

    def rank(self) -> tuple[Any, ...]:
        """Ranks the session above the older task from which a resume made it."""
        return (1, *super().rank())

    def read(
        self, topics: Collection[Topic], cursor: Any = None, reach: int | None = None
    ) -> Iterator[Batch]:
        from agentgauge.agents.cline import messages, parser, session

        # The manifest is read first. A turn's last reply is on disk before its status says idle.
        folder = os.path.dirname(self.path)
        self._manifest = self._manifest or manifest.file_in(folder)
        self._manifest.refresh()
        written = Stamp.of(manifest.path_in(folder))
        compacted = SideFile(self._beside(".compaction.json"), session.compaction_in).value
        raws, is_whole = messages.split(data := read_bytes(self.path))
        is_damaged = self.is_damaged(is_whole)
        setting = parser.Setting(
            self._manifest.value or Manifest(),
            written.modified if written else None,
            self._parent,
            compacted,
            messages.count_from_task(data, raws),
        )
        yield Batch(events=[], cursor=None, restarted=True, broken=is_damaged)
        yield from session.batches(raws, topics, setting)

    def _beside(self, ending: str) -> str:
        return self.path.removesuffix(".messages.json") + ending
