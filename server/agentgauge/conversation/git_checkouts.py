"""Follows the checkouts that a session works in, and the branch that each is on."""

import re
from dataclasses import dataclass, field

from agentgauge.conversation import git_output as output
from agentgauge.conversation.git_commands import GitCommand, joined
from agentgauge.model import path_spellings
from agentgauge.model.events import masked_name

_NEW_BRANCH = ("-b", "-B", "-c", "-C", "--create", "--orphan")
_USERS_FOLDER = re.compile(r"(?:[A-Za-z]:)?/(?:Users|home)/[^/]+|/root(?=/)")


@dataclass(eq=False)
class Checkout:
    folder: str
    # While HEAD is detached, as in a rebase, this is the branch that it was on.
    branch: str | None = None
    previous: str | None = None
    # For a worktree that the session added, this is the checkout that it was added to.
    added_to: "Checkout | None" = None

    def switch(self, branch: str) -> None:
        if (branch := masked_name(branch)) != self.branch:
            self.previous, self.branch = self.branch, branch


@dataclass
class Checkouts:
    home: Checkout = field(default_factory=lambda: Checkout(""))
    others: dict[str, Checkout] = field(default_factory=dict)
    _logged: str | None = None
    # Commands have taken `home` through these branches since the log last named a new one.
    _passed: list[str | None] = field(default_factory=list)

    def log_says(self, branch: str) -> None:
        """Takes the branch from the agent's own records, which may lag behind the commands."""
        if branch == self._logged:
            return
        self._logged = branch
        if branch in self._passed:
            del self._passed[: self._passed.index(branch) + 1]
        elif branch != "HEAD":
            self._passed.clear()
            self.home.switch(branch)

    def switch(self, checkout: Checkout, branch: str) -> None:
        checkout.switch(branch)
        if checkout is self.home and branch != (self._passed or [self._logged])[-1]:
            self._passed.append(branch)

    def holding(self, path: str) -> Checkout | None:
        """Returns the innermost known checkout that has this path."""
        path = self._without_tilde(path)
        around = [
            one
            for one in (self.home, *self.others.values())
            if one.folder != "/" and path_spellings.lies_in(path, one.folder)
        ]
        found = max(around, key=lambda one: len(one.folder), default=None)
        # Agents keep worktrees inside the main checkout.
        return None if found and "worktrees/" in path[len(found.folder) :] else found

    def at(self, folder: str) -> Checkout:
        """Returns the checkout that git works on when it is run in this folder."""
        folder = self._without_tilde(folder)
        if path_spellings.same(folder, self.home.folder):
            return self.home
        found = self.holding(folder)
        if found and found.branch:
            return found
        return self.others.setdefault(folder, Checkout(folder))

    def _without_tilde(self, path: str) -> str:
        """The log may be another machine's, so the session's folder tells what `~` stands for."""
        user = _USERS_FOLDER.match(self.home.folder) if path.startswith("~/") else None
        return user[0] + path[1:] if user else path

    def add_worktree(self, command: GitCommand, text: str) -> None:
        if output.NOT_SWITCHED.search(text):
            return
        operands = command.operands("-b", "-B", "--reason")[1:]
        if not operands or not (folder := joined(command.folder, operands[0])):
            return
        folder = self._without_tilde(folder)
        added = self.others[folder] = Checkout(folder, added_to=self.at(command.folder))
        named = command.value("-b", "-B") or (operands[1:] or [folder.rpartition("/")[2]])[0]
        if said := output.WORKTREE.search(text):
            added.switch(said[1])
        elif output.is_branch(named) and not command.has("--detach", "-d"):
            added.switch(named)


def branch_asked_for(command: GitCommand, checkout: Checkout) -> str | None:
    """Returns the branch that a `checkout` or a `switch` names, if it names one."""
    if name := command.value(*_NEW_BRANCH):
        return name if output.is_branch(name) else None
    operands = command.operands()
    if len(operands) != 1 or command.has("--", "--detach", "-d", "--ours", "--theirs", "-p"):
        return None
    name = operands[0]
    if name == "-":
        return checkout.previous
    if command.has("-t", "--track"):
        name = name.partition("/")[2]
    is_file = command.verb == "checkout" and name.rpartition(".")[2].isalpha() and "." in name
    return name if output.is_branch(name) and not is_file else None
