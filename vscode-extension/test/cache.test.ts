import assert from "node:assert/strict";
import { test } from "node:test";
import { cacheNote, nextToGoCold } from "../src/render/cache";
import { minutesFromNow, NOW, session } from "./samples";

const resting = (minutes: number, rewarmCostUsd: number | null = null) =>
  session({ state: "idle", cacheExpiresAt: minutesFromNow(minutes), rewarmCostUsd });

test("a resting session says when its cache goes cold and what that costs", () => {
  assert.equal(cacheNote(resting(3, 0.524), NOW), "goes cold in 3m · $0.52 to rewarm");
  assert.equal(cacheNote(resting(-1), NOW), "is cold");
  assert.equal(cacheNote(session({ cacheExpiresAt: minutesFromNow(3) }), NOW), undefined);
});

test("the next to go cold is the soonest that is still warm", () => {
  const sessions = [resting(50), resting(-1), resting(2), session()];
  assert.equal(nextToGoCold(sessions, NOW), sessions[2]);
});
