import assert from "node:assert/strict";
import { test } from "node:test";
import { findPython } from "../src/server/python";

const STORE = "C:\\Users\\dev\\AppData\\Local\\Microsoft\\WindowsApps";
const ALIASES = [`${STORE}\\python3.exe`, `${STORE}\\python.exe`];

function find(programs: string[], recent: string[]) {
  const machine = {
    windows: true,
    home: "C:\\Users\\dev",
    path: `${STORE};C:\\Python`,
    canRun: (file: string) => programs.includes(file),
  };
  return findPython(machine, async (program) => recent.includes(program));
}

test("takes the Store's Python", async () => {
  assert.deepEqual(await find(ALIASES, ALIASES), [ALIASES[0]]);
});

test("the Store's placeholder does not hide a Python that comes later on PATH", async () => {
  const real = "C:\\Python\\python.exe";
  assert.deepEqual(await find([...ALIASES, real], [real]), [real]);
});

test("with no recent Python it asks uv for one, or says what to install", async () => {
  const uv = "C:\\Users\\dev\\.local\\bin\\uv.exe";
  assert.deepEqual((await find([...ALIASES, uv], [])).slice(0, 2), [uv, "run"]);
  await assert.rejects(find(ALIASES, []), /Python 3\.11 or later, or uv/);
});
