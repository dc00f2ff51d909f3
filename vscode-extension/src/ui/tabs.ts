import * as vscode from "vscode";
import type { TabFacts } from "../panelTabs";

const GROUPS = ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth"];

export function tabsWhere(wanted: (facts: TabFacts) => boolean): vscode.Tab[] {
  const all = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return all.filter((tab) => wanted(factsOf(tab)));
}

function factsOf({ label, input }: vscode.Tab): TabFacts {
  if (input instanceof vscode.TabInputCustom) {
    return { label, viewType: input.viewType, path: input.uri.path };
  }
  return input instanceof vscode.TabInputWebview ? { label, viewType: input.viewType } : { label };
}

/** Shows one of these tabs. If the user is in one already, it shows the next. */
export async function showOneOf(tabs: vscode.Tab[]): Promise<boolean> {
  const current = tabs.findIndex((tab) => tab.isActive && tab.group.isActive);
  const tab = tabs[(current + 1) % tabs.length];
  // The API cannot show another extension's tab, and these commands reach eight groups.
  const group = tab && GROUPS[tab.group.viewColumn - 1];
  if (!tab || !group) {
    return false;
  }
  const index = tab.group.tabs.indexOf(tab);
  await vscode.commands.executeCommand(`workbench.action.focus${group}EditorGroup`);
  await vscode.commands.executeCommand("workbench.action.openEditorAtIndex", index);
  return true;
}
