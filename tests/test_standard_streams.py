"""Our commands treat pipes and the null device alike on every system."""

import subprocess
import sys

import pytest

from agentgauge.model.errors import UserError
from agentgauge.system import child_process

# This runs a command, and then reports how that has left the streams.
REPORT = """
import contextlib, pathlib, sys
from agentgauge.cli import main
sys.argv[1:] = ["--version"]
with contextlib.suppress(SystemExit):
    main.main()
print("━ 李")
terminals = [one.isatty() for one in (sys.stdin, sys.stdout, sys.stderr)]
pathlib.Path("report").write_text(str(terminals))
"""


def test_the_null_device_is_no_terminal_and_takes_any_text(home):
    nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run([sys.executable, "-c", REPORT], check=True, **nowhere)
    assert (home / "report").read_text() == "[False, False, False]"


async def test_the_error_of_a_child_process_keeps_its_letters(home, monkeypatch):
    code = """from agentgauge.system import child_process
def fail(): raise child_process.UserError("José and 李 have no log")
child_process.serve(fail)"""
    (home / "failing.py").write_text(code, "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(home))
    with pytest.raises(UserError) as raised:
        await child_process.run("failing")
    assert str(raised.value) == "José and 李 have no log"
