import * as vscode from "vscode";
import { hasChat, unreadableChatsNote } from "../editorChat";
import { Saved, type StateStore } from "../saved";
import { offer } from "./messages";

export function editorHasChat(): boolean {
  return hasChat(vscode.extensions.all.map(({ packageJSON }) => packageJSON));
}

/** Puts a text in the input of a new chat. The user sends it, and can choose a model first. */
export async function startChat(text: string): Promise<void> {
  await vscode.commands.executeCommand("workbench.action.chat.open");
  await vscode.commands.executeCommand("workbench.action.chat.newChat");
  const input = { query: text, isPartialQuery: true };
  await vscode.commands.executeCommand("workbench.action.chat.open", input);
}

/** Says once, for all windows, that a remote window's chats are on the other machine. */
export function explainUnreadableChats(globalState: StateStore): void {
  const note = unreadableChatsNote({
    remoteName: vscode.env.remoteName,
    // Its name would not tell, since whoever runs it can change that.
    isCodeServer: process.env.CODE_SERVER_PARENT_PID !== undefined,
    isBrowser: vscode.env.uiKind === vscode.UIKind.Web,
  });
  const wasSaid = new Saved(globalState, "unreadableChatsExplained", false);
  if (note && !wasSaid.value && editorHasChat()) {
    wasSaid.value = true;
    // Without a button, the editor shows only the message's first line.
    void offer("information", note, "OK");
  }
}
