"""The `agentgauge` command. Each subcommand imports its feature only when it runs."""

import logging
import os
import sys
from typing import Annotated

import typer

from agentgauge import __version__
from agentgauge.cli import output, setup
from agentgauge.cli.monitor import demo, monitor
from agentgauge.cli.status import status
from agentgauge.cli.usage import usage
from agentgauge.model.errors import UserError

app = typer.Typer(
    help="See how full each coding agent's context is, and which one needs you.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (status, monitor, demo, usage, setup.install, setup.uninstall, setup.doctor):
    app.command()(command)
app.add_typer(setup.task_app, name="task")


@app.command()
def lsp(
    stdio: Annotated[
        bool, typer.Option("--stdio", help="Accepted for clients that pass it.")
    ] = True,
) -> None:
    """Run the language server on stdin and stdout."""
    from agentgauge.lsp.methods import serve

    serve()


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"agentgauge {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    wanted = os.environ.get("AGENTGAUGE_LOG_LEVEL", "").strip().upper() or "WARNING"
    level = logging.getLevelNamesMapping().get(wanted)
    if level is None:
        output.warn(f"AGENTGAUGE_LOG_LEVEL must be debug, info, warning or error, not {wanted!r}.")
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    logging.getLogger("agentgauge").setLevel(level or logging.WARNING)


def main() -> None:
    try:
        app(prog_name="agentgauge")
    except UserError as error:
        output.warn(str(error))
        sys.exit(1)
    except Exception as error:
        logging.getLogger(__name__).debug("The command failed", exc_info=True)
        output.warn(f"{type(error).__name__}: {error}\nAGENTGAUGE_LOG_LEVEL=debug shows where.")
        sys.exit(1)
