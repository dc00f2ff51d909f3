"""Records which sessions have changed, so that only those are rebuilt."""

from msgspec import Struct, field


class Changes(Struct):
    # These sessions have something new in their log, their side files or their signals.
    sessions: set[str] = field(default_factory=set)
    # The agent reports something new about these sessions, which affects their subagents too.
    families: set[str] = field(default_factory=set)
    everything: bool = False

    def __bool__(self) -> bool:
        return bool(self.sessions or self.families or self.everything)
