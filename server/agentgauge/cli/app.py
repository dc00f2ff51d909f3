"""Defines the `agentgauge` command. A subcommand is imported only when it is needed."""

import gc

import click

from agentgauge import __version__
from agentgauge.cli import start
from agentgauge.cli.sections import SectionedGroup

_SECTIONS = {
    "Start here": {
        "monitor": "monitor.commands:monitor",
        "usage": "usage:usage",
        "profile": "profile.commands:profile",
    },
    "Watch your sessions": {
        "status": "status:status",
        "context": "profile.commands:context",
        "limits": "limits:limits",
        "line": "line:line",
        "watch": "monitor.commands:watch",
        "pet": "pet:pet",
        "demo": "monitor.commands:demo",
    },
    "Look back": {
        "search": "search:search",
        "recall": "handoff:recall",
        "waste": "waste:waste",
        "history": "history:history",
    },
    "Hand work on": {
        "handoff": "handoff:handoff",
        "project": "project.commands:project",
        "worker": "servers:worker",
    },
    "Set up": {
        "install": "setup:install",
        "uninstall": "setup:uninstall",
        "doctor": "setup:doctor",
        "task": "setup:task_group",
    },
    "Servers": {"serve": "servers:serve", "mcp": "servers:mcp", "lsp": "servers:lsp"},
}


@click.group(
    cls=SectionedGroup,
    sections=_SECTIONS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def app() -> None:
    """See how full each coding agent's context is, and which one needs you."""
    start.set_up_logging(click.get_current_context().invoked_subcommand)
    # `main` has turned the collector off for the imports, whose objects stay to the end.
    gc.freeze()
    gc.enable()
