"""The real agents, each set up in the scratch home to talk to its own mock API."""

import itertools
import json
import shlex
import threading
import time
from abc import ABC, abstractmethod

from tests.real.harness import anthropic_api, isolation, programs, responses_api
from tests.real.harness.machine import read_json, update_json
from tests.real.harness.waiting import wait_for

KEY = "made-up-key-for-the-loopback-mock"


class Agent(ABC):
    """A session's title is its first prompt, unless `api.titles` gives that prompt another."""

    program: str
    # What is on the screen once it takes input.
    ready: str
    interactive_arguments = ()
    headless_arguments = ()

    def __init__(self, machine):
        self.machine = machine
        self._answers = itertools.count(1)
        machine.add_program(programs.agent(self.program))

    @abstractmethod
    def trust(self, project): ...

    @abstractmethod
    def script_answer(self, prompt, answer, tokens, hold=None):
        """The reply to this prompt leaves `tokens` in the context, as the agent counts them."""

    @abstractmethod
    def session_ids(self):
        """The sessions that the API has answered, oldest first."""

    @abstractmethod
    def close(self): ...

    def start(self, terminal, arguments=None):
        arguments = self.interactive_arguments if arguments is None else arguments
        terminal.run(shlex.join([self.program, *arguments]))
        return self.attach(terminal)

    def attach(self, terminal):
        """For an agent that something else started."""
        terminal.wait_for(self.ready)
        return Chat(self, terminal)

    def run_headless(self, project, prompt, tokens):
        answer = self.next_answer()
        self.script_answer(prompt, answer, tokens)
        output = self.machine.run(self.program, *self.headless_arguments, prompt, cwd=project)
        assert answer in output

    def next_answer(self):
        return f"Answer {next(self._answers)} is done."


class Chat:
    """An agent running in a terminal."""

    def __init__(self, agent, terminal):
        self.agent = agent
        self.terminal = terminal

    def send(self, text):
        self.terminal.type(text)
        self.terminal.wait_for(text)
        self.confirm()

    def confirm(self):
        # Agents take a quick Enter for part of a paste, or ignore it in a dialog that just opened.
        time.sleep(0.5)
        self.terminal.press("Enter")

    def begin_turn(self, prompt, tokens):
        """Leaves the agent working, and returns the function that lets it finish."""
        hold, answer = threading.Event(), self.agent.next_answer()
        self.agent.script_answer(prompt, answer, tokens, hold)
        self.send(prompt)

        def finish():
            hold.set()
            self.terminal.wait_for(answer)

        return finish

    def turn(self, prompt, tokens):
        self.begin_turn(prompt, tokens)()


class Claude(Agent):
    """Its default model counts its percentage against 400,000 tokens, and compacts at 367,000."""

    program = "claude"
    ready = "? for shortcuts"
    headless_arguments = ("--print",)

    def __init__(self, machine):
        super().__init__(machine)
        self.api = anthropic_api.MockApi()
        self._state = machine.home / ".claude.json"
        machine.env |= {
            "ANTHROPIC_BASE_URL": self.api.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "1",
            "CLAUDE_CODE_TMPDIR": machine.env["TMPDIR"],
            # In the editor's terminal it would try to download its own extension.
            "CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL": "1",
        }
        past_first_run = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
        }
        update_json(self._state, past_first_run)
        settings = {"permissions": {"defaultMode": "default"}}
        update_json(machine.home / ".claude/settings.json", settings)

    def trust(self, project):
        projects = read_json(self._state).get("projects", {})
        projects[str(project)] = {"hasTrustDialogAccepted": True}
        update_json(self._state, {"projects": projects})

    def script_answer(self, prompt, answer, tokens, hold=None):
        self._script(prompt, anthropic_api.text(answer), tokens, hold)

    def script_command(self, prompt, command, tokens):
        """Answers the prompt with a shell command. Its result is the prompt "tool_result"."""
        self._script(prompt, anthropic_api.tool("Bash", command=command), tokens)

    def _script(self, prompt, block, tokens, hold=None):
        usage = anthropic_api.Usage(input=5, cache_write=995, cache_read=tokens - 1000, output=40)
        cue = json.dumps(prompt)[1:-1]
        self.api.titles.setdefault(cue, prompt)
        self.api.script.append(anthropic_api.Reply([block], usage, when=cue, hold=hold))

    def session_ids(self):
        return list(dict.fromkeys(e["session"] for e in self.api.log if e["kind"] == "main"))

    def pid_of(self, session):
        def find():
            entries = map(read_json, self.machine.home.glob(".claude/sessions/*.json"))
            return next((e["pid"] for e in entries if e.get("sessionId") == session), None)

        return wait_for(find, f"No process runs {session}.")

    def close(self):
        self.api.shutdown()
        self.api.server_close()


class Codex(Agent):
    """Its window is 475,000 tokens, and it leaves the first 12,000 out of its percentage."""

    program = "codex"
    ready = "GPT-6.2-Sol default"
    # Without this, its default, sessions run in a background server that outlives the terminal.
    interactive_arguments = ("--no-daemon",)
    headless_arguments = ("exec",)

    def __init__(self, machine):
        super().__init__(machine)
        self.api = responses_api.Mock({})
        machine.env["MOCK_KEY"] = KEY
        self._config = machine.home / ".codex/config.toml"
        self._config.parent.mkdir()
        self._config.write_text(_CODEX_CONFIG.format(port=self.api.start()))

    def trust(self, project):
        with self._config.open("a") as config:
            config.write(f'\n[projects.{json.dumps(str(project))}]\ntrust_level = "trusted"\n')

    def script_answer(self, prompt, answer, tokens, hold=None):
        reply = responses_api.Reply([responses_api.say(answer)], (tokens - 40, 0, 40, 0), hold=hold)
        cue = json.dumps(prompt)[1:-1]
        self.api.titles.setdefault(cue, prompt)
        # A new dict, because the mock's threads may be reading the old one.
        self.api.script = self.api.script | {cue: [reply]}

    def session_ids(self):
        return list(
            dict.fromkeys(e["thread"] for e in self.api.served if e["cue"] in self.api.script)
        )

    def pid_of(self, session):
        """The process that holds the session's writer lock."""
        lock = f"{session}.lock"
        [writer] = isolation.matching(lambda p: any(lock in f.path for f in p.open_files()))
        return writer.pid

    def background_servers(self):
        return isolation.matching(lambda process: "app-server" in process.cmdline())

    def close(self):
        self.api.stop()
        # The background server keeps its sockets outside the home, whatever TMPDIR says.
        for link in self._config.parent.glob("app-server-*/*.sock"):
            socket = link.resolve()
            socket.unlink(missing_ok=True)
            socket.with_suffix(".lock").unlink(missing_ok=True)


_CODEX_CONFIG = """\
model = "gpt-6.2-sol"
model_provider = "mock"
check_for_update_on_startup = false

[tui]
animations = false

[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:{port}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
