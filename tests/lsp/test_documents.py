"""Lenses, hovers, diagnostics and quick fixes, through the real server."""

import asyncio
from pathlib import Path

import pytest
from lsprotocol import types
from pygls import uris

from tests.support import product
from tests.support.billed import BilledSession
from tests.support.documents import PARAGRAPH, SENTENCE, checkout, measured, write
from tests.support.editor import open_editor
from tests.support.systems import not_under_wine

REFRESHES = types.ClientCapabilities(
    types.WorkspaceClientCapabilities(code_lens=types.CodeLensWorkspaceClientCapabilities(True))
)


@pytest.fixture
def shop(home):
    return checkout("C# shop")


class File:
    def __init__(self, editor, path, text=None):
        self.editor, self.client, self.uri = editor, editor.client, path.as_uri()
        self.name = types.TextDocumentIdentifier(self.uri)
        if text is not None:
            item = types.TextDocumentItem(self.uri, "markdown", 1, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, text):
        change = types.TextDocumentContentChangeWholeDocument(text)
        version = types.VersionedTextDocumentIdentifier(2, self.uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(version, [change]))

    def save(self):
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self.name))

    def close(self):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.name))

    async def lenses(self):
        return await self.editor.ask(types.TEXT_DOCUMENT_CODE_LENS, types.CodeLensParams(self.name))

    async def titles(self):
        return [lens.command.title for lens in await self.lenses()]

    async def diagnostics(self):
        async with asyncio.timeout(30):
            while (published := await self.editor.diagnostics.get()).uri != self.uri:
                pass
        return list(published.diagnostics)

    async def fixes(self, line):
        place = types.Range(types.Position(line, 0), types.Position(line, 0))
        params = types.CodeActionParams(self.name, place, types.CodeActionContext([]))
        return await self.editor.ask(types.TEXT_DOCUMENT_CODE_ACTION, params)


async def test_the_size_follows_the_typing_and_the_cost_arrives_by_itself(shop):
    BilledSession("a", shop, instructions=6000).work(20, 1000)
    async with open_editor(shop, capabilities=REFRESHES) as editor:
        file = File(editor, write(shop / "CLAUDE.md", ""), SENTENCE * 100)
        while "in 30 days" not in (before := await file.titles())[0]:
            await editor.request(types.WORKSPACE_CODE_LENS_REFRESH)
        file.type(SENTENCE * 50)
        assert before[0].startswith("~2.3k tokens in every request · $")
        assert await file.titles() == [before[0].replace("2.3k", "1.1k")]
        params = types.HoverParams(file.name, types.Position(0, 3))
        hover = await editor.ask(types.TEXT_DOCUMENT_HOVER, params)
        assert hover.contents.value.startswith("Loaded by Claude.")

        command = (await file.lenses())[0].command
        await editor.execute("openProfile", *command.arguments)
        shown = await editor.request(types.WINDOW_SHOW_DOCUMENT)
        assert "CLAUDE.md" in Path(uris.to_fs_path(shown.uri)).read_text()

        product.configure('[currency]\ncode = "EUR"\nrate = 2\nsymbol = "*€*"')
        while "$" in (title := (await file.titles())[0]):
            await editor.request(types.WORKSPACE_CODE_LENS_REFRESH)
        assert "every request · *€*0." in title
        hover = await editor.ask(types.TEXT_DOCUMENT_HOVER, params)
        assert r"cost \*€\*" in hover.contents.value


async def test_diagnostics_follow_the_open_texts_and_go_with_them(shop):
    write(shop / "docs/style.md", "")
    async with open_editor(shop) as editor:
        path = write(shop / ".claude/CLAUDE.md", "")
        main = File(editor, path, f"{PARAGRAPH}\n\f\n😀 @docs/style.md\n")
        (missing,) = await main.diagnostics()
        assert (missing.code, missing.severity) == ("missing-import", 2)
        assert missing.range == types.Range(types.Position(2, 3), types.Position(2, 17))

        # The fix is for the newest text, although the diagnostics have not caught up.
        main.type(f"{PARAGRAPH}\n\n\n@docs/style.md\n")
        (fix,) = await main.fixes(3)
        (edit,) = fix.edit.changes[main.uri]
        assert (edit.range.start, edit.new_text) == (types.Position(3, 1), "../docs/style.md")

        main.type(f"{PARAGRAPH}\n\n@../docs/style.md\n")
        while await main.diagnostics():
            pass
        unsaved = File(editor, shop / "docs/style.md", PARAGRAPH)
        (twice,) = await main.diagnostics()
        assert (twice.code, twice.severity) == ("loaded-twice", 4)
        unsaved.close()
        assert await main.diagnostics() == []


