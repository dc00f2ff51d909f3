"""The extension finds its server, keeps it running, and says so when it cannot."""

from playwright.sync_api import expect

from tests.real.harness import programs
from tests.real.harness.waiting import wait_for


def test_killed_server_comes_back_with_the_pin_and_settings(editor, claude, project, tmux):
    chat = claude.start(tmux())
    chat.turn("Fix the cart", 80_000)
    editor.server.configure({"agentgauge.thresholds.warn": 25})
    editor.open(project)
    editor.decline_hooks()
    gauge, picker = editor.gauge, editor.picker
    picker.open()
    picker.choose("Claude")
    gauge.expect_pinned()

    editor.language_server().kill()
    chat.turn("Add the tax", 120_000)
    gauge.expect("Claude", "~30%")
    gauge.expect_pinned()
    gauge.expect_colour("warning")

    old = editor.language_server()
    editor.run_command("agentgauge: Restart Server")
    wait_for(lambda: not old.is_running(), "The old server still runs.")
    chat.turn("Add the tip", 124_000)
    gauge.expect("Claude", "~31%")
    gauge.expect_pinned()
    expect(editor.notifications).to_have_count(0)

    # Each process registers this button's command again.
    picker.open()
    picker.press("Claude", "Go to Session")
    expect(editor.notifications).to_contain_text("outside this window")

    for percent in range(32, 37):
        # A figure that the last server never saw shows that its successor is up.
        chat.turn(f"Go on to {percent}", percent * 4000)
        gauge.expect("Claude", f"~{percent}%")
        editor.language_server().kill()
    expect(editor.notifications.filter(has_text="keeps stopping")).to_be_visible()


def test_missing_or_broken_server_gives_one_sentence(editor, codex, machine, project):
    codex.run_headless(project, "Run the tests", 139_000)
    machine.server.unlink()
    editor.open(project)
    message = editor.notifications.locator(".notification-list-item-message")
    expect(message).to_have_text(
        "agentgauge needs its server, which it can set up for you in ~/.local."
    )
    expect(editor.gauge.item).to_have_text("agentgauge")
    editor.screenshot("missing", editor.notifications, editor.gauge.item)

    machine.server.write_text("#!/bin/sh\necho 'No module named agentgauge' >&2\nexit 1\n")
    machine.server.chmod(0o755)
    editor.notifications.get_by_role("button", name="Try Again").click()
    expect(message).to_have_text(
        'The agentgauge server did not start: run "agentgauge: Show Logs" to see why.'
    )
    editor.notifications.get_by_role("button", name="Show Logs").click()
    expect(editor.page.locator(".output-view")).to_contain_text("No module named agentgauge")

    editor.server.configure({"agentgauge.serverPath": str(programs.server())})
    expect(editor.gauge.item).to_be_hidden()
    editor.decline_hooks()
    editor.run_command("agentgauge: Show Sessions")
    expect(editor.picker.row("Run the tests")).to_contain_text("27%")
    expect(editor.notifications).to_have_count(0)
