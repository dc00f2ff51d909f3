"""The real Copilot CLI, set up in the scratch home to talk to a mock API with a key of its own."""

import shlex

from tests.real.harness import chat_api, programs
from tests.real.harness.agents import KEY, Chat
from tests.real.harness.machine import update_json


class Copilot:
    program = "copilot"
    model = "demo-model"
    window = 200_000
    # This is on the screen once it takes input, and while it asks whether to run a command.
    ready = "demo-model · ("
    asking = "Do you want to run this command?"

    def __init__(self, machine, project, folder="copilot"):
        self.machine = machine
        self.api = chat_api.Mock([], port=0)
        machine.add_program(programs.agent(self.program, folder))
        machine.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"http://127.0.0.1:{self.api.server_port}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": self.model,
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": str(self.window),
            "COPILOT_PROVIDER_MAX_OUTPUT_TOKENS": "8000",
        }
        update_json(machine.home / ".copilot/config.json", {"trustedFolders": [str(project)]})
        footer = {"footer": {"showContextWindow": True}}
        update_json(machine.home / ".copilot/settings.json", footer)

    def script(self, *steps):
        with self.api.lock:
            self.api.steps += steps

    def start(self, terminal, *arguments):
        terminal.run(shlex.join([self.program, *arguments]))
        terminal.wait_for(self.ready)
        return Chat(self, terminal)

    def run_headless(self, project, prompt, *arguments):
        return self.machine.run(self.program, *arguments, "-p", prompt, cwd=project)

    def close(self):
        self.api.shutdown()
        self.api.server_close()
