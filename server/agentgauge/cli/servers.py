"""The commands `mcp`, `serve` and `worker`, which need the extra `agentgauge[all]`."""

import gc
from functools import partial
from typing import TYPE_CHECKING

import click

from agentgauge.cli import output, start

if TYPE_CHECKING:
    from redis import Redis

    from agentgauge.config.settings import Settings


class _AgentOption(click.Option):
    """Lists the agents only when help is shown, because importing them slows every command."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        from agentgauge.supervisor.runner import programs

        self.help = f"{' or '.join(programs.worker_agents())}. Default: the first on PATH."
        return super().get_help_record(ctx)


agent_option = click.option("--agent", cls=_AgentOption, metavar="NAME")
redis_option = click.option(
    "--redis",
    metavar="URL",
    envvar="AGENTGAUGE_REDIS_URL",
    help="The Redis server that connects a supervisor and its remote workers.",
)


@click.command()
def mcp() -> None:
    """Run the MCP server on stdin and stdout."""
    output.require_extra("mcp")
    # Codex waits only a second for a server to start, and garbage collection takes a fifth of the
    # import's time.
    gc.disable()
    from agentgauge.mcp.server import serve

    gc.freeze()
    gc.enable()
    serve()


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 3000.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Default: only this machine.")
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="A host name that clients may use."
)
@click.option("--new-token", is_flag=True, help="Sign out every browser, script and scraper.")
@redis_option
def serve(
    port: int | None, host: str, allow_host: tuple[str, ...], new_token: bool, redis: str | None
) -> None:
    """Serve the dashboard, REST API and metrics, and drive running projects."""
    output.require_extra("fastapi", "uvicorn", "websockets")
    import asyncio

    from agentgauge.cli import terminal
    from agentgauge.supervisor.store.database import opened
    from agentgauge.web import access, server

    with opened() as store:
        settings = store.settings
    connection = redis_at(redis, settings)
    port = settings.supervisor.port if port is None else port
    with server.listen(host, port) as listener, terminal.stop_event() as stop:
        tokens = access.load_tokens(new_token)
        if server.is_public(listener):
            output.warn(
                "Other machines can reach this server, and nothing that it sends is encrypted."
            )
        say, hosts = partial(print, flush=True), [host, *allow_host]
        asyncio.run(server.serve(listener, tokens, hosts, connection, stop, say, output.warn))


@click.command()
@redis_option
@click.option("--repo", required=True, metavar="GIT_URL", help="The project's git remote.")
@agent_option
def worker(redis: str | None, repo: str, agent: str | None) -> None:
    """Work on the tasks of a supervisor on another machine, one at a time."""
    output.require_extra("redis")
    from agentgauge.cli import terminal
    from agentgauge.config.settings import load_strictly
    from agentgauge.supervisor.remote.worker import RemoteWorker
    from agentgauge.supervisor.runner import programs

    settings = load_strictly()
    program = programs.choose(settings, agent)
    if (connection := redis_at(redis, settings)) is None:
        raise click.UsageError("give --redis, or set AGENTGAUGE_REDIS_URL")
    remote = RemoteWorker(connection, repo, program, settings, output.say)
    with terminal.stop_event() as stop:
        output.say(f"{remote.name} is waiting for tasks, with {program.agent.label}.")
        remote.run(stop)


def redis_at(url: str | None, settings: "Settings") -> "Redis | None":
    """Connects to the given or configured Redis. Returns None if there is neither."""
    if not (url := url or settings.supervisor.redis_url):
        return None
    output.require_extra("redis")
    from agentgauge.supervisor.remote import streams

    return streams.connect(url)


@click.command()
@click.option(
    "--stdio", is_flag=True, expose_value=False, help="Accepted for clients that pass it."
)
def lsp() -> None:
    """Run the language server on stdin and stdout."""
    start.language_server()
