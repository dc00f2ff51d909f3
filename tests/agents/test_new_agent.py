"""Adds an agent to a copy of the project, as docs/adding-an-agent.md says, and then uses it."""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support import product
from tests.support.systems import not_under_wine

ROOT = Path(__file__).parents[2]
REGISTRY_LINE = '    resolve_name("agentgauge.agents.tiny.agent:Tiny"),\n'
AGENT = """
from pathlib import Path

import msgspec

from agentgauge.agents.base import Agent
from agentgauge.agents.parsing.jsonl import JsonlLog
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Activity, Facts, Reading, Request, Topic
from agentgauge.model.times import from_iso


class GaugeParser(Parser):
    def feed(self, record):
        line = msgspec.json.decode(record)
        at = from_iso(line["at"])
        facts = Facts(at, project=line["cwd"], model="small", window=100_000)
        return [facts, Reading(at, line["tokens"], "tiny-usage"), Activity(at, "idle")]


class SpendParser(Parser):
    def feed(self, record):
        line = msgspec.json.decode(record)
        return [Request(from_iso(line["at"]), key=line["at"], model="small", input=line["tokens"])]


class TinyLog(JsonlLog):
    def parsers(self, topics):
        parsers = {Topic.GAUGE: GaugeParser, Topic.SPEND: SpendParser}
        return [kind() for topic, kind in parsers.items() if topic in topics]


class Tiny(Agent):
    name = program = "tiny"
    label = "Tiny"

    @classmethod
    def usual_roots(cls):
        return [Path.home() / ".tiny"]

    def folders(self):
        return [self.root]

    def logs(self):
        return [TinyLog(path.stem, str(path)) for path in self.root.glob("*.jsonl")]

    def logs_at(self, path):
        return [log for log in self.logs() if log.path == path]
"""


@pytest.fixture
def project(tmp_path):
    """Returns a copy of the project that has one more package and one more registry line."""
    copy = tmp_path / "project"
    for folder in ("server", "schemas", "tests/support"):
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "pyproject.toml", copy)
    agents = copy / "server/agentgauge/agents"
    (agents / "tiny").mkdir()
    (agents / "tiny/__init__.py").touch()
    (agents / "tiny/agent.py").write_text(AGENT)
    before, closing, after = (agents / "registry.py").read_text().partition("\n)\n")
    (agents / "registry.py").write_text(f"{before}\n{REGISTRY_LINE.rstrip()}{closing}{after}")
    return copy


def run_in(project, *command, code=0):
    environment = os.environ | {"PYTHONPATH": str(project / "server")}
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def write_log(file, tokens):
    file.parent.mkdir()
    line = {"at": datetime.now(UTC).isoformat(), "cwd": str(Path.home()), "tokens": tokens}
    file.write_text(json.dumps(line) + "\n")


@not_under_wine("Its Python takes our modules from a bundle, and not from the copy.")
def test_a_new_agent_shows_in_status_and_usage_and_can_be_configured(project, home):
    # `make format` runs this.
    run_in(project, sys.executable, "-m", "tests.support.schemas")
    product.configure('[folders]\ntiny = ["~/more"]')
    write_log(home / ".tiny/aaaa.jsonl", 30_000)
    write_log(home / "more/bbbb.jsonl", 12_000)

    status = run_in(project, "agentgauge", "status", "--all", "--json")
    assert status.stderr == ""
    sessions = json.loads(status.stdout)["sessions"]
    percents = {session["id"]: session["context"]["percent"] for session in sessions}
    assert percents == {"tiny:aaaa": 30, "tiny:bbbb": 12}

    usage = run_in(project, "agentgauge", "usage", "--agent", "tiny", "--json")
    assert json.loads(usage.stdout)["total"]["inputTokens"] == 42_000


@not_under_wine("The linters are not installed there.")
def test_the_import_contract_covers_a_new_agent(project):
    (project / "server/agentgauge/live/leak.py").write_text("import agentgauge.agents.tiny.agent\n")
    report = run_in(project, "lint-imports", "--no-cache", code=1).stdout
    assert "Only agents/ names an agent BROKEN" in report
    assert "agentgauge.live.leak -> agentgauge.agents.tiny.agent" in report
