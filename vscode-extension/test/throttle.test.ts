import assert from "node:assert/strict";
import { test } from "node:test";
import { Throttle } from "../src/throttle";

test("lets one event through at once, and steady ones once in each period", () => {
  const throttle = new Throttle(3000);
  const passed = [0, 1, 2999, 3000, 4000, 5999, 6500].filter((now) => throttle.allows(now));
  assert.deepEqual(passed, [0, 3000, 6500]);
});
