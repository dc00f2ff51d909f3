// The messages of docs/protocol.md as types. test/protocol.test.ts compares them with schemas/.

export const VERSION = 1;

export interface Notifications {
  "agentgauge/sessionsChanged": Snapshot;
  "agentgauge/sessionsDelta": SessionsDelta;
  "agentgauge/pageChanged": Record<string, never>;
  "agentgauge/treeChanged": TreeDelta;
  "agentgauge/petChanged": PetView;
  "agentgauge/alert": Alert;
  "agentgauge/taskAdded": { folder: string };
}

export interface Requests {
  "agentgauge/sessions": { params: Record<string, never>; result: Snapshot };
  "agentgauge/setView": { params: View; result: Snapshot | null };
  "agentgauge/followTree": { params: { detail: TreeDetail }; result: null };
  "agentgauge/page": { params: PageAddress; result: Page };
  "agentgauge/search": { params: { query: string }; result: SearchRows };
  "agentgauge/brief": { params: { session?: string }; result: Brief };
  "agentgauge/changedFiles": { params: { session: string }; result: ChangedFiles };
  "agentgauge/originalFile": { params: { session: string; path: string }; result: OriginalFile };
}

/** These go through `workspace/executeCommand`. The language client registers their names. */
export interface Commands {
  "agentgauge.locate": {
    argument: { session: string; terminals: number[]; window: Window };
    result: Destination;
  };
  "agentgauge.hookStatus": { argument: undefined; result: { agents: HookStatus[] } };
  "agentgauge.addHooks": { argument: HookChoice; result: Outcome };
  "agentgauge.removeHooks": { argument: HookChoice; result: Outcome };
  "agentgauge.addFolder": { argument: { agent: string; folder: string }; result: Outcome };
  "agentgauge.removeFolder": { argument: { agent: string; folder: string }; result: Outcome };
  "agentgauge.setPet": { argument: PetSettings; result: Outcome };
  "agentgauge.review": { argument: Review; result: Outcome };
  "agentgauge.projectAction": { argument: ProjectAction; result: ProjectActionResult };
  "agentgauge.handOff": {
    argument: { session: string; how: "start" | "arm"; to?: string; text?: string };
    result: { message: string; command?: [string, ...string[]]; cwd?: string };
  };
}

export interface Snapshot {
  version: number;
  focus: string | null;
  summary: string;
  others: { working: number; waiting: number };
  /** Names the agent in the active terminal while it has no session. Older servers omit it. */
  unmeasured?: string | null;
  view: { pinned: string | null; allProjects: boolean };
  sessions: Session[];
  /** Older servers omit it. */
  limits?: AccountLimit[];
  budgets?: Budget[];
  /** These are counted in `others.waiting`. Older servers omit it. */
  projectWaits?: ProjectWait[];
}

/** A supervised project's checkpoint that awaits review, or its task that is blocked. */
export interface ProjectWait {
  id: string;
  kind: "checkpoint" | "task";
  projectId: string;
  projectName: string;
  folder: string;
  subject: string;
  attempt: number;
  since: string | null;
  need: string;
}

export interface SessionsDelta extends Omit<Snapshot, "sessions"> {
  /** The sessions that are new or differ. */
  changed: Session[];
  /** Every session's id, given only when the membership or the order has changed. */
  order?: string[];
}

export interface Session {
  id: string;
  shortId: string;
  agent: string;
  title: string | null;
  project: string | null;
  branch: string | null;
  model: string | null;
  parent: string | null;
  surface: "terminal" | "panel" | "headless" | null;
  pid: number | null;
  state: State;
  stateDetail: "permission" | "question" | "error" | "interrupted" | "compacting" | null;
  stateSince: string | null;
  doing?: { kind: "call" | "question"; text: string } | null;
  plan?: { done: number; total: number; current: string | null } | null;
  startedAt: string | null;
  updatedAt: string | null;
  lastPromptAt: string | null;
  logPath: string | null;
  context: ContextUse;
  cacheExpiresAt: string | null;
  cacheSeconds?: number | null;
  rewarmCostUsd?: number | null;
  rateLimits: RateLimit[];
  spend: object | null;
  /** An older server leaves it out. */
  conflicts?: Conflict[];
  text: Wording;
}

