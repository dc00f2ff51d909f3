"""Takes each agent through the same steps, and reads its own figure from its screen."""

import json
import re

from tests.real.harness import programs
from tests.real.harness.agents import Chat
from tests.real.harness.chat_api import Mock, Step
from tests.real.harness.cline import Cline
from tests.real.harness.copilot import Copilot
from tests.real.harness.gemini_qwen import Gemini, Qwen
from tests.real.harness.kilo_pi import Kilo, Pi
from tests.real.harness.machine import update_json

COMMAND = "touch approved.txt"


class Driver:
    agent: str
    folder: str
    package: str
    # Its first group is the percentage on the screen.
    percentage: str

    @classmethod
    def release(cls):
        manifest = programs.AGENTS / cls.folder / "node_modules" / cls.package / "package.json"
        return json.loads(manifest.read_text())["version"]

    def show_percentage(self):
        """Most agents have it on the screen all the time."""

    def percent_used(self):
        found = re.findall(self.percentage, self.chat.terminal.screen())
        return int(float(found[-1]) + 0.5) if found else None

    def turn(self, prompt, tokens):
        self.chat.turn(prompt, tokens)

    def stop_at_approval(self, prompt):
        return self.chat.stop_at_approval(prompt, COMMAND)

    def compact(self):
        self.chat.send("/compact")
        self.chat.terminal.wait_for("ompacted")


class ClaudeDriver(Driver):
    agent, folder, package = "claude", "agents", "@anthropic-ai/claude-code"
    percentage = r"/[\d.]+[km] tokens \(([\d.]+)%\)"

    def __init__(self, request, machine, tmux):
        self.client = request.getfixturevalue("claude")
        machine.agentgauge("install")
        self.chat = self.client.start(tmux())

    def show_percentage(self):
        self.chat.send("/context")

    def compact(self):
        self.client.script_answer("<summary>", "<summary>The cart is fixed.</summary>", 40_000)
        super().compact()


class CodexDriver(Driver):
    agent, folder, package = "codex", "agents", "@openai/codex"
    percentage = r"Context (\d+)% used"

    def __init__(self, request, machine, tmux):
        client = request.getfixturevalue("codex")
        footer = '[tui]\nstatus_line = ["context-used"]'
        client.config.write_text(client.config.read_text().replace("[tui]", footer))
        client.ready = "% used"
        machine.agentgauge("install")
        self.chat = client.start_and_trust_hooks(tmux())


class ChatApiDriver(Driver):
    """These agents' mock serves its steps in order."""

    tool = "run_shell_command"
    asking = "Allow execution of"
    compact_command = "/compress"
    # Text that is in the request for a summary, and on the screen once that is done.
    summary_cue = "state_snapshot"
    compacted = "compressed from"
    summary = "<state_snapshot>The cart is fixed.</state_snapshot>"

    def turn(self, prompt, tokens):
        self.api.steps.append(Step(tokens, 0, 40, text=f"I did that: {prompt}."))
        self.chat.send(prompt)
        self.chat.terminal.wait_for(f"I did that: {prompt}.")

    def stop_at_approval(self, prompt):
        self.api.steps += [
            Step(20_000, 0, 40, tool=self.tool, args=self.command_arguments()),
            Step(24_000, 0, 40, text="The file is made."),
        ]
        self.chat.send(prompt)
        self.chat.terminal.wait_for(self.asking)
        return lambda: self.chat.terminal.wait_for("The file is made.")

    def command_arguments(self):
        return {"command": COMMAND}

    def compact(self):
        self.api.steps.append(Step(5000, 0, 40, text=self.summary, match=self.summary_cue))
        self.chat.send(self.compact_command)
        self.chat.terminal.wait_for(self.compacted)

    def _start(self, client, request, tmux, *agents):
        request.addfinalizer(client.close)
        client.machine.agentgauge("install", *agents)
        self.api, self.chat = client.api, client.start(tmux())


class GeminiDriver(ChatApiDriver):
    agent, folder, package = "gemini", "gemini-qwen", "@google/gemini-cli"
    percentage = r"(\d+)% used"

    def __init__(self, request, machine, tmux):
        client = Gemini(machine)
        client.configure({"ui": {"footer": {"hideContextPercentage": False}}})
        self._start(client, request, tmux)

    def turn(self, prompt, tokens):
        # Its footer is one request behind, so it takes two of the same size to compare.
        super().turn(prompt, tokens)
        super().turn(f"{prompt} again", tokens)

    def compact(self):
        # It asks a second time, to have the summary checked.
        self.api.steps.append(Step(5000, 0, 40, text=self.summary, match=self.summary_cue))
        super().compact()


