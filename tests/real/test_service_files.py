"""The manual's systemd unit and launchd file. No service manager runs here, so we play its part."""

import configparser
import plistlib
import shlex
import subprocess
from contextlib import suppress

import httpx

from tests.real.harness import programs
from tests.real.harness.waiting import TIMEOUT, wait_for
from tests.support import service_files


def verify(machine, text):
    unit = machine.home / service_files.place_of(".service")
    unit.parent.mkdir(parents=True, exist_ok=True)
    unit.write_text(text)
    command = [programs.system("systemd-analyze"), "--user", "verify", unit]
    done = subprocess.run(command, env=machine.env, capture_output=True, text=True, timeout=TIMEOUT)
    return done.returncode, done.stdout + done.stderr


def serve_and_stop(machine, command, env, **streams):
    """Signs in by the manual's link, and stops the server as a service manager does."""

    def answer():
        link = machine.run("sh", "-c", service_files.block("sh", holding="?token="))
        with suppress(httpx.TransportError):
            return httpx.get(link.strip()).status_code in (200, 303) and httpx.URL(link.strip())

    with subprocess.Popen(command, env=env, cwd="/", stdin=subprocess.DEVNULL, **streams) as server:
        try:
            link = wait_for(answer, "The server does not answer.")
            token = link.params["token"]
            signed = {"Authorization": f"Bearer {token}"}
            assert httpx.get(link.join("/api/sessions"), headers=signed).status_code == 200
        finally:
            server.terminate()
    assert server.returncode == 0
    return token


def test_the_systemd_unit_verifies(machine):
    unit = service_files.block("ini")
    # A misspelt key is only a warning, so there must be no output either.
    assert verify(machine, unit) == (0, "")
    assert "Restrat" in verify(machine, unit.replace("Restart=", "Restrat="))[1]
    machine.server.unlink()
    assert verify(machine, unit)[0] == 1


def test_the_systemd_units_command_serves_and_keeps_the_token_from_the_journal(machine):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(service_files.block("ini").replace("%h", str(machine.home)))
    service, journal = unit["Service"], machine.folder / "journal"
    name, _, value = service["Environment"].partition("=")
    with journal.open("w") as kept:
        places = {"null": subprocess.DEVNULL, "journal": kept}
        token = serve_and_stop(
            machine,
            shlex.split(service["ExecStart"]),
            machine.env | {name: value},
            stdout=places[service["StandardOutput"]],
            stderr=places[service["StandardError"]],
        )
    assert token not in journal.read_text()


def test_the_launchd_files_command_serves_and_keeps_the_token_from_its_log(machine):
    job = plistlib.loads(service_files.block("xml").encode())
    programs.system("zsh")
    (logs := machine.home / "Library/Logs").mkdir(parents=True)
    env = machine.env | {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}
    token = serve_and_stop(machine, job["ProgramArguments"], env)
    assert token not in (logs / "agentgauge.log").read_text()
