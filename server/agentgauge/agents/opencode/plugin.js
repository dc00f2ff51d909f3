// Written by agentgauge. `agentgauge install` replaces this file and `agentgauge uninstall` removes it.
// It reports what opencode's database lacks: an open prompt and the model's window. It passes on
// ids and states, never the conversation. `server` is for 1.x and `setup` for 2.x.
import { spawn } from "node:child_process";

const HOOK = "agentgauge-hook";

// On Windows a detached hook has no console, so the Python that it starts would open a visible one.
// A hook that is not detached there ends with opencode, which must therefore wait for it on exit.
const DETACHED = process.platform !== "win32";
const LONGEST_WAIT_MS = 3000;

let latest = 0;
const running = new Set();

// No event waits for the hook. Hooks can start in any order, so each is told its event's time.
function send(session, name, fields, at = Date.now()) {
  try {
    latest = Math.max(at, latest + 1);
    const payload = { session_id: session, hook_event_name: name, fired_at: latest / 1000, ...fields };
    const options = { detached: DETACHED, windowsHide: true, stdio: ["pipe", "ignore", "ignore"] };
    const child = spawn(HOOK, ["opencode"], options);
    child.on("error", () => {});
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
    child.unref();
    if (!DETACHED) track(child);
  } catch {
    // A missing hook must not disturb the agent.
  }
}

function track(child) {
  const ended = new Promise((resolve) => child.on("exit", resolve).on("error", resolve));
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

function reporter(cwd) {
  // For each session: its open prompts, and the window that this turn has reported.
  const prompts = new Map();
  const windows = new Map();

  function ask(session, id, fields, at) {
    prompts.set(session, (prompts.get(session) ?? new Set()).add(id));
    send(session, "PermissionRequest", { cwd, ...fields }, at);
  }

  function answer(session, id, at) {
    const open = prompts.get(session);
    open?.delete(id);
    if (!open?.size) {
      prompts.delete(session);
      send(session, "Answered", {}, at);
    }
  }

  return {
    event(type, data, at) {
      switch (type) {
        case "permission.asked":
          return ask(data.sessionID, data.id, {}, at);
        case "question.asked":
          return ask(data.sessionID, data.id, { tool_name: "question" }, at);
        case "form.created":
          return ask(data.form.sessionID, data.form.id, { tool_name: "question" }, at);
        case "permission.replied":
        case "question.replied":
        case "question.rejected":
          return answer(data.sessionID, data.requestID, at);
        case "form.replied":
        case "form.cancelled":
          return answer(data.sessionID, data.id, at);
        case "session.idle":
        case "session.execution.succeeded":
        case "session.execution.failed":
        case "session.execution.interrupted":
          prompts.delete(data.sessionID);
          // 1.x says it twice after an error, and 2.x says it to every folder's copy.
          if (windows.delete(data.sessionID)) send(data.sessionID, "Stop", {}, at);
      }
    },
    window(session, model) {
      const size = model?.limit?.context;
      const report = `${model?.id} ${size}`;
      if (windows.get(session) === report) return;
      windows.set(session, report);
      if (size > 0) {
        const context_window = { context_window_size: Math.floor(size) };
        send(session, "Window", { cwd, model: model.id, context_window });
      }
    },
  };
}

const quietly =
  (action) =>
  async (...given) => {
    try {
      await action(...given);
    } catch {
      // An event of a shape that we do not know.
    }
  };

export default {
  id: "agentgauge",

  async server(context) {
    const report = reporter(context?.directory);
    const sessions = new Set();
    return {
      event: quietly(({ event }) => report.event(event.type, event.properties)),
      "chat.params": quietly(({ sessionID, agent, model }) => {
        sessions.add(sessionID);
        // These may run on another model.
        if (agent !== "title" && agent !== "compaction") report.window(sessionID, model);
      }),
      dispose: quietly(() => {
        for (const session of sessions) send(session, "SessionEnd");
        return hooksEnded();
      }),
    };
  },

  setup(context) {
    // 1.x calls this too, with no events.
    if (!context?.event?.subscribe) return;
    const folder = context.location?.directory;
    const report = reporter(folder);
    const stop = new AbortController();
    const measure = quietly(async ({ sessionID, model }) => {
      const { data } = await context.model.list();
      const same = (one) => one.id === model.id && one.providerID === model.providerID;
      report.window(sessionID, data.find(same));
    });
    const hear = quietly(({ type, data, created, location }) => {
      // Each folder has a copy of the plugin, and every copy hears all folders.
      if (location && location.directory !== folder) return;
      if (type === "session.step.started") measure(data);
      else report.event(type, data, created);
    });
    quietly(async () => {
      for await (const event of context.event.subscribe({ signal: stop.signal })) hear(event);
    })();
    return () => {
      stop.abort();
      return hooksEnded();
    };
  },
};
