import * as vscode from "vscode";
import { projectWaitRows, type Row, sessionRows, viewRows } from "../render/rows";
import { ThrottledJob } from "../throttledJob";
import type { ActionContext } from "./actions";
import { type Action, actionsFor } from "./actions";
import { reportingErrors, showFailure } from "./messages";

interface PickerContext extends ActionContext {
  readonly onRedraw: vscode.Event<void>;
}

type Item = vscode.QuickPickItem & Partial<Row>;

/** Each redraw builds a row for every session, however few have changed, so redraws are limited. */
const COOLDOWN_MS = 250;

export function showPicker(context: PickerContext): void {
  const { status } = context.server;
  if (status.kind === "failed") {
    void showFailure(status);
  } else {
    new Picker(context).show();
  }
}

/** The list of sessions. It stays live while it is open, and disposes of itself when it closes. */
class Picker {
  private readonly pick = vscode.window.createQuickPick<Item>();
  private readonly redraws = new ThrottledJob(
    () => this.draw(),
    () => COOLDOWN_MS,
  );
  private drawn = "";

  constructor(private readonly context: PickerContext) {}

  show(): void {
    const { pick, context } = this;
    pick.title = "Agent Sessions";
    pick.matchOnDescription = true;
    pick.matchOnDetail = true;
    pick.keepScrollPosition = true;
    const owned: vscode.Disposable = vscode.Disposable.from(
      context.onRedraw(() => this.redraws.request()),
      context.server.onFailure(() => pick.hide()),
      pick.onDidAccept(() => this.accept()),
      pick.onDidChangeActive(() => this.keepARowActive()),
      pick.onDidTriggerItemButton(({ button, item: { session } }) => {
        pick.hide();
        void reportingErrors(() => session && (button as Action).run(context, session));
      }),
      pick.onDidHide(() => owned.dispose()),
      this.redraws,
      pick,
    );
    this.draw();
    pick.show();
  }

  private accept(): void {
    const { view, page } = this.pick.selectedItems[0] ?? {};
    if (page) {
      this.pick.hide();
      this.context.dashboard.open(page);
    }
    if (!view) {
      return;
    }
    void reportingErrors(() => this.context.server.request("agentgauge/setView", view));
    if (view.pinned === undefined) {
      // The list is about to change, and a filter would hide the change.
      this.pick.value = "";
    } else {
      this.pick.hide();
    }
  }

  /**
   * A redraw can activate a row that a filter has just hidden, and Enter would then do nothing.
   * Setting the items again activates the first row that shows.
   */
  private keepARowActive(): void {
    const { pick } = this;
    if (pick.value && pick.activeItems.length === 0) {
      pick.items = [...pick.items];
    }
  }

  private draw(): void {
    const { pick } = this;
    const { status } = this.context.server;
    pick.busy = status.kind !== "running";
    if (status.kind !== "running") {
      return;
    }
    const sessions = sessionRows(status.snapshot, Date.now());
    const items: Item[] = [
      ...projectWaitRows(status.snapshot, Date.now()),
      ...sessions.map((row) => ({ ...row, buttons: row.session && actionsFor(row.session) })),
      { label: "", kind: vscode.QuickPickItemKind.Separator },
      ...viewRows(status.snapshot),
    ];
    // New items replace the row under the pointer, so they are set only when one looks different.
    const appearance = JSON.stringify(items, ["key", "label", "description", "detail", "buttons"]);
    if (appearance === this.drawn) {
      return;
    }
    this.drawn = appearance;
    const activeKey = pick.activeItems[0]?.key;
    const active = items.find((item) => activeKey && item.key === activeKey);
    pick.placeholder =
      sessions.length > 0 ? "Select a session to pin it to the status bar" : "No recent sessions";
    pick.items = items;
    // The first row becomes active by itself, and so does the first match of a filter being typed.
    if (active && (pick.value || active !== items[0])) {
      pick.activeItems = [active];
    }
  }
}
