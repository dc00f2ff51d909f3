"""The dashboard in a real webview."""

from playwright.sync_api import expect

from tests.real.harness.machine import read_json


def test_it_follows_a_session_in_place_and_installs_hooks(editor, claude, project, tmux, home):
    chat = claude.start(tmux())
    chat.turn("Fix the cart", 80_000)
    editor.open(project)
    editor.decline_hooks()
    editor.run_command("agentgauge: Open Dashboard")
    page = editor.page.frame_locator("iframe.webview.ready").frame_locator("#active-frame")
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
    expect(page.locator(".curve")).to_have_count(1)
    page.locator("html").evaluate("() => scrollTo(0, 30)")
    drawn = page.locator(".curve").get_attribute("d")
    chat.turn("And the discount", 160_000)
    expect(page.locator(".curve")).not_to_have_attribute("d", drawn)
    assert page.locator("html").evaluate("() => scrollY") == 30
    editor.set_theme("light")
    editor.screenshot("session")

    page.get_by_role("button", name="History").click()
    expect(page.locator(".chart rect").first).to_be_visible()

    page.get_by_role("button", name="Waste").click()
    expect(page.locator("main")).to_contain_text("No waste found")
    editor.run_command("agentgauge: Analyze Session")
    expect(page.locator("h1")).to_be_visible()

    page.get_by_role("button", name="Agents").click()
    switch = page.get_by_role("switch", name="Claude hooks")
    for hooked in (True, False):
        switch.click()
        expect(switch).to_be_checked(checked=hooked)
        assert ("hooks" in read_json(home / ".claude/settings.json")) == hooked
    editor.screenshot("agents")
