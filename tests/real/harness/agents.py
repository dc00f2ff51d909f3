"""The real agents, each set up in the scratch home to talk to its own mock API."""

import itertools
import json
import re
import shlex
import threading
import time
from abc import ABC, abstractmethod

import psutil

from tests.real.harness import anthropic_api, isolation, programs, responses_api
from tests.real.harness.json_lines import JsonLines
from tests.real.harness.machine import read_json, update_json
from tests.real.harness.waiting import wait_for

KEY = "made-up-key-for-the-loopback-mock"


class Agent(ABC):
    """A session's title is its first prompt, unless `api.titles` gives that prompt another."""

    program: str
    # What is on the screen once it takes input.
    ready: str
    # What is on the screen while it asks to run a command.
    asking: str
    interactive_arguments = ()
    headless_arguments = ()

    def __init__(self, machine):
        self.machine = machine
        self._answers = itertools.count(1)
        self.last_answer = None
        machine.add_program(programs.agent(self.program))

    @abstractmethod
    def trust(self, project): ...

    @abstractmethod
    def script_answer(self, prompt, answer, tokens, hold=None):
        """The reply to this prompt leaves `tokens` in the context, as the agent counts them."""

    @abstractmethod
    def script_approval(self, prompt, command, answer, hold=None):
        """Meets the prompt with a command that needs approval, and its result with the answer."""

    @abstractmethod
    def script_work(self, cue, *steps, tokens=20_000, answer="Done."):
        """A step is a shell command, or our MCP tool and its arguments. No answer means a hang.

        Of several cues in one prompt, the one that was scripted first counts. `tokens` can be a
        list, with a size for each request.
        """

    @abstractmethod
    def session_ids(self):
        """The sessions that the API has answered, oldest first."""

    @abstractmethod
    def requests(self):
        """The text of each request of a conversation, oldest first."""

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
        self.last_answer = f"Answer {next(self._answers)} is done."
        return self.last_answer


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
        self._answer("Enter")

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

    def edit(self, prompt, file, old, new):
        self.agent.script_edit(prompt, file, old, new, answer := self.agent.next_answer())
        self.send(prompt)
        self.terminal.wait_for(answer)
        assert new in file.read_text()

    def stop_at_approval(self, prompt, command):
        """Leaves the agent asking. After a yes it works until the returned function is called."""
        hold, answer = threading.Event(), self.agent.next_answer()
        self.agent.script_approval(prompt, command, answer, hold)
        self.send(prompt)
        self.terminal.wait_for(self.agent.asking)

        def finish():
            hold.set()
            self.terminal.wait_for(answer)

        return finish

    def choose(self, option):
        """Moves down one of Codex's menus to this option, and takes it."""
        selected = re.compile(rf"› *\d\. {re.escape(option)}")

        def step():
            before = self.terminal.screen()
            if not selected.search(before):
                self._answer("Down")
                wait_for(lambda: self.terminal.screen() != before, before)
            return selected.search(self.terminal.screen())

        wait_for(step, self.terminal.screen)
        self.confirm()

    def refuse(self):
        self._answer("Escape")

    def _answer(self, key):
        # Agents take a quick key for part of a paste, or ignore it in a dialog that just opened.
        time.sleep(0.5)
        self.terminal.press(key)


