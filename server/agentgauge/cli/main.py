"""Starts the `agentgauge` command. `app.py` lists the subcommands."""

import gc
import os
import sys

# Only Click's path acts on these variables.
_CLICK_VARIABLES = ("_AGENTGAUGE_COMPLETE", "AGENTGAUGE_LOG_LEVEL")


def main() -> None:
    if sys.platform == "win32":
        from agentgauge.system import windows_streams

        windows_streams.prepare()
    if sys.argv[1:2] == ["line"] and _answer_line(sys.argv[2:]):
        # This skips the garbage collection at exit.
        gc.freeze()
        return
    from agentgauge.cli import start

    # An editor waits for its first gauge, and this command gives Click nothing to do.
    if sys.argv[1:] in (["lsp"], ["lsp", "--stdio"]):
        start.set_up_logging("lsp")
        start.run(start.language_server)
        return
    gc.disable()
    from agentgauge.cli.app import app

    start.run(lambda: app(prog_name="agentgauge"))


def _answer_line(arguments: list[str]) -> bool:
    """Answers without Click, whose import costs more than all the rest of a usual call."""
    from agentgauge.line import command

    if any(map(os.environ.get, _CLICK_VARIABLES)) or not (request := command.parse(arguments)):
        return False
    # The command ends too soon to gain from a search for reference cycles.
    gc.disable()
    try:
        if not command.answer_quickly(request):
            from agentgauge.cli.start import warn
            from agentgauge.live.line.reading import answer_in_full

            answer_in_full(request, warn)
    except Exception:
        # Click's path meets the same error, and reports it as for every other command.
        return False
    return True
