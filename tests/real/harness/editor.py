"""The editor's window, as a user sees it."""

import re
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from tests.real.harness import isolation
from tests.real.harness.terminals import PROMPT, EditorTerminal
from tests.real.harness.waiting import wait_for


class Editor:
    def __init__(self, page, server, output):
        self.page = page
        self.server = server
        self.gauge = Gauge(page)
        self.picker = Picker(page)
        self.notifications = page.locator(".notification-list-item")
        self.dashboard = page.frame_locator("iframe.webview.ready").frame_locator("#active-frame")
        self._output = output

    def open(self, folder, trusted=True):
        """Agents' fixtures must be set up by now: the editor takes the environment as it is."""
        self.page.goto(f"{self.server.start(trusted)}/?{urlencode({'folder': folder})}")
        if not trusted:
            self.page.get_by_role("button", name=re.compile("No, I don't")).click()
        expect(self.page.locator(".explorer-folders-view")).to_be_visible()

    def reload(self):
        self.page.reload()
        expect(self.page.locator(".explorer-folders-view")).to_be_visible()

    def reload_window(self):
        """Unlike the browser's reload, the editor's own waits until its state is saved."""
        with self.page.expect_event("load"):
            self.run_command("Developer: Reload Window")
        expect(self.page.locator(".explorer-folders-view")).to_be_visible()

    def tab(self, text):
        return self.page.locator(".tabs-container .tab", has_text=text)

    def lens(self, text):
        return self.page.locator(".codelens-decoration").get_by_text(text)

    def lens_link(self, text):
        """For a click: until it has new lenses, the editor shows the last ones as plain text."""
        return self.lens(text).and_(self.page.get_by_role("button"))

    def expect_under_way(self, text):
        expect(self.page.locator(".statusbar")).to_contain_text(text)

    @contextmanager
    def server_paused(self):
        """Whatever the user does meanwhile stays under way, however fast the machine is."""
        (server := self.language_server()).suspend()
        try:
            yield
        finally:
            server.resume()

    def notification(self, text):
        return self.notifications.filter(has_text=text)

    @contextmanager
    def notification_list(self, holding):
        """A toast goes after some seconds, but the list keeps it until it is answered."""
        centre = self.page.locator(".notifications-center")
        listed = centre.locator(".notification-list-item")

        def look():
            # It closes by itself with its last notification, also one of the editor's own.
            if not centre.is_visible():
                self.page.locator('[id="status.notifications"]').click()
                self.page.wait_for_timeout(500)
            return listed.filter(has_text=holding).first.is_visible()

        wait_for(look, lambda: f"No {holding!r} in {listed.all_inner_texts()}")
        yield listed
        if centre.is_visible():
            centre.get_by_label("Hide Notifications").click()

    def answer(self, text, button):
        with self.notification_list(text) as listed:
            listed.filter(has_text=text).get_by_role("button", name=button).click()
            expect(listed.filter(has_text=text)).to_have_count(0)

    def decline_hooks(self):
        """Agents that are first seen at different moments get an offer each."""
        with self.notification_list(text := "Add agentgauge's hooks") as listed:
            while (offers := listed.filter(has_text=text)).count():
                question = re.search(rf"{text}.*?\?", offers.first.text_content())[0]
                offer = listed.filter(has_text=question)
                offer.get_by_role("button", name="No Thanks").click()
                expect(offer).to_have_count(0)

    def language_server(self):
        def find():
            found = isolation.matching(lambda process: process.cmdline()[-1:] == ["lsp"])
            # A child that it has only just forked has the same command line.
            return found if len(found) == 1 else None

        [process] = wait_for(find, "No language server runs.")
        return process

    def run_command(self, title):
        def run():
            # An open palette does not learn of commands that the editor registers as it starts.
            with suppress(PlaywrightTimeout):
                self.page.keyboard.press("F1")
                self.page.locator(".quick-input-box input").fill(f">{title}", timeout=5000)
                row = self.page.locator(".quick-input-list").get_by_text(title, exact=True).first
                row.wait_for(timeout=5000)
                return row
            self.page.keyboard.press("Escape")
            return None

        wait_for(run, f"There is no command {title!r}.").click()

    def new_terminal(self):
        shown = self.page.locator(".terminal-wrapper.active")
        # Marks the terminals that there are, to tell the new one from them.
        shown.evaluate_all("all => all.forEach(one => one.dataset.old = 'yes')")
        self.run_command("Terminal: Create New Terminal")
        expect(shown.and_(self.page.locator(":not([data-old])"))).to_contain_text(PROMPT)
        return self.shown_terminal()

    def shown_terminal(self):
        return EditorTerminal(self.page)

    def set_theme(self, scheme):
        """Takes "light" or "dark"."""
        self.page.emulate_media(color_scheme=scheme)
        kind = {"light": "vs", "dark": "vs-dark"}[scheme]
        expect(self.page.locator(".monaco-workbench")).to_contain_class(kind)

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def screenshot(self, name, *around, margin=12):
        """Of the window, or of just enough of it to hold these elements."""
        clip = None
        if boxes := [element.bounding_box() for element in around]:
            x, y = (min(box[axis] for box in boxes) - margin for axis in "xy")
            right = max(box["x"] + box["width"] for box in boxes) + margin
            bottom = max(box["y"] + box["height"] for box in boxes) + margin
            clip = {"x": x, "y": y, "width": right - x, "height": bottom - y}
        no_watermark = ".editor-group-watermark { visibility: hidden }"
        self.page.screenshot(path=self._output / f"{name}.png", clip=clip, style=no_watermark)