class Claude(Agent):
    """Its default model counts its percentage against 400,000 tokens, and compacts at 367,000."""

    program = "claude"
    ready = "? for shortcuts"
    asking = "Do you want to proceed?"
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
            "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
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
        self.settings = machine.home / ".claude/settings.json"
        update_json(self.settings, {"permissions": {"defaultMode": "default"}})

    def trust(self, project):
        projects = read_json(self._state).get("projects", {})
        projects[str(project)] = {"hasTrustDialogAccepted": True}
        update_json(self._state, {"projects": projects})

    def script_answer(self, prompt, answer, tokens, hold=None):
        self._script(prompt, anthropic_api.text(answer), tokens, hold)

    def script_command(self, prompt, command, tokens, hold=None):
        """Answers the prompt with a shell command. Its result is the prompt "tool_result"."""
        self._script(prompt, anthropic_api.tool("Bash", command=command), tokens, hold)

    def script_commands_slowly(self, prompt, *commands):
        """Answers the prompt with several commands in one reply, which takes a while to arrive."""
        self.script_command(prompt, commands[0], 20_000)
        reply = self.api.script[-1]
        reply.blocks += [anthropic_api.tool("Bash", command=command) for command in commands[1:]]
        reply.pause = 1

    def script_approval(self, prompt, command, answer, hold=None):
        self.script_command(prompt, command, 20_000)
        # Unlike "tool_result", the call's id cannot match the refusal of an earlier call.
        self.script_answer(self.api.script[-1].blocks[0]["id"], answer, 24_000, hold)

    def script_work(self, cue, *steps, tokens=20_000, answer="Done."):
        sizes = _sizes(tokens)
        for step in steps:
            if isinstance(step, str):
                block = anthropic_api.tool("Bash", command=step)
            else:
                block = anthropic_api.tool(f"mcp__agentgauge__{step[0]}", **step[1])
            self._script(cue, block, next(sizes))
            cue = block["id"]
        self.script_answer(cue, answer or "", next(sizes), None if answer else threading.Event())

    def script_edit(self, prompt, file, old, new, answer):
        read = anthropic_api.tool("Read", file_path=str(file))
        edit = anthropic_api.tool("Edit", file_path=str(file), old_string=old, new_string=new)
        self._script(prompt, read, 20_000)
        self._script(read["id"], edit, 21_000)
        self.script_answer(edit["id"], answer, 22_000)

    def start_as_panel(self, project, entrypoint="claude-vscode"):
        options = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        options += ["--permission-prompt-tool", "stdio"]
        env = self.machine.env | {"CLAUDE_CODE_ENTRYPOINT": entrypoint}
        return JsonLines([self.program, *options], project, env)

    def _script(self, prompt, block, tokens, hold=None):
        usage = anthropic_api.Usage(input=5, cache_write=995, cache_read=tokens - 1000, output=40)
        cue = json.dumps(prompt)[1:-1]
        self.api.titles.setdefault(cue, prompt)
        self.api.script.append(anthropic_api.Reply([block], usage, when=cue, hold=hold))

    def session_ids(self):
        return list(dict.fromkeys(e["session"] for e in self.api.log if e["kind"] == "main"))

    def requests(self):
        return [
            _text_in(e["request"]["messages"]) for e in self.api.log if e["request"].get("tools")
        ]

    def pid_of(self, session):
        def find():
            entries = map(read_json, self.machine.home.glob(".claude/sessions/*.json"))
            return next((e["pid"] for e in entries if e.get("sessionId") == session), None)

        return wait_for(find, f"No process runs {session}.")

    def kill_after_its_answer(self, session):
        """Claude shows an answer before it logs it, so a kill at once could lose the turn."""

        def is_logged():
            logs = self.machine.home.glob(f".claude/projects/*/{session}.jsonl")
            return any(self.last_answer.encode() in log.read_bytes() for log in logs)

        wait_for(is_logged, "The answer was never logged.")
        psutil.Process(self.pid_of(session)).kill()

    def close(self):
        self.api.shutdown()
        self.api.server_close()


