import { basename, dirname } from "node:path";

/** A second remote window on a workspace gets a numbered copy of its storage, without the chats. */
const COPY_NUMBER = /(?<=\w)-\d+$/;

/**
 * Returns the variables that tell the server where this editor keeps its data. The arguments are
 * our own storage folders, and a window with no workspace has only the first.
 */
export function storageVariables(global: string, workspace?: string): Record<string, string> {
  return {
    AGENTGAUGE_EDITOR_FOLDER: dirname(dirname(global)),
    AGENTGAUGE_EDITOR_WORKSPACE: workspace
      ? basename(dirname(workspace)).replace(COPY_NUMBER, "")
      : "",
  };
}
