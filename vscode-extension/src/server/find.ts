import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { posix, win32 } from "node:path";

export interface Machine {
  windows: boolean;
  home: string;
  path: string;
  canRun(file: string): boolean;
}

export type Found = { command: string } | { problem: string };

/**
 * Tries the setting, else PATH and then the folder that `make install` uses. Relative paths never
 * count, so that opening a repository cannot run a program inside it.
 */
export function findServer(setting: string, machine: Machine): Found {
  const paths = machine.windows ? win32 : posix;
  const usable = (file: string) => paths.isAbsolute(file) && machine.canRun(file);
  if (setting) {
    const command = /^~[/\\]/.test(setting) ? paths.join(machine.home, setting.slice(2)) : setting;
    const problem = `Set agentgauge.serverPath to the full path of the agentgauge command, or clear it: there is no program at ${setting}.`;
    return usable(command) ? { command } : { problem };
  }
  const name = machine.windows ? "agentgauge.exe" : "agentgauge";
  const command = [...machine.path.split(paths.delimiter), paths.join(machine.home, ".local/bin")]
    .map((folder) => paths.join(folder.replace(/^"(.*)"$/, "$1"), name))
    .find(usable);
  const problem =
    'The agentgauge command was not found: run "make install" in its repository, or set agentgauge.serverPath.';
  return command ? { command } : { problem };
}

export function thisMachine(): Machine {
  return {
    windows: process.platform === "win32",
    home: homedir(),
    path: process.env.PATH ?? "",
    canRun(file) {
      try {
        accessSync(file, constants.X_OK);
        return statSync(file).isFile();
      } catch {
        return false;
      }
    },
  };
}
