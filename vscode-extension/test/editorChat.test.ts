import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { hasChat, unreadableChatsNote } from "../src/editorChat";
import { storageVariables } from "../src/editorStorage";

test("only a default participant makes the Chat view answer", () => {
  const declaring = (chatParticipants: unknown) => ({ contributes: { chatParticipants } });
  assert.equal(hasChat([{}, declaring([{ id: "docs" }, null]), declaring("none")]), false);
  assert.equal(hasChat([{}, declaring([{ id: "docs" }, { isDefault: true }])]), true);
});

test("a remote window's chats are elsewhere, except in code-server", () => {
  const note = (remoteName: string | undefined, isCodeServer: boolean, isBrowser: boolean) =>
    unreadableChatsNote({ remoteName, isCodeServer, isBrowser });
  assert.equal(note(undefined, false, false), undefined);
  assert.equal(note("localhost:8080", true, true), undefined);
  assert.match(note("ssh-remote", false, false) ?? "", /on your own machine/);
  assert.match(note("codespaces", false, true) ?? "", /in your browser/);
});

test("the server is told the user folder and the workspace's storage", () => {
  const user = join("data", "User");
  const told = (workspace?: string) =>
    storageVariables(
      join(user, "globalStorage", "ours"),
      workspace && join(user, "workspaceStorage", workspace, "ours"),
    );
  assert.deepEqual(told(), { AGENTGAUGE_EDITOR_FOLDER: user, AGENTGAUGE_EDITOR_WORKSPACE: "" });
  const names = ["9f86d081", "-5238190", "-e482379-1"];
  const workspaces = names.map((name) => told(name).AGENTGAUGE_EDITOR_WORKSPACE);
  assert.deepEqual(workspaces, ["9f86d081", "-5238190", "-e482379"]);
});
