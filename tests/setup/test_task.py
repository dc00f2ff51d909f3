import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentgauge.setup.editing.jsonc import Document
from agentgauge.setup.task import status_of
from tests.support import hook_jobs, product
from tests.support.product import git, run
from tests.support.systems import not_on_windows

THEIRS = b'\xef\xbb\xbf{\r\n\t// mine\r\n\t"version": "2.0.0",\r\n}'


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM_PROGRAM", "vscode")
    (tmp_path / "shop/sub").mkdir(parents=True)
    git(tmp_path / "shop", "init")
    git(tmp_path / "shop", "commit", "--allow-empty", "-m", "Start")
    return tmp_path / "shop"


@pytest.fixture
def file(shop):
    return shop / ".vscode/tasks.json"


def fire(folder, agent="claude"):
    product.hook(agent, payload={"session_id": "a", "hook_event_name": "Stop", "cwd": str(folder)})
    hook_jobs.finish()


def tasks(file):
    return Document(file.read_bytes().decode()).data["tasks"]


def write(file, content):
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


def test_hooks_at_once_write_one_task_at_the_root_and_git_stays_clean(shop, file):
    exclude = b"# mine\n"
    write(shop / ".git/info/exclude", exclude)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(fire, [shop / "sub"] * 6))
    (task,) = tasks(file)
    assert product.valid("task", task)["args"] == ["monitor"]
    assert (git(shop, "status", "--porcelain"), list((shop / "sub").iterdir())) == ("", [])
    run("uninstall")
    assert (file.parent.exists(), (shop / ".git/info/exclude").read_bytes()) == (False, exclude)


def test_the_empty_git_folder_of_a_sandbox_is_no_repository(shop, file):
    (shop / "sub/.git").mkdir()
    fire(shop / "sub")
    assert (len(tasks(file)), (shop / "sub/.vscode").exists()) == (1, False)
    run("task", "remove", cwd=shop / "sub")
    assert not file.exists()


def test_the_file_shows_in_git_once_it_holds_the_users_own(shop, file):
    fire(shop)
    write(file, {"tasks": [*tasks(file), {"label": "build"}]})
    fire(shop)
    assert git(shop, "status", "--porcelain") == "?? .vscode/\n"
    run("task", "remove", cwd=shop / "sub")
    assert tasks(file) == [{"label": "build"}]


@pytest.mark.parametrize(
    "delete",
    [
        lambda file: file.unlink(),
        lambda file: write(file, {"tasks": []}),
        lambda file: run("task", "remove", file.parents[1]),
    ],
)
def test_a_deleted_task_stays_deleted(shop, file, delete):
    fire(shop)
    delete(file)
    for _ in range(2):
        fire(shop)
        assert not file.exists() or tasks(file) == []
    run("task", "add", shop)
    assert len(tasks(file)) == 1


@pytest.mark.parametrize("gone", ["/gone/agentgauge", "C:\\Users\\dev\\agentgauge.exe"])
def test_a_command_that_has_gone_is_mended_and_the_users_changes_kept(shop, file, gone):
    fire(shop)
    (task,) = tasks(file)
    write(file, {"tasks": [task | {"command": gone, "label": "Agents"}]})
    fire(shop)
    assert tasks(file) == [task | {"label": "Agents"}]


def test_a_tracked_file_is_changed_only_by_the_command(shop, file):
    write(file, THEIRS)
    git(shop, "add", ".")
    fire(shop)
    assert file.read_bytes() == THEIRS
    run("task", "add", shop)
    assert len(tasks(file)) == 1
    run("task", "remove", shop)
    assert file.read_bytes() == THEIRS


@pytest.mark.parametrize("original", [b"", THEIRS, b'{"tasks": []}'])
def test_an_untracked_file_of_the_users_comes_back_whole(shop, file, original):
    write(file, original)
    fire(shop)
    assert (len(tasks(file)), git(shop, "status", "--porcelain")) == (1, "?? .vscode/\n")
    run("uninstall")
    assert file.read_bytes() == original


