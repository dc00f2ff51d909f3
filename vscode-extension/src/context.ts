import * as vscode from "vscode";
import { Server } from "./server/server";
import * as settings from "./settings";
import { showFailure } from "./ui/messages";
import { StatusBar } from "./ui/statusBar";
import { Terminals } from "./ui/terminals";

/** Ages are shown to the minute, and grow while the server has nothing new to send. */
const AGE_REFRESH_MS = 15_000;

/** Owns everything that lives as long as the window, and wires it together. */
export class Context implements vscode.Disposable {
  private readonly disposables: vscode.Disposable[] = [];
  private readonly redraw = this.own(new vscode.EventEmitter<void>());
  private readonly statusBar = this.own(new StatusBar());

  readonly log = this.own(vscode.window.createOutputChannel("agentgauge", { log: true }));
  readonly terminals = this.own(new Terminals());
  readonly server = this.own(new Server(this.log));
  /** Fires when whatever shows sessions is out of date. */
  readonly onRedraw = this.redraw.event;

  constructor() {
    const clock = setInterval(() => this.redraw.fire(), AGE_REFRESH_MS);
    this.disposables.push(
      new vscode.Disposable(() => clearInterval(clock)),
      this.onRedraw(() => this.statusBar.draw(this.server.status)),
      this.server.onStatus(() => this.redraw.fire()),
      this.server.onFailure(showFailure),
      this.server.onReady(() => {
        this.sendOverrides();
        this.sendAttention();
      }),
      this.terminals.onActiveChanged(() => this.sendAttention()),
      vscode.window.onDidChangeWindowState(() => this.sendAttention()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration(settings.SERVER_PATH)) {
          this.server.restart();
        } else if (change.affectsConfiguration(settings.SECTION)) {
          this.sendOverrides();
        }
      }),
    );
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

  private sendAttention(): void {
    this.server.setView({
      activePid: this.terminals.activePid,
      focused: vscode.window.state.focused,
    });
  }
}
