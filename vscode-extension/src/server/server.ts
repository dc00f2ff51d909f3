import * as vscode from "vscode";
import { type LanguageClient, ShowMessageNotification } from "vscode-languageclient/node";
import { applyDelta } from "../deltas";
import {
  type Alert,
  type Commands,
  type Notifications,
  type Overrides,
  type PageAddress,
  type PetView,
  type Requests,
  type Snapshot,
  type TreeDelta,
  VERSION,
  type View,
} from "../protocol";
import { Saved, type StateStore } from "../saved";
import * as settings from "../settings";
import { showServerMessage } from "../ui/messages";
import { Connection } from "./connection";
import { CrashCounter } from "./crashes";
import { type Failure, findServer, isBundledInstall, thisMachine } from "./find";
import { isOlder } from "./versions";

export type Status =
  | { kind: "settingUp" }
  | { kind: "starting" }
  | { kind: "running"; snapshot: Snapshot }
  | ({ kind: "failed" } & Failure);

/** Keeps a server process running, and holds its latest snapshot. */
export class Server implements vscode.Disposable {
  private readonly statusChanged = new vscode.EventEmitter<void>();
  private readonly ready = new vscode.EventEmitter<void>();
  private readonly failed = new vscode.EventEmitter<Failure>();
  private readonly alerted = new vscode.EventEmitter<Alert>();
  private readonly taskAdded = new vscode.EventEmitter<string>();
  private readonly pageWanted = new vscode.EventEmitter<PageAddress>();
  private readonly pageChanged = new vscode.EventEmitter<void>();
  private readonly treeChanged = new vscode.EventEmitter<TreeDelta>();
  private readonly petChanged = new vscode.EventEmitter<PetView>();
  private connection: Connection | undefined;
  private crashes = new CrashCounter();
  /** Starts and stops run one at a time: two clients cannot register the same commands. */
  private queue = Promise.resolve();
  /** The user's pin and scope are saved, and given to each new process, also after a reload. */
  private readonly view: Saved<View>;
  /** Until the process has received the saved view, its snapshots hold the defaults. */
  private hasView = false;

  status: Status = { kind: "starting" };
  readonly onStatus = this.statusChanged.event;
  /** Fires for each new process, which knows nothing of the window yet. */
  readonly onReady = this.ready.event;
  readonly onFailure = this.failed.event;
  readonly onAlert = this.alerted.event;
  /** Fires with the workspace folder to which a hook has added the monitor task. */
  readonly onTaskAdded = this.taskAdded.event;
  /** Fires when the last page that was asked for is out of date. */
  readonly onPageChanged = this.pageChanged.event;
  /** Fires when the user clicks a lens, with the page that explains it. */
  readonly onPageWanted = this.pageWanted.event;
  readonly onTreeChanged = this.treeChanged.event;
  readonly onPetChanged = this.petChanged.event;

  constructor(
    private readonly log: vscode.LogOutputChannel,
    private readonly version: string,
    store: StateStore,
    private readonly variables: Record<string, string>,
  ) {
    this.view = new Saved<View>(store, "view", {});
  }

  restart(): void {
    // A set-up ends with a restart, and until then its server is not whole.
    if (this.status.kind !== "settingUp") {
      this.crashes = new CrashCounter();
      this.replaceProcess();
    }
  }

  /** Runs an installer, and starts what it installed. A running server carries on meanwhile. */
  async setUp(install: () => Promise<void>): Promise<void> {
    const before = this.status;
    if (before.kind === "failed") {
      this.setStatus({ kind: "settingUp" });
    }
    try {
      await install();
    } finally {
      if (this.status.kind === "settingUp") {
        this.setStatus(before);
      }
    }
    this.restart();
    await this.startedOrFailed();
  }

  startedOrFailed(): Promise<void> {
    return new Promise((resolve) => {
      const listener = this.onStatus(() => {
        if (this.status.kind !== "starting") {
          listener.dispose();
          resolve();
        }
      });
    });
  }

  setView(view: View): void {
    this.request("agentgauge/setView", view).catch((error) => this.log.debug(String(error)));
  }

  configure(overrides: Overrides): void {
    this.client
      ?.sendNotification("workspace/didChangeConfiguration", {
        settings: { [settings.SECTION]: overrides },
      })
      .catch((error) => this.log.debug(String(error)));
  }

  request<M extends keyof Requests>(
    method: M,
    params: Requests[M]["params"],
  ): Promise<Requests[M]["result"]> {
    return this.send(method, params);
  }

  execute<C extends keyof Commands>(
    command: C,
    argument: Commands[C]["argument"],
  ): Promise<Commands[C]["result"]> {
    return this.send("workspace/executeCommand", {
      command,
      arguments: argument ? [argument] : [],
    });
  }

