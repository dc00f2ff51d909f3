// Written by agentgauge. `agentgauge install` replaces this file and `agentgauge uninstall` removes it.
// It reports what pi's log lacks: the model's window, an open dialog, and the process that has the
// session open. It passes on ids, paths and states, never the conversation.
import { spawn } from "node:child_process";

const HOOK = "agentgauge-hook";

// On Windows a detached hook would open a console of its own. One that is not detached there ends
// with pi, which must therefore wait for it on exit.
const DETACHED = process.platform !== "win32";
const LONGEST_WAIT_MS = 3000;

let latest = 0;
const running = new Set();

function surface(context) {
  if (!context.hasUI) return "headless";
  return process.stdout.isTTY ? "terminal" : undefined;
}

// No event waits for the hook. Hooks can start in any order, so each is told its event's time.
function send(context, name, fields) {
  const log = context.sessionManager.getSessionFile();
  // A session that is not saved has no figures to show.
  if (!log) return;
  latest = Math.max(Date.now(), latest + 1);
  const size = context.getContextUsage()?.contextWindow;
  const payload = {
    session_id: context.sessionManager.getSessionId(),
    hook_event_name: name,
    fired_at: latest / 1000,
    transcript_path: log,
    cwd: context.cwd,
    source: surface(context),
    context_window: size > 0 ? { context_window_size: Math.floor(size) } : undefined,
    ...fields,
  };
  const child = spawn(HOOK, ["pi"], {
    detached: DETACHED,
    windowsHide: true,
    stdio: ["pipe", "ignore", "ignore"],
    env: { ...process.env, AGENTGAUGE_PI_PID: String(process.pid) },
  });
  const ended = new Promise((resolve) => child.on("exit", resolve).on("error", resolve));
  child.stdin.on("error", () => {});
  child.stdin.end(JSON.stringify(payload));
  child.unref();
  if (DETACHED) return;
  running.add(ended);
  ended.then(() => running.delete(ended));
}

async function hooksEnded() {
  if (!running.size) return;
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, LONGEST_WAIT_MS)));
  await Promise.race([Promise.all(running), late]);
  clearTimeout(timer);
}

export default function (pi) {
  // pi acts on what some handlers return, so these return nothing.
  const on = (name, handler) =>
    pi.on(name, async (event, context) => {
      try {
        await handler(event, context);
      } catch {
        // A missing hook, or an event of a shape that we do not know, must not disturb the agent.
      }
    });
  const report = (name, as) => on(name, (_, context) => send(context, as));
  let isAsking = false;

  report("session_start", "SessionStart");
  report("model_select", "Window");
  report("agent_start", "TurnStart");
  report("agent_settled", "Stop");
  report("session_before_compact", "PreCompact");
  report("session_compact_failed", "PostCompact");
  on("ui_prompt_start", (event, context) => {
    // Between turns, a dialog is one that the user has just opened with a command.
    isAsking = !context.isIdle();
    const tool_name = event.kind === "confirm" ? undefined : "question";
    if (isAsking) send(context, "PermissionRequest", { tool_name });
  });
  on("ui_prompt_end", (_, context) => {
    if (isAsking) send(context, "Answered");
    isAsking = false;
  });
  on("session_shutdown", (event, context) => {
    if (event.reason !== "reload") send(context, "SessionEnd");
    return hooksEnded();
  });
}