class Codex(Agent):
    """Its window is 475,000 tokens, and it leaves the first 12,000 out of its percentage."""

    program = "codex"
    ready = "GPT-6.2-Sol default"
    asking = "Would you like to run the following command?"
    # Without this, its default, sessions run in a background server that outlives the terminal.
    interactive_arguments = ("--no-daemon",)
    headless_arguments = ("exec",)

    def __init__(self, machine):
        super().__init__(machine)
        self.api = responses_api.Mock({})
        machine.env["MOCK_KEY"] = KEY
        self.config = machine.home / ".codex/config.toml"
        self.config.parent.mkdir()
        self.config.write_text(_CODEX_CONFIG.format(port=self.api.start()))

    def trust(self, project):
        with self.config.open("a") as config:
            config.write(f'\n[projects.{json.dumps(str(project))}]\ntrust_level = "trusted"\n')

    def script_answer(self, prompt, answer, tokens, hold=None):
        self._script(prompt, _codex_reply(responses_api.say(answer), tokens, hold))

    def script_approval(self, prompt, command, answer, hold=None):
        code = _CODEX_SCRIPT.replace("COMMAND", json.dumps(command))
        call = _codex_reply(responses_api.freeform("exec", code), 20_000)
        self._script(prompt, call, _codex_reply(responses_api.say(answer), 24_000, hold))

    def script_approval_beside(self, prompt, command, beside):
        """Asks for one command, and a moment later starts another that needs no approval."""
        code = _CODEX_PAIR.replace("COMMAND", json.dumps(command))
        code = code.replace("BESIDE", json.dumps(beside))
        self._script(prompt, _codex_reply(responses_api.freeform("exec", code), 20_000))

    def script_work(self, cue, *steps, tokens=20_000, answer="Done."):
        calls = [
            ("exec_command", {"cmd": step})
            if isinstance(step, str)
            else (f"mcp__agentgauge__{step[0]}", step[1])
            for step in steps
        ]
        code = (f"text(await tools.{name}({json.dumps(given)}));" for name, given in calls)
        sizes = _sizes(tokens)
        replies = [_codex_reply(responses_api.freeform("exec", one), next(sizes)) for one in code]
        hold = None if answer else threading.Event()
        last = _codex_reply(responses_api.say(answer or ""), next(sizes), hold)
        self._script(cue, *replies, last)

    def script_edit(self, prompt, file, old, new, answer):
        """The file must be in the session's folder, since the patch gives only its name."""
        patch = f"*** Begin Patch\n*** Update File: {file.name}\n@@\n-{old}\n+{new}\n*** End Patch"
        call = responses_api.freeform("exec", f"await tools.apply_patch({json.dumps(patch)});")
        replies = (_codex_reply(item, 20_000) for item in (call, responses_api.say(answer)))
        self._script(prompt, *replies)

    def start_and_trust_hooks(self, terminal, arguments=None):
        arguments = self.interactive_arguments if arguments is None else arguments
        terminal.run(shlex.join([self.program, *arguments]))
        terminal.wait_for("Hooks need review")
        chat = Chat(self, terminal)
        chat.choose("Trust all and continue")
        wait_for(lambda: not terminal.shows("Hooks need review"), terminal.screen)
        return self.attach(terminal)

    def own_list_of_hooks(self, project):
        """Each hook's command and trust, in the words of Codex itself."""
        server = JsonLines([self.program, "app-server"], project, self.machine.env)
        server.send(id=1, method="initialize", params={"clientInfo": {"name": "t", "version": "1"}})
        server.receive(id=1)
        server.send(method="initialized")
        server.send(id=2, method="hooks/list", params={"cwds": [str(project)]})
        [listed] = server.receive(id=2)["result"]["data"]
        server.close()
        assert listed["errors"] == listed["warnings"] == []
        return [(hook["command"], hook["trustStatus"]) for hook in listed["hooks"]]

    def _script(self, prompt, *replies):
        cue = json.dumps(prompt)[1:-1]
        self.api.titles.setdefault(cue, prompt)
        # A new dict, because the mock's threads may be reading the old one.
        self.api.script = self.api.script | {cue: list(replies)}

    def session_ids(self):
        return list(
            dict.fromkeys(e["thread"] for e in self.api.served if e["cue"] in self.api.script)
        )

    def requests(self):
        bodies = (entry["body"] for entry in self.api.requests)
        return [_text_in(body["input"]) for body in bodies if "format" not in body.get("text", {})]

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
        for link in self.config.parent.glob("app-server-*/*.sock"):
            socket = link.resolve()
            socket.unlink(missing_ok=True)
            socket.with_suffix(".lock").unlink(missing_ok=True)


def _sizes(tokens):
    return iter(tokens) if isinstance(tokens, list) else itertools.repeat(tokens)


def _text_in(value):
    if isinstance(value, dict | list):
        return "\n".join(map(_text_in, value.values() if isinstance(value, dict) else value))
    return str(value)


def _codex_reply(item, tokens, hold=None):
    return responses_api.Reply([item], (tokens - 40, 0, 40, 0), hold=hold)


# By default Codex would go back to the model after some seconds, with the command still running.
_CODEX_SCRIPT = """\
// @exec: {"yield_time_ms": 600000}
let run = await tools.exec_command(
  {cmd: COMMAND, sandbox_permissions: "require_escalated", justification: "May I?"});
while (run.session_id) run = await tools.write_stdin({session_id: run.session_id, chars: ""});
text(run.output);
"""

_CODEX_PAIR = """\
// @exec: {"yield_time_ms": 600000}
const asked = tools.exec_command(
  {cmd: COMMAND, sandbox_permissions: "require_escalated", justification: "May I?"});
await new Promise((resolve) => setTimeout(resolve, 100));
await Promise.all([asked, tools.exec_command({cmd: BESIDE})]);
"""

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
