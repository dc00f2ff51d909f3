"""Each way to install, outside the checkout, into an empty home with no Node."""

import json
import shlex
import shutil
import sqlite3
import sys
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.real.harness import programs
from tests.real.harness.sessions_view import SessionsView
from tests.real.harness.waiting import wait_for
from tests.support.logs import ClaudeLog

WHEELS = programs.ROOT / ".tools/wheels"
INSTALLERS = programs.ROOT / ".tools/installers/bin"


@pytest.fixture
def bare(machine):
    for link in (machine.server, machine.hook, machine.bin / "node"):
        link.unlink()
    (machine.bin / "python3").symlink_to(Path(sys.executable).resolve())
    machine.env |= {
        "PIP_CONFIG_FILE": "/dev/null",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(WHEELS),
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": str(WHEELS),
    }
    return machine


@pytest.fixture
def url(bare):
    """A repository with the files as they are now, committed or not."""
    folder = bare.project("source")
    listing = ["git", "-c", "safe.directory=*", "ls-files", "-z", "-co", "--exclude-standard"]
    for name in bare.run(*listing, cwd=programs.ROOT).split("\0")[:-1]:
        if (programs.ROOT / name).exists() and not name.startswith("tests/"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(programs.ROOT / name, folder / name)
    bare.run("git", "add", ".", cwd=folder)
    bare.run(
        "git", "-c", "user.name=D", "-c", "user.email=d@example.com", "commit", "-mA", cwd=folder
    )
    return f"git+{folder.as_uri()}"


@pytest.fixture
def index(bare):
    """An empty folder of wheels. As for an Intel Mac, the newest cryptography is only a source."""
    folder = bare.folder / "index"
    folder.mkdir()
    (folder / "cryptography-999.0.tar.gz").write_text("Building this would fail.")
    bare.env |= {"PIP_FIND_LINKS": str(folder), "UV_FIND_LINKS": str(folder)}
    return folder


def publish(index, but="nothing"):
    for wheel in WHEELS.glob("*.whl"):
        if not wheel.name.startswith(but) and not (index / wheel.name).exists():
            (index / wheel.name).symlink_to(wheel)


@contextmanager
def another_installer_running(machine):
    folder = machine.home / ".local/share/agentgauge"
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / "install.lock")) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield


def has_extras(machine):
    return any(machine.home.glob(".local/share/agentgauge/venv/lib/*/*/mcp-*.dist-info"))


def works(machine, program):
    """Each of these needs one of the kinds of data file in the wheel."""
    project = machine.project("check")
    ClaudeLog(project=project).prompt().reply(84_000)
    assert "~42%" in machine.run(program, "status", cwd=project)
    machine.run(program, "install", "claude")
    assert "its signal arrived" in machine.run(program, "doctor", "--selftest")
    machine.run(program, "task", "add", cwd=project)
    machine.run(program, "usage", "--html", "usage.html")
    assert "<svg" in (machine.home / "usage.html").read_text()


def test_the_wheel_with_pip(bare):
    (wheel,) = programs.ROOT.glob("dist/*.whl")
    bare.run("python3", "-m", "venv", "env")
    bare.run(bare.home / "env/bin/pip", "install", wheel)
    works(bare, program := bare.home / "env/bin/agentgauge")
    assert json.loads(bare.run(program, "demo").splitlines()[-1])["sessions"]
    assert "agentgauge/agents/opencode/plugin.js" in zipfile.ZipFile(wheel).namelist()


def test_a_git_url_with_pip(bare, url):
    bare.run("python3", "-m", "venv", "env")
    bare.run(bare.home / "env/bin/pip", "install", url)
    works(bare, bare.home / "env/bin/agentgauge")


