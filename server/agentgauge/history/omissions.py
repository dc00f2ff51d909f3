"""Describes to the user what a report is known to leave out."""

from collections.abc import Mapping

from agentgauge.model.session import Wire

_SENTENCES = {
    "output": "Replies that were logged before they ended, so their output may be too low",
    "tier": "Requests at the standard price, because that of their service tier is not known",
    "searchFee": "Web searches left out, because their fee is not known",
    "search": "Requests left out that ran a web search, whose tokens are not logged",
    "compaction": "Compactions left out, whose tokens are not logged",
    "reply": "Replies left out, whose tokens are not logged",
    "round": "Calls to a model whose input is left out, because their chat does not store it",
    "cache": "Requests priced as uncached, because their cached share is not logged",
    "restore": "Checkpoint restores, whose deleted requests are left out unless read before",
    "recap": "Idle recaps left out, whose tokens are not logged",
    "title": "Requests left out that gave a session its title, whose tokens are not logged",
}


class Omission(Wire, frozen=True):
    kind: str
    count: int
    text: str


def omissions(counts: Mapping[str, int]) -> tuple[Omission, ...]:
    return tuple(
        Omission(kind, counts[kind], f"{sentence}: {counts[kind]:,}.")
        for kind, sentence in _SENTENCES.items()
        if counts.get(kind, 0) > 0
    )
