// Stands in for Codex's extension, which runs all threads of its window in one app-server.

const { createInterface } = require("node:readline");
const vscode = require("vscode");
const { onPrompt, report, startAgent } = require("./shared");

const awaited = new Map();
let server;
let sideBar;
let shown = "no thread";

function send(to, message) {
  to.stdin.write(`${JSON.stringify(message)}\n`);
}

function ask(to, method, params) {
  const id = awaited.size + 1;
  send(to, { id, method, params });
  return new Promise((resolve) => awaited.set(id, resolve));
}

async function startServer() {
  const started = await startAgent("codex", ["app-server"]);
  createInterface(started.stdout).on("line", (line) => {
    const message = JSON.parse(line);
    if (!message.method) {
      awaited.get(message.id)(message);
    }
  });
  await ask(started, "initialize", { clientInfo: { name: "codex_vscode", version: "1" } });
  send(started, { method: "initialized" });
  return started;
}

async function request(method, params) {
  server ??= startServer();
  return ask(await server, method, params);
}

async function startThread(text) {
  const { id } = (await request("thread/start", {})).result.thread;
  await request("turn/start", { threadId: id, input: [{ type: "text", text }] });
  return id;
}

function draw() {
  if (sideBar) {
    sideBar.webview.html = `A stand-in for Codex's side bar, with ${shown}.`;
  }
}

async function handleUri({ path }) {
  const threadId = path.replace(/^\/local\//, "");
  const { error } = await request("thread/resume", { threadId });
  shown = threadId;
  draw();
  await vscode.commands.executeCommand("chatgpt.openSidebar");
  report(error ? `codex fails: ${error.message}` : `codex shows ${threadId}`);
}

exports.activate = () => {
  vscode.window.registerUriHandler({ handleUri });
  vscode.window.registerWebviewViewProvider("chatgpt.sidebarView", {
    resolveWebviewView(view) {
      sideBar = view;
      draw();
    },
  });
  vscode.window.registerCustomEditorProvider("chatgpt.conversationEditor", {
    openCustomDocument: (uri) => ({ uri, dispose() {} }),
    resolveCustomEditor(_, { webview }) {
      webview.html = "A stand-in for a tab of Codex's.";
    },
  });
  vscode.commands.registerCommand("chatgpt.openSidebar", () =>
    vscode.commands.executeCommand("chatgpt.sidebarView.focus"),
  );
  onPrompt("standIn.codexSideBar", startThread);
  onPrompt("standIn.codexTab", async (text) => {
    const uri = vscode.Uri.parse(`openai-codex://route/local/${await startThread(text)}`);
    const type = "chatgpt.conversationEditor";
    await vscode.commands.executeCommand("vscode.openWith", uri, type, { preview: false });
  });
};