class QwenDriver(ChatApiDriver):
    agent, folder, package = "qwen", "gemini-qwen", "@qwen-code/qwen-code"
    percentage = r"([\d.]+)% (?:context )?used"

    def __init__(self, request, machine, tmux):
        self._start(Qwen(machine), request, tmux)


class CopilotDriver(ChatApiDriver):
    agent, folder, package = "copilot", "copilot", "@github/copilot"
    tool, asking = "bash", Copilot.asking
    compact_command, summary_cue, compacted = "/compact", "<overview>", "ompact"
    summary = "<overview>The cart is fixed.</overview>"

    def __init__(self, request, machine, tmux):
        self._start(Copilot(machine, request.getfixturevalue("project")), request, tmux)

    def percent_used(self):
        """Its footer counts the text for itself, so only its limit can be compared with ours.

        This divides what the mock served by the limit on the screen.
        """
        limits = re.findall(r"[\d.]+k/([\d.]+)k tokens", self.chat.terminal.screen())
        served = [step.prompt for step in self.api.served if step.role != "side"][-1]
        return int(served / float(limits[-1]) / 10 + 0.5) if limits else None

    def show_percentage(self):
        self.chat.send("/context")


class Opencode1Driver(ChatApiDriver):
    agent, folder, package = "opencode", "opencode-1", "opencode-ai"
    percentage = r"[\d.]+K \((\d+)%\)"
    tool, asking = "bash", "Permission required"
    compact_command, summary_cue, compacted = "/compact", "ummary", "The cart is fixed."
    # Version 2 refuses a summary without this heading.
    summary = "## Objective\nThe cart is fixed."

    def __init__(self, request, machine, tmux):
        self.api = Mock([], port=0)
        request.addfinalizer(self.api.server_close)
        request.addfinalizer(self.api.shutdown)
        url = f"http://127.0.0.1:{self.api.server_port}/v1"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url, "apiKey": "made-up"},
            "models": {"demo-model": {"limit": {"context": 200_000, "output": 8000}}},
        }
        config = {
            "model": "mock/demo-model",
            "autoupdate": False,
            "permission": {"bash": {"*": "allow", "touch *": "ask"}},
            "provider": {"mock": provider},
        }
        update_json(machine.home / ".config/opencode/opencode.json", config)
        machine.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
        machine.add_program(programs.agent("opencode", self.folder))
        machine.agentgauge("install", "opencode")
        (terminal := tmux()).run("opencode")
        terminal.wait_for("demo-model")
        self.chat = Chat(None, terminal)


class Opencode2Driver(Opencode1Driver):
    folder, package, tool = "opencode-2", "@opencode/cli", "shell"


class KiloDriver(Opencode1Driver):
    agent, folder, package = "kilo", "kilo", "@kilocode/cli-linux-x64"

    def __init__(self, request, machine, tmux):
        self._start(Kilo(machine, window=200_000), request, tmux, "kilo")


class PiDriver(ChatApiDriver):
    agent, folder, package = "pi", "pi", "@earendil-works/pi-coding-agent"
    percentage = r"([\d.]+)%/200k"
    tool, asking = "bash", Pi.asking
    compact_command, summary_cue, compacted = "/compact", "ummar", "Compacted from"

    def __init__(self, request, machine, tmux):
        self._start(Pi(machine, window=200_000), request, tmux)


class ClineDriver(ChatApiDriver):
    agent, folder, package = "cline", "cline", "cline"
    tool, asking = "run_commands", Cline.asking
    compact_command, summary_cue, compacted = "/compact", "ummar", "Context compacted"

    def __init__(self, request, machine, tmux):
        client = Cline(machine)
        request.addfinalizer(client.close)
        # Cline keeps the window beside its keys, so a user has to give it to us.
        (machine.home / ".agentgauge").mkdir(exist_ok=True)
        setting = f'[windows]\n"{client.model}" = {client.window}\n'
        (machine.home / ".agentgauge/config.toml").write_text(setting)
        self.api, self.chat = client.api, client.start(tmux())

    def command_arguments(self):
        return {"commands": [COMMAND]}

    def percent_used(self):
        """Its footer has a count of tokens, and no percentage."""
        found = re.findall(r"\(([\d,]+)\) \$", self.chat.terminal.screen())
        return round(100 * int(found[-1].replace(",", "")) / Cline.window) if found else None


DRIVERS = {
    "claude": ClaudeDriver,
    "codex": CodexDriver,
    "opencode-1": Opencode1Driver,
    "opencode-2": Opencode2Driver,
    "gemini": GeminiDriver,
    "qwen": QwenDriver,
    "copilot": CopilotDriver,
    "cline": ClineDriver,
    "kilo": KiloDriver,
    "pi": PiDriver,
}
