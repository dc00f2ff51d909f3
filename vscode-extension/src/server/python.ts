import { findProgram, findPrograms, type Machine } from "./find";

const VERSIONED = ["3.15", "3.14", "3.13", "3.12", "3.11"].map((version) => `python${version}`);
const NAMES = ["python3", "python", ...VERSIONED, "py"];

/** Returns the words that start Python 3.11 or later. `isRecent` runs a program to find out. */
export async function findPython(
  machine: Machine,
  isRecent: (program: string) => Promise<boolean>,
): Promise<[string, ...string[]]> {
  // The first of a name may be only a placeholder, as the Microsoft Store's is until it is used.
  for (const program of NAMES.flatMap((name) => findPrograms(name, machine))) {
    if (await isRecent(program)) {
      return [program];
    }
  }
  const uv = findProgram("uv", machine);
  if (!uv) {
    throw new Error("agentgauge needs Python 3.11 or later, or uv. Install one and try again.");
  }
  return [uv, "run", "--no-project", "--python", ">=3.11", "python"];
}
