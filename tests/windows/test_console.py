"""The monitor in a Windows console, which has its own ways to draw and to report keys."""

from tests.support.logs import ClaudeLog, CodexLog
from tests.windows.console import Console


def test_the_monitor_follows_a_log_and_takes_keys(spawn, home):
    log = ClaudeLog(project=home).prompt("Fix the café").call(20_000)
    other = CodexLog(project=home, age=90).turn(30_000, "Add the tax")
    console = Console(spawn, "monitor")
    console.shows("● working", "Fix the café", "~10%", "q quit")
    log.call(155_000)
    console.shows("~78% !!", "q quit")
    console.press("down")
    console.press("h")
    console.shows(f"agentgauge handoff {other.id}")
    console.press("q")
    console.until(lambda: console.exit_code is not None)
    assert console.exit_code == 0


def test_a_table_keeps_its_symbols_and_accents(spawn, home):
    ClaudeLog(project=home).prompt("Fix the café").call(100_000)
    console = Console(spawn, "status")
    heading, row, *_ = console.shows("━━━━━─────")
    assert (heading.split()[0], row.split()[:2]) == ("STATE", ["●", "working"])
    assert "Fix the café" in row
