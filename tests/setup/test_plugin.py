import json
import time

import pytest

from tests.support import product, recordings, scripts
from tests.support.product import run


@pytest.fixture
def version(home):
    """Sets what `opencode --version` says."""
    (home / ".local/share/opencode").mkdir(parents=True)
    program = home / ".opencode/bin/opencode"
    program.parent.mkdir(parents=True)

    def say(text):
        scripts.saying(program, text)

    say("opencode v2.2.5")
    return say


@pytest.fixture
def file(home):
    return home / ".config/opencode/plugins/agentgauge.js"


def checks(*options, code=0):
    report = json.loads(run("doctor", "--json", *options, code=code).stdout)
    return {check["topic"]: check for check in report["checks"] if check["subject"] == "opencode"}


def test_install_doctor_and_uninstall(version, file):
    assert "npm_config_offline" in run("install").stdout
    assert "already" in run("install").stdout
    found = checks("--selftest")
    assert (found["hooks"]["status"], found["selftest"]["status"]) == ("ok", "ok")
    version("1.1.65")
    assert "would stop version 1.1.65" in checks(code=1)["hooks"]["message"]
    run("uninstall")
    assert not file.parent.exists()


@pytest.mark.parametrize(("said", "reason"), [("1.1.65", "1.1.65"), ("local", "no version")])
def test_a_version_that_it_could_break_is_refused(said, reason, version, file):
    version(said)
    assert reason in " ".join(run("install", code=1).stderr.split())
    assert not file.exists()


def test_a_file_that_is_not_ours_stays(version, file):
    file.parent.mkdir(parents=True)
    file.write_text("// mine\n")
    assert "did not write" in " ".join(run("install", code=1).stderr.split())
    run("uninstall")
    assert file.read_text() == "// mine\n"


def test_signals_count_in_the_order_of_their_events(home):
    recordings.lay_out("opencode/v2-waiting", home)
    session, now = product.only()["id"].partition(":")[2], time.time()

    def fire(name, at):
        payload = {"session_id": session, "hook_event_name": name, "fired_at": at}
        product.hook("opencode", payload=payload)

    fire("PermissionRequest", now - 1)
    assert product.state() == ("waiting", "permission")
    fire("Answered", now)
    fire("PermissionRequest", now - 0.5)
    assert product.state() == ("working", None)
