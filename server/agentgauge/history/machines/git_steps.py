"""Converts between the history's record of a session's work in git and an export's steps."""

import re
from collections.abc import Iterable

from agentgauge.history.branches.records import GitWork, MadeCommit, OpenedPullRequest, Place, Stay
from agentgauge.history.machines.records import LATEST_TIME, MOST_TOKENS, Step


def steps_of(work: GitWork) -> list[Step]:
    """Leaves out what an import would refuse."""
    steps = [
        Step("shownMove" if one.is_shown else "move", one.since, *_names(one.place))
        for one in work.stays
    ]
    for commit in work.commits:
        digest = commit.hash if commit.hash and re.fullmatch("[0-9a-f]{1,64}", commit.hash) else ""
        steps.append(Step("commit", commit.at, *_names(commit.place), digest, commit.subject))
    steps += [
        Step("pullRequest", one.at, *_names(one.place), number=one.number, url=one.url)
        for one in work.pull_requests
        if one.url.startswith(("http://", "https://")) and 0 <= one.number <= MOST_TOKENS
    ]
    return [step for step in steps if 0 <= step.at <= LATEST_TIME]


def work_of(until: float, steps: Iterable[Step]) -> GitWork:
    work = GitWork(until, [], [], [])
    for step in steps:
        place = Place(step.repository, step.branch or None)
        if step.kind == "commit":
            work.commits.append(MadeCommit(step.at, place, step.hash or None, step.subject))
        elif step.kind == "pullRequest":
            work.pull_requests.append(OpenedPullRequest(step.at, place, step.number, step.url))
        else:
            work.stays.append(Stay(step.at, place, step.kind == "shownMove"))
    return work


def _names(place: Place) -> tuple[str, str]:
    return place.repository, place.branch or ""
