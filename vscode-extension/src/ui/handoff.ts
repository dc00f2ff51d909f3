import * as vscode from "vscode";
import type { Context } from "../context";
import type { Brief } from "../protocol";
import { type Way, waysFor } from "../render/ways";
import { goToSession } from "./goTo";
import { offer, reportingErrors, showInformation } from "./messages";

const DELIVER = "agentgauge.deliverBrief";

/** Briefs that are open for editing, each with its ways of delivery above its first line. */
export class Handoffs implements vscode.CodeLensProvider, vscode.Disposable {
  private readonly drafts = new WeakMap<vscode.TextDocument, Brief>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;
  private readonly owned = vscode.Disposable.from(
    this.changed,
    vscode.languages.registerCodeLensProvider({ scheme: "untitled", language: "markdown" }, this),
    vscode.commands.registerCommand(DELIVER, (document: vscode.TextDocument, way: Way) =>
      reportingErrors(() => this.deliver(document, way)),
    ),
  );

  constructor(private readonly context: Context) {}

  /** In an open brief it asks for the way, for those who use no mouse or no CodeLens. */
  async run(): Promise<void> {
    const document = vscode.window.activeTextEditor?.document;
    const brief = document && this.drafts.get(document);
    if (!brief) {
      return this.open();
    }
    const way = await vscode.window.showQuickPick(waysFor(brief), { title: "Hand Off Session" });
    if (way) {
      await this.deliver(document, way);
    }
  }

  /** With no session, the gauge's. */
  async open(session?: string): Promise<void> {
    const brief = await this.context.server.request("agentgauge/brief", { session });
    const content = brief.text;
    const document = await vscode.workspace.openTextDocument({ language: "markdown", content });
    this.drafts.set(document, brief);
    await vscode.window.showTextDocument(document);
    this.changed.fire();
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const brief = this.drafts.get(document);
    return (brief ? waysFor(brief) : []).map(
      (way) =>
        new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), {
          title: way.label,
          tooltip: way.detail,
          command: DELIVER,
          arguments: [document, way],
        }),
    );
  }

  dispose(): void {
    this.owned.dispose();
  }

  private async deliver(document: vscode.TextDocument, { how, to }: Way): Promise<void> {
    const brief = this.drafts.get(document);
    if (!brief) {
      return;
    }
    const text = document.getText().replaceAll("\r\n", "\n");
    if (how === "copy") {
      await vscode.env.clipboard.writeText(text);
      await this.close(document);
      return showInformation("Copied the brief. Paste it into a new session.");
    }
    const { message, command, cwd } = await this.context.server.execute("agentgauge.handOff", {
      session: brief.session,
      how,
      to,
      text: text === brief.text ? undefined : text,
    });
    await this.close(document);
    if (command) {
      const [shellPath, ...shellArgs] = command;
      // Transient, or a reload of the window would hand the session off once more.
      vscode.window
        .createTerminal({ name: to, shellPath, shellArgs, cwd, isTransient: true })
        .show();
    } else if (await offer("information", message, "Go to Session")) {
      await goToSession(this.context, brief.session);
    }
  }

  private async close(document: vscode.TextDocument): Promise<void> {
    this.drafts.delete(document);
    await vscode.window.showTextDocument(document);
    await vscode.commands.executeCommand("workbench.action.revertAndCloseActiveEditor");
  }
}
