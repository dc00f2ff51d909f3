// Stands in for Claude Code's extension, at its worst: opening a session always starts a client.

const vscode = require("vscode");
const { onPrompt, report, startAgent } = require("./shared");

const STREAMS = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
const LONGEST_LABEL = 25;

async function startClient(prompt, session) {
  report(session ? `claude resumes ${session}` : "claude starts");
  const words = session ? [...STREAMS, "--resume", session] : STREAMS;
  const client = await startAgent("claude", words, { CLAUDE_CODE_ENTRYPOINT: "claude-vscode" });
  client.stdout.resume();
  if (prompt) {
    const message = { type: "user", message: { role: "user", content: prompt } };
    client.stdin.write(`${JSON.stringify(message)}\n`);
  }
  return client;
}

function openTab(prompt, session) {
  const title = prompt ?? "Claude Code";
  const label = title.length > LONGEST_LABEL ? `${title.slice(0, LONGEST_LABEL - 1)}…` : title;
  const tab = vscode.window.createWebviewPanel("claudeVSCodePanel", label, vscode.ViewColumn.Active);
  tab.webview.html = "A stand-in for a tab of Claude's.";
  const starting = startClient(prompt, session);
  tab.onDidDispose(async () => (await starting).stdin.end());
}

exports.activate = () => {
  for (const view of ["claudeVSCodeSidebar", "claudeVSCodeSidebarSecondary"]) {
    vscode.window.registerWebviewViewProvider(view, {
      resolveWebviewView({ webview }) {
        webview.html = "A stand-in for Claude's side bar.";
      },
    });
  }
  vscode.commands.registerCommand("claude-vscode.primaryEditor.open", (session, prompt) =>
    openTab(prompt, session),
  );
  onPrompt("standIn.claudeTab", openTab);
  onPrompt("standIn.claudeSideBar", startClient);
};
