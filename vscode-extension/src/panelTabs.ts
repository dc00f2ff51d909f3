// Recognizes a session's tab. The editor tells little about another extension's tabs.

import type { Panel } from "./protocol";

export interface TabFacts {
  label: string;
  viewType?: string;
  path?: string;
}

export function isOfPanel({ viewType }: TabFacts, { tabType }: Panel): boolean {
  // The editor puts a prefix before the view type of a webview.
  return viewType === tabType || viewType?.endsWith(`-${tabType}`) === true;
}

export function showsSession(tab: TabFacts, panel: Panel): boolean {
  if (!isOfPanel(tab, panel)) {
    return false;
  }
  return panel.tabPath
    ? tab.path === panel.tabPath
    : (panel.tabTitles ?? []).some((title) => isSameTitle(tab.label, title));
}

/** Either side may have cut a long title, and ended it with an ellipsis. */
function isSameTitle(label: string, title: string): boolean {
  const [one, other] = [singleSpaced(label), singleSpaced(title)];
  return one === other || isCutFrom(one, other) || isCutFrom(other, one);
}

function isCutFrom(cut: string, whole: string): boolean {
  const start = cut.slice(0, -1).trimEnd();
  return cut.endsWith("…") && start !== "" && whole.startsWith(start);
}

function singleSpaced(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}
