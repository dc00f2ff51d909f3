"""The product as a stranger first meets it."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from jsonschema import Draft202012Validator

from agentgauge import __version__
from agentgauge.cli.app import app
from tests.support import schemas
from tests.support.logs import ClaudeLog
from tests.support.product import run
from tests.support.systems import sampled_under_wine

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MANIFEST = json.loads((ROOT / "vscode-extension/package.json").read_bytes())


def commands(group=app, words=()):
    for name, command in group.commands.items():
        yield (*words, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))


def test_the_help_starts_with_three_commands_and_cuts_no_summary_short():
    text = run("--help").stdout
    listed = re.findall(r"(?m)^  ([a-z]+)  ", text)
    assert (listed[:3], sorted(listed)) == (["monitor", "usage", "profile"], sorted(app.commands))
    assert "..." not in text.partition("Start here:")[2]


def test_the_server_and_the_extension_have_one_version():
    assert run("--version", fork=False).stdout.split()[-1] == __version__ == MANIFEST["version"]


@pytest.mark.parametrize("words", [words for words, _ in commands()], ids=" ".join)
@sampled_under_wine
def test_each_command_has_help_and_each_option_is_in_the_manual(words):
    options = set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", run(*words, "--help").stdout))
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [one for one in options - {"--help", "--stdio"} if one not in manual] == []
    assert " ".join(words) in manual


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_examples_parse_and_its_links_lead_somewhere(page):
    text, known = page.read_text("utf-8"), dict(commands())
    examples = "".join(re.findall(r"(?s)```sh\n(.*?)```", text)).replace("\\\n", "")
    for line in re.findall(r"(?m)^agentgauge (.+)", examples):
        words = shlex.split(line, comments=True)
        name = max((key for key in known if tuple(words[: len(key)]) == key), key=len)
        known[name].make_parser(click.Context(known[name])).parse_args(words[len(name) :])
    prose = re.sub(r"(?s)```.*?```", "", text)
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)(?:#([^)]+))?\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"(?m)^#+ (.+)", linked.read_text("utf-8")) if anchor else []
        slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        assert not anchor or anchor in slugs, f"{target}#{anchor}"


def test_the_extensions_commands_and_settings_are_described():
    manual, given = (ROOT / "docs/extension.md").read_text("utf-8"), MANIFEST["contributes"]
    assert [one["title"] for one in given["commands"] if one["title"] not in manual] == []
    assert all(one["markdownDescription"] for one in given["configuration"]["properties"].values())


@pytest.mark.parametrize("file", sorted(ROOT.glob("schemas/*")), ids=lambda file: file.name)
def test_each_schema_is_valid(file):
    Draft202012Validator.check_schema(json.loads(file.read_bytes()))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("us", ["usage"]), ("usage --by mo", ["month", "model"]), ("install q", ["qwen", "qoder"])],
)
def test_shell_completion(typed, offered):
    asked = {"COMP_WORDS": f"agentgauge {typed}", "COMP_CWORD": str(len(typed.split()))}
    said = run(env=os.environ | asked | {"_AGENTGAUGE_COMPLETE": "bash_complete"}).stdout
    assert said.split() == [f"plain,{word}" for word in offered]


@pytest.mark.parametrize("name", schemas.NAMES)
def test_each_generated_schema_is_current(name):
    assert (schemas.FOLDER / f"{name}.schema.json").read_text() == schemas.text(name)


@pytest.mark.parametrize("words", [["status"], ["usage"], ["lsp"]], ids=" ".join)
def test_the_gauge_imports_nothing_of_the_supervisor(home, words):
    profiled = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    imported = run(*words, env=profiled, input="").stderr
    assert "agentgauge.agents" in imported
    assert not re.search(
        r"agentgauge\.(supervisor|mcp|metrics|web)|fastapi|prometheus|redis", imported
    )
    assert not (home / ".agentgauge/supervisor.db").exists()


@pytest.mark.parametrize("command", ["usage", "profile"])
def test_a_later_report_imports_nothing_slow_that_it_does_not_use(command):
    ClaudeLog().prompt().reply(20_000)
    run(command, "--json")
    words = [sys.executable, "-X", "importtime", "-m", "agentgauge", command, "--json"]
    imports = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "agentgauge.history.totals" in loaded
    slow = {"asyncio", "genai_prices", "psutil", "rich", "agentgauge.agents.claude.conversation"}
    unused = ("claude.gauge", "codex.spend", "gemini.log", "opencode.database", "pi.settings")
    slow |= {"agentgauge.cli.setup", *(f"agentgauge.agents.{name}" for name in unused)}
    slow |= {"filelock"} if command == "usage" else set()
    assert loaded & slow == set()


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["usage", "--json"], {"logging", "psutil", "rich"}),
        (["status", "--all"], {"logging", "psutil"}),
        (["lsp"], {"click", "psutil", "watchdog", "rich"}),
    ],
)
def test_a_quick_start_leaves_slow_imports_out(words, unwanted):
    ClaudeLog().prompt().reply(1000)
    run("usage")
    script = (
        "import atexit, sys; from agentgauge.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    done = subprocess.run([sys.executable, "-c", script, *words], input=b"", capture_output=True)
    loaded = set(done.stderr.decode().split())
    assert (done.returncode, "msgspec" in loaded, loaded & unwanted) == (0, True, set())
