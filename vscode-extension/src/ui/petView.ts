import * as vscode from "vscode";
import type { Server } from "../server/server";

const VIEW = "agentgauge.pet";

/** The Pet view, which shows the server's page. It exists only while the pet is on. */
export class PetViewProvider implements vscode.WebviewViewProvider, vscode.Disposable {
  private readonly owned: vscode.Disposable;
  private view: vscode.WebviewView | undefined;
  private html: string | null = null;
  /** Resolves once the editor knows whether the view exists. */
  private declared: Thenable<unknown> = Promise.resolve();

  constructor(private readonly server: Server) {
    this.owned = vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(VIEW, this),
      server.onPetChanged(({ html }) => this.show(html)),
      server.onStatus(() => {
        // A new process says nothing of a pet that is off.
        if (["starting", "failed"].includes(server.status.kind)) {
          this.show(null);
        }
      }),
    );
  }

  async turnOn(): Promise<void> {
    await this.setEnabled(true);
    await this.declared;
    await vscode.commands.executeCommand(`${VIEW}.focus`);
  }

  turnOff(): Promise<void> {
    return this.setEnabled(false);
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.webview.options = { localResourceRoots: [] };
    view.onDidDispose(() => {
      if (this.view === view) {
        this.view = undefined;
      }
    });
    view.webview.html = this.html ?? "";
  }

  dispose(): void {
    this.owned.dispose();
  }

  private async setEnabled(enabled: boolean): Promise<void> {
    const { faults } = await this.server.execute("agentgauge.setPet", { enabled });
    if (faults.length > 0) {
      throw new Error(faults.join(" "));
    }
  }

  private show(html: string | null): void {
    const isOn = html !== null;
    if (isOn !== (this.html !== null)) {
      this.declared = vscode.commands.executeCommand("setContext", "agentgauge.petIsOn", isOn);
    }
    this.html = html;
    if (this.view && isOn) {
      this.view.webview.html = html;
    }
  }
}
