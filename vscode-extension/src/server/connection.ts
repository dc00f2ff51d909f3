import { type ChildProcess, spawn } from "node:child_process";
import { dirname } from "node:path";
import type * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  LanguageClient,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";
import type { PageAddress } from "../protocol";
import { dropHugeTexts } from "./hugeTexts";

const START_TIMEOUT_MS = 60_000;

/** Sends the library's errors to the log only, because its notifications show stack traces. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** Holds one server process and its language client. A restart creates a new Connection. */
export class Connection {
  readonly client: LanguageClient;
  /** Resolves when the process is gone, for whatever reason. */
  readonly closed: Promise<void>;
  private readonly process: ChildProcess;

  constructor(
    command: string,
    variables: Record<string, string>,
    log: vscode.LogOutputChannel,
    openPage: (address: PageAddress) => void,
  ) {
    const env = { ...process.env, ...variables };
    // The server runs outside the workspace, so that it cannot load a repository's file as its own.
    this.process = spawn(command, ["lsp"], { cwd: dirname(command), env, windowsHide: true });
    this.closed = new Promise((resolve) => {
      this.process.on("exit", (code, signal) => {
        log.info(`The server exited with ${signal ?? `code ${code}`}.`);
        resolve();
      });
      this.process.on("error", (error) => {
        log.error(error.message);
        resolve();
      });
    });
    this.client = new QuietClient("agentgauge", "agentgauge", async () => this.process, {
      initializationOptions: { sessionDeltas: true, registerDocuments: true, petView: true },
      middleware: {
        // The server would show the profile as text, and the dashboard does that better.
        executeCommand: (name, given, next) =>
          name === "agentgauge.openProfile"
            ? openPage({ ...given[0], view: "profile" })
            : next(name, given),
        sendNotification: (type, next, params) => {
          dropHugeTexts(params);
          return next(type, params);
        },
      },
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => {
          this.kill();
          return { action: CloseAction.DoNotRestart, handled: true, message: "Disconnected." };
        },
      },
    });
  }

  /** Returns whether the server answered. */
  async start(): Promise<boolean> {
    const timeout = setTimeout(() => this.kill(), START_TIMEOUT_MS);
    await Promise.race([this.client.start().catch(() => this.kill()), this.closed]);
    clearTimeout(timeout);
    return this.client.state === State.Running;
  }

  async stop(): Promise<void> {
    // This fails for a server that is dead, stuck or still starting; the kill deals with those.
    await this.client.dispose().catch(() => undefined);
    this.kill();
    await this.closed;
  }

  private kill(): void {
    this.process.kill("SIGKILL");
  }
}
