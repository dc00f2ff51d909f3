"""One line of the doctor's report."""

from typing import Literal

from agentgauge.model.session import Wire


class Check(Wire, frozen=True, kw_only=True):
    """`note` is something that could be better, and `fault` something that is broken."""

    subject: str
    topic: str
    status: Literal["ok", "note", "fault"] = "ok"
    message: str
    mend: str | None = None
    count: int | None = None
