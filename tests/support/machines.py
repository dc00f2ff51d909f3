"""Gives a test several machines, each a scratch home, and runs their work in this process."""

import os
import time
from contextlib import contextmanager
from unittest import mock

from agentgauge.config import settings
from agentgauge.history import database, index
from agentgauge.history.branches import index as branches
from agentgauge.history.machines import export_file, exporting, identity, importing
from agentgauge.history.totals import Selection
from tests.support import history
from tests.support.product import configure


class Machine:
    """A machine that is made earlier has the lower id."""

    def __init__(self, home, name=None):
        self.home, self._exports = home, 0
        home.mkdir(exist_ok=True)
        with self.used():
            configure(f"[history]\nmachine = '{name or home.name}'\n")
            with database.opened() as connection:
                self.id = identity.own_id(connection)
        # Ids begin with the millisecond, and Windows' clock has coarser steps.
        while time.time_ns() // 10**6 <= int(self.id[:12], 16):
            time.sleep(0.001)

    @contextmanager
    def used(self):
        home = str(self.home)
        folders = {"HOME": home, "USERPROFILE": home, "AGENTGAUGE_HOME": f"{home}/.agentgauge"}
        with mock.patch.dict(os.environ, folders):
            yield

    def index(self, again=False):
        with self.used(), database.opened() as connection:
            return index.update(connection, settings.load_strictly(), from_the_start=again)

    def export(self, **contents):
        self.index()
        self._exports += 1
        file = self.home / f"export-{self._exports}.jsonl"
        with self.used(), database.opened() as connection:
            config = settings.load_strictly()
            branches.update(connection, config, Selection())
            exporting.export(connection, config, file, exporting.Contents(**contents))
        return file

    def take(self, *files):
        for file in files:
            export_file.check(file)
        with self.used(), database.opened() as connection:
            return importing.import_checked(connection, files)

    def report(self, by="machine"):
        with self.used():
            return history.report(by)

    def column(self, name="requests", by="machine"):
        return {row["key"]: row[name] for row in self.report(by)["rows"]}
