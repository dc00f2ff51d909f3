"""The real Cline CLI, set up in the scratch home to talk to a mock API."""

import shlex

from tests.real.harness import chat_api, programs
from tests.real.harness.agents import KEY, Chat
from tests.real.harness.machine import update_json


class Cline:
    model = "demo-model"
    window = 200_000
    asking = "Approve tool call?"

    def __init__(self, machine):
        self.machine = machine
        self.api = chat_api.Mock([], port=0)
        # npm makes no link to this command in `.bin`.
        machine.add_program(programs.package_file("cline", "cline/bin/cline"))
        # The notice would cover the first screen and swallow what is typed.
        machine.env |= {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_DISABLE_CLINE_PASS_NOTICE": "1"}
        settings = {
            "provider": "openai-compatible",
            "apiKey": KEY,
            "model": self.model,
            "baseUrl": f"http://127.0.0.1:{self.api.server_port}/v1",
            "contextWindow": self.window,
            "maxTokens": 8000,
        }
        entry = {"updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
        update_json(
            machine.home / ".cline/data/settings/providers.json",
            {
                "version": 1,
                "lastUsedProvider": "openai-compatible",
                "providers": {"openai-compatible": entry | {"settings": settings}},
            },
        )

    def script(self, *steps):
        with self.api.lock:
            self.api.steps += steps

    def start(self, terminal, *arguments):
        terminal.run(shlex.join(["cline", "--auto-approve", "false", *arguments]))
        terminal.wait_for(self.model)
        return Chat(self, terminal)

    def run_headless(self, project, prompt):
        # Without `--act`, it has no subagents, and goes on until the model submits an answer.
        return self.machine.run("cline", "--act", "--auto-approve", "true", prompt, cwd=project)

    def close(self):
        self.api.shutdown()
        self.api.server_close()
