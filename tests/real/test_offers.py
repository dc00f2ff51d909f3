"""What the editor says unasked: alerts, and the offers of hooks and of the monitor."""

import re
import threading

from playwright.sync_api import expect

from tests.real.harness import isolation
from tests.real.harness.waiting import wait_for
from tests.real.test_looks import TITLE, literally


def monitors(besides=None):
    return isolation.matching(lambda p: p.cmdline()[-1:] == ["monitor"] and p != besides)


def expect_monitor_to_show(editor, *texts):
    for text in texts:
        expect(editor.page.locator(".terminal-wrapper.active")).to_contain_text(text)


def send_held_command(claude, chat, prompt):
    """Claude asks for permission once the returned function is called."""
    hold = threading.Event()
    claude.script_command(prompt, "touch fixed.txt", 80_000, hold)
    chat.send(prompt)
    return hold.set


def test_alert_comes_once_and_leads_to_the_terminal(editor, claude, machine, project, tmux):
    machine.agentgauge("install")
    machine.agentgauge("task", "remove", project)
    (project / "notes.txt").write_text("Some notes\n")
    editor.open(project)
    claude.api.titles["Fix the cart"] = TITLE
    chat = claude.start(editor.new_terminal())
    ask = send_held_command(claude, chat, "Fix the cart")
    editor.gauge.expect_state("pulse", "working")
    editor.new_terminal()
    ask()
    toast = editor.notification("Claude in shop needs permission")
    expect(toast).to_contain_text(literally(TITLE))
    expect(toast.locator(".notification-list-item-message a")).to_have_count(0)
    editor.screenshot("alert", toast, editor.gauge.item)
    assert not chat.terminal.is_shown()
    toast.get_by_role("button", name="Go to Session").click()
    wait_for(chat.terminal.is_shown, "Claude's terminal is not shown.")

    # Neither this prompt again nor the next one, which the user sees, is worth an alert.
    chat.refuse()
    editor.gauge.expect_state("check", "interrupted")
    send_held_command(claude, chat, "Try again")()
    editor.gauge.expect_state("bell-dot", "needs permission")
    # Alerts come in order, so this one shows that no other is on its way.
    outside = claude.start(tmux())
    outside.stop_at_approval("Add the tax", "touch taxed.txt")
    with editor.notification_list("needs permission: touch taxed.txt · “Add the tax”") as listed:
        expect(listed).to_have_count(1)

    # The terminal stays the active one while the user works in a file.
    chat.refuse()
    editor.gauge.expect_state("check", "interrupted")
    ask = send_held_command(claude, chat, "Once more")
    editor.gauge.expect_state("pulse", "working")
    editor.page.get_by_role("treeitem", name="notes.txt").click()
    editor.page.get_by_text("Some notes").click()
    ask()
    expect(editor.notification(literally(TITLE))).to_be_visible()


def test_a_kind_of_alert_can_be_turned_off(editor, claude, machine, project, tmux):
    machine.agentgauge("install")
    machine.agentgauge("task", "remove", project)
    editor.server.configure({"agentgauge.alerts.waiting": False})
    full = claude.start(tmux())
    full.turn("Fix the cart", 20_000)
    editor.open(project)
    editor.gauge.expect("Claude", "5%")
    claude.start(tmux()).stop_at_approval("Add the tax", "touch taxed.txt")
    editor.gauge.expect_state("bell-dot", "needs permission")
    full.turn("Read everything", 350_000)
    with editor.notification_list("nearly out of context") as listed:
        expect(listed).to_have_count(1)


