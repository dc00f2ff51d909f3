"""The dashboard in a real webview."""

import time

from playwright.sync_api import expect

from tests.real.harness import isolation
from tests.real.harness.machine import read_json
from tests.real.harness.waiting import wait_for
from tests.support.logs import ClaudeLog


def expect_waits_to_show_at_once(page, chat):
    """Left alone, a settled page is drawn again after 30 seconds. It must not need that."""
    waiting = page.locator(".figure", has_text="Waiting").locator("dd")
    for prompt in ("Fix the cart", "Add the tax"):
        expect(waiting).to_have_text("0")
        expect(page.locator("main")).not_to_contain_text("Reading today's logs")
        # By now the page has stopped asking for the day's activity.
        time.sleep(4)
        chat.agent.script_command(prompt, "touch fixed.txt", 20_000)
        chat.send(prompt)
        chat.terminal.wait_for(chat.agent.asking)
        expect(waiting).to_have_text("1", timeout=10_000)
        expect(page.locator(".card .doing")).to_have_text("touch fixed.txt")
        chat.refuse()


def choose_folder(editor, agent, folder):
    editor.dashboard.get_by_role("button", name=f"Add a folder for {agent}").dblclick()
    field = editor.picker.widget.locator(".quick-input-box input")
    expect(editor.picker.row("..")).to_be_visible()
    field.fill(f"{folder}/")
    expect(editor.picker.row(next(folder.iterdir()).name)).to_be_visible()
    editor.picker.widget.get_by_role("button", name="OK").click()


def test_it_follows_a_session_in_place_and_installs_hooks(editor, claude, project, tmux, home):
    chat = claude.start(tmux())
    chat.turn("Fix the cart", 80_000)
    editor.open(project)
    editor.decline_hooks()
    editor.run_command("agentgauge: Open Dashboard")
    page = editor.dashboard
    card = page.locator(".card")
    expect(card).to_contain_text("~20%")
    # Our style is let through by the page's policy.
    expect(card).to_have_css("border-top-left-radius", "8px")

    title = card.get_by_role("button")
    title.focus()
    chat.turn("Add the tax", 120_000)
    expect(card).to_contain_text("~30%")
    expect(card).to_contain_text("to rewarm")
    expect(page.locator(".figure").last).to_contain_text("2")
    expect(title).to_be_focused()
    editor.screenshot("now")

    editor.page.keyboard.press("Enter")
    expect(page.locator("#window")).to_contain_text("120k tokens")
    page.locator("html").evaluate("() => scrollTo(0, 30)")
    drawn = page.locator(".area").first.get_attribute("d")
    chat.turn("And the discount", 160_000)
    expect(page.locator(".area").first).not_to_have_attribute("d", drawn)
    assert page.locator("html").evaluate("() => scrollY") == 30
    editor.set_theme("light")
    editor.screenshot("session")

    page.get_by_role("button", name="History").click()
    expect(page.locator(".chart rect").first).to_be_visible()

    page.get_by_role("button", name="Profile").click()
    page.get_by_role("button", name="reply: the model's text").press("Enter")
    expect(page.locator("#calls")).to_contain_text("Fix the cart")
    expect(page.locator(".zoomed > button")).to_be_focused()
    editor.screenshot("profile")
    editor.reload_window()
    expect(page.locator(".zoomed > button")).to_contain_text("reply")

    page.get_by_role("button", name="Waste").click()
    expect(page.locator("main")).to_contain_text("No waste found")
    editor.run_command("agentgauge: Analyze Session")
    expect(page.locator("h1")).to_be_visible()

    page.get_by_role("button", name="Agents").click()
    switch = page.get_by_role("switch", name="Claude hooks in ~/.claude")
    expect(switch).to_be_visible()
    with editor.server_paused():
        switch.dblclick()
        expect(switch).to_have_attribute("aria-busy", "true")
        editor.expect_under_way("Installing hooks")
        switch.press("Enter")
    expect(switch).to_be_checked()
    expect(switch).not_to_have_attribute("aria-busy", "true")

    archive = ClaudeLog(root=home / "archive", age=90 * 86_400).prompt().reply(20_000).root
    choose_folder(editor, "Claude", archive / "projects")
    expect(editor.notification("Did you mean ~/archive?")).to_be_visible()
    editor.screenshot("refused")
    editor.run_command("Notifications: Clear All Notifications")
    choose_folder(editor, "Claude", archive)
    expect(page.get_by_role("switch", name="Claude hooks in ~/archive")).not_to_be_checked()
    expect(switch).to_be_checked()
    editor.screenshot("agents")
    for hooked in (False, True):
        switch.click()
        expect(switch).to_be_checked(checked=hooked)
        assert ("hooks" in read_json(home / ".claude/settings.json")) == hooked
    editor.run_command("agentgauge: Install Hooks")
    expect(editor.notification("the hooks are already in")).to_contain_text("~/archive")
    assert [path.name for path in archive.iterdir()] == ["projects"]
    page.get_by_role("button", name="Stop reading ~/archive").click()
    expect(page.locator("main")).not_to_contain_text("archive")


