"""Works out what a session did in git: its branch, its commits and its pull requests.

What it only looked at does not count. Give `Topic.GAUGE` with `Topic.CONVERSATION`, since the
first has the branch that the agent itself logs. Every text in the result is masked.
"""

from dataclasses import dataclass, field

from msgspec.structs import replace

from agentgauge.conversation import git_output as output
from agentgauge.conversation.git_checkouts import Checkout, Checkouts, branch_asked_for
from agentgauge.conversation.git_commands import GitCommand, git_commands, joined
from agentgauge.conversation.git_commits import Commit, Commits
from agentgauge.model.actions import Edit, Shell
from agentgauge.model.events import Event, Facts, PullRequestLink, ToolCall, ToolResult, masked_name
from agentgauge.model.secrets import masked

_COMMITTING = ("commit", "cherry-pick", "revert")
_SWITCHING = ("checkout", "switch", "pr checkout")
_SLOW = (*_COMMITTING, "push", "pr create", "pr checkout", "log")


@dataclass
class PullRequest:
    number: int
    url: str
    branch: str | None
    checkout: Checkout
    at: float | None


@dataclass
class GitFacts:
    checkouts: Checkouts = field(default_factory=Checkouts)
    # These are the ones that the session opened, oldest first.
    pull_requests: list[PullRequest] = field(default_factory=list)
    # The agent linked these too, most often because the session pushed to their branches.
    linked: list[PullRequest] = field(default_factory=list)
    _commits: Commits = field(default_factory=Commits)
    _worked_in: Checkout | None = None
    # The checkout and the branch of the last push, until the session commits or switches again.
    _pushed: tuple[Checkout, str | None] | None = None
    _has_looked: bool = False
    _calls: dict[str, list[GitCommand]] = field(default_factory=dict)

    @property
    def checkout(self) -> Checkout:
        """Returns the checkout in which the session last edited, committed or switched."""
        return self._worked_in or self.checkouts.home

    @property
    def branch(self) -> str | None:
        return self.checkout.branch

    @property
    def has_worked(self) -> bool:
        """Tells whether an edit or a command has shown where the session works."""
        return self._worked_in is not None

    @property
    def commits(self) -> list[Commit]:
        """Returns the commits, oldest first, without those that were amended."""
        return self._commits.made

    def feed(self, event: Event) -> None:
        if isinstance(event, ToolCall):
            self._call(event)
        elif isinstance(event, ToolResult):
            key = event.continues or event.key
            commands = self._calls.pop(key, None)
            if commands and not event.refused and not event.never_ran:
                self._result(commands, replace(event, key=key))
                if event.still_running:
                    self._calls[key] = _unfinished(commands, event.text)
        elif isinstance(event, PullRequestLink):
            self._link(event)
        elif isinstance(event, Facts):
            if event.project and not self.checkouts.home.folder:
                self.checkouts.home.folder = joined("", event.project)
            if event.branch:
                self.checkouts.log_says(event.branch)

    def _call(self, call: ToolCall) -> None:
        home = self.checkouts.home
        home.folder = home.folder or joined("", call.folder)
        folder = call.folder or home.folder or "."
        commands: list[GitCommand] = []
        for action in call.actions:
            if isinstance(action, Shell):
                commands += git_commands(action.command, joined(folder, action.folder))
            elif isinstance(action, Edit):
                edited = self.checkouts.holding(joined(folder, action.path))
                if edited and edited.branch:
                    self._worked_in = edited
        if commands:
            self._calls[call.key] = commands
        # The agent can log a link before the result of the command that led to it.
        for command in commands:
            self._note_intent(command)

    def _note_intent(self, command: GitCommand) -> None:
        if command.verb == "push":
            checkout = self._checkout_of(command)
            named = (command.operands("-o")[1:] or [""])[0].partition(":")[0]
            self._pushed = checkout, masked_name(named) if output.is_branch(named) else None
        elif command.verb in (*_SWITCHING, *_COMMITTING):
            self._pushed = None
        if command.verb.startswith("pr "):
            self._has_looked = command.verb != "pr create"

    def _link(self, link: PullRequestLink) -> None:
        url = masked(link.url)
        if any(one.url == url for one in (*self.pull_requests, *self.linked)):
            return
        checkout, branch = self._pushed or (self.checkout, None)
        branch = branch or checkout.branch
        has_added = self._pushed or any(one.branch == branch for one in self.commits)
        if has_added or not self._has_looked:
            self.linked.append(PullRequest(link.number, url, branch, checkout, link.at))

    def _result(self, commands: list[GitCommand], result: ToolResult) -> None:
        text = result.text
        switches = [one for one in commands if one.verb in _SWITCHING]
        committing = [one for one in commands if one.verb in _COMMITTING]
        printed = output.COMMITTED.findall(text) if committing else []
        for command in commands:
            checkout = self._checkout_of(command)
            if command.verb in _SWITCHING:
                self._switch(command, checkout, result, is_last=command is switches[-1])
            elif command.verb in _COMMITTING:
                # A loop or a range makes several commits with one command.
                mine = printed if command is committing[-1] else printed[:1]
                if self._commits.add(command, checkout, mine, result):
                    self._worked_in = checkout
                    if branch := self.commits[-1].branch:
                        self.checkouts.switch(checkout, branch)
                printed = printed[len(mine) :]
            elif command.verb == "push":
                self._commits.push(command, checkout, result)
            elif command.verb == "pr create":
                self._open(command, checkout, result)
            elif command.verb == "worktree" and command.arguments[:1] == ("add",):
                self.checkouts.add_worktree(command, text)
            elif command.verb == "branch" and command.has("-m", "-M") and not result.failed:
                self._rename(command.operands(), checkout)
            elif not switches and len({one.folder for one in commands}) == 1:
                self._look(command, checkout, text)
        if any(one.verb in ("log", "show") for one in commands):
            self._commits.learn_hashes(text)

    def _checkout_of(self, command: GitCommand) -> Checkout:
        if command.folder == ".":
            return self.checkouts.home
        return self.checkouts.at(command.folder) if command.folder else Checkout("")

    def _switch(
        self, command: GitCommand, checkout: Checkout, result: ToolResult, is_last: bool
    ) -> None:
        said = output.SWITCHED.findall(result.text)
        branch = None if command.verb == "pr checkout" else branch_asked_for(command, checkout)
        if branch not in said:
            if said and is_last and not command.has("-q", "--quiet", "--"):
                branch = said[-1]
            elif output.NOT_SWITCHED.search(result.text) or output.DETACHED.search(result.text):
                return
        if branch:
            self.checkouts.switch(checkout, branch)
            self._worked_in = checkout

    def _rename(self, names: list[str], checkout: Checkout) -> None:
        old = names[0] if len(names) == 2 else checkout.branch
        if not names or not output.is_branch(names[-1]):
            return
        for commit in self.commits:
            if commit.checkout is checkout and commit.branch == old:
                commit.branch = masked_name(names[-1])
        if old == checkout.branch:
            self.checkouts.switch(checkout, names[-1])

    def _look(self, command: GitCommand, checkout: Checkout, text: str) -> None:
        """Learns the branch from a command that prints it."""
        said: list[str] = []
        if command.verb == "status":
            short = command.has("-sb", "-b", "--branch")
            said = [m[1] for m in output.STATUS.finditer(text) if short or m[0].startswith("On")]
        elif command.verb == "rebase":
            said = output.REBASED.findall(text)
        elif command.arguments in (("--show-current",), ("--abbrev-ref", "HEAD")):
            # Among other output, a bare name cannot be told from any other word.
            said = [text.partition("\nShell cwd was reset")[0].strip()]
        if said and output.is_branch(said[0]):
            self.checkouts.switch(checkout, said[0])

    def _open(self, command: GitCommand, checkout: Checkout, result: ToolResult) -> None:
        known = {one.url for one in self.pull_requests}
        printed = output.PULL_REQUEST.findall(result.text)
        new = [(masked(url), int(number)) for url, number in printed if masked(url) not in known]
        if new and "already exists" not in result.text:
            head = (command.value("--head", "-H") or "").rpartition(":")[2]
            branch = masked_name(head) if output.is_branch(head) else checkout.branch
            url, number = new[0]
            self.linked = [one for one in self.linked if one.url != url]
            self.pull_requests.append(PullRequest(number, url, branch, checkout, result.at))


def _unfinished(commands: list[GitCommand], text: str) -> list[GitCommand]:
    """Returns the commands whose outcome may still be printed."""
    committed = [one for one in commands if one.verb in _COMMITTING]
    committed = committed[: len(output.COMMITTED.findall(text))]
    return [one for one in commands if one.verb in _SLOW and one not in committed]
