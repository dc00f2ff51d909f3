// Holds what both stand-ins need. The test gives them a folder to report to, and the agents' paths.

const { spawn } = require("node:child_process");
const { appendFileSync, existsSync } = require("node:fs");
const { join } = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const vscode = require("vscode");

const FOLDER = process.env.STAND_IN_FOLDER;

exports.report = (line) => appendFileSync(join(FOLDER, "reports"), `${line}\n`);

exports.startAgent = async (name, words, variables = {}) => {
  // A test can keep an agent from starting, for as long as it needs.
  while (existsSync(join(FOLDER, "hold"))) {
    await sleep(50);
  }
  return spawn(join(FOLDER, name), words, {
    cwd: vscode.workspace.workspaceFolders[0].uri.fsPath,
    env: { ...process.env, ...variables },
    stdio: ["pipe", "pipe", "ignore"],
  });
};

exports.onPrompt = (command, start) =>
  vscode.commands.registerCommand(command, async () =>
    start(await vscode.window.showInputBox({ placeHolder: "First prompt", ignoreFocusOut: true })),
  );
