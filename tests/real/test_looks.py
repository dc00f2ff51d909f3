"""What is drawn: text from logs stays text, and both themes get their screenshots."""

import re
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace

from playwright.sync_api import expect

from tests.support.limits import claude_readings, in_hours, rising

TITLE = "$(zap) [a](command:b) **c** <i>d</i> www.example.com"
FOLDER = "$(bug)[e](command:f)"


def literally(text):
    """Allows for the invisible character that breaks up an icon or a link."""
    return re.compile("\u2060?".join(re.sub(r"(\W)", r"\\\1", character) for character in text))


def transcript(session):
    return next(Path.home().glob(f".claude/projects/*/{session}.jsonl"))


def test_hostile_title_and_folder_stay_text(editor, claude, machine, tmux):
    folder = machine.project(FOLDER)
    claude.trust(folder)
    claude.api.titles["Fix the cart"] = TITLE
    claude.start(tmux(folder)).turn("Fix the cart", 80_000)
    editor.open(folder)
    editor.decline_hooks()
    markup = "a, i, strong, .codicon-zap, .codicon-bug"

    tooltip = editor.gauge.tooltip().locator(".rendered-markdown")
    expect(tooltip).to_contain_text(literally(TITLE))
    expect(tooltip).to_contain_text(literally(FOLDER))
    expect(tooltip.locator(markup)).to_have_count(0)

    editor.picker.open()
    row = editor.picker.row("Claude")
    expect(row).to_contain_text(literally(TITLE[:40]))
    expect(row).to_contain_text(literally(FOLDER))
    expect(row.locator(".codicon-zap, .codicon-bug")).to_have_count(0)

    editor.picker.press("Claude", "Go to Session")
    message = editor.notifications.locator(".notification-list-item-message")
    expect(message).to_contain_text(literally(FOLDER))
    expect(message.locator(markup)).to_have_count(0)


def test_several_sessions_in_both_themes(editor, claude, codex, project, tmux):
    """docs/images/gauge.png is this test's tooltip-dark.png."""
    claude.script_command("Migrate the orders table", "touch migrated", 124_000)
    waiting = claude.start(tmux())
    waiting.send("Migrate the orders table")
    waiting.terminal.wait_for("Do you want to proceed?")
    searching = claude.start(tmux())
    searching.turn("Speed up product search", 20_000)
    searching.turn("Profile the query", 296_000)
    searching.begin_turn("Add the index", 300_000)
    codex.config.write_text(f"model_context_window = 100000\n{codex.config.read_text()}")
    codex.start(tmux()).turn("Write the release notes", 21_000)
    # The sizes that the mock reports grow with the files, so that the log explains them.
    files = {"cart.py": 9400, "test_cart.py": 8800, "prices.py": 7900, "tax.py": 6700}
    for name, size in files.items():
        (project / name).write_text("total += item.price * item.count\n" * (size // 9))
    sizes = list(accumulate(files.values(), initial=14_000))
    codex.script_work("Fix the cart total", *(f"cat {name}" for name in files), tokens=sizes)
    latest = codex.start(tmux())
    latest.send("Fix the cart total")
    latest.terminal.wait_for("Done.")
    latest.begin_turn("Add a test for it", 50_000)
    editor.open(project)
    editor.decline_hooks()
    # Claude Code reports limits only to subscribers, so its status line's signals are made here.
    [session] = [
        one for one in claude.session_ids() if "product search" in transcript(one).read_text()
    ]
    log = SimpleNamespace(session=session, path=transcript(session), project=str(project))
    readings = [(170, 4), (160, 15), (150, 31), (140, 38), *rising(58, 80)]
    claude_readings(log, readings, in_hours(2))
    alert = editor.notifications.filter(has_text="The Claude 5h limit is at 80%")
    expect(alert).to_contain_text("Codex has room (7d 40%)")
    editor.screenshot("limit-alert")
    alert.get_by_role("button", name="Hand Off to Codex").click()
    expect(editor.page.locator(".codelens-decoration")).to_contain_text("Start Codex")
    editor.run_command("View: Revert and Close Editor")
    gauge, picker = editor.gauge, editor.picker
    gauge.expect("Codex", "42%")
    expect(gauge.item).to_contain_text("Claude 5h 80%")
    gauge.expect_spoken("1 other session waiting, 1 other session working")

    for theme in ["dark", "light"]:
        editor.set_theme(theme)
        tooltip = gauge.tooltip()
        expect(tooltip).to_contain_text(re.compile("Migrate.*Speed up.*release notes"))
        expect(tooltip).to_contain_text(re.compile(r"needs permission\s*touch migrated"))
        expect(tooltip).to_contain_text(re.compile(r"Claude 5h\s*80% \+22%/h\s*out at"))
        expect(tooltip).to_contain_text(re.compile(r"Largest parts.* cart\.py"))
        editor.screenshot(f"tooltip-{theme}", tooltip, gauge.item)
        picker.open()
        expect(picker.rows.first).to_contain_text("needs permission")
        editor.screenshot(f"picker-{theme}")
        picker.close()
    editor.run_command("agentgauge: Open Dashboard")
    for theme in ["light", "dark"]:
        editor.set_theme(theme)
        forecast = editor.dashboard.locator(".limit-chart .forecast")
        expect(forecast).to_have_css("stroke-dasharray", "3px, 3px")
        forecast.scroll_into_view_if_needed()
        editor.screenshot(f"limits-{theme}")


def test_monitor_in_both_themes(editor, machine, project):
    """docs/images/monitor.png is this test's monitor-dark.png."""
    editor.server.configure_user({"workbench.panel.opensMaximized": "never"})
    editor.open(project)
    editor.run_command("View: Toggle Primary Side Bar Visibility")
    terminal = editor.new_terminal()
    for theme in ["dark", "light"]:
        editor.set_theme(theme)
        terminal.run(f"{machine.server} demo")
        for text in ["waiting", "└", "q quit"]:
            terminal.wait_for(text)
        editor.screenshot(f"monitor-{theme}", editor.page.locator(".part.panel"), margin=0)
        terminal.press("q")
