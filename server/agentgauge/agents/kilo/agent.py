"""Finds the sessions in Kilo's data folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from agentgauge.agents.capabilities.signalled_presence import SignalledPresence
from agentgauge.agents.kilo.hooks import KiloHooks
from agentgauge.agents.kilo.product import KILO
from agentgauge.agents.opencode.agent import Opencode
from agentgauge.model.digest import Digest

if TYPE_CHECKING:
    from agentgauge.agents.capabilities.documents import Documents
    from agentgauge.agents.opencode.config import Config


class Kilo(Opencode):
    """Shares opencode's `reader_rules`, since one reader serves both."""

    name = "kilo"
    label = "Kilo"
    program = "kilo"
    product = KILO
    unattended_words = (*Opencode.unattended_words, "daemon")
    tested_versions = ("7.7.9",)
    hooks = KiloHooks()
    presence: SignalledPresence

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.presence = SignalledPresence()

    @classmethod
    def documents(cls, root: Path) -> "Documents":
        from agentgauge.agents.kilo.documents import KiloDocuments

        return KiloDocuments(root)

    def refresh(self) -> set[str]:
        super().refresh()
        return self.presence.refresh()

    def _compaction_point(self, digest: Digest, window: int, configs: "list[Config]") -> int | None:
        from agentgauge.agents.opencode import compaction

        point = compaction.point_in_version_1(KILO, window, self._limit(digest, configs), configs)
        shares = (one.compaction.threshold_percent for one in configs)
        share = next((share for share in shares if share is not None), None)
        if point is not None and isinstance(share, int | float) and 0 < share <= 100:
            return min(point, int(window * share / 100))
        return point