def test_now_follows_other_projects_and_choices_outlast_a_reload(
    editor, claude, machine, project, tmux
):
    claude.trust(blog := machine.project("blog"))
    claude.start(tmux()).turn("Count the stock", 80_000)
    claude.start(tmux()).turn("Print the labels", 40_000)
    elsewhere = claude.start(tmux(blog))
    editor.open(project)
    editor.decline_hooks()
    editor.run_command("agentgauge: Open Dashboard")
    page = editor.dashboard
    expect_waits_to_show_at_once(page, elsewhere)

    editor.picker.open()
    editor.picker.choose("Count the stock")
    editor.gauge.expect_pinned()
    for name in ("History", "7 days", "By model", "Waste", "History"):
        page.get_by_role("button", name=name).click()
        expect(page.get_by_role("button", name=name)).to_have_attribute("aria-current", "page")
    chosen = page.locator('[aria-current="page"]')
    expect(chosen).to_have_text(["History", "7 days", "By model"])
    editor.reload_window()
    editor.gauge.expect("Claude", "~20%")
    editor.gauge.expect_pinned()
    expect(chosen).to_have_text(["History", "7 days", "By model"])

    # A tab that is hidden during a reload comes back only when it is shown.
    editor.run_command("File: New Untitled Text File")
    editor.page.keyboard.insert_text("A note")
    editor.picker.open()
    editor.picker.choose("Follow the latest session")
    editor.gauge.expect_pinned(False)
    editor.reload_window()
    editor.gauge.expect("Claude", "~10%")
    editor.run_command("agentgauge: Open Dashboard")
    expect(chosen).to_have_text(["History", "7 days", "By model"])
    expect(editor.tab("Agents")).to_have_count(1)


def test_a_session_is_resumed_once_however_slowly_its_agent_starts(
    editor, claude, machine, project, tmux
):
    claude.start(tmux()).turn("Fix the cart", 80_000)
    [session] = claude.session_ids()
    claude.kill_after_its_answer(session)
    # The agent starts only when the test lets it.
    launcher, gate = machine.bin / "claude", machine.folder / "gate"
    real = launcher.resolve()
    launcher.unlink()
    launcher.write_text(f'#!/bin/sh\nuntil [ -e {gate} ]; do sleep 0.1; done\nexec {real} "$@"\n')
    launcher.chmod(0o755)
    editor.open(project)
    editor.decline_hooks()
    editor.run_command("agentgauge: Analyze Session")

    def resumed():
        found = isolation.matching(lambda process: process.cmdline()[-1:] == [session])
        return [process for process in found if process.parent() not in found]

    def go_again():
        editor.run_command("View: Toggle Panel Visibility")
        expect(editor.page.locator(".terminal-wrapper.active")).to_be_hidden()
        editor.picker.open()
        editor.picker.press("Fix the cart", "Go to Session")
        expect(editor.page.locator(".terminal-wrapper.active")).to_be_visible()

    editor.dashboard.get_by_role("button", name="Go to session").dblclick()
    wait_for(resumed, "Nothing was resumed.")
    terminal = editor.shown_terminal()
    go_again()
    assert terminal.is_shown()
    gate.touch()
    chat = claude.attach(terminal)
    # The terminal saw F1 go down but not up, and takes no text until it sees a key go up.
    terminal.press("Shift")
    chat.turn("Carry on", 120_000)
    assert len(resumed()) == 1

    # Once that terminal has gone on to another session, this one can be resumed again.
    editor.gauge.expect("Claude", "~30%")
    chat.send("/clear")
    chat.turn("Start again", 24_000)
    editor.gauge.expect("Claude", "~6%")
    go_again()
    wait_for(lambda: len(resumed()) == 2, "It was not resumed again.")
