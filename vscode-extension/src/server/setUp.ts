import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { findProgram, thisMachine } from "./find";

const run = promisify(execFile);
const IS_RECENT = "import sys; sys.exit(sys.version_info < (3, 11))";
const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];

/** Installs the wheel in `bundle` outside the extension's folder, which each upgrade replaces. */
export async function setUpServer(bundle: string, log: vscode.LogOutputChannel): Promise<void> {
  const progress = {
    location: vscode.ProgressLocation.Notification,
    title: "Setting up agentgauge's server…",
  };
  await vscode.window.withProgress(progress, async () => {
    const [program, ...words] = await findPython(bundle);
    // uv installs itself there, and an editor's PATH often lacks it.
    const PATH = [process.env.PATH, join(homedir(), ".local/bin")].join(delimiter);
    const options = { cwd: bundle, env: { ...process.env, PATH }, windowsHide: true };
    try {
      log.info((await run(program, [...words, "-I", "install.py", bundle], options)).stdout);
    } catch (error) {
      log.error(String(error), (error as { stdout?: string }).stdout ?? "");
      throw new Error('The server could not be set up: run "agentgauge: Show Logs" to see why.');
    }
  });
}

async function findPython(cwd: string): Promise<[string, ...string[]]> {
  const works = (program: string) =>
    run(program, ["-I", "-c", IS_RECENT], { cwd, windowsHide: true }).then(Boolean, () => false);
  for (const name of PYTHONS) {
    const program = findProgram(name, thisMachine());
    if (program && (await works(program))) {
      return [program];
    }
  }
  const uv = findProgram("uv", thisMachine());
  if (!uv) {
    throw new Error("agentgauge needs Python 3.11 or later, or uv. Install one and try again.");
  }
  return [uv, "run", "--no-project", "--python", ">=3.11", "python"];
}