export interface Conflict {
  file: string;
  with: string;
}

export interface ChangedFiles {
  files: ChangedFile[];
  /** How many more files were changed than are listed. */
  more: number;
}

export interface ChangedFile {
  path: string;
  label: string;
  status: "added" | "modified" | "deleted";
  committed: boolean;
  conflict: boolean;
  description: string;
}

export interface OriginalFile {
  text: string;
  label: string;
}

export type State = "working" | "waiting" | "idle" | "ended" | "unknown";
export type Level = "ok" | "warn" | "critical";

export interface ContextUse {
  tokens: number | null;
  estimated: boolean;
  source: string | null;
  window: number | null;
  windowEstimated: boolean;
  windowSource: "setting" | "agent" | "agent-config" | "observed" | "table" | null;
  percent: number | null;
  percentOf: number | null;
  compactAt: number | null;
  compactAtEstimated: boolean;
  level: Level;
}

export interface RateLimit {
  id: string;
  name: string | null;
  windowMinutes: number | null;
  usedPercent: number;
  resetsAt: string | null;
  seenAt: string | null;
  text?: { label: string; used: string; timing: TimedText };
}

export interface AccountLimit {
  agent: string;
  folder: string;
  id: string;
  name: string | null;
  windowMinutes: number | null;
  usedPercent: number;
  resetsAt: string | null;
  seenAt: string | null;
  percentPerHour: number | null;
  exhaustsAt: string | null;
  /** The status bar should show it. */
  urgent: boolean;
  session: string;
  text: {
    label: string;
    short: string;
    used: string;
    pace: string;
    outlook: string;
    mostly: string;
    seen: TimedText;
    spoken: string;
  };
}

export interface Budget {
  period: "day" | "week" | "month";
  limitUsd: number;
  spentUsd: number | null;
  unpricedRequests: number;
  usedPercent: number | null;
  usdPerHour: number | null;
  usdPerDay: number | null;
  startsAt: string;
  resetsAt: string;
  exhaustsAt: string | null;
  level: Level;
  text: { label: string; spent: string; outlook: string };
}

/** A text that depends on the clock. `textAt` fills in its times. */
export interface TimedText {
  before: string;
  after: string;
  deadline: string | null;
  since: string | null;
}

export interface Wording {
  agent: string;
  state: string;
  /** The state with what the session is doing. Older servers omit it, so use `activityOf`. */
  activity?: string;
  plan?: string | null;
  percent: string;
  tokens: string;
  spoken: string;
  details: Detail[];
  cache?: TimedText | null;
  /** Follows "As of", for an agent whose logs are written late. */
  asOf?: TimedText | null;
  largestParts?: Detail[];
}

export interface Detail {
  label: string;
  value: string;
}

export interface View {
  pinned?: string | null;
  allProjects?: boolean;
  activePid?: number | null;
  focused?: boolean;
  editing?: boolean;
}

export type TreeDetail = "none" | "badge" | "rows";

export interface TreeDelta {
  version: number;
  badge: { waiting: number; text: string };
  /** The rows that are new or differ. */
  changed: TreeRow[];
  /** Every row's id, given only when the membership or the order has changed. */
  order?: string[] | null;
}

export interface TreeRow {
  id: string;
  parent: string | null;
  kind: "project" | "session" | "activity" | "plan" | "files" | "subagents" | "wait";
  label: string;
  description: string;
  tooltip: string;
  spoken: string;
  expanded?: boolean;
  session?: RowSession | null;
  since?: string | null;
  updatedAt?: string | null;
  projectId?: string | null;
}

export interface RowSession extends Pick<Session, "id" | "state" | "stateDetail" | "logPath"> {
  level: Level;
  pinned: boolean;
  hasConflict: boolean;
}

export type AlertKind =
  "waiting" | "finished" | "failed" | "critical" | "conflict" | "limit" | "budget";

export interface Alert {
  kind: AlertKind;
  session: string;
  message: string;
  /** Only a conflict has these: the session that edited the file first, and the file's path. */
  other?: string;
  file?: string;
  /** A conflict also has labels for the buttons that go to its two sessions. */
  sessionLabel?: string;
  otherLabel?: string;
  /** A limit can name an agent that has room, with the label of a button that hands off to it. */
  handoffTo?: string;
  handoffLabel?: string;
  /** A supervised project that waits has this, and its `session` names no session. */
  projectId?: string;
}

