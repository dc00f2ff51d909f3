"""VS Code as a web server. Its windows are remote ones, as over SSH or in a container."""

import re
import subprocess

from tests.real.harness import programs
from tests.real.harness.machine import update_json
from tests.real.harness.waiting import TIMEOUT, wait_for

_USER_SETTINGS = {
    "chat.disableAIFeatures": True,
    "git.enabled": False,
    "telemetry.telemetryLevel": "off",
    # Puts the terminal's text in the page.
    "terminal.integrated.gpuAcceleration": "off",
    "terminal.integrated.shellIntegration.enabled": False,
    "terminal.integrated.initialHint": False,
    "terminal.integrated.localEchoEnabled": "off",
    "remote.autoForwardPorts": False,
    # Lets a test change the theme through the browser.
    "window.autoDetectColorScheme": True,
    "workbench.panel.opensMaximized": "always",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


def install_extension(folder, *others):
    """Returns an extensions folder that holds the packaged extension, and any other .vsix given."""
    extensions = folder / "extensions"
    command = _command(folder / "data", extensions)
    for vsix in (programs.vsix(), *others):
        command += ["--install-extension", vsix]
    subprocess.run(command, env={"HOME": str(folder)}, check=True, timeout=TIMEOUT)
    return extensions


class CodeServer:
    def __init__(self, machine, extensions):
        self._machine = machine
        self._extensions = extensions
        self._data = machine.folder / "editor"
        self.logs = self._data / "logs"
        self.configure_user(_USER_SETTINGS)
        self.configure({})

    def configure_user(self, settings):
        """For the editor's own settings that a machine cannot set."""
        update_json(self._data / "User/settings.json", settings)

    def configure(self, settings):
        """Writes the machine's settings, which take every scope that the extension uses."""
        update_json(self._data / "Machine/settings.json", settings)

    def start(self, trusted):
        """Returns its address."""
        output = self._data / "output.log"
        options = ["--auth", "none", "--bind-addr", "127.0.0.1:0"]
        options += ["--disable-telemetry", "--disable-update-check"]
        options += ["--disable-workspace-trust"] if trusted else []
        with output.open("w") as file:
            self._process = subprocess.Popen(
                [*_command(self._data, self._extensions), *options],
                env=self._machine.env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        listening = re.compile(r"listening on (http://127\.0\.0\.1:\d+)/")
        return wait_for(lambda: listening.search(output.read_text()), output.read_text)[1]


def _command(data, extensions):
    return [*programs.code_server(), "--user-data-dir", data, "--extensions-dir", extensions]
