"""Alerts with no editor, and the monitor's keys, in real tmux and on a real desktop bus."""

import json
import queue
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from playwright.sync_api import expect

from tests.real.harness import programs
from tests.real.harness.tmux_client import TmuxClient
from tests.real.harness.waiting import TIMEOUT, wait_for
from tests.real.test_handoff import first_request
from tests.support.logs import CodexLog


def test_one_bell_then_the_keys_then_one_alert_beside_an_editor(
    editor, claude, machine, project, tmux
):
    chat, monitor = claude.start(tmux()), tmux()
    monitor.run(f"{machine.server} monitor")
    monitor.wait_for("q quit")
    client = TmuxClient(machine, monitor)

    def ask(prompt, command):
        claude.script_command(prompt, command, 80_000, None)
        chat.send(prompt)
        chat.terminal.wait_for(claude.asking)

    def rung(times):
        wait_for(lambda: len(client.notifications()) >= times <= client.bells(), "No bell rang.")
        assert (client.bells(), len(client.notifications())) == (times, times)
        return client.notifications()[-1]

    # The monitor's pane is hidden behind another window.
    client.command("new-window", "-t", client.command("display", "-pt", monitor.pane, "#S:"))
    ask("Fix the cart", "touch one.txt")
    assert rung(1) == "agentgauge: Claude in shop needs permission: touch one.txt · “Fix the cart”"
    client.show(monitor)
    client.type("\r")
    client.wait_for_pane(chat.terminal.pane)

    # A prompt in the pane that the user is typing in rings only once they leave it.
    chat.refuse()
    client.type("\x1b[C")
    ask("Try again", "touch two.txt")
    watched = machine.home / ".agentgauge/run/watched"
    wait_for(lambda: list(watched.glob("*")), "The monitor did not see the user watching.")
    # Claude can show its prompt before it logs the call, and an alert then cannot name it.
    wait_for(lambda: "touch two.txt" in machine.sessions()[0]["text"]["activity"], machine.sessions)
    assert client.bells() == 1
    client.show(tmux())
    assert "touch two.txt" in rung(2)
    chat.refuse()

    editor.open(project)
    editor.gauge.expect_state("check", "interrupted")
    ask("Once more", "touch three.txt")
    expect(editor.notification("needs permission: touch three.txt")).to_be_visible()
    chat.refuse()

    client.show(monitor)
    client.type("h")
    monitor.wait_for("“Fix the cart” in a new window? y to Claude")
    client.type("y")
    assert "Once more" in first_request(claude, "agentgauge recall")
    assert client.pane() not in (monitor.pane, chat.terminal.pane)
    rung(2)


def test_watch_reaches_the_desktop_and_the_manuals_phone_snippet(machine):
    def start(*command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, env=machine.env, stdin=subprocess.DEVNULL, **pipes)

    def first_line(process, pattern):
        return next(line.strip() for line in process.stdout if re.match(pattern, line))

    screen = start(programs.system("Xvfb"), "-displayfd", "1", "-nolisten", "unix")
    machine.env["DISPLAY"] = ":" + first_line(screen, r"\d+$")
    # As on a desktop, the bus starts dunst for the first notification.
    address = f"--address=unix:path={machine.folder}/bus"
    bus = start(programs.system("dbus-daemon"), "--session", address, "--print-address")
    machine.env["DBUS_SESSION_BUS_ADDRESS"] = first_line(bus, "unix:")
    posted = queue.Queue()

    class Ntfy(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.put((self.path, self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Ntfy) as ntfy:
        threading.Thread(target=ntfy.handle_request, daemon=True).start()
        manual = (programs.ROOT / "docs/terminal.md").read_text()
        snippet = next(
            s for s in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL) if "ntfy" in s
        )
        snippet = snippet.replace("https://ntfy.sh", f"http://127.0.0.1:{ntfy.server_port}")
        (machine.home / ".agentgauge").mkdir()
        (machine.home / ".agentgauge/config.toml").write_text(snippet + "desktop = true\n")
        first_line(start(machine.server, "watch"), "agentgauge: Watching")
        CodexLog(1, age=600).prompt("Left alone").call("request_user_input")
        assert posted.get(timeout=TIMEOUT) == (
            "/YOUR-TOPIC",
            "Codex in repo has a question · “Left alone”",
        )
    CodexLog(2).prompt("<b>$(x)</b> & more").call("request_user_input")
    dunstctl = programs.system("dunstctl")
    wait_for(
        lambda: machine.run(dunstctl, "count", "displayed").strip() == "1", "Nothing is shown."
    )
    machine.run(dunstctl, "close-all")
    ((shown,),) = json.loads(machine.run(dunstctl, "history"))["data"]
    assert (shown["summary"]["data"], shown["body"]["data"]) == (
        "agentgauge",
        "Codex in repo has a question · “&lt;b&gt;$(x)&lt;/b&gt; &amp; more”",
    )
