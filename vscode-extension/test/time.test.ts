import assert from "node:assert/strict";
import { test } from "node:test";
import { ago, duration, until } from "../src/render/time";
import { minutesFromNow, NOW } from "./samples";

test("a duration has at most two units", () => {
  const minutes = [59, 60, 150, 1440, 1565, 10_080];
  assert.deepEqual(minutes.map(duration), ["59m", "1h", "2h 30m", "1d", "1d 2h", "7d"]);
});

test("an age is never negative", () => {
  const ages = [5, -0.9, -1].map((minutes) => ago(minutesFromNow(minutes), NOW));
  assert.deepEqual(ages, ["just now", "just now", "1m ago"]);
});

test("a wait rounds up, and ends", () => {
  assert.equal(until(minutesFromNow(0.1), NOW), "1m");
  assert.equal(until(minutesFromNow(0), NOW), undefined);
});