export interface HookStatus {
  agent: string;
  label: string;
  installed: boolean;
  /** Whether the user added the folder. An older server does not say. */
  added?: boolean;
}

export interface HookChoice {
  /** An empty list means every agent. */
  agents: string[];
  folder?: string;
  skipAdded?: boolean;
}

export interface Outcome {
  messages: string[];
  faults: string[];
}

/** Describes this window to the server. `pid` is the extension host's. */
export interface Window {
  pid: number;
  folder: string | null;
  extensions: string[];
}

/** Tells where the extension of a session's agent may be showing it. */
export interface Panel {
  tabType: string;
  tabPath?: string;
  tabTitles?: string[];
  link?: string;
  sideBar: string[];
}

export type Destination = { message: string } & (
  | { kind: "terminal"; pid: number }
  | { kind: "panel"; command: [string, ...string[]]; panel?: Panel }
  | { kind: "reopen"; panel: Panel; command?: [string, ...string[]] }
  | {
      kind: "resume";
      command: [string, ...string[]];
      cwd: string;
      title: string;
      env?: Record<string, string>;
    }
  | { kind: "resource"; uri: string }
  | { kind: "elsewhere" }
);

export interface Brief {
  version: number;
  session: string;
  text: string;
  command: [string, ...string[]] | null;
  cwd: string | null;
  agents: { agent: string; label: string }[];
  canArm: boolean;
}

export interface Page {
  html: string;
  refreshMs: number;
}

/** The page of the Pet view, or null once the pet has been turned off. */
export interface PetView {
  html: string | null;
}

/** New values for keys of `[pet]` in config.toml. A form's other keys are passed on as they are. */
export interface PetSettings {
  enabled?: boolean;
}

export interface PageAddress {
  view:
    | "now"
    | "session"
    | "history"
    | "profile"
    | "waste"
    | "projects"
    | "agents"
    | "pet"
    | "search"
    | "conversation";
  session?: string;
  project?: string;
  checkpoint?: string;
  files?: string;
  range?: string;
  by?: string;
  zoom?: string;
  finding?: string;
  query?: string;
  turn?: number;
}

export interface SearchRow {
  session: string;
  title: string;
  description: string;
  /** Every second piece is a match. */
  snippet: string[];
  /** The options of the dashboard's conversation view. */
  place: { session: string; turn: number; query: string };
}

export interface SearchRows {
  rows: SearchRow[];
  message: string;
  pending: boolean;
}

/** A message from the dashboard's page to its host. With no field set, the page has just loaded. */
export interface PageMessage {
  go?: PageAddress;
  act?: PageAction;
  /** Comes with `act`, and names the button that was pressed. */
  button?: string;
}

/** What the host posts to the page: a new page, the busy buttons, or the result of a button. */
export type HostMessage =
  { html: string; moved: boolean } | { busy: string[] } | { done: string; result: Outcome };

export interface Review {
  checkpoint: string;
  decision: "approve" | "reject";
  feedback?: string;
}

/** An action of the Projects view. Its other fields go to the server as the page sent them. */
export type ProjectAction = { project?: string } & (
  | ({ action: "review" } & Review)
  | {
      action:
        | "createProject"
        | "changeChecks"
        | "addTask"
        | "retryTask"
        | "startProject"
        | "addWorkers"
        | "stopProject"
        | "runTests"
        | "finalizeProject"
        | "deleteProject";
    }
);

/** Only the page reads `show` and `question`. */
export interface ProjectActionResult extends Outcome {
  show: string | null;
  question: object | null;
}

export type PageAction =
  | { action: "goTo" | "handOff"; session: string }
  | ProjectAction
  | ({ action: "setPet" } & PetSettings)
  | { action: "addHooks" | "removeHooks"; agent: string; folder?: string }
  | { action: "addFolder"; agent: string }
  | { action: "removeFolder"; agent: string; folder: string };

export interface Overrides {
  thresholds: { warn: number | null; critical: number | null };
  alerts: Record<AlertKind | "desktop", boolean | null>;
  show: Record<
    "activity" | "instructionLenses" | "serverLenses" | "readLenses" | "diagnostics",
    boolean | null
  >;
}
