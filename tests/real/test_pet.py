"""The pet's window under Xvfb, its view in the editor, and its form in the dashboard."""

import json
import signal
import subprocess
import sys

from playwright.sync_api import expect

from agentgauge.config import settings
from agentgauge.system import paths
from tests.real.harness.desktop import Desktop
from tests.real.harness.sessions_view import SessionsView
from tests.real.harness.waiting import TIMEOUT, wait_for
from tests.support.logs import CodexLog
from tests.support.product import configure
from tests.support.serving import serving

STEADY = "[pet]\nworking_per_minute = 0\nwaiting_per_minute = 0\nresting_per_minute = 0\n"
PET = "^agentgauge pet"
IN_SIDE_BAR = '[src*="purpose=webviewView"]'
COVER = """
import tkinter
root = tkinter.Tk()
root.title("cover")
root.geometry("800x600+0+0")
root.mainloop()
"""


def start_pet(machine):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([machine.server, "pet"], env=machine.env, **pipes)


def last_words(process):
    said = process.communicate(timeout=TIMEOUT)[0]
    assert process.returncode == 0, said
    return said


def choose(desktop, entries_from_the_end):
    menu = desktop.window("^!menu$")
    height = desktop.box(menu)[3]
    # The menu has five entries of one height, and a thin separator.
    y = int(height - (entries_from_the_end + 0.5) * height / 5.3)
    desktop.do("mousemove", "--window", menu, 30, y, "mousemove_relative", 2, 0, "click", 1)


def test_the_window(machine):
    configure(STEADY)
    desktop = Desktop(machine, 800, 600)
    log = CodexLog(1).prompt().count(20_000)
    CodexLog(2, "/other").prompt().call("request_user_input")
    pet = start_pet(machine)
    window = desktop.window(f"{PET}: waiting, 1 working, 1 waiting")
    assert desktop.box(window) == (624, 398, 96, 122)
    assert "already open" in last_words(start_pet(machine))
    assert desktop.windows(PET) == [window]

    log.done()
    desktop.window(f"{PET}: waiting, 0 working, 1 waiting")
    assert json.loads(machine.agentgauge("pet", "--json"))["energy"] == 30

    desktop.do("mousemove", 670, 440, "mousedown", 1, "mousemove", 246, 142, "mouseup", 1)
    desktop.expect_at(window, 200, 100)
    subprocess.Popen([sys.executable, "-c", COVER], env=machine.env)
    desktop.window("^cover$")
    wait_for(lambda: desktop.window_at(246, 142) == window, "The pet stays covered.")

    desktop.do("click", 3)
    choose(desktop, 2)
    wait_for(lambda: not settings.load()[0].pet.animate, "Keep still was not saved.")
    desktop.do("mousemove", 212, 108, "click", 1)
    choose(desktop, 0)
    assert last_words(pet) == "agentgauge: The pet is on. To turn it off, right-click it.\n"
    assert desktop.windows(PET) == []
    assert settings.load()[0].pet.enabled

    pet = start_pet(machine)
    assert desktop.box(desktop.window(PET))[:2] == (200, 100)
    pet.send_signal(signal.SIGINT)
    assert last_words(pet) == ""

    (paths.home() / "pet-window.json").write_text('{"version": 1, "x": 2500, "y": 100}')
    pet = start_pet(machine)
    assert desktop.box(desktop.window(PET))[:2] == (704, 100)
    desktop.do("mousemove", 750, 140, "click", 3)
    choose(desktop, 1)
    assert last_words(pet) == ""
    assert not settings.load()[0].pet.enabled


def webview(page, which):
    return page.frame_locator(f"iframe.webview.ready{which}").frame_locator("#active-frame")


def test_the_view_and_the_form(editor, project):
    configure(f"# Mine\n{STEADY}")
    (paths.home() / "pet.json").write_text('{"version": 1, "energy": 880, "level": 2}')
    log = CodexLog(1, project).prompt().count(20_000)
    editor.open(project)
    sessions, page = SessionsView(editor.page), editor.page
    sessions.icon.click()
    expect(sessions.row("Fix the cart").first).to_be_visible()
    header = sessions.side_bar.locator(".pane-header", has_text="Pet")
    expect(header).to_have_count(0)

    editor.run_command("agentgauge: Show Pet")
    view, form = webview(page, IN_SIDE_BAR), webview(page, f":not({IN_SIDE_BAR})")
    expect(view.locator("main")).to_contain_text("1 working · 0 waiting")
    expect(view.get_by_role("img", name="Sprout, working")).to_be_visible()
    first_frame = view.locator(".pet-picture g").first
    expect(first_frame).to_have_css("animation-name", "none")
    page.emulate_media(reduced_motion="no-preference")
    expect(first_frame).to_have_css("animation-name", "pet-frames")
    page.emulate_media(reduced_motion="reduce")
    log.done()
    expect(view.get_by_role("img", name="Bud, resting")).to_be_visible()

    header.hover()
    header.get_by_role("button", name="Open Pet Settings").click()
    form.get_by_label("Level 4").fill("500")
    form.get_by_role("button", name="Save").click()
    expect(form.locator("#pet-settings .fault")).to_contain_text("(500) must be above")
    form.get_by_label("Level 4").fill("1500")
    form.get_by_role("button", name="Save").click()
    expect(view.locator("main")).to_contain_text("910 of 1,500 energy")
    written = f"# Mine\n{STEADY}enabled = true\nlevel_4_at = 1500\n"
    assert paths.settings_file().read_text() == written
    editor.screenshot("dark")
    editor.set_theme("light")
    expect(view.locator("body")).to_contain_class("vscode-light")
    editor.screenshot("light")
    page.emulate_media(color_scheme="dark", forced_colors="active")
    expect(view.locator("body")).to_contain_class("vscode-high-contrast")
    editor.screenshot("high-contrast")

    form.get_by_role("button", name="Turn the pet off").click()
    expect(header).to_have_count(0)
    form.get_by_role("button", name="Turn the pet on").click()
    expect(view.locator("main")).to_contain_text("Bud, level 3")


def test_the_form_in_a_browser(browser, machine, output):
    with serving(env=machine.env) as server, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.link}#view=pet")
        page.get_by_role("button", name="Turn the pet on").click()
        expect(page.locator(".pet")).to_contain_text("Resting")
        page.get_by_label("For a finished turn").fill("12.5")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#outcome")).to_contain_text("Saved")
        assert paths.settings_file().read_text() == "[pet]\nenabled = true\nfinished_turn = 12.5\n"
        page.screenshot(path=output / "form.png", full_page=True)