def test_a_broken_file_is_left_and_reported_once(shop, file, home):
    write(file, b'{\n"tasks": [oops]}')
    fire(shop)
    fire(shop)
    (line,) = (home / ".agentgauge/agentgauge.log").read_text().splitlines()
    assert f"{file} was left as it is: line 2" in line
    assert "line 2" in run("task", "add", shop, code=1).stderr
    write(file, b"{}")
    fire(shop)
    assert len(tasks(file)) == 1


def test_a_worktree_stays_clean_when_its_sibling_loses_its_task(shop):
    git(shop, "worktree", "add", "../fix")
    fire(shop)
    fire(shop.parent / "fix")
    run("task", "remove", shop)
    assert (shop.parent / "fix/.vscode/tasks.json").exists()
    assert git(shop.parent / "fix", "status", "--porcelain") == ""


@not_on_windows("the commands in ~/.local/bin are copies there, and no links")
def test_the_path_holds_no_user_name(shop, file, home):
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/agentgauge").symlink_to(shutil.which("agentgauge"))
    fire(shop)
    assert tasks(file)[0]["command"] == "${userHome}/.local/bin/agentgauge"


def test_where_no_task_is_written(shop, file, home, tmp_path, monkeypatch):
    git(home, "init")
    git(shop, "worktree", "add", home / ".agentgauge/worktrees/one")
    (tmp_path / "plain").mkdir()
    for folder in (home, home / ".agentgauge/worktrees/one", tmp_path / "plain"):
        fire(folder)
    fire(shop, "codex")
    with monkeypatch.context() as patch:
        patch.setenv("AGENTGAUGE_NO_TASK", "1")
        fire(shop)
    with monkeypatch.context() as patch:
        patch.delenv("TERM_PROGRAM")
        fire(shop)
    product.configure("task.enabled = false")
    fire(shop)
    assert list(tmp_path.rglob("tasks.json")) == []
    product.configure("")
    fire(shop)
    assert file.exists()


def test_tasks_stay_while_another_agent_has_hooks(shop, file, home):
    (home / ".claude").mkdir()
    (home / ".codex").mkdir()
    run("install")
    fire(shop)
    run("uninstall", "claude")
    assert file.exists()
    run("uninstall", "codex")
    assert not file.exists()


def test_a_renamed_repository_stays_clean_and_then_shows_the_users_file(shop):
    fire(shop)
    moved = shop.rename(shop.with_name("store"))
    fire(moved)
    assert git(moved, "status", "--porcelain") == ""
    write(moved / ".vscode/tasks.json", {"tasks": [{"label": "build"}]})
    fire(moved)
    assert git(moved, "status", "--porcelain") == "?? .vscode/\n"


def test_a_monitor_task_that_the_user_wrote_is_never_touched(shop, file):
    write(file, {"tasks": [{"label": "Mine", "command": "/gone/agentgauge", "args": ["monitor"]}]})
    theirs = file.read_bytes()
    fire(shop)
    run("uninstall")
    assert file.read_bytes() == theirs


@pytest.mark.parametrize("command", ["agentgauge", "${workspaceFolder}/.venv/bin/agentgauge"])
def test_a_command_that_only_the_editor_can_resolve_stays(shop, file, command):
    fire(shop)
    write(file, {"tasks": [tasks(file)[0] | {"command": command}]})
    fire(shop)
    assert tasks(file)[0]["command"] == command


def test_uninstall_leaves_a_committed_task(shop, file):
    run("task", "add", shop)
    git(shop, "add", "--force", file)
    git(shop, "commit", "-m", "Share the monitor")
    assert "agentgauge task remove" in run("uninstall").stdout
    assert (len(tasks(file)), git(shop, "status", "--porcelain")) == (1, "")


def test_a_branch_with_its_own_tasks_does_not_count_as_a_deletion(shop, file):
    fire(shop)
    write(file, THEIRS)
    git(shop, "add", "--force", file)
    fire(shop)
    assert (status_of(shop), file.read_bytes()) == ("provided", THEIRS)