@pytest.mark.parametrize("installer", [["pipx"], ["uv", "tool"]], ids=["pipx", "uv"])
def test_a_git_url_with_a_tool_installer(bare, url, installer):
    bare.run(INSTALLERS / installer[0], *installer[1:], "install", url)
    works(bare, bare.server)
    assert str(bare.hook) in (bare.home / ".claude/settings.json").read_text()


def test_what_make_install_runs_ends_with_the_gauge_even_without_the_extras(bare, index):
    ClaudeLog().prompt().reply(84_000)
    bare.add_program(INSTALLERS / "uv")
    command = ["python3", programs.ROOT / "scripts/install.py", programs.ROOT / "dist"]
    publish(index, but="cryptography")
    said = bare.run(*command)
    assert ("Install from VSIX" in said, "~42%" in said.splitlines()[-1]) == (True, True)
    assert not has_extras(bare)

    publish(index)
    editor = bare.bin / "code-server"
    editor.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, programs.code_server()))} "$@"\n')
    editor.chmod(0o755)
    assert "Installed the extension in code-server" in bare.run(*command)
    assert "agentgauge.agentgauge" in bare.run(editor, "--list-extensions")
    assert has_extras(bare)


def test_set_up_starts_the_gauge_before_the_extras_and_retries_each(editor, bare, index, project):
    ClaudeLog(project=project).prompt().reply(84_000)
    editor.open(project)
    view = SessionsView(editor.page)
    view.icon.click()
    with another_installer_running(bare):
        editor.answer("needs its server", "Set Up")
        expect(editor.gauge.item).to_have_text("agentgauge: setting up")
        expect(view.welcome).to_have_text("Setting up agentgauge's server…")
        editor.screenshot("under-way")
    expect(editor.gauge.item).to_have_text("agentgauge")
    editor.screenshot("no-core")

    publish(index, but="cryptography")
    editor.answer("Could not install agentgauge's packages", "Try Again")
    editor.gauge.expect("Claude", "~42%")
    server = editor.language_server()
    with editor.notification_list("Everything else works without them"):
        editor.screenshot("no-extras")

    publish(index)
    with another_installer_running(bare):
        editor.answer("the commands mcp, serve and worker", "Try Again")
        editor.expect_under_way("Adding agentgauge's extras")
    wait_for(lambda: has_extras(bare), "The extras were not added.")
    assert server.is_running()


def test_the_extension_alone_sets_up_its_server_and_updates_an_old_one(editor, bare, project):
    ClaudeLog(project=project).prompt().reply(84_000)
    editor.open(project)
    editor.answer("needs its server", "Set Up")
    editor.gauge.expect("Claude", "~42%")
    wait_for(lambda: has_extras(bare), "The extras were not added.")
    bare.agentgauge("install")
    assert bare.hook.resolve().is_relative_to(bare.home / ".local/share/agentgauge")
    assert "import re" not in bare.hook.read_text()

    (source,) = bare.home.glob(".local/share/agentgauge/venv/lib/*/*/agentgauge/__init__.py")
    source.write_text('__version__ = "0.0.9"\n')
    editor.run_command("agentgauge: Restart Server")
    editor.answer("is version 0.0.9, too old for this extension", "Set Up")
    editor.gauge.expect("Claude", "~42%")
    assert "its signal arrived" in bare.agentgauge("doctor", "--selftest")


def test_the_extensions_page_and_walkthrough_have_no_broken_picture(editor, project):
    editor.open(project)
    editor.page.keyboard.press("Control+Shift+X")
    editor.page.locator(".extension-list-item", has_text="agentgauge").click()
    page = editor.page.frame_locator("iframe.webview.ready").frame_locator("#active-frame")
    expect(page.locator("table")).to_contain_text("Hand Off Session")
    expect(page.locator("img")).to_have_count(0)
    editor.screenshot("page")
    editor.run_command("Welcome: Open Walkthrough...")
    editor.picker.choose("Get Started with agentgauge")
    picture = editor.page.locator(".getting-started-media img")
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    editor.screenshot("walkthrough")
