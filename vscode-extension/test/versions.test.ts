import assert from "node:assert/strict";
import { test } from "node:test";
import { isOlder } from "../src/server/versions";

test("compares releases by their numbers", () => {
  const servers = ["0.9.0", "0.10.0", "0.10.0rc1", "0.10.1", "1.0.0", ""];
  const older = servers.filter((server) => isOlder(server, "0.10.0"));
  assert.deepEqual(older, ["0.9.0", ""]);
});
