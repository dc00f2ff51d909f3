"""VS Code's own Chat view, answered by the stand-in participant in `stand_in_extensions/`."""

from playwright.sync_api import expect

from tests.real.harness.machine import update_json

_LOSE_AND_REGAIN_FOCUS = """() => {
    document.hasFocus = () => false;
    document.dispatchEvent(new Event("visibilitychange"));
    delete document.hasFocus;
    document.dispatchEvent(new Event("visibilitychange"));
}"""


class ChatView:
    def __init__(self, editor, machine):
        self._editor = editor
        self._scripts = machine.folder / "chat-scripts.json"
        update_json(self._scripts, {})
        machine.env["STAND_IN_CHAT"] = str(self._scripts)
        # The view opens with the window, since its command is registered only much later.
        editor.server.configure_user(
            {
                "chat.disableAIFeatures": False,
                "workbench.secondarySideBar.defaultVisibility": "visible",
            }
        )
        self.view = editor.page.locator(".part.auxiliarybar")
        self.input = self.view.locator(".interactive-input-editor")

    def wait_for_model(self):
        expect(self.view).to_contain_text("Stand-in Sonnet")

    def send(self, prompt, *rounds, **script):
        update_json(self._scripts, {prompt: {"rounds": rounds, **script}})
        self.input.click()
        self._editor.page.keyboard.type(prompt)
        self._editor.page.keyboard.press("Enter")

    def expect(self, text):
        expect(self.view).to_contain_text(text)

    def button(self, name):
        return self.view.get_by_role("button", name=name).first

    def save(self):
        """The editor saves at once when it loses the focus, and otherwise only when it is idle."""
        self._editor.page.evaluate(_LOSE_AND_REGAIN_FOCUS)
