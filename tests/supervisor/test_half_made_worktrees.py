"""git fails in the moment in which another process adds a worktree."""

import shutil
from types import SimpleNamespace

import pytest

from agentgauge.supervisor.git import repository
from agentgauge.supervisor.git.repository import Git, GitError
from tests.support.product import git
from tests.support.systems import not_on_windows

FETCH = ("fetch", "--quiet", "--no-write-fetch-head", "../clone", "HEAD")


@pytest.fixture
def half_made(shop, home):
    shutil.copytree(shop, home / "clone")
    git(home / "clone", "commit", "--allow-empty", "--message", "More")
    git(shop, "branch", "work")
    git(shop, "worktree", "add", "--detach", home / "other")
    return shop / ".git/worktrees/other"


@pytest.mark.parametrize(
    ("file", "content", "command"),
    [
        pytest.param("HEAD", "0" * 40, FETCH, marks=not_on_windows("git needs a shell to fetch")),
        ("commondir", "", ("branch", "--force", "work", "HEAD")),
        ("commondir", "", ("worktree", "add", "--detach", "../third")),
    ],
)
def test_a_command_waits_for_the_worktree(shop, half_made, monkeypatch, file, content, command):
    (half_made / file).write_text(content)
    monkeypatch.setattr(repository, "time", SimpleNamespace(sleep=float))
    with pytest.raises(GitError, match=f"worktrees/other/{file}"):
        Git(shop)(*command)

    finish = SimpleNamespace(sleep=lambda _: shutil.rmtree(half_made))
    monkeypatch.setattr(repository, "time", finish)
    assert Git(shop).tries(*command) is not None
