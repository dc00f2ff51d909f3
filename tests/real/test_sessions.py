"""Choosing among several sessions, and going to one."""

import time

import psutil
from playwright.sync_api import expect

from tests.real.harness.waiting import wait_for

# An open dialog stops the page, so what the extension sends meanwhile arrives after the typing.
TYPE_AFTER_A_PAUSE = """(field, text) => setTimeout(() => {
    alert();
    field.value = text;
    field.dispatchEvent(new Event("input"));
}, 200)"""


def test_picker_pins_a_session_and_lets_go(editor, claude, codex, machine, project, tmux):
    blog = machine.project("blog")
    claude.trust(blog)
    claude.start(tmux(blog)).turn("Write the post", 40_000)
    first = claude.start(tmux())
    first.turn("Fix the cart", 80_000)
    codex.start(tmux()).turn("Add the tax", 139_000)
    editor.open(project)
    gauge, picker = editor.gauge, editor.picker
    gauge.expect("Codex", "27%")

    editor.run_command("agentgauge: Show Sessions")
    expect(picker.row("Fix the cart")).to_contain_text("~20%")
    expect(picker.row("Write the post")).to_have_count(0)
    picker.choose("Show all projects")
    expect(picker.row("Write the post")).to_contain_text("blog")
    picker.choose("Show this workspace only")
    expect(picker.row("Show all projects")).to_be_visible()
    expect(picker.row("Write the post")).to_have_count(0)
    picker.choose("Fix the cart")
    gauge.expect("Claude", "~20%")
    gauge.expect_pinned()

    before = claude.session_ids()
    first.send("/clear")
    gauge.expect_spoken("context unknown")
    first.turn("Start again", 24_000)
    gauge.expect("Claude", "~6%")
    gauge.expect_pinned()
    assert len(claude.session_ids()) == len(before) + 1

    picker.open()
    picker.choose("Add the tax")
    gauge.expect("Codex", "27%")
    finish = first.begin_turn("Carry on", 32_000)
    gauge.expect_spoken("1 other session working")
    gauge.expect("Codex", "27%")
    picker.open()
    expect(picker.rows.first).to_contain_text("working")
    finish()
    expect(picker.row("~8%")).to_contain_text("idle")
    picker.choose("Follow the latest session")
    gauge.expect("Claude", "~8%")
    gauge.expect_pinned(False)


def test_a_filter_typed_during_a_redraw_leaves_a_row_to_choose(editor, claude, project, tmux):
    chat = claude.start(tmux())
    chat.turn("Fix the cart", 80_000)
    editor.open(project)
    editor.gauge.expect("Claude", "~20%")
    picker = editor.picker
    # Without a listener, Playwright would close the dialog at once.
    editor.page.on("dialog", lambda _: None)
    for presses, tokens, percent in [(0, 120_000, "~30%"), (1, 160_000, "~40%")]:
        picker.open()
        field = picker.widget.locator(".quick-input-box input")
        for _ in range(presses):
            field.press("ArrowDown")
        editor.page.wait_for_timeout(1000)
        with editor.page.expect_event("dialog") as pause:
            field.evaluate(TYPE_AFTER_A_PAUSE, "Show all projects")
        chat.turn("Carry on", tokens)
        time.sleep(2)
        pause.value.dismiss()
        editor.gauge.expect("Claude", percent)
        editor.page.wait_for_timeout(1000)
        expect(picker.row("Show all projects")).to_contain_class("focused")
        picker.close()


def test_gauge_follows_the_terminal_and_leads_back_to_it(editor, claude, codex, project):
    editor.open(project)
    gauge, picker = editor.gauge, editor.picker
    first = claude.start(editor.new_terminal())
    first.turn("Fix the cart", 80_000)
    second = codex.start(editor.new_terminal())
    second.turn("Add the tax", 139_000)
    gauge.expect("Codex", "27%")

    editor.run_command("Terminal: Focus Previous Terminal Group")
    gauge.expect("Claude", "~20%")
    for chat, agent, percent in [(second, "Codex", "27%"), (first, "Claude", "~20%")]:
        assert not chat.terminal.is_shown()
        picker.open()
        picker.press(agent, "Go to Session")
        wait_for(chat.terminal.is_shown, f"{agent}'s terminal is not shown.")
        gauge.expect(agent, percent)
        gauge.expect_pinned(False)


def test_killed_claude_shows_as_ended_and_is_resumed(editor, claude, project, tmux):
    chat = claude.start(tmux())
    chat.turn("Fix the cart", 80_000)
    [session] = claude.session_ids()
    pid = claude.pid_of(session)
    editor.open(project)
    editor.decline_hooks()
    gauge, picker = editor.gauge, editor.picker

    picker.open()
    picker.press("Claude", "Go to Session")
    expect(editor.notifications).to_contain_text(f"outside this window, as process {pid}")
    picker.open()
    picker.press("Claude", "Copy Session ID")
    wait_for(lambda: editor.clipboard() == session, editor.clipboard)
    picker.open()
    picker.press("Claude", "Open Log")
    expect(editor.page.locator(".tab.active")).to_contain_text(f"{session}.jsonl")

    chat.begin_turn("Add the tax", 100_000)
    gauge.expect_state("pulse", "working")
    psutil.Process(pid).kill()
    gauge.expect_state("circle-slash", "ended")

    picker.open()
    picker.press("Claude", "Go to Session")
    claude.attach(editor.shown_terminal()).turn("Carry on", 120_000)
    gauge.expect("Claude", "~30%")
    gauge.expect_state("check", "idle")
    assert claude.session_ids() == [session]


def test_killed_codex_shows_as_ended_and_is_resumed(editor, codex, project, tmux):
    chat = codex.start(tmux())
    chat.turn("Fix the cart", 61_500)
    [session] = codex.session_ids()
    editor.open(project)
    chat.begin_turn("Add the tax", 100_000)
    editor.gauge.expect_state("pulse", "working")
    psutil.Process(codex.pid_of(session)).kill()
    editor.gauge.expect_state("circle-slash", "ended")

    editor.picker.open()
    editor.picker.press("Codex", "Go to Session")
    codex.attach(editor.shown_terminal()).turn("Carry on", 139_000)
    editor.gauge.expect("Codex", "27%")
    editor.gauge.expect_state("check", "idle")
    assert codex.session_ids() == [session]


def test_headless_runs_are_listed_but_leave_the_gauge_alone(editor, claude, codex, project, tmux):
    claude.start(tmux()).turn("Fix the cart", 80_000)
    claude.run_headless(project, "Review the change", 40_000)
    codex.run_headless(project, "Run the tests", 139_000)
    editor.open(project)
    editor.picker.open()
    expect(editor.picker.row("Review the change")).to_contain_text("~10%")
    expect(editor.picker.row("Run the tests")).to_contain_text("27%")
    editor.gauge.expect("Claude", "~20%")
