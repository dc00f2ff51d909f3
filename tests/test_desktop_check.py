"""`doctor --selftest` sends a desktop notification, and says what to do if it does not show."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from agentgauge.config.settings import Alerts
from agentgauge.live import desktop
from agentgauge.setup import alert_checks
from tests.support import product
from tests.support.systems import BASE_PYTHON


def check(**wanted):
    (found,) = alert_checks.examine(Alerts(**wanted), selftest=True)
    return found


@pytest.fixture
def notifier(monkeypatch):
    """Runs a script in place of the system's program, with that program's command line."""
    real = desktop._command_for

    def use(script):
        stand_in = [BASE_PYTHON, "-c", f"import sys, time; {script}"]
        monkeypatch.setattr(desktop, "_command_for", lambda message: stand_in + real(message))

    return use


@pytest.mark.parametrize(
    ("platform", "program", "advice"),
    [
        ("darwin", "osascript", "Script Editor"),
        ("win32", "powershell", "Settings > System > Notifications"),
        ("linux", "notify-send", "Do Not Disturb"),
        ("freebsd14", "notify-send", "Do Not Disturb"),
    ],
)
def test_each_system_has_its_advice(home, notifier, monkeypatch, platform, program, advice):
    for module in (desktop, alert_checks):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform))
    notifier("open('sent', 'w').write(sys.argv[1])")
    found = check()
    assert ((home / "sent").read_text(), found.status) == (program, "note")
    assert "was sent" in found.message
    assert advice in found.fix


@pytest.mark.parametrize(("is_on", "status"), [(True, "fault"), (False, "note")])
def test_a_failure_is_a_fault_only_for_those_who_want_notifications(notifier, is_on, status):
    notifier("sys.exit('No notification service')")
    found = check(desktop=is_on)
    assert found.status == status
    assert found.message.endswith("failed: No notification service")


def test_a_program_that_hangs_is_given_up(notifier, monkeypatch):
    monkeypatch.setattr(desktop, "_LIMIT_SECONDS", 0.01)
    notifier("time.sleep(600)")
    assert check().message.endswith("did not answer")


def test_a_script_that_stays_to_keep_its_notification_is_not_waited_for(home, notifier):
    notifier(
        "import os; print('sent', flush=True)\nwhile not os.path.exists('go'): time.sleep(0.02)"
    )
    found = check()
    (home / "go").touch()
    assert "was sent" in found.message


def test_only_the_selftest_sends_one(monkeypatch):
    def found(*options):
        report = json.loads(product.run("doctor", "--json", *options).stdout)
        checks = product.valid("doctor", report)["checks"]
        return [one["message"] for one in checks if one["topic"] == "desktop"]

    # This folder has our commands, and none of the system's.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    assert found() == []
    (message,) = found("--selftest")
    assert message.endswith("is not installed")
