// The pieces of a session that the status bar, the tooltip and the picker share.

import type { Level, Session, Snapshot, State } from "../protocol";

export const STATE_ICONS: Readonly<Record<State, string>> = {
  working: "$(pulse)",
  waiting: "$(bell-dot)",
  idle: "$(check)",
  ended: "$(circle-slash)",
  unknown: "$(question)",
};

export function focusOf(snapshot: Snapshot): Session | undefined {
  return snapshot.sessions.find((session) => session.id === snapshot.focus);
}

export function iconOf(session: Session): string {
  if (session.stateDetail === "error") {
    return "$(error)";
  }
  // A later server may know more states.
  return STATE_ICONS[session.state] ?? STATE_ICONS.unknown;
}

/** A session that has ended cannot get fuller, so it asks for no attention. */
export function levelOf(session: Session): Level {
  return session.state === "ended" ? "ok" : session.context.level;
}

export function titleOf(session: Session): string {
  return session.title?.trim() || session.shortId;
}

/** The last part of the project's path, on whatever system the log was written. */
export function folderOf(session: Session): string | undefined {
  return session.project?.split(/[/\\]/).filter(Boolean).at(-1);
}

/** How many of a bar's cells to fill. It looks empty or full only when it is. */
export function filledCells(percent: number, cells: number): number {
  if (percent <= 0 || percent >= 100) {
    return percent <= 0 ? 0 : cells;
  }
  return Math.min(cells - 1, Math.max(1, Math.round((percent * cells) / 100)));
}

/** A heavy line on a light one. Empty where the percentage is unknown. */
export function slimBar({ context: { percent } }: Session): string {
  const cells = 6;
  return percent === null ? "" : "━".repeat(filledCells(percent, cells)).padEnd(cells, "─");
}

export function joined(parts: (string | null | undefined | false)[], separator = " · "): string {
  return parts.filter(Boolean).join(separator);
}
