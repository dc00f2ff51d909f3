import * as vscode from "vscode";
import type { Level } from "../protocol";
import { renderGauge } from "../render/gauge";
import { renderTooltip } from "../render/tooltip";
import type { Status } from "../server/server";

const BACKGROUNDS: Readonly<Partial<Record<Level, string>>> = {
  warn: "statusBarItem.warningBackground",
  critical: "statusBarItem.errorBackground",
};

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem(
    "gauge",
    vscode.StatusBarAlignment.Right,
    100,
  );

  constructor() {
    this.item.name = "agentgauge";
  }

  draw(status: Status): void {
    const { item } = this;
    const gauge = status.kind === "running" ? renderGauge(status.snapshot) : undefined;
    const background = gauge && BACKGROUNDS[gauge.level];
    item.backgroundColor = background ? new vscode.ThemeColor(background) : undefined;
    if (status.kind === "failed") {
      item.text = "$(warning) agentgauge";
      item.tooltip = status.problem;
      item.accessibilityInformation = { label: status.problem, role: "button" };
      item.command = "agentgauge.restartServer";
      item.show();
    } else if (status.kind === "settingUp") {
      const label = "agentgauge is setting up its server. Click to see the log.";
      item.text = "$(loading~spin) agentgauge: setting up";
      item.tooltip = label;
      item.accessibilityInformation = { label, role: "button" };
      item.command = "agentgauge.showLogs";
      item.show();
    } else if (status.kind === "running" && gauge) {
      const tooltip = new vscode.MarkdownString(renderTooltip(status.snapshot, Date.now()), true);
      tooltip.supportHtml = true;
      item.text = gauge.text;
      item.tooltip = tooltip;
      item.accessibilityInformation = { label: gauge.spoken, role: "button" };
      item.command = "agentgauge.showSessions";
      item.show();
    } else {
      item.hide();
    }
  }

  dispose(): void {
    this.item.dispose();
  }
}
