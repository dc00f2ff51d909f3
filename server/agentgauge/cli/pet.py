"""Defines `agentgauge pet`."""

import time

import click

from agentgauge.cli import output


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print its state, and change nothing.")
def pet(as_json: bool) -> None:
    """Turn the pet on, and show it in a small window.

    Drag the window to move it, and right-click it for its menu.
    """
    if not as_json:
        from agentgauge.cli import pet_window

        pet_window.show()
        return
    from agentgauge.pet import state_file
    from agentgauge.pet.moods import counts_of
    from agentgauge.pet.report import report_of
    from agentgauge.sessions import lookup

    settings, state = output.load_settings(), state_file.read()
    sessions = lookup.read_all(settings, time.time() - lookup.RECENT_SECONDS)
    output.print_json(report_of(state, counts_of(sessions, settings.thresholds), settings.pet))
