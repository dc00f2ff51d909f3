"""The commands that need the extra `agentgauge[all]`."""

import gc
from typing import TYPE_CHECKING

import click

from agentgauge.cli import output

if TYPE_CHECKING:
    from redis import Redis

    from agentgauge.config.settings import Settings


@click.command()
def mcp() -> None:
    """Run the MCP server on stdin and stdout."""
    output.require_extra("mcp")
    # Codex waits a second for a server, and a fifth of the import goes to looking for garbage.
    gc.disable()
    from agentgauge.mcp.server import serve

    gc.freeze()
    gc.enable()
    serve()


def redis_at(url: str | None, settings: "Settings") -> "Redis | None":
    """None only if no Redis is configured."""
    if not (url := url or settings.supervisor.redis_url):
        return None
    output.require_extra("redis")
    from agentgauge.supervisor import streams

    return streams.connect(url)
