import * as vscode from "vscode";
import type { Brief } from "../protocol";
import { type DeliveryOption, deliveryOptions } from "../render/deliveryOptions";
import { editorHasChat, startChat } from "./chat";
import { discard, replaceText, textOf } from "./documents";
import type { GoToContext } from "./goTo";
import { goToSession } from "./goTo";
import { offer, reportingErrors, showInformation } from "./messages";
import { runExclusive } from "./runExclusive";

export interface HandoffContext extends GoToContext {
  readonly handoffs: Handoffs;
}

const DELIVER = "agentgauge.deliverBrief";

interface Draft {
  brief: Brief;
  /** This is set while the brief is being delivered. */
  delivering?: DeliveryOption;
}

/** Manages the briefs that are open for editing, and shows the delivery options above each. */
export class Handoffs implements vscode.CodeLensProvider, vscode.Disposable {
  private readonly drafts = new Map<vscode.TextDocument, Draft>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;
  private readonly owned = vscode.Disposable.from(
    this.changed,
    vscode.languages.registerCodeLensProvider({ scheme: "untitled", language: "markdown" }, this),
    vscode.workspace.onDidCloseTextDocument((document) => {
      // A change of language fires this too.
      if (document.isClosed) {
        this.drafts.delete(document);
      }
    }),
    vscode.commands.registerCommand(
      DELIVER,
      (document: vscode.TextDocument, option: DeliveryOption) =>
        reportingErrors(() => this.deliver(document, option)),
    ),
  );

  constructor(private readonly context: GoToContext) {}

  /**
   * Runs the Hand Off Session command. `activeSession` is the one whose dashboard page is the active
   * editor. In an open brief it asks how to deliver it, for users with no mouse or no CodeLens.
   */
  async run(activeSession: string | undefined): Promise<void> {
    const document = vscode.window.activeTextEditor?.document;
    const draft = document && this.drafts.get(document);
    if (activeSession || !draft) {
      return this.open(activeSession);
    }
    const options = deliveryOptions(draft.brief, editorHasChat());
    const option = await vscode.window.showQuickPick(options, { title: "Hand Off Session" });
    if (option) {
      await this.deliver(document, option);
    }
  }

  /** Opens a session's brief for editing. With no session given, it is the gauge's session. */
  async open(session?: string): Promise<void> {
    await runExclusive(`brief ${session}`, "Writing the brief…", async () => {
      const brief = await this.context.server.request("agentgauge/brief", { session });
      await runExclusive(`draft ${brief.session}`, "Writing the brief…", async () => {
        await vscode.window.showTextDocument(await this.draftOf(brief));
        this.changed.fire();
      });
    });
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const draft = this.drafts.get(document);
    const top = new vscode.Range(0, 0, 0, 0);
    if (draft?.delivering) {
      const title = `$(loading~spin)\u00a0${draft.delivering.progress}`;
      return [new vscode.CodeLens(top, { title, command: "" })];
    }
    return (draft ? deliveryOptions(draft.brief, editorHasChat()) : []).map(
      (option) =>
        new vscode.CodeLens(top, {
          title: option.label,
          tooltip: option.detail,
          command: DELIVER,
          arguments: [document, option],
        }),
    );
  }

  dispose(): void {
    this.owned.dispose();
  }

  /** Returns the session's only draft, and updates its text unless the user has edited it. */
  private async draftOf(brief: Brief): Promise<vscode.TextDocument> {
    for (const [document, draft] of this.drafts) {
      if (draft.brief.session === brief.session) {
        const hasEdits = !["", draft.brief.text].includes(textOf(document));
        if (!hasEdits && !draft.delivering && (await replaceText(document, brief.text))) {
          draft.brief = brief;
        }
        return document;
      }
    }
    const content = brief.text;
    const document = await vscode.workspace.openTextDocument({ language: "markdown", content });
    this.drafts.set(document, { brief });
    return document;
  }

  private async deliver(document: vscode.TextDocument, option: DeliveryOption): Promise<void> {
    const draft = this.drafts.get(document);
    if (!draft || draft.delivering) {
      return;
    }
    draft.delivering = option;
    this.changed.fire();
    try {
      await runExclusive(`deliver ${document.uri}`, option.progress, async () => {
        await this.send(draft.brief, textOf(document), option);
        this.drafts.delete(document);
        await discard(document);
      });
    } finally {
      draft.delivering = undefined;
      this.changed.fire();
    }
  }

  private async send(
    { session, text: written }: Brief,
    text: string,
    option: DeliveryOption,
  ): Promise<void> {
    const { how, to } = option;
    if (how === "copy") {
      await vscode.env.clipboard.writeText(text);
      return showInformation("Copied the brief. Paste it into a new session.");
    }
    if (how === "chat") {
      return startChat(text);
    }
    const { message, command, cwd } = await this.context.server.execute("agentgauge.handOff", {
      session,
      how,
      to,
      text: text === written ? undefined : text,
    });
    if (command) {
      const [shellPath, ...shellArgs] = command;
      // The terminal is transient, or a reload of the window would hand the session off again.
      vscode.window
        .createTerminal({ name: to, shellPath, shellArgs, cwd, isTransient: true })
        .show();
    } else {
      void reportingErrors(async () => {
        if (await offer("information", message, "Go to Session")) {
          await goToSession(this.context, session);
        }
      });
    }
  }
}
