import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import type * as vscode from "vscode";
import { thisMachine } from "./find";
import { findPython } from "./python";

const run = promisify(execFile);
const IS_RECENT = "import sys; sys.exit(sys.version_info < (3, 11))";
const PROBE_TIMEOUT_MS = 60_000;

/**
 * Installs one part of the wheel in `bundle`, outside the extension's folder, which each upgrade
 * replaces. The core is all that the gauge needs. An error's message is fit to show.
 */
export async function installPart(
  part: "core" | "extras",
  bundle: string,
  log: vscode.LogOutputChannel,
): Promise<void> {
  const [program, ...words] = await findPython(thisMachine(), (one) => isRecent(one, bundle));
  log.info(`Installing the ${part} with ${program}`);
  // uv installs itself there, and an editor's PATH often lacks it.
  const PATH = [process.env.PATH, join(homedir(), ".local/bin")].join(delimiter);
  const options = { cwd: bundle, env: { ...process.env, PATH }, windowsHide: true };
  const script = ["-I", "-X", "utf8", "install.py", bundle, "--only", part];
  try {
    log.info((await run(program, [...words, ...script], options)).stdout);
  } catch (error) {
    const { stdout = "", stderr = "" } = error as { stdout?: string; stderr?: string };
    log.error(String(error), stdout);
    // The script ends with a sentence for the user, unless it never got to run.
    const reason = stderr
      .split(/\r?\n/)
      .reverse()
      .find((line) => line.startsWith("Could not "));
    throw new Error(reason ?? "Could not run agentgauge's installer.");
  }
}

async function isRecent(program: string, cwd: string): Promise<boolean> {
  try {
    const options = { cwd, windowsHide: true, timeout: PROBE_TIMEOUT_MS };
    await run(program, ["-I", "-c", IS_RECENT], options);
    return true;
  } catch {
    return false;
  }
}
