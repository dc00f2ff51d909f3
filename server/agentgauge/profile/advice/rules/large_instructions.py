"""Proposes to shorten an instruction file that every request carries."""

from collections.abc import Iterator

from agentgauge.model.money import money
from agentgauge.model.text import path_within, plural, short_count
from agentgauge.profile.advice.proposal import Proposal, is_plain, known_project
from agentgauge.profile.advice.workload import Saving, Workload
from agentgauge.system import paths

# The target is about 150 lines. A file is large at twice that.
_TARGET, _LARGE = 2_000, 4_000
# This share of the sessions is assumed to read what was moved out.
_STILL_NEEDED = 0.25


def proposals(work: Workload) -> Iterator[Proposal]:
    for path, part in work.parts("instructions").items():
        size = work.prefix_sizes.get(("instructions", path), 0)
        if size < _LARGE or not path or not is_plain(path):
            continue
        saving, cost = Saving(), 0.0
        for session, share in work.shares(part):
            cost += share.cost
            # A file that has since been shortened can only be cut from its present size.
            then = max(one.instructions.get(path, 0) for one in work.by_session[session]) or size
            cut = max(0, min(then, size) - _TARGET) / then
            work.save_on_part(
                saving, session, "instructions", share.cost * cut * (1 - _STILL_NEEDED)
            )
        projects = {known_project(work, session) for session in saving.by_session}
        project = projects.pop() if len(projects) == 1 else None
        is_inside = project and len(path_within(path, project)) < len(path)
        shown = paths.shown_from_log(path)
        yield Proposal(
            "large-instructions",
            f"Shorten {path_within(path, project) if project and is_inside else shown}",
            f"{shown} has {short_count(size)} tokens. It went with every request of"
            f" {plural(work.count_roots(saving.by_session), 'session')}, and cost {money(cost)}.",
            [
                f"Cut {shown} to {_TARGET / size:.0%} of its length. Move what only some tasks need"
                " to other files, and leave a line that says when to read each"
            ],
            f"{short_count(_TARGET)} tokens stay, and {_STILL_NEEDED:.0%} of the sessions still"
            " read the rest. What you move is named by its path, and not imported.",
            cost,
            saving,
            project if is_inside else None,
            path,
        )
