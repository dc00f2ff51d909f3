"""`agentgauge monitor` and `agentgauge demo`."""

import time

from agentgauge.cli import output
from agentgauge.cli.status import AllProjects, AsJson, OneSession, Since, moment, view_for


def monitor(
    all_projects: AllProjects = False,
    session: OneSession = None,
    since: Since = None,
    as_json: AsJson = False,
) -> None:
    """Show the sessions live. With --json or into a pipe, print a snapshot for each change."""
    from agentgauge.cli import screen
    from agentgauge.live import lookup
    from agentgauge.model.times import from_iso

    moment(since, time.time())
    view = view_for(all_projects or session is not None)
    if session is None:
        screen.show(view, lambda now: moment(since, now), as_json)
        return
    key, family = lookup.read_one(output.load_settings(), session, None)
    view.pin(key)
    view.only_pinned = True
    began = min((from_iso(member.updated_at) or 0 for member in family), default=time.time())
    screen.show(view, lambda now: began - 1 if since is None else moment(since, now), as_json)


def demo(as_json: AsJson = False) -> None:
    """Run the monitor on sample logs, replayed in a temporary folder."""
    from agentgauge.cli import screen
    from agentgauge.live.replay import replaying

    with replaying() as replay:
        screen.show(view_for(True), lambda _: 0, as_json, replay)
