"""Lenses and diagnostics in real editors, against what the mock API counted of real agents."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.real.harness import programs
from tests.real.harness.anthropic_api import text
from tests.real.harness.billing import Billing, count
from tests.real.harness.profiled_work import ClaudeWork, CodexWork
from tests.real.harness.responses_api import say
from tests.real.harness.waiting import TIMEOUT, wait_for
from tests.real.test_profile import prose
from tests.support.billed import BilledSession

KEPT = f"## Tests\n\n{prose('execmodel', 5000)}\n\n"
TABLE = "".join(f"| `SKU-{n * 7919}` | ${n * 13}.95 | /api/v2/item?id={n} |\n" for n in range(60))
DELETED = f"## Prices\n\n{TABLE}"
TEXT = f"# Shop\n\n{KEPT}{DELETED}"
PROBE = """
vim.cmd.edit(arg[1])
local function first()
  local found = vim.lsp.codelens.get({ bufnr = 0 })[1]
  return found and found.lens.command.title or ""
end
assert(vim.wait(TIMEOUT, function() return first():find("30 days") end), first())
io.write(first(), "\\n")
vim.api.nvim_buf_set_lines(0, -1, -1, true, { "", "@gone.md" })
assert(vim.wait(TIMEOUT, function() return vim.diagnostic.get(0)[1] end), "no diagnostic")
io.write(vim.diagnostic.get(0)[1].message, "\\n")
vim.o.hidden = true
vim.wait(TIMEOUT, function() return first() ~= "" end)
vim.lsp.codelens.run()
assert(vim.wait(TIMEOUT, function() return vim.fn.expand("%:t") == "profile.txt" end), "no profile")
"""


def title_of(lens):
    """A lens is empty for a moment while the editor replaces it."""
    return wait_for(lens.inner_text, "The lens has no text")


def tokens_in(title):
    return float(re.match(r"~([\d.]+)k", title.strip())[1]) * 1000


def run_both_agents(claude, codex, project):
    for name in ("CLAUDE.md", "AGENTS.md"):
        (project / name).write_text(TEXT)
    for work, reply in (
        (ClaudeWork(claude, project, Billing()), text("Done.")),
        (CodexWork(codex, project, "gpt-6.2-sol", Billing()), say("Done.")),
    ):
        work.start()
        work.turn("Fix the cart", [reply])
        work.close()


def test_the_lens_has_the_counted_size(machine, project, claude, codex, editor, record_property):
    run_both_agents(claude, codex, project)
    editor.open(project)
    page = editor.page
    first = editor.lens_link(re.compile("tokens.in.every.request.*30.days")).first
    for name in ("CLAUDE.md", "AGENTS.md"):
        page.locator(".explorer-folders-view").get_by_text(name).dblclick()
        expect(editor.tab(name)).to_contain_class("active")
        record_property(name, [whole := tokens_in(title_of(first)), count(TEXT)])
        assert whole == pytest.approx(count(TEXT), rel=0.15)
        title = title_of(first)
        page.keyboard.press("Control+End")
        for _ in range(DELETED.count("\n")):
            page.keyboard.press("Shift+ArrowUp")
        page.keyboard.press("Delete")
        page.keyboard.press("Control+Home")
        expect(first).not_to_have_text(title)
        record_property(name, [left := tokens_in(title_of(first)), count(KEPT)])
        assert left == pytest.approx(count(KEPT), rel=0.15)
    first.click()
    expect(editor.dashboard.locator(".frame.zoomed > button")).to_contain_text("AGENTS.md")

    manual, script = (programs.ROOT / "docs/neovim.md").read_text(), machine.folder / "probe.lua"
    snippet = re.search(r"```lua\n(.*?)```", manual, re.S)[1]
    script.write_text(snippet + PROBE.replace("TIMEOUT", str(TIMEOUT * 400)))
    machine.add_program(machine.server)
    (project / "CLAUDE.md").write_text(TEXT)
    command = [programs.neovim(), "--clean", "--headless", "-n", "-l", script, "CLAUDE.md"]
    title, problem = machine.run(*command, cwd=project).splitlines()
    assert tokens_in(title) == pytest.approx(count(TEXT), rel=0.15)
    assert problem == "gone.md does not exist, so nothing is imported here."


def test_every_kind_of_lens_in_restricted_mode(machine, project, editor):
    """docs/images/lenses.png is cut from this test's instructions-dark.png."""
    rules = "Run the tests of the part that you changed before you commit.\n" * 2
    files = {
        "CLAUDE.md": f"# Shop\n\n@docs/style.md\n@docs/Deploy.md\n\n## Tests\n\n{rules}\n"
        f"## Prices\n\n{TABLE * 5}",
        "docs/style.md": f"{prose('comparisons', 3000)}\n\n{rules}",
        "docs/deploy.md": "Deploy on Tuesdays.\n",
        "AGENTS.md": "# Shop\n" + "".join(f"- Rule {n}: keep it short.\n" for n in range(1210)),
        ".mcp.json": json.dumps({"mcpServers": {"tracker": {}, "figma": {}}}, indent=2),
        "cart.py": "ITEMS = []\n",
    }
    for name, content in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(content)
    for number in range(12):
        servers = ["tracker", "figma"]
        session = BilledSession(f"s{number}", project, servers=servers, instructions=4500)
        session.read(f"{project}/cart.py", 14_000).call("mcp__tracker__search", 900).work(60, 400)
    editor.open(project, trusted=False)
    page = editor.page

    def show(name, lens):
        page.keyboard.press("Control+p")
        page.locator(".quick-input-box input").fill(str(project / name))
        page.locator(".quick-input-list").get_by_text(name.rpartition("/")[2]).first.click()
        expect(editor.lens(re.compile(lens.replace(" ", "."))).first).to_be_visible()

    def photograph(name):
        for scheme in ("light", "dark"):
            editor.set_theme(scheme)
            editor.screenshot(f"{name}-{scheme}")

    def quick_fix(line, title):
        page.locator(".view-line", has_text=line).get_by_text(line).click()
        page.keyboard.press("Control+.")
        expect(page.locator(".action-widget").first).to_contain_text(title)
        page.keyboard.press("Enter")

    show("CLAUDE.md", "in 30 days . \\d+% of spend")
    expect(page.locator(".squiggly-warning")).to_have_count(1)
    photograph("instructions")
    quick_fix("Deploy.md", "Change to @docs/deploy.md")
    expect(editor.lens(re.compile("Imports"))).to_have_count(2)

    show("docs/style.md", "~\\d+ tokens in every request")
    page.keyboard.press("Control+a")
    page.keyboard.type("Hi")
    expect(editor.lens(re.compile("~1.token.in"))).to_be_visible()

    show("cart.py", "Read 12 times in 12 sessions")
    photograph("source")

    show(".mcp.json", "12 calls in 30 days")
    page.locator(".view-line").get_by_text('"figma"').hover()
    expect(page.locator(".monaco-hover:visible")).to_contain_text("12 Claude sessions loaded this")
    expect(page.locator(".monaco-hover:visible")).to_contain_text("Quick Fix", timeout=15000)
    photograph("servers")
    quick_fix('"figma"', "Remove figma from this file")
    expect(page.locator(".view-lines")).not_to_contain_text("figma")

    show("AGENTS.md", "tokens in every request")
    page.keyboard.press("F8")
    expect(page.locator(".marker-widget")).to_contain_text("Codex cuts this file here")
    photograph("cut")
