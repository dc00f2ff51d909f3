import assert from "node:assert/strict";
import { test } from "node:test";
import { asLabel, asMarkdown, asMessage, shorten } from "../src/render/escape";

test("a label reads the same but holds no icon", () => {
  const label = asLabel("echo $(date) \\$(zap)");
  assert.ok(!label.includes("$("));
  assert.equal(label.replaceAll("\u2060", ""), "echo $(date) \\$(zap)");
});

test("a label is one line that reads one way", () => {
  assert.equal(asLabel("a\r\nb\u001bc\u202ed\u2028e"), "a b c d e");
});

test("a message reads the same but holds no link", () => {
  const message = asMessage("in /tmp/[a](command:quit)");
  assert.ok(!message.includes("]("));
  assert.equal(message.replaceAll("\u2060", ""), "in /tmp/[a](command:quit)");
});

test("Markdown keeps letters of any script and no punctuation", () => {
  assert.equal(asMarkdown("    购物车 é *a* &lt;"), "购物车 é &#42;a&#42; &#38;lt&#59;");
});

test("shortening never splits a character", () => {
  assert.equal(shorten("🛒🛒🛒🛒", 3), "🛒🛒…");
  assert.equal(shorten("🛒🛒🛒", 3), "🛒🛒🛒");
});
