"""The pet in running servers, and the window's refusals. tests/real has the window itself."""

import asyncio
import subprocess
import sys

import psutil
import pytest

from agentgauge.cli import pet_window
from agentgauge.model.errors import UserError
from agentgauge.pet import state_file
from agentgauge.system import paths
from tests.support.editor import open_editor
from tests.support.logs import CodexLog
from tests.support.pages import main_text, text_of
from tests.support.product import configure, valid

WHILE_OFF = """
import asyncio, sys, time
from agentgauge.cli import app
from agentgauge.lsp import methods
from agentgauge.system import paths

async def main():
    server = methods.GaugeServer()
    server.protocol.notify = lambda *_: None
    server.read_client_options(None, {"petView": True})
    services, loop = server.services, asyncio.get_running_loop()

    def check():
        services.refresh()
        services._on_check()
        modules = [name for name in sys.modules if ".pet" in name or "tkinter" in name]
        return sorted(modules), len(services._observers), len(loop._scheduled)

    modules, observers, timers = check()
    assert modules == [], modules
    assert not list(paths.home().rglob("*pet*"))
    paths.settings_file().write_text("pet.enabled = true")
    assert check()[1:] == (observers + 1, timers)
    paths.settings_file().write_text("")
    assert check()[1:] == (observers, timers)
    print("checked")

asyncio.run(main())
"""


def test_while_off_it_costs_no_import_file_observer_or_timer():
    configure("")
    done = subprocess.run([sys.executable, "-c", WHILE_OFF], capture_output=True, text=True)
    assert done.stdout.strip() == "checked", done.stderr


async def view_showing(editor, words):
    async with asyncio.timeout(30):
        while True:
            html = valid("pet-view", await editor.pets.get())["html"]
            if html is words or (html and words and words in main_text(html)):
                return html


async def test_two_windows_share_a_pet_that_outlives_a_kill_and_is_turned_on_and_off(tmp_path):
    configure("[pet]\nworking_per_minute = 0\nresting_per_minute = 0\n")
    log = CodexLog(1, "/elsewhere").prompt().count(20_000)
    options = {"initialization_options": {"petView": True}}
    async with open_editor(tmp_path, **options) as second:
        async with open_editor(tmp_path / "home", stays_up=False, **options) as first:
            assert "The pet is off" in await text_of(first, "Turn the pet on", view="pet")
            assert first.pets.empty()
            assert await first.execute("setPet", {"enabled": True}) == {
                "messages": [],
                "faults": [],
            }
            for editor in first, second:
                await view_showing(editor, "1 working · 0 waiting 0 of 300 energy")
            log.done()
            pages = [await view_showing(one, "0 waiting 30 of") for one in (first, second)]
            assert pages[0] == pages[1]
            psutil.Process(first.pid).kill()
        log.turn(30_000)
        await view_showing(second, "60 of 300")
        refusal = await second.execute("setPet", {"level_2_at": 5000})
        assert "must be above pet.level_2_at" in refusal["faults"][0]
        await second.execute("setPet", {"level_2_at": 50})
        await view_showing(second, "Sprout, level 2")
        await second.execute("setPet", {"enabled": False, "level_2_at": 300})
        await view_showing(second, None)
    assert (state_file.read().energy, state_file.read().level) == (60, 2)


def test_with_no_tk_one_sentence_says_so_and_the_pet_stays_off(monkeypatch):
    monkeypatch.setitem(sys.modules, "tkinter", None)
    with pytest.raises(UserError, match=r"^The pet's window needs Tk[^.\n]+\.$"):
        pet_window.show()
    assert not paths.home().exists()


@pytest.mark.skipif(sys.platform != "linux", reason="Only X11 can be without a display.")
def test_with_no_display_one_sentence_says_so_and_the_pet_stays_off():
    pytest.importorskip("tkinter")
    with pytest.raises(UserError, match=r"^The pet's window cannot open: no display[^.\n]+\.$"):
        pet_window.show()
    assert not paths.home().exists()
