"""The real Kilo and pi, each set up in the scratch home to talk to a mock API."""

import shlex

from tests.real.harness import chat_api, programs
from tests.real.harness.agents import KEY, Chat
from tests.real.harness.machine import update_json

# pi asks for no approval itself, so this extension of the user's does.
_GATE = """\
export default (pi) =>
  pi.on("tool_call", async ({ input }, context) => {
    if (!input.command?.startsWith("touch ")) return;
    if (!(await context.ui.confirm("Allow this command?", input.command))) return { block: true };
  });
"""
# Kilo's start is most of its test's time, and these parts of it write nothing that we read.
# KILO_FAST_BOOT is left out, since a handoff's prompt was never sent with it.
_KILO_SHORTCUTS = (
    "KILO_DISABLE_CODEBASE_INDEXING",
    "KILO_DISABLE_DEFAULT_PLUGINS",
    "KILO_DISABLE_EXTERNAL_SKILLS",
    "KILO_EXPERIMENTAL_DISABLE_FILEWATCHER",
)


class Client:
    program: str
    # What is on the screen once it takes input, and while it asks whether to run `touch`.
    ready = "demo-model"
    asking: str

    def __init__(self, machine):
        self.machine = machine
        self.api = chat_api.Mock([], port=0)
        self.url = f"http://127.0.0.1:{self.api.server_port}/v1"

    def script(self, *steps):
        with self.api.lock:
            self.api.steps += steps

    def start(self, terminal, *arguments):
        terminal.run(shlex.join([self.program, *arguments]))
        terminal.wait_for(self.ready)
        return Chat(self, terminal)

    def close(self):
        self.api.shutdown()
        self.api.server_close()


class Kilo(Client):
    program = "kilo"
    asking = "Permission required"

    def __init__(self, machine, window=100_000):
        super().__init__(machine)
        machine.add_program(programs.package_file("kilo", "@kilocode/cli-linux-x64/bin/kilo"))
        machine.env |= {
            "KILO_DISABLE_MODELS_FETCH": "1",
            "KILO_TELEMETRY_LEVEL": "off",
            "npm_config_offline": "true",
        } | dict.fromkeys(_KILO_SHORTCUTS, "1")
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.url, "apiKey": KEY},
            "models": {"demo-model": {"limit": {"context": window, "output": 8000}}},
        }
        self.configure(
            model="mock/demo-model",
            autoupdate=False,
            snapshot=False,
            enabled_providers=["mock"],
            permission={"bash": {"*": "allow", "touch *": "ask"}},
            provider={"mock": provider},
        )

    def configure(self, **settings):
        update_json(self.machine.home / ".config/kilo/kilo.json", settings)


class Pi(Client):
    program = "pi"
    asking = "Allow this command?"

    def __init__(self, machine, window=100_000):
        super().__init__(machine)
        # It does not run on Node 20.
        (machine.bin / "node").unlink()
        machine.add_program(programs.code_server()[0])
        machine.add_program(programs.agent("pi", "pi"))
        machine.env["PI_OFFLINE"] = "1"
        self.root = machine.home / ".pi/agent"
        model = {"id": "demo-model", "contextWindow": window, "maxTokens": 8000}
        provider = {"baseUrl": self.url, "api": "openai-completions", "apiKey": KEY}
        update_json(
            self.root / "models.json", {"providers": {"mock": provider | {"models": [model]}}}
        )
        # With the usual `keepRecentTokens`, it finds nothing to compact in a short conversation.
        self.configure(
            defaultProvider="mock", defaultModel="demo-model", compaction={"keepRecentTokens": 10}
        )
        (self.root / "extensions").mkdir()
        (self.root / "extensions/gate.js").write_text(_GATE)

    def configure(self, **settings):
        update_json(self.root / "settings.json", settings)

    def run_headless(self, project, prompt, *arguments):
        return self.machine.run("pi", *arguments, "--print", prompt, cwd=project)