class Gauge:
    def __init__(self, page):
        self._page = page
        self.item = page.locator('[id="agentgauge.agentgauge.gauge"]')

    def expect(self, agent, percent):
        text = rf"^\s*{agent} [━─]+ {re.escape(percent)}"
        expect(self.item).to_have_text(re.compile(text))

    def expect_state(self, icon, spoken):
        expect(self.item.locator(".codicon").first).to_contain_class(f"codicon-{icon}")
        self.expect_spoken(f", {spoken},")

    def expect_spoken(self, words):
        expect(self.item).to_have_attribute("aria-label", re.compile(re.escape(words)))

    def expect_pinned(self, pinned=True):
        expect(self.item.locator(".codicon-pinned")).to_have_count(int(pinned))

    def expect_colour(self, kind):
        """Takes "warning", "error" or None."""
        if kind:
            expect(self.item).to_contain_class(f"{kind}-kind")
        else:
            expect(self.item).not_to_have_class(re.compile("(warning|error)-kind"))

    def tooltip(self):
        tooltip = self._page.locator(".monaco-hover:visible")

        def hover():
            # A hover is lost if the item moves or changes under the pointer.
            self._page.mouse.move(0, 0)
            self.item.hover()
            self._page.wait_for_timeout(1000)
            return tooltip.count()

        wait_for(hover, "The gauge shows no tooltip.")
        return tooltip


class Picker:
    def __init__(self, page):
        self._page = page
        self.widget = page.locator(".quick-input-widget")
        self.rows = self.widget.locator(".monaco-list-row")

    def open(self):
        Gauge(self._page).item.click()
        expect(self.row("Follow the latest session")).to_be_visible()

    def close(self):
        self.widget.locator(".quick-input-box input").press("Escape")
        expect(self.widget).to_be_hidden()

    def row(self, text):
        return self.rows.filter(has_text=text)

    def choose(self, text):
        """By keyboard: filters the list down to one row and presses Enter."""
        field = self.widget.locator(".quick-input-box input")
        expect(self.row(text)).to_be_visible()
        field.fill(text)
        expect(self.rows).to_have_count(1)
        field.press("Enter")

    def press(self, text, button):
        """Clicks one of a row's buttons, which show under the pointer."""
        self.row(text).hover()
        self.row(text).get_by_label(button).click()
        expect(self.widget).to_be_hidden()
