"""Real sessions handed to real agents. What counts is what reaches the model's API."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.real.harness import anthropic_api, isolation, responses_api
from tests.real.harness.chat_api import Step
from tests.real.harness.gemini_qwen import Gemini, Qwen
from tests.real.harness.waiting import wait_for

GOAL = "Make the cart total right"
CORRECTION = "No, count in cents and never in floats"
OPEN_ITEM = "Round the 税 half up"
THREAD = (f"> {GOAL}", f"> {CORRECTION}", f"- [ ] {OPEN_ITEM}", "- cart.py", "End of the brief")
USAGE = anthropic_api.Usage(5, 995, 20_000, 40)


def work_in_claude(claude, terminal, project):
    chat = claude.start(terminal, ["--allowedTools", "Write"])
    write = anthropic_api.tool("Write", file_path=str(project / "cart.py"), content="total = 0\n")
    plan = anthropic_api.tool("TaskCreate", subject=OPEN_ITEM, description="Soon")
    claude.api.script += [
        anthropic_api.Reply([write], USAGE, when=GOAL),
        anthropic_api.Reply([plan], USAGE, when=write["id"]),
        anthropic_api.Reply([anthropic_api.text("It is begun.")], USAGE, when=plan["id"]),
    ]
    return _go_on(chat)


def work_in_codex(codex, chat):
    patch = "*** Begin Patch\n*** Add File: cart.py\n+total = 0\n*** End Patch"
    plan = {"plan": [{"step": OPEN_ITEM, "status": "pending"}]}
    steps = [
        responses_api.freeform("exec", f"await tools.apply_patch({json.dumps(patch)})"),
        responses_api.freeform("exec", f"await tools.update_plan({json.dumps(plan)})"),
        responses_api.say("It is begun."),
    ]
    codex.api.script = {GOAL: [responses_api.Reply([step], (20_000, 0, 40, 0)) for step in steps]}
    return _go_on(chat)


def _go_on(chat):
    chat.send(GOAL)
    chat.terminal.wait_for("It is begun.")
    chat.turn(CORRECTION, 30_000)
    chat.turn("Now look at the tax", 40_000)
    return chat


def first_request(agent, cue):
    """All the text of the first request of a conversation that has the cue."""

    def find():
        bodies = (entry for entry in agent.requests() if cue in entry)
        return next(bodies, None)

    return wait_for(find, f"No request has {cue!r}.")


def holds_the_thread(request):
    return [part for part in THREAD if part not in request] == []


def clear(chat):
    chat.send("/clear")
    wait_for(lambda: not chat.terminal.shows("Now look at the tax"), chat.terminal.screen)
    chat.terminal.wait_for(chat.agent.ready)


def test_from_claude_to_codex(machine, project, claude, codex, tmux):
    work_in_claude(claude, tmux(), project)
    text = machine.run(machine.server, "handoff", "--print", cwd=project)
    tmux().run(f"{machine.server} handoff --to codex")
    request = first_request(codex, "handoff from claude")
    assert holds_the_thread(request), request
    assert text.strip() in request


def test_from_codex_to_claude_and_on(machine, project, claude, codex, tmux):
    work_in_codex(codex, codex.start(tmux()))
    text = machine.run(machine.server, "handoff", "--print", cwd=project)
    claude.script_answer("handoff from codex", "I carry on.", 25_000)
    (terminal := tmux()).run(f"{machine.server} handoff --to claude")
    request = first_request(claude, "handoff from codex")
    assert holds_the_thread(request), request
    assert text.strip() in request
    terminal.wait_for("I carry on.")
    assert holds_the_thread(machine.run(machine.server, "handoff", "--print", cwd=project))


def test_claudes_own_command_arms_it_for_a_clear(machine, project, claude, tmux):
    machine.agentgauge("install")
    chat = work_in_claude(claude, tmux(), project)
    other = claude.start(tmux())
    other.turn("Now look at the tax of others", 20_000)
    claude.script_answer("Armed for an hour", "It is armed.", 41_000)
    chat.send("/handoff")
    chat.terminal.wait_for("It is armed.")

    clear(other)
    other.turn("A parallel prompt", 20_000)
    assert "End of the brief" not in first_request(claude, "A parallel prompt")
    clear(chat)
    chat.turn("Carry on please", 20_000)
    request = first_request(claude, "Carry on please")
    assert holds_the_thread(request), request
    assert "It is armed." not in request
    chat.turn("Now look at the tax again", 21_000)
    assert first_request(claude, "tax again").count("End of the brief") == 1
    clear(chat)
    chat.turn("A clean start", 20_000)
    assert "End of the brief" not in first_request(claude, "A clean start")


@pytest.mark.parametrize("arguments", [[], ["--no-daemon"]], ids=["background-server", "no-daemon"])
def test_codex_is_armed_for_a_clear(machine, project, codex, tmux, arguments):
    machine.agentgauge("install")
    chat = work_in_codex(codex, codex.start_and_trust_hooks(tmux(), arguments))
    machine.run(machine.server, "handoff", "--arm", cwd=project)
    codex.start(tmux(), arguments).turn("A parallel prompt", 20_000)
    assert "End of the brief" not in first_request(codex, "A parallel prompt")
    clear(chat)
    chat.turn("Carry on please", 20_000)
    request = first_request(codex, "Carry on please")
    assert holds_the_thread(request), request


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_thread_is_restated_after_a_compaction(machine, project, tmux, name, request):
    agent = request.getfixturevalue(name)
    machine.agentgauge("install")
    (machine.home / ".agentgauge/config.toml").write_text("handoff.after_compaction = true")
    if name == "claude":
        chat = work_in_claude(agent, tmux(), project)
        agent.script_answer("<summary>", "<summary>All is well.</summary>", 40_000)
    else:
        chat = work_in_codex(agent, agent.start_and_trust_hooks(tmux()))
    chat.send("/compact")
    chat.terminal.wait_for("ompacted")
    chat.turn("Carry on please", 20_000)
    sent = first_request(agent, "Carry on please").partition("just compacted")[2]
    assert [part for part in THREAD[:-1] if part not in sent] == []


@pytest.mark.parametrize("kind", [Gemini, Qwen], ids=lambda kind: kind.program)
def test_other_agents_take_it_as_their_first_prompt(machine, project, claude, tmux, kind):
    claude.run_headless(project, GOAL, 20_000)
    client = kind(machine)
    client.script(Step(20_000, 0, 9, text="I carry on."))
    (terminal := tmux()).run(f"{machine.server} handoff --to {client.program}")
    terminal.wait_for("I carry on.")
    terminal.wait_for(client.ready)
    client.close()
    text = machine.run(machine.server, "handoff", "--print", cwd=project)
    assert re.search(rf"from {client.program}:.*\n> {GOAL}", text, re.DOTALL)


def test_from_the_editor(editor, machine, project, claude, codex, tmux):
    chat = claude.start(tmux())
    chat.turn(GOAL, 80_000)
    editor.open(project)
    editor.decline_hooks()
    chat.turn(CORRECTION, 350_000)
    editor.answer("nearly out of context", "Hand Off Session")
    lens = editor.lens_link("Start Codex")
    expect(lens).to_be_visible()
    editor.screenshot("brief")
    editor.page.locator(".monaco-editor .view-lines").first.click()
    editor.page.keyboard.press("Control+End")
    editor.page.keyboard.insert_text("Also mind ${workspaceFolder}")
    editor.page.keyboard.press("Control+Home")
    lens.click()
    request = first_request(codex, "handoff from claude")
    assert (GOAL in request, "Also mind ${workspaceFolder}" in request) == (True, True)
    expect(editor.page.locator(".tab", has_text="Continue")).to_have_count(0)

    editor.picker.open()
    editor.picker.rows.filter(has_text="Claude").first.hover()
    editor.picker.rows.filter(has_text="Claude").first.get_by_label("Hand Off Session").click()
    expect(lens).to_be_visible()
    editor.run_command("agentgauge: Hand Off Session")
    editor.picker.choose("Copy")
    expect(editor.notification("Copied the brief")).to_be_visible()
    assert f"> {CORRECTION}" in editor.clipboard()


def test_a_double_click_starts_one_successor_and_spares_the_users_file(
    editor, project, claude, codex, tmux
):
    (project / "cart.py").write_text("total = 0\n")
    editor.server.configure_user({"files.autoSave": "off"})
    claude.start(tmux()).turn(GOAL, 80_000)
    claude.start(tmux()).turn("Write the post", 40_000)
    editor.open(project)
    editor.decline_hooks()
    editor.gauge.expect("Claude", "~10%")
    editor.page.get_by_role("treeitem", name="cart.py").dblclick()
    editor.page.get_by_text("total = 0").click()
    editor.page.keyboard.insert_text("  # unsaved")
    text, briefs = editor.page.locator(".editor-instance .view-lines"), editor.tab("Continue")

    def expect_only_the_users_edit():
        expect(briefs).to_have_count(0)
        editor.tab("cart.py").click()
        expect(text).to_contain_text("# unsaved")
        expect(editor.tab("cart.py")).to_contain_class("dirty")
        assert (project / "cart.py").read_text() == "total = 0\n"

    with editor.server_paused():
        for _ in range(2):
            editor.run_command("agentgauge: Hand Off Session")
            editor.expect_under_way("Writing the brief")
    expect(briefs).to_contain_text(["Write the post"])
    editor.lens_link("Copy").dblclick()
    expect_only_the_users_edit()

    # On a session's page, the command and the button both mean that session, and one brief.
    editor.run_command("agentgauge: Open Dashboard")
    editor.dashboard.locator(".card").get_by_role("button", name=GOAL).click()
    expect(editor.dashboard.locator("h1")).to_have_text(GOAL)
    editor.run_command("agentgauge: Hand Off Session")
    expect(briefs).to_contain_text([GOAL])
    expect(editor.lens("Start Codex")).to_be_visible()
    editor.page.keyboard.insert_text("Mind the tax above all.\n")
    editor.tab("Agents").click()
    editor.dashboard.get_by_role("button", name="Hand off session").dblclick()
    expect(text).to_contain_text("Mind the tax above all.")
    briefs = editor.tab("Untitled-")
    expect(briefs).to_have_count(1)

    with editor.server_paused():
        editor.lens_link("Start Codex").dblclick()
        expect(editor.lens("Starting Codex")).to_be_visible()
        editor.screenshot("starting")
        # The user's file is the active editor when the brief is closed.
        editor.tab("cart.py").click()
    assert "Mind the tax above all." in first_request(codex, "handoff from claude")
    editor.run_command("View: Toggle Panel Visibility")
    expect_only_the_users_edit()
    successors = isolation.matching(lambda p: p.name() == "node" and GOAL in p.cmdline()[-1])
    assert len(successors) == 1
    editor.tab("Agents").click()
    expect(editor.dashboard.locator("header")).to_contain_text("Handed off to Codex")
    editor.screenshot("linked")
