"""Go to Session finds a session in its agent's own panel, and never starts a second client."""

import pytest
from playwright.sync_api import expect

from tests.real.harness import code_server
from tests.real.harness.json_lines import JsonLines
from tests.real.harness.panels import Panels, package_stand_ins

LONG = "Add the tax to every line of the invoice"


@pytest.fixture(scope="module")
def extensions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editor")
    return code_server.install_extension(folder, *package_stand_ins(folder))


@pytest.fixture
def panels(editor, machine):
    return Panels(editor, machine)


def go_to(editor, title):
    editor.picker.open()
    editor.picker.press(title, "Go to Session")


def expect_in_front(editor, label):
    expect(editor.page.locator(".editor-group-container.active .tab.active")).to_contain_text(label)


def test_claude_is_revealed_in_its_side_bar_or_tab(editor, panels, claude, project):
    editor.open(project)
    panels.start(claude, "the Side Bar", "Fix the cart")
    editor.decline_hooks()
    go_to(editor, "Fix the cart")
    editor.expect_under_way("Claude “Fix the cart” is in this window's panel.")
    expect(panels.side_bar).to_contain_text("Claude Code")
    editor.screenshot("side-bar")
    editor.run_command("View: Toggle Secondary Side Bar Visibility")

    panels.start(claude, "a Tab", LONG)
    panels.start(claude, "a Tab", "Add the tip")
    editor.run_command("View: New Editor Group to the Right")
    panels.start(claude, "a Tab", "Round the total")
    for title in (LONG, "Round the total", "Add the tip"):
        go_to(editor, title)
        expect_in_front(editor, title[:20])

    go_to(editor, "Fix the cart")
    expect(editor.notification("No tab has its title")).to_be_visible()
    expect(panels.side_bar).to_be_hidden()
    editor.screenshot("no-tab")
    editor.answer("No tab has its title", "Show Side Bar")
    expect(panels.side_bar).to_contain_text("Claude Code")
    assert panels.reports() == ["claude starts"] * 4


def test_claude_in_another_window_or_the_desktop_app_is_left_there(
    editor, panels, claude, machine, project
):
    editor.open(project)
    for entrypoint, place in [("vscode", "another window"), ("desktop", "the Claude desktop app")]:
        prompt = f"Work from {entrypoint}"
        claude.script_answer(prompt, claude.next_answer(), 40_000)
        client = claude.start_as_panel(project, f"claude-{entrypoint}")
        client.send(type="user", message={"role": "user", "content": prompt})
        client.receive(type="result")
        go_to(editor, prompt)
        expect(editor.notification(f"runs in {place}")).to_be_visible()
    editor.screenshot("elsewhere")
    assert panels.reports() == []
    expect(panels.side_bar).to_be_hidden()


def test_an_ended_claude_is_reopened_once_with_no_claude_on_path(
    editor, panels, claude, machine, project
):
    (machine.bin / "claude").unlink()
    editor.open(project)
    session = panels.start(claude, "a Tab", "Fix the cart")
    editor.decline_hooks()
    editor.run_command("View: Close All Editors")
    panels.wait_until("Fix the cart", "ended")

    with panels.agents_slow_to_start():
        go_to(editor, "Fix the cart")
        expect_in_front(editor, "Claude Code")
        go_to(editor, "Fix the cart")
        expect(editor.notification("is being reopened in the Claude panel")).to_be_visible()
    panels.wait_until("Fix the cart", "idle")
    assert panels.reports() == ["claude starts", f"claude resumes {session}"]


def test_codex_shows_the_thread_unless_another_window_has_it(
    editor, panels, codex, machine, project
):
    editor.open(project)
    first = panels.start(codex, "the Side Bar", "Fix the cart")
    editor.decline_hooks()
    in_tab = panels.start(codex, "a Tab", "Add the tax")
    editor.run_command("File: New Untitled Text File")
    go_to(editor, "Add the tax")
    expect_in_front(editor, in_tab)
    go_to(editor, "Fix the cart")
    panels.expect_reports(f"codex shows {first}")
    expect(panels.side_bar).to_contain_text("Codex")
    editor.screenshot("thread")

    other_window = start_thread_outside(codex, machine, project, "Add the tip")
    outside = panels.wait_until("Add the tip", "idle")
    go_to(editor, "Add the tip")
    expect(editor.notification("in another window or app")).to_be_visible()
    assert panels.reports() == [f"codex shows {first}"]

    other_window.close()
    panels.wait_until("Add the tip", "ended")
    go_to(editor, "Add the tip")
    panels.expect_reports(f"codex shows {first}", f"codex shows {outside}")
    panels.wait_until("Add the tip", "idle")


def start_thread_outside(codex, machine, project, prompt):
    codex.script_answer(prompt, codex.next_answer(), 40_000)
    server = JsonLines(["codex", "app-server"], project, machine.env)
    client = {"name": "codex_vscode", "version": "1"}
    server.send(id=1, method="initialize", params={"clientInfo": client})
    server.receive(id=1)
    server.send(method="initialized")
    server.send(id=2, method="thread/start", params={})
    thread = server.receive(id=2)["result"]["thread"]["id"]
    turn = {"threadId": thread, "input": [{"type": "text", "text": prompt}]}
    server.send(id=3, method="turn/start", params=turn)
    server.receive(method="turn/completed")
    return server
