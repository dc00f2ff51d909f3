import * as vscode from "vscode";
import type { Context } from "../context";
import type { Destination } from "../protocol";
import { showInformation } from "./messages";
import type { Terminals } from "./terminals";

export async function goToSession({ server, terminals }: Context, session: string): Promise<void> {
  const destination = await server.execute("agentgauge.locate", {
    session,
    terminals: terminals.pids,
  });
  if (!(await reach(destination, terminals))) {
    showInformation(destination.message);
  }
}

async function reach(destination: Destination, terminals: Terminals): Promise<boolean> {
  switch (destination.kind) {
    case "terminal": {
      const terminal = terminals.withPid(destination.pid);
      terminal?.show();
      return terminal !== undefined;
    }
    case "panel": {
      const [command, ...args] = destination.command;
      const exists = (await vscode.commands.getCommands()).includes(command);
      if (exists) {
        await vscode.commands.executeCommand(command, ...args);
      }
      return exists;
    }
    case "resume": {
      // The program is the terminal's own process, so no shell parses its arguments.
      const [shellPath, ...shellArgs] = destination.command;
      const { title: name, cwd, env } = destination;
      vscode.window.createTerminal({ name, shellPath, shellArgs, cwd, env }).show();
      return true;
    }
    default:
      return false;
  }
}
