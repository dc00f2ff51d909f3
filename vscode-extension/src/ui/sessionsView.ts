import * as vscode from "vscode";
import { ErrorCodes, ResponseError } from "vscode-languageclient/node";
import type { TreeDelta, TreeDetail } from "../protocol";
import type { FileList } from "../render/treeItems";
import type { Server } from "../server/server";
import * as settings from "../settings";
import { ThrottledJob } from "../throttledJob";
import { DrawnItems } from "../tree/drawnItems";
import { TreeModel } from "../tree/treeModel";
import { asTreeItem } from "./treeItem";

interface ViewContext {
  readonly server: Server;
  readonly log: vscode.LogOutputChannel;
}

/** package.json has a welcome text for each of these, which is shown while there are no rows. */
type Welcome =
  "starting" | "empty" | "settingUp" | "missing" | "tooOld" | "tooOldToSetUp" | "failed";

const VIEW = "agentgauge.sessions";
/** Reading a list of changed files runs git, and a working session changes many times a second. */
const FILES_COOLDOWN_MS = 3000;
/** The editor collects changes for 200 ms, and a row can be scrolled to only once it has moved. */
const REVEAL_DELAY_MS = 500;

/** The Sessions view. While it is hidden, the server sends only the number for its badge. */
export class SessionsView implements vscode.TreeDataProvider<string>, vscode.Disposable {
  readonly model = new TreeModel();
  private readonly drawn = new DrawnItems();
  private readonly changed = new vscode.EventEmitter<string[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView(VIEW, {
    treeDataProvider: this,
    showCollapseAll: true,
  });
  private readonly fileReads = new ThrottledJob(
    () => this.readFiles(),
    () => FILES_COOLDOWN_MS,
  );
  private readonly owned: vscode.Disposable;
  /** This is what the running server process has been asked to send. */
  private detail: TreeDetail = "none";
  private hasRows = false;
  private serverLacksTree = false;
  private welcome: Welcome | undefined;
  private revealing: NodeJS.Timeout | undefined;

  constructor(private readonly context: ViewContext) {
    const { server } = context;
    this.owned = vscode.Disposable.from(
      server.onTreeChanged((delta) => this.receive(delta)),
      server.onStatus(() => this.onStatus()),
      this.view.onDidChangeVisibility(() => {
        // Whoever opens the view for its badge wants that session, but the editor scrolls to the
        // selected row.
        this.model.forgetWaiting();
        this.follow();
        this.refresh();
      }),
      this.view.onDidCollapseElement(({ element }) => this.model.setOpen(element, false)),
      this.view.onDidExpandElement(({ element }) => {
        this.model.setOpen(element, true);
        this.fileReads.runNow();
      }),
      vscode.workspace.onDidSaveTextDocument(() => this.refresh()),
      vscode.workspace.onDidChangeConfiguration(() => this.follow()),
      this.fileReads,
      this.view,
      this.changed,
    );
    this.showWelcome();
  }

  /** Catches up with what the server does not tell: the time, and what the user did to the files. */
  refresh(): void {
    if (this.detail === "rows") {
      if (vscode.window.state.focused) {
        this.model.expireLists();
        this.fileReads.request();
      }
      this.draw();
    }
  }

  getChildren(id?: string): string[] {
    if (id && this.model.noteShown(id)) {
      this.fileReads.runNow();
    }
    return this.drawn.childrenOf(id ?? null);
  }

  getTreeItem(id: string): vscode.TreeItem {
    const item = this.drawn.get(id);
    // The editor asks a moment after it was told of a change, and the row may have gone by then.
    return item ? asTreeItem(item) : { id, label: "" };
  }

  getParent(id: string): string | null | undefined {
    return this.drawn.get(id)?.parent;
  }

  dispose(): void {
    clearTimeout(this.revealing);
    this.owned.dispose();
  }

  private onStatus(): void {
    const { kind } = this.context.server.status;
    if (kind === "running") {
      if (this.detail === "none") {
        this.follow();
      }
      return;
    }
    this.detail = "none";
    this.hasRows = this.serverLacksTree = false;
    this.view.badge = undefined;
    // The rows stay through a restart, so that what the user has opened stays open.
    if (kind === "failed") {
      this.model.apply({ changed: [], order: [] });
      this.draw();
    }
    this.showWelcome();
  }

  /** Tells the server how much of the tree is needed now. */
  private follow(): void {
    const { server, log } = this.context;
    const shown = this.view.visible ? "rows" : "badge";
    const detail = settings.showsSessionsView() ? shown : "none";
    if (server.status.kind !== "running" || detail === this.detail) {
      return;
    }
    this.detail = detail;
    if (detail === "none") {
      this.view.badge = undefined;
    }
    server.request("agentgauge/followTree", { detail }).catch((error) => {
      log.debug(String(error));
      if (error instanceof ResponseError && error.code === ErrorCodes.MethodNotFound) {
        this.serverLacksTree = true;
        this.receive({ version: 1, badge: { waiting: 0, text: "" }, changed: [], order: [] });
      }
    });
  }

  private receive(delta: TreeDelta): void {
    const { waiting, text } = delta.badge;
    const hasBadge = waiting > 0 && this.detail !== "none";
    this.view.badge = hasBadge ? { value: waiting, tooltip: text } : undefined;
    if (delta.order || delta.changed.length > 0) {
      this.model.apply(delta);
      this.hasRows = true;
      this.draw();
      this.showWelcome();
      this.fileReads.request();
      this.revealNewlyWaiting();
    }
  }

  /** A waiting session moves to the top, which is out of sight in a list that has been scrolled. */
  private revealNewlyWaiting(): void {
    const id = this.model.takeNewlyWaiting();
    if (!id) {
      return;
    }
    clearTimeout(this.revealing);
    this.revealing = setTimeout(() => {
      // Revealing a row would also open a view that the user has closed.
      if (this.view.visible && this.drawn.get(id)) {
        const report = (error: unknown) => this.context.log.debug(String(error));
        this.view.reveal(id, { select: false }).then(undefined, report);
      }
    }, REVEAL_DELAY_MS);
  }

  private draw(): void {
    const ids = this.drawn.replace(this.model.items(Date.now()));
    if (ids === "all") {
      this.changed.fire(undefined);
    } else if (ids.length > 0) {
      this.changed.fire(ids);
    }
  }

  private async readFiles(): Promise<void> {
    if (this.detail === "rows") {
      await this.model.readLists((session) => this.changedFiles(session));
      this.draw();
    }
  }

  private changedFiles(session: string): Promise<FileList> {
    return this.context.server
      .request("agentgauge/changedFiles", { session })
      .catch((error) => ({ error: error instanceof Error ? error.message : String(error) }));
  }

  private showWelcome(): void {
    const welcome = this.welcomeNow();
    if (welcome !== this.welcome) {
      this.welcome = welcome;
      void vscode.commands.executeCommand("setContext", "agentgauge.sessionsWelcome", welcome);
    }
  }

  private welcomeNow(): Welcome {
    const { status } = this.context.server;
    if (status.kind === "settingUp") {
      return "settingUp";
    }
    if (status.kind !== "failed") {
      if (this.serverLacksTree) {
        return "tooOld";
      }
      return this.hasRows && this.model.isEmpty ? "empty" : "starting";
    }
    if (status.tooOld) {
      return status.canSetUp ? "tooOldToSetUp" : "tooOld";
    }
    return status.canSetUp ? "missing" : "failed";
  }
}
