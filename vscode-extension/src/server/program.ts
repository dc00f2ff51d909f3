import * as settings from "../settings";
import { findServer, thisMachine } from "./find";

/** The `agentgauge` command, for its other uses. Those work even if the server does not start. */
export function program(): string {
  const found = findServer(settings.serverPath(), thisMachine());
  if ("problem" in found) {
    throw new Error(found.problem);
  }
  return found.command;
}
