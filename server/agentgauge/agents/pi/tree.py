"""Notices when a session goes on from an earlier entry, as it does after `/tree`."""

from msgspec import Struct, field

from agentgauge.agents.pi.entries import Entry
from agentgauge.model.events import Event, Rewind

_MOST_ENTRIES = 2000


class Tree(Struct):
    leaf: str | None = None
    # This is the latest prompt on the path to the leaf. It is empty before the first.
    prompt: str = ""
    # These give the same for each recent entry, and the prompt before each recent prompt.
    prompt_at: dict[str, str] = field(default_factory=dict)
    prompt_before: dict[str, str] = field(default_factory=dict)

    def add(self, entry: Entry) -> list[Event]:
        """Returns a rewind if the entry leaves some prompts behind on another branch."""
        if entry.id is None or entry.type == "session":
            return []
        events: list[Event] = []
        # A parent that is not known was on a damaged line, or is too far back.
        target = self.prompt_at.get(entry.parent_id) if entry.parent_id else ""
        if entry.parent_id != self.leaf and target is not None:
            kept = set(self._path_to(target))
            left = [prompt for prompt in self._path_to(self.prompt) if prompt not in kept]
            events += [Rewind(entry.at, left[-1])] if left else []
            self.prompt = target
        if entry.role == "user":
            _remember(self.prompt_before, entry.key, self.prompt)
            self.prompt = entry.key
        _remember(self.prompt_at, entry.id, self.prompt)
        self.leaf = entry.id
        return events

    def _path_to(self, prompt: str) -> list[str]:
        """Lists the prompts from this one backwards. A repeated line can make them a loop."""
        path: dict[str, None] = {}
        while prompt and prompt not in path:
            path[prompt] = None
            prompt = self.prompt_before.get(prompt, "")
        return list(path)


def _remember(known: dict[str, str], key: str, value: str) -> None:
    known[key] = value
    if len(known) > _MOST_ENTRIES:
        del known[next(iter(known))]
