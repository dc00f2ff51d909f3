import * as vscode from "vscode";
import type { Context } from "../context";
import type { PageAction, PageMessage, Place } from "../protocol";
import { goToSession } from "./goTo";
import { tell } from "./hooks";
import { reportingErrors } from "./messages";

/** A busy session changes many times a second, and each page is rendered whole. */
const LEAST_GAP_MS = 400;

/** The webview that shows the server's page. It asks for pages only while it is visible. */
export class Dashboard implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private place: Place = { view: "now" };
  private shown: Place | undefined;
  private timer: NodeJS.Timeout | undefined;
  private loading = false;
  private stale = false;

  constructor(private readonly context: Context) {}

  open(place: Place = this.place): void {
    this.place = place;
    this.panel ??= this.create();
    this.panel.reveal();
    this.refresh();
  }

  /** The gauge's session or, with none, the last sessions together. */
  openFocus(): void {
    const { status } = this.context.server;
    const session = status.kind === "running" && status.snapshot.focus;
    this.open(session ? { view: "session", session } : { view: "waste" });
  }

  refresh(): void {
    this.stale = true;
    if (!this.loading) {
      void this.load();
    }
  }

  dispose(): void {
    this.panel?.dispose();
  }

  private create(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      "agentgauge.dashboard",
      "Agents",
      vscode.ViewColumn.Active,
      { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] },
    );
    panel.webview.onDidReceiveMessage((message) => reportingErrors(() => this.receive(message)));
    panel.onDidChangeViewState(() => this.refresh());
    panel.onDidDispose(() => {
      clearTimeout(this.timer);
      this.panel = this.shown = undefined;
    });
    return panel;
  }

  private async receive({ go, act }: PageMessage): Promise<void> {
    this.place = go ?? this.place;
    if (act) {
      await this.perform(act);
    }
    this.refresh();
  }

  private async perform(act: PageAction): Promise<void> {
    const { context } = this;
    if (act.action === "goTo") {
      return goToSession(context, act.session);
    }
    if (act.action === "review") {
      void tell(context, await context.server.execute("agentgauge.review", act));
      return;
    }
    if (act.action !== "addFolder") {
      const command = act.action === "addHooks" ? "agentgauge.addHooks" : "agentgauge.removeHooks";
      void tell(context, await context.server.execute(command, { agents: [act.agent] }));
      return;
    }
    const [chosen] =
      (await vscode.window.showOpenDialog({
        canSelectFiles: false,
        canSelectFolders: true,
        title: "Choose a folder that is laid out like the agent's own",
      })) ?? [];
    if (chosen) {
      const folder = { agent: act.agent, folder: chosen.fsPath };
      void tell(context, await context.server.execute("agentgauge.addFolder", folder));
    }
  }

  private async load(): Promise<void> {
    this.loading = true;
    while (this.stale && this.panel?.visible && this.context.server.status.kind === "running") {
      this.stale = false;
      clearTimeout(this.timer);
      await this.draw(this.place).catch((error) => this.context.log.error(String(error)));
      if (this.place === this.shown || !this.shown) {
        await new Promise((resolve) => setTimeout(resolve, LEAST_GAP_MS));
      }
    }
    this.loading = false;
  }

  private async draw(place: Place): Promise<void> {
    const { html, refreshMs } = await this.context.server.request("agentgauge/page", place);
    const webview = this.panel?.webview;
    if (!webview) {
      return;
    }
    // Setting the HTML reloads the page, so after the first time the page patches itself.
    if (this.shown) {
      const moved = place.view !== this.shown.view || place.checkpoint !== this.shown.checkpoint;
      void webview.postMessage({ html, moved });
    } else {
      webview.html = html;
    }
    this.shown = place;
    this.timer = setTimeout(() => this.refresh(), refreshMs);
  }
}
