import * as vscode from "vscode";
import type { Server } from "../server/server";
import { installPart } from "../server/setUp";
import { choose, type Severity, showInformation } from "./messages";
import { runExclusive } from "./runExclusive";

const RETRY = "Try Again";
const LOGS = "Show Logs";

export interface SetUpContext {
  readonly server: Server;
  readonly log: vscode.LogOutputChannel;
}

/** Installs the bundled server, and starts it before adding the extras, which take longer. */
export async function setUpServer(context: SetUpContext, bundle: string): Promise<void> {
  const { server, log } = context;
  const progress = {
    location: vscode.ProgressLocation.Notification,
    title: "Setting up agentgauge's server…",
  };
  let isInstalled: boolean | undefined;
  try {
    isInstalled = await runExclusive("setUp", "Setting up agentgauge…", async () => {
      await vscode.window.withProgress(progress, () =>
        server.setUp(() => installPart("core", bundle, log)),
      );
      return true;
    });
  } catch (error) {
    return offerRetry("error", error, log, () => setUpServer(context, bundle));
  }
  if (!isInstalled) {
    return;
  }
  if (server.status.kind === "running") {
    showInformation(
      "agentgauge is ready. Start an agent, and its gauge appears in the status bar.",
    );
  }
  await addExtras(bundle, log);
}

async function addExtras(bundle: string, log: vscode.LogOutputChannel): Promise<void> {
  try {
    const title = "Adding agentgauge's extras…";
    await runExclusive("addExtras", title, () => installPart("extras", bundle, log));
  } catch (error) {
    await offerRetry("warning", error, log, () => addExtras(bundle, log));
  }
}

async function offerRetry(
  severity: Severity,
  error: unknown,
  log: vscode.LogOutputChannel,
  retry: () => Promise<void>,
): Promise<void> {
  const message = error instanceof Error ? error.message : String(error);
  const choice = await choose(severity, message, RETRY, LOGS);
  if (choice === RETRY) {
    await retry();
  } else if (choice === LOGS) {
    log.show();
  }
}
