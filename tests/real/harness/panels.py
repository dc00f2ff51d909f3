"""Stand-ins for the agents' own extensions, which run the real agents as those do.

Their ids, commands, views and links follow public descriptions of the real extensions.
"""

import json
import zipfile
from contextlib import contextmanager
from pathlib import Path

from tests.real.harness import programs
from tests.real.harness.waiting import wait_for

_SOURCE = Path(__file__).with_name("stand_in_extensions")
_AGENTS = ("claude", "codex")
_MANIFEST = {
    "version": "1.0.0",
    "engines": {"vscode": "^1.91.0"},
    "main": "extension.js",
    "activationEvents": ["onStartupFinished"],
}


def package_stand_ins(folder, agents=_AGENTS):
    """Returns a .vsix for each agent."""
    for agent in agents:
        manifest = _MANIFEST | json.loads((_SOURCE / f"{agent}.json").read_text())
        with zipfile.ZipFile(folder / f"{agent}.vsix", "w") as vsix:
            vsix.writestr("extension/package.json", json.dumps(manifest))
            vsix.write(_SOURCE / f"{agent}.js", "extension/extension.js")
            vsix.write(_SOURCE / "shared.js", "extension/shared.js")
    return [folder / f"{agent}.vsix" for agent in agents]


class Panels:
    def __init__(self, editor, machine):
        self._editor = editor
        self._machine = machine
        self._folder = machine.folder / "panels"
        self._folder.mkdir()
        (self._folder / "reports").touch()
        # The real extensions bring their own agent, so they need none on PATH.
        for agent in _AGENTS:
            (self._folder / agent).symlink_to(programs.agent(agent))
        machine.env["STAND_IN_FOLDER"] = str(self._folder)
        self.side_bar = editor.page.locator(".part.auxiliarybar")

    def start(self, agent, place, prompt):
        """Runs a turn in "a Tab" or "the Side Bar", and returns the agent's id for the session."""
        agent.script_answer(prompt, agent.next_answer(), 40_000)
        self._editor.run_command(f"Start {agent.program.title()} in {place}")
        field = self._editor.page.get_by_placeholder("First prompt")
        field.fill(prompt)
        field.press("Enter")
        return self.wait_until(prompt, "idle")

    def wait_until(self, title, state):
        """Returns the agent's id for the session."""

        def find():
            return [
                s for s in self._machine.sessions() if (s["title"], s["state"]) == (title, state)
            ]

        [session] = wait_for(find, self._machine.sessions)
        return session["id"].partition(":")[2]

    def reports(self):
        """Lists each client that the stand-ins have started, and each link that they followed."""
        return (self._folder / "reports").read_text().splitlines()

    def expect_reports(self, *lines):
        wait_for(lambda: self.reports() == list(lines), self.reports)

    @contextmanager
    def agents_slow_to_start(self):
        (self._folder / "hold").touch()
        yield
        (self._folder / "hold").unlink()
