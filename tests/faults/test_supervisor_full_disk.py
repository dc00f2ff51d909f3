"""The disk fills up under a running supervisor."""

import os
import subprocess
import sys

import pytest

from agentgauge.supervisor.store.database import opened
from tests.support.product import run
from tests.support.supervised import (
    arguments,
    create,
    files,
    kinds,
    running_in,
    status,
    task,
    until,
    use_stand_in,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It limits a running process")


def set_room(process, size=None):
    import resource

    unlimited = resource.RLIM_INFINITY
    resource.prlimit(
        process.pid, resource.RLIMIT_FSIZE, (unlimited if size is None else size, unlimited)
    )


@pytest.mark.parametrize("during", ["work", "tests"])
def test_nothing_is_lost_and_the_project_goes_on(shop, home, store, spawn, during):
    use_stand_in(attempts=1)
    # The first time, it fails once the disk is full, as it would if it could not write.
    hold = "[ -e ~/begun ] || { touch ~/begun; until [ -e ~/full ]; do sleep 0.05; done; exit 1; }"
    work, test = (hold, "true") if during == "work" else ("true", hold)
    script = f"[ -e half ] || echo $$ | tee half > ~/first; {work}; cp half cart"
    words = arguments(shop, task("cart", script), task("tax", None, "cart"), test=test)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    driver = spawn(["agentgauge", *words], env=os.environ | {"COLUMNS": "500"}, **pipes)
    until((home / "begun").exists)

    set_room(driver, 0)
    (home / "full").touch()
    warning = next(line for line in driver.stderr if "disk" in line)
    assert f"The disk is full: nothing can be written in {home}/.agentgauge" in warning
    until(lambda: not running_in(home / ".agentgauge/worktrees"))
    assert driver.poll() is None

    set_room(driver)
    said, errors = driver.communicate()
    assert (driver.returncode, errors) == (0, "")
    assert "The disk has room again." in said
    first = (home / "first").read_text()
    assert files(shop, status()["project"]["branch"]) == {
        "half": first,
        "cart": first,
        "tax": "tax\n",
    }
    assert not {"failed", "rejected", "blocked"} & set(kinds(store))
    assert store.connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_a_deletion_says_that_the_disk_may_be_full_and_can_be_repeated(shop, spawn):
    with opened() as store:
        key = create(store, shop, task("cart")).id
    words = ["sh", "-c", f"ulimit -f 0; exec agentgauge project delete {key}"]
    refused = spawn(words, stderr=subprocess.PIPE, text=True)
    assert "The disk may be full." in refused.communicate()[1]
    assert "Deleted shop" in run("project", "delete", key).stdout
