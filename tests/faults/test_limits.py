"""Each stated limit, under a cap on memory and on CPU time."""

import json
import sys

import pytest

from tests.support import product
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps memory")


def capped():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (256 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def grow(file, size):
    """With a hole, which takes no room on the disk."""
    with file.open("r+b") as stream:
        stream.truncate(size)


def test_a_log_and_a_line_far_larger_than_the_memory():
    log = ClaudeLog().prompt("The first goal").reply(10_000)
    grow(log.path, 2**30)
    log.raw(b"\n").prompt("The last request").reply(20_000)

    def said(*arguments):
        return run(*arguments, preexec_fn=capped).stdout

    assert "20k/200k" in said("status", "--all")
    assert json.loads(said("usage", "--json"))["total"]["requests"] == 2
    assert json.loads(said("waste", "--all", "--json"))["sessions"][0]["turns"] == 2
    assert "\n> The first goal\n" in said("handoff", log.id, "--print")


def test_a_hook_payload(home):
    (file := home / "payload").write_text('{"session_id": "a", "prompt": "')
    grow(file, 2**30)
    with file.open("rb") as payload:
        product.hook("claude", stdin=payload, preexec_fn=capped)
    assert "limit of 64 MiB" in (home / ".agentgauge/agentgauge.log").read_text()


@pytest.mark.parametrize(
    ("text", "size", "message"),
    [("{", 2**30, "limit of 8 MiB"), ('{"a":' + "[" * 2**22, 0, "limit of 200 levels")],
    ids=["size", "depth"],
)
def test_a_file_that_we_edit(home, text, size, message):
    (file := home / ".claude/settings.json").parent.mkdir()
    file.write_text(text)
    grow(file, size or len(text))
    assert message in run("install", code=1, preexec_fn=capped).stderr
    ClaudeLog().prompt().reply(20_000)
    assert "20k/200k" in run("status", "--all", preexec_fn=capped).stdout


@pytest.mark.parametrize("name", ["state/bot.json", "config.toml"])
def test_a_file_of_our_own(home, name):
    (file := home / ".agentgauge" / name).parent.mkdir(parents=True)
    file.touch()
    grow(file, 2**30)
    assert "limit of 1 MiB" in run("doctor", code=1, preexec_fn=capped).stdout


@pytest.mark.parametrize(
    "text", ["f" * 10**6, '"' + '\\"' * 500_000, "tools.a({b:" * 50_000], ids=len
)
def test_text_that_would_take_a_careless_pattern_for_ever(text):
    log = CodexLog().prompt(f"Continue: a [handoff from a:b]\n## {' ' * 20_000}x")
    log.item("custom_tool_call", name="exec", call_id="a", input=f"tools.b({{c: `{text}`}})")
    log.result(text, "a").call(key="b", cmd=text).result("Exit code: 1\nOutput:\n" + text, "b")
    for command in (["waste"], ["handoff", "--print"], ["recall", "--call", "1.2"]):
        assert run(*command, log.id, preexec_fn=capped).stdout
