import type * as vscode from "vscode";
import { registerCommands } from "./commands";
import { Context } from "./context";

export function activate(extension: vscode.ExtensionContext): void {
  const context = new Context(extension);
  extension.subscriptions.push(context, ...registerCommands(context));
  context.server.restart();
}
