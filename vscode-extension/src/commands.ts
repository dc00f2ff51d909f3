import * as vscode from "vscode";
import type { Context } from "./context";
import { reportingErrors } from "./ui/messages";
import { showPicker } from "./ui/picker";

export function registerCommands(context: Context): vscode.Disposable[] {
  const commands: Record<string, () => unknown> = {
    "agentgauge.showSessions": () => showPicker(context),
    "agentgauge.restartServer": () => context.server.restart(),
    "agentgauge.showLogs": () => context.log.show(),
  };
  return Object.entries(commands).map(([name, run]) =>
    vscode.commands.registerCommand(name, () => reportingErrors(run)),
  );
}
