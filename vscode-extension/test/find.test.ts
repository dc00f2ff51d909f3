import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { findServer, type Machine, thisMachine } from "../src/server/find";

const INSTALLED = "/home/dev/.local/bin/agentgauge";

function machine(programs: string[], changes: Partial<Machine> = {}): Machine {
  const canRun = (file: string) => programs.includes(file);
  return { windows: false, home: "/home/dev", path: "/bin:/opt/bin", canRun, ...changes };
}

test("tries the setting, then PATH, then the user's bin folder", () => {
  const all = machine(["/custom/gauge", "/opt/bin/agentgauge", INSTALLED]);
  assert.deepEqual(findServer("/custom/gauge", all), { command: "/custom/gauge" });
  assert.deepEqual(findServer("", all), { command: "/opt/bin/agentgauge" });
  assert.deepEqual(findServer("", machine([INSTALLED])), { command: INSTALLED });
});

test("expands ~ in the setting", () => {
  const found = findServer("~/.local/bin/agentgauge", machine([INSTALLED]));
  assert.deepEqual(found, { command: INSTALLED });
});

test("names a wrong setting instead of passing over it", () => {
  const found = findServer("/gone", machine([INSTALLED]));
  assert.match("problem" in found ? found.problem : "", /agentgauge\.serverPath.*\/gone/);
});

test("never runs a relative path", () => {
  const inRepository = machine(["agentgauge", "bin/agentgauge"], { path: ":.:bin" });
  assert.ok("problem" in findServer("", inRepository));
  assert.ok("problem" in findServer("bin/agentgauge", inRepository));
});

test("finds the .exe on Windows", () => {
  const windows = { windows: true, home: "C:\\Users\\dev", path: 'C:\\Windows;"D:\\My Tools"' };
  for (const command of [
    "D:\\My Tools\\agentgauge.exe",
    "C:\\Users\\dev\\.local\\bin\\agentgauge.exe",
  ]) {
    assert.deepEqual(findServer("", machine([command], windows)), { command });
  }
});

test("a folder or a missing file is not a program", () => {
  const files = [process.execPath, __dirname, `${__filename}.gone`];
  assert.deepEqual(files.map(thisMachine().canRun), [true, false, false]);
});

test("on Windows, a file that only lstat can examine is the Store's alias", (context) => {
  for (const code of ["EACCES", "UNKNOWN"]) {
    context.mock.method(fs, "statSync", () => {
      throw Object.assign(new Error(code), { code });
    });
    const files = [process.execPath, __dirname, `${__filename}.gone`];
    assert.deepEqual(files.map(thisMachine(true).canRun), [true, false, false]);
    assert.deepEqual(files.map(thisMachine(false).canRun), [false, false, false]);
  }
});
