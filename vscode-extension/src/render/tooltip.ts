import type {
  AccountLimit,
  Budget,
  Detail,
  Level,
  ProjectWait,
  RateLimit,
  Session,
  Snapshot,
} from "../protocol";
import { cacheNote, nextToGoCold } from "./cache";
import { asMarkdown, shorten } from "./escape";
import { byUrgency } from "./limits";
import {
  filledCells,
  focusOf,
  folderOf,
  iconOf,
  joined,
  levelOf,
  STATE_ICONS,
  titleOf,
} from "./session";
import { ago, textAt } from "./time";

const MAX_OTHERS = 8;
const MAX_LIMITS = 6;
const DOING_LENGTH = 56;
/** Tables in a tooltip have almost no padding of their own. */
const GAP = "&emsp;";
/** This is as wide as an icon, so that a second row starts under the title. */
const INDENT = "&emsp;&nbsp;";
const LEVEL_COLOURS: Readonly<Record<Level, string>> = {
  ok: "textLink-foreground",
  warn: "editorWarning-foreground",
  critical: "editorError-foreground",
};

/** Returns Markdown, which must be drawn with icons and HTML turned on. */
export function renderTooltip(snapshot: Snapshot, now: number): string {
  const focus = focusOf(snapshot);
  const others = snapshot.sessions.filter(
    (session) => session !== focus && (session.parent === null || session.parent === focus?.id),
  );
  const nextCold = nextToGoCold(others, now);
  return joined(
    [
      // An older server sends limits only with each session.
      focus && focusSection(focus, snapshot.limits ? [] : focus.rateLimits, now),
      snapshot.unmeasured &&
        asMarkdown(`${snapshot.unmeasured} has no figure in this terminal yet.`),
      projectWaitsSection(snapshot.projectWaits ?? []),
      others.length > 0 && `<b>${focus ? "Other sessions" : "Sessions"}</b>`,
      others.length > 0 && othersSection(others, now),
      nextCold && nextColdNote(nextCold, now),
      limitsSection(snapshot.limits ?? [], focus?.agent, now),
      budgetsSection(snapshot.budgets ?? []),
    ],
    "\n\n",
  );
}

function focusSection(session: Session, limits: RateLimit[], now: number): string {
  const { text } = session;
  const place = [folderOf(session), session.branch].map((name) => name && shorten(name, 24));
  const about = joined([text.agent, text.state, ...place]);
  const cache = cacheNote(session, now);
  const details = [
    ...(text.plan ? [{ label: "Plan", value: text.plan }] : []),
    ...text.details,
    ...(cache ? [{ label: "Cache", value: cache }] : []),
    ...(text.asOf ? [{ label: "As of", value: textAt(text.asOf, now) }] : []),
    ...limitDetails(limits, now),
  ];
  const rows = details.map(({ label, value }) => [
    dim(asMarkdown(label)),
    asMarkdown(shorten(value, 70)),
  ]);
  return joined(
    [
      `<b>${asMarkdown(shorten(titleOf(session), 60))}</b><br>${iconOf(session)} ${asMarkdown(about)}`,
      // What a session waits for is shown whole, because the user decides by it.
      doingLine(session, session.state === "waiting" ? Infinity : DOING_LENGTH),
      wideBar(session),
      table([...rows, ...partRows(text.largestParts ?? [])]),
    ],
    "\n\n",
  );
}

function doingLine({ doing }: Session, length: number): string {
  if (!doing) {
    return "";
  }
  const text = asMarkdown(shorten(doing.text, length));
  return doing.kind === "call" ? `<code>${text}</code>` : text;
}

function partRows(parts: Detail[]): string[][] {
  return parts.map(({ label, value }, index) => [
    index === 0 ? dim("Largest parts") : "",
    asMarkdown(`${value} ${shorten(label, 50)}`),
  ]);
}

function nextColdNote(session: Session, now: number): string {
  return dim(asMarkdown(`${shorten(titleOf(session), 30)}: cache ${cacheNote(session, now)}`));
}