@pytest.mark.parametrize("asks_for_fixes", [False, True])
async def test_a_mended_import_gets_its_lens(shop, asks_for_fixes):
    write(shop / "style.md", SENTENCE)
    async with open_editor(shop, capabilities=REFRESHES) as editor:
        file = File(editor, write(shop / "CLAUDE.md", ""), "@gone.md")
        assert await file.diagnostics()
        file.type("@style.md")
        # An editor asks for these as the cursor moves, which has the new text checked early.
        if asks_for_fixes:
            await file.fixes(0)
        await editor.request(types.WORKSPACE_CODE_LENS_REFRESH)
        assert (await file.titles())[-1].startswith("Imports ~")


async def test_saving_a_new_file_checks_again(shop):
    async with open_editor(shop) as editor:
        main = File(editor, shop / "CLAUDE.md", "@style.md")
        assert await main.titles() == []
        write(shop / "CLAUDE.md", "@style.md")
        main.save()
        assert await main.diagnostics()
        File(editor, write(shop / "style.md", SENTENCE)).save()
        assert await main.diagnostics() == []


@not_under_wine("Wine makes no symbolic links")
async def test_a_file_that_is_also_open_through_a_link_follows_its_own_text(shop):
    (shop / "CLAUDE.md").symlink_to(write(shop / "AGENTS.md", ""))
    async with open_editor(shop) as editor:
        target, _ = File(editor, shop / "AGENTS.md", ""), File(editor, shop / "CLAUDE.md", "")
        target.type("@gone.md\n" + SENTENCE * 1000)
        assert {one.code for one in await target.diagnostics()} == {"cut", "missing-import"}
        assert (await target.titles())[0].endswith("in every request")


@pytest.mark.parametrize("text", ["\0", "x" * 2**21], ids=["binary", "huge"])
async def test_a_text_that_becomes_huge_or_binary_loses_all_and_can_come_back(shop, text):
    async with open_editor(shop) as editor:
        file = File(editor, write(shop / "CLAUDE.md", ""), "@gone.md")
        assert await file.diagnostics()
        file.type(text)
        assert (await file.titles(), await file.diagnostics()) == ([], [])
        file.type("@gone.md")
        assert await file.diagnostics()
        assert editor.messages.empty()


async def test_a_read_file_needs_no_text_and_an_imported_one_is_asked_for(shop):
    BilledSession("a", shop).read(f"{shop}/cart.py", 150_000).work(9, 9)
    measured()
    write(shop / "CLAUDE.md", "@docs/style.md")
    async with open_editor(shop, initialization_options={"registerDocuments": True}) as editor:

        async def registered():
            first = (await editor.request(types.CLIENT_REGISTER_CAPABILITY)).registrations[0]
            selector = first.register_options["documentSelector"]
            return first.method, [one.get("pattern") for one in selector]

        method, patterns = await registered()
        assert method == types.TEXT_DOCUMENT_DID_OPEN
        assert {"**/CLAUDE.md", "**/.codex/config.toml"} < set(patterns)
        assert await registered() == (types.TEXT_DOCUMENT_CODE_LENS, [None])
        (title,) = await File(editor, shop / "cart.py").titles()
        assert title.startswith("Read once in 1 session · $")
        assert await File(editor, write(shop / "docs/style.md", SENTENCE)).titles()
        assert await registered() == (types.TEXT_DOCUMENT_DID_OPEN, ["**/docs/style.md"])


async def test_each_part_can_be_turned_off(shop):
    async with open_editor(shop, capabilities=REFRESHES) as editor:
        file = File(editor, write(shop / "CLAUDE.md", ""), "@gone.md")
        servers = File(editor, write(shop / ".mcp.json", ""), '{"mcpServers": {"a": {}}}')
        assert await file.diagnostics()
        editor.configure(show={"diagnostics": False, "serverLenses": False})
        assert await file.diagnostics() == []
        assert (len(await file.titles()), await servers.titles()) == (1, [])
        editor.configure(show={"instructionLenses": False})
        assert (await file.titles(), len(await servers.titles())) == ([], 1)


async def test_a_document_that_is_no_file_gets_nothing(shop):
    async with open_editor(shop) as editor:
        params = types.CodeLensParams(types.TextDocumentIdentifier("untitled:CLAUDE.md"))
        assert not await editor.ask(types.TEXT_DOCUMENT_CODE_LENS, params)
