"""VS Code itself writes the journal of a chat, in which a stand-in answers for Copilot."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.real.harness import code_server
from tests.real.harness.chat_view import ChatView
from tests.real.harness.panels import package_stand_ins
from tests.real.harness.waiting import wait_for

DEPLOY = {"name": "stand_in_deploy", "input": {"target": "staging"}}


@pytest.fixture(scope="module")
def extensions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editor")
    return code_server.install_extension(folder, *package_stand_ins(folder, ["chat"]))


def tooltip_with(editor, text):
    """Hovers anew each time, because the spend comes after the gauge and can close its tooltip."""

    def shown():
        return " ".join(" ".join(editor.gauge.tooltip().all_text_contents()).split())

    return wait_for(lambda: text in (found := shown()) and found, shown)


def test_a_chat_is_measured_handed_off_and_found_again(editor, machine, project):
    chat = ChatView(editor, machine)
    editor.open(project)
    chat.wait_for_model()
    rounds = {"text": "Deploying.", "calls": [DEPLOY]}, {"text": "The shop is live."}
    chat.send("Ship the shop", *rounds, promptTokens=40_000, outputTokens=1600)
    expect(chat.button("Allow")).to_be_visible()
    chat.save()
    editor.gauge.expect_spoken("Copilot Chat, needs permission")
    tooltip_with(editor, "Deploying to staging")
    editor.screenshot("waiting")
    chat.button("Allow").click()

    expect(chat.view.get_by_label(re.compile(r"Context window usage: 26%"))).to_be_visible()
    chat.expect("The shop is live.")
    chat.save()
    editor.gauge.expect("Copilot Chat", "26%")
    tooltip = tooltip_with(editor, "1 request · partial")
    assert "41,600 of 160,000 tokens" in tooltip
    assert re.search(r"As of.*the editor saves a chat", tooltip)
    editor.screenshot("tooltip")
    # The wait raised no alert, and nothing has said that this window's chats are elsewhere.
    bell = editor.page.locator('[id="status.notifications"]')
    expect(bell.locator(".codicon-bell")).to_be_visible()

    # A command outside the editor finds its unusual folder, and the chat's project, too.
    [session] = machine.sessions()
    assert (session["project"], session["state"]) == (str(project), "idle")
    usage = json.loads(machine.agentgauge("usage", "--json"))
    assert (usage["total"]["inputTokens"], usage["total"]["outputTokens"]) == (40_000, 1600)
    assert {one["kind"]: one["count"] for one in usage["omissions"]} == {"round": 1, "cache": 1}

    editor.run_command("agentgauge: Hand Off Session")
    # The pointer would rest on the brief's tab, whose tooltip covers the lens.
    editor.page.mouse.move(0, 0)
    expect(editor.lens("New Chat")).to_be_visible()
    editor.screenshot("brief")
    editor.lens_link("New Chat").click()
    expect(chat.view.get_by_text("The shop is live.", exact=True)).to_have_count(0)
    expect(chat.input).not_to_have_text(re.compile(r"^\s*$"))
    # The brief's tab closes last, and must leave the keyboard in the chat.
    expect(editor.page.locator(".tabs-container .tab")).to_have_count(0)
    editor.page.keyboard.press("Enter")
    chat.expect("[handoff from")
    chat.expect("Done.")

    editor.picker.open()
    editor.picker.press("26%", "Go to Session")
    expect(editor.page.locator(".editor-group-container")).to_contain_text("The shop is live.")
