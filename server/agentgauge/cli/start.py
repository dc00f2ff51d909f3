"""Sets up logging and reports errors, for each command, whether or not Click has read it."""

import gc
import os
import sys
from collections.abc import Callable

from agentgauge.model.errors import UserError

# These commands log no warnings, so by default they need not import `logging`.
_SILENT_COMMANDS = ("status", "usage")


def set_up_logging(command: str | None) -> None:
    wanted = os.environ.get("AGENTGAUGE_LOG_LEVEL", "").strip().upper() or "WARNING"
    if wanted == "WARNING" and command in _SILENT_COMMANDS:
        return
    import logging

    level = logging.getLevelNamesMapping().get(wanted)
    if level is None:
        warn(f"AGENTGAUGE_LOG_LEVEL must be debug, info, warning or error, not {wanted!r}.")
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    logging.getLogger("agentgauge").setLevel(level or logging.WARNING)


def run(command: Callable[[], object]) -> None:
    try:
        command()
    except UserError as error:
        warn(str(error))
        sys.exit(1)
    except Exception as error:
        import logging

        logging.getLogger(__name__).debug("The command failed", exc_info=True)
        warn(f"{type(error).__name__}: {error}\nAGENTGAUGE_LOG_LEVEL=debug shows where.")
        sys.exit(1)
    finally:
        # This skips the garbage collection at exit, which takes as long as a small command.
        gc.freeze()


def language_server() -> None:
    from agentgauge.lsp import protocol_types

    protocol_types.load()
    from agentgauge.lsp.methods import serve

    # What the imports have made stays to the end, so no search for garbage need look at it.
    gc.freeze()
    serve()


def warn(message: str) -> None:
    """Imports `output`, and Click with it, only when there is something to say."""
    from agentgauge.cli import output

    output.warn(message)
