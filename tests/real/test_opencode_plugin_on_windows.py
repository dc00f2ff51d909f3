"""How the plugin starts the hook, in a Node that is told which system it is on."""

import json

import pytest

from agentgauge.agents.opencode.hooks import OpencodeHooks

# It exits as soon as the plugin lets it, and says how many hooks had ended by then.
SCRIPT = """
import childProcess from "node:child_process";
import { syncBuiltinESMExports } from "node:module";

const [platform, major] = process.argv.slice(2);
const spawn = childProcess.spawn;
const seen = { ended: 0 };
childProcess.spawn = (program, words, options) => {
  Object.assign(seen, { detached: options.detached, hidden: options.windowsHide });
  return spawn(program, words, options).on("exit", () => seen.ended++);
};
syncBuiltinESMExports();
Object.defineProperty(process, "platform", { value: platform });
const plugin = (await import("./plugin.mjs")).default;

if (major === "1") {
  const hooks = await plugin.server({ directory: "/shop" });
  await hooks["chat.params"]({ sessionID: "abc" });
  await hooks.dispose();
} else {
  const stop = await new Promise((resolve) => {
    async function* subscribe() {
      yield { type: "permission.asked", data: { sessionID: "abc", id: "1" } };
      resolve(cleanUp);
    }
    const cleanUp = plugin.setup({ event: { subscribe } });
  });
  await stop();
}
console.log(JSON.stringify(seen));
process.exit();
"""


@pytest.mark.parametrize("major", ["1", "2"])
@pytest.mark.parametrize(
    ("platform", "detached", "ended"), [("win32", False, 1), ("linux", True, 0)]
)
def test_on_windows_the_hook_is_hidden_and_outlasted(machine, platform, detached, ended, major):
    machine.add_program(machine.hook)
    (machine.home / "plugin.mjs").write_text(OpencodeHooks().plugin().template.read_text())
    (machine.home / "host.mjs").write_text(SCRIPT)
    seen = json.loads(machine.run("node", "host.mjs", platform, major))
    assert seen == {"detached": detached, "hidden": True, "ended": ended}