function wideBar(session: Session): string {
  const { percent } = session.context;
  if (percent === null) {
    return "";
  }
  const cells = 36;
  const filled = filledCells(percent, cells);
  const used = coloured("━".repeat(filled), LEVEL_COLOURS[levelOf(session)]);
  const free = coloured("━".repeat(cells - filled), "scrollbarSlider-background");
  return `${used}${free}&ensp;<b>${asMarkdown(session.text.percent)}</b>`;
}

function limitDetails(limits: RateLimit[], now: number): Detail[] {
  return limits
    .flatMap(({ text }) => text ?? [])
    .map(({ label, used, timing }) => ({ label, value: joined([used, textAt(timing, now)]) }));
}

function limitsSection(limits: AccountLimit[], agent: string | undefined, now: number): string {
  const shown = byUrgency(limits, agent).slice(0, MAX_LIMITS);
  const rows = limits
    .filter((limit) => shown.includes(limit))
    .map(({ text, urgent, exhaustsAt }) => {
      const used = asMarkdown(joined([text.used, text.pace], " "));
      const outlook = asMarkdown(text.outlook);
      return [
        asMarkdown(shorten(text.label, 30)),
        urgent ? coloured(used, LEVEL_COLOURS.warn) : used,
        exhaustsAt ? outlook : dim(outlook),
        dim(asMarkdown(textAt(text.seen, now))),
      ];
    });
  return rows.length > 0 ? `<b>Rate limits</b>\n\n${table(rows)}` : "";
}

function budgetsSection(budgets: Budget[]): string {
  const rows = budgets.map(({ level, text }) => [
    dim(asMarkdown(text.label)),
    level === "ok"
      ? asMarkdown(text.spent)
      : coloured(asMarkdown(text.spent), LEVEL_COLOURS[level]),
    dim(asMarkdown(text.outlook)),
  ]);
  return rows.length > 0 ? table(rows) : "";
}

function projectWaitsSection(waits: ProjectWait[]): string {
  const rows = waits
    .slice(0, MAX_OTHERS)
    .map(({ subject, projectName, need }) => [
      `${STATE_ICONS.waiting} ${asMarkdown(shorten(subject, 30))}`,
      dim(asMarkdown(shorten(projectName, 24))),
      `<b>${asMarkdown(need)}</b>`,
    ]);
  const more = waits.length - rows.length;
  const parts = ["<b>Projects</b>", table(rows), more > 0 && dim(`and ${more} more`)];
  return rows.length > 0 ? joined(parts, "\n\n") : "";
}

function othersSection(sessions: Session[], now: number): string {
  const shown = sessions.slice(0, MAX_OTHERS);
  const rows = shown.map((session) => {
    const { agent, percent, asOf } = session.text;
    // A state that was read from a late log may be over, so its age goes with it.
    const state = joined([session.text.state, asOf?.since && ago(asOf.since, now)]);
    const level = levelOf(session);
    const title = `${session.parent ? "↳ " : ""}${shorten(titleOf(session), 30)}`;
    const cells = [
      `${iconOf(session)} ${asMarkdown(title)}`,
      dim(asMarkdown(agent)),
      level === "ok" ? asMarkdown(percent) : coloured(asMarkdown(percent), LEVEL_COLOURS[level]),
      session.state === "waiting" ? `<b>${asMarkdown(state)}</b>` : dim(asMarkdown(state)),
    ];
    // A working session gets no second row, which would come and go with every call.
    const waitsFor = session.state === "waiting" && doingLine(session, DOING_LENGTH);
    const second = waitsFor && `<tr><td colspan="${cells.length}">${INDENT}${waitsFor}</td></tr>`;
    return joined([row(cells), second], "");
  });
  const more = sessions.length - shown.length;
  return joined([`<table>${rows.join("")}</table>`, more > 0 && dim(`and ${more} more`)], "\n\n");
}

function table(rows: string[][]): string {
  return `<table>${rows.map(row).join("")}</table>`;
}

function row(cells: string[]): string {
  return `<tr><td>${cells.join(`${GAP}</td><td>`)}</td></tr>`;
}

function dim(html: string): string {
  return coloured(html, "descriptionForeground");
}

/** The editor removes any style attribute that is not in exactly this form. */
function coloured(html: string, themeColour: string): string {
  return `<span style="color:var(--vscode-${themeColour});">${html}</span>`;
}