def test_hooks_are_offered_once_and_have_their_commands(editor, claude, codex, project, tmux):
    claude.start(tmux()).turn("Fix the cart", 80_000)
    original = claude.settings.read_bytes()
    codex_hooks = codex.config.with_name("hooks.json")
    editor.open(project)
    offer = editor.notification("Add agentgauge's hooks to Claude?")
    expect(offer).to_be_visible()
    editor.screenshot("offer", offer, editor.gauge.item)
    offer.get_by_role("link", name="Install Hooks").dblclick()
    expect(offer).to_have_count(0)
    expect(editor.notification("Claude: added hooks to ~/.claude/settings.json")).to_be_visible()
    assert "agentgauge-hook" in claude.settings.read_text()
    assert not codex_hooks.exists()

    codex.run_headless(project, "Run the tests", 20_000)
    editor.decline_hooks()
    editor.reload()
    editor.gauge.expect("Claude", "~20%")
    codex_hooks.write_text("{ not JSON")
    editor.run_command("agentgauge: Install Hooks")
    with editor.notification_list(re.compile("Codex: .*hooks.json")) as listed:
        expect(listed.filter(has_text="Claude: the hooks are already in")).to_be_visible()
        expect(listed).to_have_count(2)

    codex_hooks.unlink()
    editor.run_command("Notifications: Clear All Notifications")
    editor.run_command("agentgauge: Install Hooks")
    result = editor.notification("Hooks need review")
    expect(result).to_be_visible()
    editor.screenshot("installed", result, editor.gauge.item)
    editor.run_command("agentgauge: Run Doctor")
    report = editor.page.locator(".output-view")
    expect(report).to_contain_text("The hook ran in sh and its signal arrived")
    expect(report).to_contain_text("Codex does not trust the hooks")
    editor.screenshot("doctor")

    editor.run_command("agentgauge: Remove Hooks")
    expect(editor.notification("Codex: removed the hooks")).to_be_visible()
    assert claude.settings.read_bytes() == original
    assert not codex_hooks.exists()


def test_the_offer_goes_once_hooks_are_installed_another_way(
    editor, claude, codex, machine, project
):
    claude.run_headless(project, "Fix the cart", 20_000)
    editor.open(project)
    offer = editor.notification("Add agentgauge's hooks")
    expect(offer).to_contain_text("Claude")
    machine.agentgauge("install", "claude")
    # The list would still hold a toast that had only timed out.
    editor.run_command("Notifications: Show Notifications")
    expect(offer).to_have_count(0)

    codex.run_headless(project, "Run the tests", 20_000)
    expect(offer).to_contain_text("Codex")
    editor.run_command("agentgauge: Install Hooks")
    with editor.notification_list("Codex: added hooks") as listed:
        expect(listed.filter(has_text="Add agentgauge's hooks")).to_have_count(0)


def test_a_hook_gives_the_project_its_monitor(editor, claude, machine, project):
    machine.agentgauge("install")
    # The editor would start a task that appears in its first seconds.
    editor.server.configure_user({"task.allowAutomaticTasks": "off"})
    editor.open(project)
    # A task from before the server's start is no news to it.
    windows = machine.home / ".agentgauge/run/windows"
    wait_for(lambda: any(windows.glob("*")), "No window is announced.")
    tasks = project / ".vscode/tasks.json"
    chat = claude.start(editor.new_terminal())
    offer = editor.notification("added its monitor task to shop")
    expect(offer).to_be_visible()
    editor.screenshot("offer", offer, editor.gauge.item)
    assert '"${userHome}/.local/bin/agentgauge"' in tasks.read_text()
    assert machine.run("git", "status", "--porcelain", cwd=project) == ""

    chat.turn("Fix the cart", 80_000)
    editor.answer("added its monitor task", "Start Monitor Now")
    expect_monitor_to_show(editor, "Fix the cart", "20%")
    [offered] = monitors()
    editor.new_terminal()
    editor.run_command("agentgauge: Open Monitor")
    expect_monitor_to_show(editor, "Fix the cart")
    assert monitors() == [offered]

    editor.server.configure_user({"task.allowAutomaticTasks": "on"})
    editor.reload()
    # A page that is reloaded closes the offered terminal, but may not get to end its process.
    wait_for(lambda: monitors(besides=offered), "The task has not started.")
    expect_monitor_to_show(editor, "Fix the cart", "20%", "80k/400k")
    editor.screenshot("task")
    editor.new_terminal()
    editor.run_command("agentgauge: Open Monitor")
    expect_monitor_to_show(editor, "Fix the cart")
    assert len(monitors(besides=offered)) == 1

    # The task's terminal outlives it, and is no monitor to go back to.
    editor.shown_terminal().press("q")
    wait_for(lambda: not monitors(besides=offered), "The monitor does not quit.")
    expect_monitor_to_show(editor, "press any key")
    editor.run_command("agentgauge: Open Monitor")
    expect_monitor_to_show(editor, "Fix the cart")
