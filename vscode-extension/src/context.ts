import * as vscode from "vscode";
import { storageVariables } from "./editorStorage";
import { HookOfferHistory } from "./hookOfferHistory";
import { Server } from "./server/server";
import * as settings from "./settings";
import { Throttle } from "./throttle";
import { AgentPanels } from "./ui/agentPanels";
import { showAlert } from "./ui/alerts";
import { explainUnreadableChats } from "./ui/chat";
import { Dashboard } from "./ui/dashboard";
import { Diffs } from "./ui/diffs";
import { Handoffs } from "./ui/handoff";
import { HookOffer } from "./ui/hookOffer";
import { reportingErrors, showFailure } from "./ui/messages";
import { offerMonitor } from "./ui/monitor";
import { PetViewProvider } from "./ui/petView";
import { runExclusive } from "./ui/runExclusive";
import { setUpServer } from "./ui/serverSetUp";
import { SessionResumer } from "./ui/sessionResumer";
import { SessionsView } from "./ui/sessionsView";
import { registerViewCommands } from "./ui/sessionsViewCommands";
import { StatusBar } from "./ui/statusBar";
import { Terminals } from "./ui/terminals";

/** Ages and countdowns change while the server sends nothing, so they are redrawn on a timer. */
const AGE_REFRESH_MS = 15_000;
const EDITING_PERIOD_MS = 3000;

/**
 * Owns everything that lives as long as the window, and wires it together. The modules in `ui/` do
 * not import this class. Each declares the few members that it needs as an interface.
 */
export class Context implements vscode.Disposable {
  private readonly disposables: vscode.Disposable[] = [];
  private readonly redraw = this.own(new vscode.EventEmitter<void>());
  private readonly statusBar = this.own(new StatusBar());
  private readonly hookOffer: HookOffer = this.own(new HookOffer(this));
  private readonly editing = new Throttle(EDITING_PERIOD_MS);

  readonly log = this.own(vscode.window.createOutputChannel("agentgauge", { log: true }));
  readonly doctorOutput = this.own(vscode.window.createOutputChannel("agentgauge doctor"));
  readonly hookOfferHistory: HookOfferHistory;
  readonly terminals = this.own(new Terminals());
  readonly resumer = new SessionResumer();
  readonly panels = new AgentPanels();
  readonly server: Server;
  readonly dashboard: Dashboard;
  readonly diffs: Diffs;
  readonly pet: PetViewProvider;
  readonly handoffs: Handoffs = this.own(new Handoffs(this));
  /** Fires when the status bar and the picker need to be redrawn. */
  readonly onRedraw = this.redraw.event;

  constructor(private readonly extension: vscode.ExtensionContext) {
    const { version } = extension.extension.packageJSON;
    const storage = storageVariables(
      extension.globalStorageUri.fsPath,
      extension.storageUri?.fsPath,
    );
    this.server = this.own(new Server(this.log, version, extension.workspaceState, storage));
    this.dashboard = this.own(new Dashboard(this, extension.workspaceState));
    this.hookOfferHistory = new HookOfferHistory(extension.globalState);
    this.diffs = this.own(new Diffs(this.server));
    this.pet = this.own(new PetViewProvider(this.server));
    const sessionsView = this.own(new SessionsView(this));
    const clock = setInterval(() => {
      this.redraw.fire();
      sessionsView.refresh();
    }, AGE_REFRESH_MS);
    this.disposables.push(
      ...registerViewCommands(this, sessionsView.model),
      new vscode.Disposable(() => clearInterval(clock)),
      this.onRedraw(() => this.statusBar.draw(this.server.status)),
      this.onRedraw(() => reportingErrors(() => this.hookOffer.offerIfNeeded())),
      this.server.onStatus(() => this.redraw.fire()),
      this.server.onStatus(() => this.dashboard.refresh()),
      this.server.onPageChanged(() => this.dashboard.refresh()),
      this.server.onPageWanted((page) => this.dashboard.open(page)),
      this.server.onFailure(showFailure),
      this.server.onAlert((alert) => reportingErrors(() => showAlert(this, alert))),
      this.server.onTaskAdded((folder) => reportingErrors(() => offerMonitor(folder))),
      this.server.onReady(() => {
        this.sendOverrides();
        this.sendFocus();
        explainUnreadableChats(extension.globalState);
      }),
      this.terminals.onActiveChanged(() => this.sendFocus()),
      vscode.window.onDidChangeWindowState(() => this.sendFocus()),
      vscode.window.onDidChangeTextEditorSelection(({ kind }) => this.sendEditing(kind)),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration(settings.SERVER_PATH)) {
          this.server.restart();
        } else if (change.affectsConfiguration(settings.SECTION)) {
          this.sendOverrides();
        }
      }),
    );
  }

  setUpServer(): Promise<void> {
    return setUpServer(this, this.extension.asAbsolutePath("server"));
  }

  async restartServer(): Promise<void> {
    this.server.restart();
    await runExclusive("restart", "Starting agentgauge…", () => this.server.startedOrFailed());
  }

  dispose(): void {
    for (const disposable of this.disposables.splice(0).reverse()) {
      disposable.dispose();
    }
  }

  private own<T extends vscode.Disposable>(disposable: T): T {
    this.disposables.push(disposable);
    return disposable;
  }

  private sendOverrides(): void {
    this.server.configure(settings.overrides());
  }

  private sendFocus(): void {
    this.server.setView({
      activePid: this.terminals.activePid,
      focused: vscode.window.state.focused,
    });
  }

  /**
   * Tells the server that the user is editing. An agent that edits an open file moves the selection
   * too, so only the keyboard and the mouse count.
   */
  private sendEditing(kind: vscode.TextEditorSelectionChangeKind | undefined): void {
    const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;
    if ((kind === Keyboard || kind === Mouse) && this.editing.allows(performance.now())) {
      this.server.setView({ editing: true });
    }
  }
}
