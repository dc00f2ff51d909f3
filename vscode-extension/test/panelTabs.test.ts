import assert from "node:assert/strict";
import { test } from "node:test";
import { showsSession } from "../src/panelTabs";

const viewType = "mainThreadWebview-claudeVSCodePanel";
const claude = (...tabTitles: string[]) => ({
  tabType: "claudeVSCodePanel",
  tabTitles,
  sideBar: [],
});

test("knows a tab by any of the session's titles, whole or cut", () => {
  const panel = claude("Cart totals", "Fix the cart, which forgets the tax", "Add the…");
  const shows = (label: string) => showsSession({ label, viewType }, panel);
  for (const label of [
    "Cart totals",
    "Fix the cart, which forg…",
    "Fix the\ncart, …",
    "Add the tip",
  ]) {
    assert.ok(shows(label), label);
  }
  for (const label of ["Cart", "Fix the cart", "Cart totals 2", "Claude Code", "…", ""]) {
    assert.ok(!shows(label), label);
  }
});

test("another kind of tab with the same title is not the session's", () => {
  for (const other of [undefined, "mainThreadWebview-claudePlanPreview"]) {
    assert.ok(!showsSession({ label: "Cart", viewType: other }, claude("Cart")));
  }
});

test("where a tab's resource names the session, its title does not count", () => {
  const panel = { tabType: "chatgpt.conversationEditor", tabPath: "/local/a", sideBar: [] };
  const shows = (path: string) =>
    showsSession({ label: "a", viewType: panel.tabType, path }, panel);
  assert.deepEqual(["/local/a", "/local/ab"].map(shows), [true, false]);
});
