import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { isOfPanel, showsSession } from "../panelTabs";
import type { Destination, Panel } from "../protocol";
import { asLabel } from "../render/escape";
import { offer, reportingErrors } from "./messages";
import { showOneOf, tabsWhere } from "./tabs";

const POLL_MS = 1000;
/** A session that has no process after this many polls did not open, and may be tried again. */
const MOST_POLLS = 60;
const HINT_MS = 10_000;

type Reopen = Extract<Destination, { kind: "reopen" }>;

/** Shows sessions in the agents' own extensions. Each method returns whether it could. */
export class AgentPanels {
  /** These commands have been run, and their sessions do not show as running yet. */
  private readonly opening = new Set<string>();

  /** Shows a running session, by ways that cannot start a second client on it. */
  async reveal(panel: Panel, message: string): Promise<boolean> {
    if ((await showTab(panel)) || (await followLink(panel))) {
      return true;
    }
    if (tabsWhere((tab) => isOfPanel(tab, panel)).length > 0) {
      // It may be in a tab under another title, and a side bar that starts now could load it too.
      void reportingErrors(() => offerSideBar(panel, message));
      return true;
    }
    const isShown = await showSideBar(panel);
    if (isShown) {
      // The side bar stays on the session that it had, so the user may have to choose this one.
      vscode.window.setStatusBarMessage(asLabel(message), HINT_MS);
    }
    return isShown;
  }

  /** Opens a session that has ended. A second click while its agent starts does not do so again. */
  async reopen({ panel, command }: Reopen, locate: () => Promise<Destination>): Promise<boolean> {
    if (!command) {
      return (await showTab(panel)) || followLink(panel);
    }
    const key = JSON.stringify(command);
    if (this.opening.has(key)) {
      return showTab(panel);
    }
    this.opening.add(key);
    try {
      await vscode.commands.executeCommand(...command);
    } catch (error) {
      this.opening.delete(key);
      throw error;
    }
    void untilRunning(locate).then(() => this.opening.delete(key));
    return true;
  }
}

function showTab(panel: Panel): Promise<boolean> {
  return showOneOf(tabsWhere((tab) => showsSession(tab, panel)));
}

async function followLink({ link }: Panel): Promise<boolean> {
  if (link) {
    // `env.openExternal` would hand the link to the system, which a browser's editor cannot do.
    const uri = vscode.Uri.parse(`${vscode.env.uriScheme}://${link}`);
    await vscode.commands.executeCommand("vscode.open", uri);
  }
  return link !== undefined;
}

async function offerSideBar(panel: Panel, message: string): Promise<void> {
  const text = `${message} No tab has its title, so it may be in the side bar.`;
  if (await offer("information", text, "Show Side Bar")) {
    await showSideBar(panel);
  }
}

async function showSideBar({ sideBar }: Panel): Promise<boolean> {
  const known = await vscode.commands.getCommands();
  const commands = sideBar.filter((command) => known.includes(command));
  // A view that is not in use still has its command, which then does nothing.
  for (const command of commands) {
    await vscode.commands.executeCommand(command);
  }
  return commands.length > 0;
}

async function untilRunning(locate: () => Promise<Destination>): Promise<void> {
  for (let poll = 0; poll < MOST_POLLS; poll++) {
    await sleep(POLL_MS);
    // The server may be restarting, which says nothing about the agent.
    const found = await locate().catch(() => undefined);
    if (found && found.kind !== "reopen") {
      return;
    }
  }
}
