"""Does what the monitor's keys ask for a session. A child process does whatever reads a log."""

import asyncio
import os
import shlex
from collections.abc import Callable, Coroutine
from functools import partial

import msgspec
from rich.text import Text

from agentgauge.cli import output
from agentgauge.cli.monitor.state import Page, Question, ScreenState
from agentgauge.live import destinations
from agentgauge.live.services import LiveServices
from agentgauge.live.view import View
from agentgauge.model.errors import UserError
from agentgauge.model.session import Session
from agentgauge.model.text import printable, shortened
from agentgauge.system import child_process, plain_paths, tmux

_LONGEST_TITLE = 40


class Actions:
    def __init__(
        self, state: ScreenState, view: View, services: LiveServices, changed: Callable[[], object]
    ) -> None:
        self._state, self._view, self._services, self._changed = state, view, services, changed
        self._task: asyncio.Task[str | None] | None = None

    def start(self, action: Coroutine[None, None, str | None]) -> None:
        """Runs an action, and shows the sentence that it returns or raises."""
        self._task = asyncio.create_task(action)
        self._task.add_done_callback(self._show_outcome)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def go_to(self, key: str) -> str | None:
        session = self._root_of(key)
        await self._view.terminals.look_up(session)
        pid = None if session.state == "ended" else self._view.terminals.process_of(session)
        server = tmux.server_of(pid) if pid else None
        if pid is None or server is None:
            return self._whereabouts(session)
        layout = await server.layout()
        if not (panes := layout.panes_of(pid)):
            return self._whereabouts(session)
        is_our_server = server == tmux.server_of(os.getpid())
        # Of several attached terminals, the one that shows the monitor is the one to move.
        ours = {pane.id for pane in layout.panes_of(os.getpid())}
        client = min(layout.clients, key=lambda one: one.pane not in ours, default=None)
        pane = next((one for one in panes if client and one.session == client.session), panes[0])
        await server.select(pane, client)
        if client is None:
            attach = shlex.join(["tmux", "-S", server.socket, "attach", "-t", pane.id])
            return f"{_name(session)} runs in a tmux that no terminal shows. Run:\n{attach}"
        return None if is_our_server else f"The tmux on {client.name} now shows {_name(session)}."

    async def show_context(self, key: str) -> None:
        self._say("Reading its log…")
        width = str(output.console().width - 1)
        printed = await child_process.run("agentgauge.cli.monitor.context_page", key, width)
        self._state.page = Page(list(Text.from_ansi(msgspec.json.decode(printed)).split()))

    async def offer_handoff(self, key: str) -> str | None:
        session = self._root_of(key)
        if (server := tmux.server_of(os.getpid())) is None:
            command = shlex.join(["agentgauge", "handoff", session.id])
            return f"To hand it off, run this in another terminal:\n{command}"
        self._say("Reading its log…")
        printed = await child_process.run("agentgauge", "handoff", "--json", "--", session.id)
        offer = msgspec.json.decode(printed)
        if not offer["agents"]:
            return "No agent that could take it over is on PATH."
        if not os.path.isdir(offer["cwd"] or ""):
            return f"{_name(session)} cannot be handed off, because its folder is gone."
        title = f" “{shortened(session.title, _LONGEST_TITLE)}”" if session.title else ""
        text = Text(printable(f"Hand off {_name(session)}{title} in a new window?"), "bold")
        answers, choices = {}, []
        for letter, agent in zip("y23456789", offer["agents"], strict=False):
            answers[letter] = partial(self._confirm_handoff, server, session, agent["agent"])
            choices.append(f"{letter} to {agent['label']}")
        text.append("\n" + "  ".join([*choices, "n cancel"]), "not bold")
        self._state.question = Question(text, answers)
        return None

    def _confirm_handoff(self, server: tmux.Server, session: Session, agent: str) -> None:
        self.start(self._hand_off(server, session, agent))

    async def _hand_off(self, server: tmux.Server, session: Session, agent: str) -> str:
        from agentgauge.setup.commands import stable_path

        # A new window gets tmux's environment, which may lack what led us to this session.
        variables = {"PATH": os.environ.get("PATH", ""), plain_paths.VARIABLE: plain_paths.home()}
        variables |= self._services.follower.agent_of(session.id).environment()
        command = [stable_path("agentgauge"), "handoff", "--to", agent, "--", session.id]
        await server.new_window(command, variables)
        return f"Opened a window that takes over from {_name(session)}."

    def _whereabouts(self, session: Session) -> str:
        agent = self._services.follower.agent_of(session.id)
        found = destinations.locate(session, self._services.follower.tracker, self._view.terminals)
        if found.kind == "resume" and found.command:
            command = shlex.join([agent.program, *found.command[1:]])
            return f"{found.message} To resume it, run this in {found.cwd}:\n{command}"
        return found.message if session.state == "ended" else f"Not in tmux. {found.message}"

    def _root_of(self, key: str) -> Session:
        if session := destinations.root_of(key, self._services.refresh()):
            return session
        raise UserError("That session is no longer listed.")

    def _show_outcome(self, task: asyncio.Task[str | None]) -> None:
        if not task.cancelled():
            try:
                self._say(task.result())
            except (UserError, OSError) as error:
                self._say(str(error))

    def _say(self, notice: str | None) -> None:
        self._state.notice = notice
        self._changed()


def _name(session: Session) -> str:
    return f"{session.text.agent} {session.short_id}"