  dispose(): void {
    this.stop();
    vscode.Disposable.from(
      this.statusChanged,
      this.ready,
      this.failed,
      this.alerted,
      this.taskAdded,
      this.pageChanged,
      this.pageWanted,
      this.treeChanged,
      this.petChanged,
    ).dispose();
  }

  private get client(): LanguageClient | undefined {
    return this.connection?.client.isRunning() ? this.connection.client : undefined;
  }

  private async send<T>(method: string, params: object): Promise<T> {
    if (!this.client) {
      throw new Error("The agentgauge server is not running.");
    }
    return this.client.sendRequest<T>(method, params);
  }

  private replaceProcess(): void {
    this.stop();
    this.setStatus({ kind: "starting" });
    this.queue = this.queue.then(() => {
      // An earlier restart in the queue may have started one already.
      if (!this.connection) {
        this.run().catch((error) => this.failToStart(error));
      }
    });
  }

  private stop(): void {
    const { connection } = this;
    this.connection = undefined;
    this.hasView = false;
    this.queue = this.queue.then(() => connection?.stop());
  }

  /** Starts one process and waits until it ends. Then restarts it, or reports the failure. */
  private async run(): Promise<void> {
    const found = findServer(settings.serverPath(), thisMachine());
    if ("problem" in found) {
      return this.fail(found.problem, found);
    }
    this.log.info(`Starting ${found.command}`);
    const connection = new Connection(found.command, this.variables, this.log, (page) =>
      this.pageWanted.fire(page),
    );
    this.connection = connection;
    this.listen(connection, "agentgauge/sessionsDelta", (delta) => {
      const before = this.status.kind === "running" ? this.status.snapshot : undefined;
      this.receive(applyDelta(before, delta));
    });
    // An older server sends whole snapshots.
    this.listen(connection, "agentgauge/sessionsChanged", (snapshot) => this.receive(snapshot));
    this.listen(connection, "agentgauge/pageChanged", () => this.pageChanged.fire());
    this.listen(connection, "agentgauge/treeChanged", (delta) => this.treeChanged.fire(delta));
    this.listen(connection, "agentgauge/petChanged", (pet) => this.petChanged.fire(pet));
    this.listen(connection, "agentgauge/alert", (alert) => this.alerted.fire(alert));
    this.listen(connection, "agentgauge/taskAdded", ({ folder }) => this.taskAdded.fire(folder));
    connection.client.onNotification(ShowMessageNotification.type, showServerMessage);

    const answered = await connection.start();
    if (answered && this.connection === connection) {
      const version = connection.client.initializeResult?.serverInfo?.version ?? "0";
      if (isOlder(version, this.version)) {
        const problem = `The agentgauge server at ${found.command} is version ${version}, too old for this extension: update it to ${this.version}.`;
        const canSetUp = isBundledInstall(found.command, thisMachine());
        return this.fail(problem, { canSetUp, tooOld: true });
      }
      this.restoreView(connection).catch((error) => this.log.debug(String(error)));
      this.ready.fire();
      await connection.closed;
    }
    if (this.connection !== connection) {
      return;
    }
    if (!answered) {
      this.failToStart(`${found.command} did not answer.`);
    } else if (this.crashes.record(Date.now())) {
      this.replaceProcess();
    } else {
      this.fail('The agentgauge server keeps stopping: run "agentgauge: Show Logs" to see why.');
    }
  }

  private async restoreView(connection: Connection): Promise<void> {
    await this.request("agentgauge/setView", this.view.value);
    if (this.connection === connection) {
      this.hasView = true;
    }
  }

  private listen<M extends keyof Notifications>(
    connection: Connection,
    method: M,
    handle: (params: Notifications[M]) => void,
  ): void {
    connection.client.onNotification(method, (params: Notifications[M]) => {
      if (this.connection === connection) {
        handle(params);
      }
    });
  }

  private receive(snapshot: Snapshot): void {
    if (snapshot.version === VERSION) {
      if (this.hasView) {
        this.view.value = snapshot.view;
      }
      this.setStatus({ kind: "running", snapshot });
    } else {
      this.fail("The agentgauge command and extension do not match: update both.");
    }
  }

  private failToStart(cause: unknown): void {
    this.log.error(String(cause));
    this.fail('The agentgauge server did not start: run "agentgauge: Show Logs" to see why.');
  }

  private fail(problem: string, { canSetUp, tooOld }: Partial<Failure> = {}): void {
    this.stop();
    this.log.error(problem);
    this.setStatus({ kind: "failed", problem, canSetUp, tooOld });
    this.failed.fire({ problem, canSetUp });
  }

  private setStatus(status: Status): void {
    if (status.kind !== this.status.kind) {
      const running = status.kind === "running";
      void vscode.commands.executeCommand("setContext", "agentgauge.running", running);
    }
    this.status = status;
    this.statusChanged.fire();
  }
}
