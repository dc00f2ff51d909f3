"""A real Prometheus adds up two machines, with the manual's configuration and queries."""

import json
import re
import shutil
import subprocess
import time
from contextlib import ExitStack

import httpx
import pytest

from tests.real.harness import programs
from tests.real.harness.machine import Machine
from tests.real.harness.waiting import wait_for
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.serving import free_port, serving

MANUAL = (programs.ROOT / "docs/metrics.md").read_text("utf-8")
(CONFIGURATION,) = re.findall(r"(?s)```yaml\n(.*?)```", MANUAL)
MONTH, KINDS, WAITED = re.findall(r"(?s)```promql\n(.*?)```", MANUAL)


class Prometheus:
    def __init__(self, machine, output, token, ports):
        configuration = CONFIGURATION.replace("1m", "1s")
        for name, port in ports.items():
            configuration = configuration.replace(f"{name}:3000", f"127.0.0.1:{port}")
        (machine.folder / "prometheus.yml").write_text(configuration)
        shutil.copy(token, machine.folder)
        self._address = f"127.0.0.1:{free_port()}"
        command = [programs.prometheus(), f"--web.listen-address={self._address}"]
        with (output / "prometheus.log").open("w") as log:
            subprocess.Popen(command, cwd=machine.folder, env=machine.env, stderr=log)

    def query(self, text, **options):
        """Returns each series' value by its first label, and nothing until Prometheus is ready."""
        try:
            url = f"http://{self._address}/api/v1/query"
            answer = httpx.get(url, params={"query": text, **options}, timeout=None)
        except httpx.TransportError:
            return {}
        if answer.status_code == 503:
            return {}
        found = answer.raise_for_status().json()["data"]["result"]
        return {next(iter(one["metric"].values()), ""): float(one["value"][1]) for one in found}

    def wait_for_sum(self, text, wanted):
        text = f"sum({text})"
        wait_for(
            lambda: self.query(text).get("") == pytest.approx(wanted, abs=1e-4),
            lambda: f"{text} gives {self.query(text)}, not {wanted}",
        )


def cost(machines, since):
    reports = (one.agentgauge("usage", "--json", f"--since={since}") for one in machines)
    return sum(json.loads(report)["total"]["costUsd"] for report in reports)


def test_two_machines_add_up_to_their_usage(machine, output):
    (folder := machine.folder / "devbox").mkdir()
    (folder / "home").mkdir()
    laptop, devbox = machines = machine, Machine(folder, folder / "home")
    for one in machines:
        # It is about noon in this zone, so no day ends during the test.
        one.env["TZ"] = f"NOON{time.gmtime().tm_hour - 12:+d}"
    log = ClaudeLog().prompt().call(20_000, "Read", file_path="/repo/cart.py").result("x" * 9000)
    ClaudeLog("bbbb2222", age=40 * 86_400).prompt().reply(90_000)
    CodexLog(root=devbox.home / ".codex").turn(30_000).turn(50_000)
    devbox.run(devbox.hook, "mybot", "pause", "job-7")
    token = laptop.home / ".agentgauge/metrics.token"

    def serve(one, name):
        return serving("--host", "0.0.0.0", "--allow-host", name, env=one.env)

    with serve(laptop, "laptop") as first, ExitStack() as running:
        shutil.copy(token, devbox.home / ".agentgauge")
        second = running.enter_context(serve(devbox, "devbox"))
        prometheus = Prometheus(
            machine, output, token, {"laptop": first.port, "devbox": second.port}
        )
        # Prometheus sends the target as the Host header, and this network has only loopback.
        for host, status in {"laptop:3000": 200, "192.0.2.7:3000": 200, "devbox:3000": 403}.items():
            assert first.get("/metrics", headers={"Host": host}).status_code == status

        log.reply(24_000)
        prometheus.wait_for_sum("agentgauge_history_requests", 5)
        recent = cost(machines, "7d")
        prometheus.wait_for_sum("agentgauge_history_cost_usd", cost(machines, "all"))
        prometheus.wait_for_sum(MONTH, recent)
        prometheus.wait_for_sum(KINDS, recent)
        wait_for(lambda: "read" in prometheus.query(KINDS), "No file's cost was found.")
        wait_for(
            lambda: prometheus.query(WAITED).get(f"127.0.0.1:{second.port}"), "Nobody has waited."
        )
        assert not prometheus.query(WAITED).get(f"127.0.0.1:{first.port}")

        # One machine is switched off, and the other's requests turn out to be free.
        running.close()
        (laptop.home / ".agentgauge/config.toml").write_text(
            '[prices]\n"*" = { input = 0, output = 0 }'
        )
        prometheus.wait_for_sum("up", 1)
        prometheus.wait_for_sum(MONTH, cost([devbox], "7d"))
        month_end = max(prometheus.query("max(agentgauge_month_end_timestamp_seconds)").values())
        assert prometheus.query(MONTH, time=month_end + 1) == {}
