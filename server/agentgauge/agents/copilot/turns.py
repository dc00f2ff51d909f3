"""Works out a session's state from what its main agent and its subagents are doing."""

from msgspec import Struct, field

from agentgauge.model.events import Activity, StateDetail

# This stands for the main agent among the ids of subagents.
MAIN = ""
# An entry whose end is never logged is dropped after this many others.
_MOST_ENTRIES = 100


class Turn(Struct):
    """The client's lines can be out of order: a prompt may come before the reply that caused it.

    So no single line gives the state, and it follows from all that is open.
    """

    # These agents have a request or a call under way. The values are unused.
    busy: dict[str, str] = field(default_factory=dict)
    # Each open permission prompt has the id of its call, and each open question its agent's.
    prompts: dict[str, str] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)
    is_compacting: bool = False
    ending: StateDetail | None = None
    limited: bool = False
    # This is false until a line has shown whether the main agent is busy.
    is_known: bool = False

    def go_on(self, agent: str) -> None:
        remember(self.busy, agent, "")
        if agent == MAIN:
            self.ending, self.limited, self.is_known = None, False, True

    def stop(self, agent: str, ending: StateDetail | None = None, limited: bool = False) -> None:
        self.busy.pop(agent, None)
        self.questions = {call: asker for call, asker in self.questions.items() if asker != agent}
        if agent == MAIN:
            self.ending, self.limited, self.is_known = ending, limited, True

    def close_call(self, call: str) -> None:
        self.questions.pop(call, None)
        self.prompts = {key: about for key, about in self.prompts.items() if about != call}

    def activity(self, at: float | None) -> list[Activity]:
        if self.prompts or self.questions:
            return [Activity(at, "waiting", "permission" if self.prompts else "question")]
        if self.busy:
            return [Activity(at, "working")]
        if self.is_compacting:
            return [Activity(at, "working", "compacting")]
        return [Activity(at, "idle", self.ending, self.limited)] if self.is_known else []


def remember(entries: dict[str, str], key: str, value: str) -> None:
    entries[key] = value
    if len(entries) > _MOST_ENTRIES:
        del entries[next(iter(entries))]
