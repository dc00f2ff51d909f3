import * as vscode from "vscode";
import type { Destination } from "../protocol";
import type { Server } from "../server/server";
import type { AgentPanels } from "./agentPanels";
import { showInformation } from "./messages";
import { runExclusive } from "./runExclusive";
import type { SessionResumer } from "./sessionResumer";
import type { Terminals } from "./terminals";

export interface GoToContext {
  readonly server: Server;
  readonly terminals: Terminals;
  readonly resumer: SessionResumer;
  readonly panels: AgentPanels;
}

export async function goToSession(context: GoToContext, session: string): Promise<void> {
  await runExclusive(`goTo ${session}`, "Going to the session…", async () => {
    const destination = await locate(context, session);
    if (!(await reveal(context, session, destination))) {
      showInformation(destination.message);
    }
  });
}

function locate({ server, terminals }: GoToContext, session: string): Promise<Destination> {
  const window = {
    pid: process.pid,
    folder: vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? null,
    extensions: vscode.extensions.all.map(({ id }) => id),
  };
  return server.execute("agentgauge.locate", { session, terminals: terminals.pids, window });
}

async function reveal(
  context: GoToContext,
  session: string,
  destination: Destination,
): Promise<boolean> {
  switch (destination.kind) {
    case "terminal": {
      const terminal = context.terminals.withPid(destination.pid);
      terminal?.show();
      return terminal !== undefined;
    }
    case "panel":
      // An older server sends only a command, which can start a second client on the session.
      return destination.panel
        ? context.panels.reveal(destination.panel, destination.message)
        : false;
    case "reopen":
      return context.panels.reopen(destination, () => locate(context, session));
    case "resume":
      context.resumer.start(destination, () => locate(context, session));
      return true;
    case "resource":
      await vscode.commands.executeCommand("vscode.open", vscode.Uri.parse(destination.uri));
      return true;
    default:
      return false;
  }
}
