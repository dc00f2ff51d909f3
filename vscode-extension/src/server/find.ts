import { accessSync, constants, lstatSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { posix, win32 } from "node:path";

export interface Machine {
  windows: boolean;
  home: string;
  path: string;
  canRun(file: string): boolean;
}

export interface Failure {
  problem: string;
  /** This is true if setting up the bundled server would fix the problem. */
  canSetUp?: boolean;
  tooOld?: boolean;
}

export type Found = { command: string } | Failure;

/**
 * Tries the setting, else PATH and then the folder that `make install` uses. Relative paths never
 * count, so that opening a repository cannot run a program inside it.
 */
export function findServer(setting: string, machine: Machine): Found {
  const paths = machine.windows ? win32 : posix;
  if (setting) {
    const command = /^~[/\\]/.test(setting) ? paths.join(machine.home, setting.slice(2)) : setting;
    const problem = `Set agentgauge.serverPath to the full path of the agentgauge command, or clear it: there is no program at ${setting}.`;
    return paths.isAbsolute(command) && machine.canRun(command) ? { command } : { problem };
  }
  const command = findProgram("agentgauge", machine);
  const problem = "agentgauge needs its server, which it can set up for you in ~/.local.";
  return command ? { command } : { problem, canSetUp: true };
}

export function findProgram(name: string, machine: Machine): string | undefined {
  return findPrograms(name, machine)[0];
}

export function findPrograms(name: string, machine: Machine): string[] {
  const paths = machine.windows ? win32 : posix;
  const file = machine.windows ? `${name}.exe` : name;
  return [...machine.path.split(paths.delimiter), paths.join(machine.home, ".local/bin")]
    .map((folder) => paths.join(folder.replace(/^"(.*)"$/, "$1"), file))
    .filter((path) => paths.isAbsolute(path) && machine.canRun(path));
}

/** Tells whether setting up the bundled server would replace this command. */
export function isBundledInstall(command: string, machine: Machine): boolean {
  return command === findProgram("agentgauge", { ...machine, path: "" });
}

export function thisMachine(windows = process.platform === "win32"): Machine {
  return {
    windows,
    home: homedir(),
    path: process.env.PATH ?? "",
    canRun: (file) => isProgram(file) ?? (windows && isAppAlias(file)),
  };
}

/** Returns undefined if the file cannot be examined. */
function isProgram(file: string): boolean | undefined {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOENT" ? false : undefined;
  }
}

/**
 * The Microsoft Store puts a program on PATH as an alias. Windows runs it, but refuses to follow it
 * for `stat`, so only the alias itself can be examined.
 */
function isAppAlias(file: string): boolean {
  try {
    return !lstatSync(file).isDirectory();
  } catch {
    return false;
  }
}
