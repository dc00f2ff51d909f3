import * as vscode from "vscode";
import type { Outcome, PageAction, ProjectAction } from "../protocol";
import { goToSession } from "./goTo";
import type { HandoffContext } from "./handoff";
import type { HookContext } from "./hooks";
import { installHooks, removeHooks } from "./hooks";
import { executeAndShowOutcome } from "./outcomes";

export type PageActionContext = HandoffContext & HookContext;

/** Performs the action of a dashboard button. It returns an outcome if the page is to show it. */
export async function perform(
  context: PageActionContext,
  act: PageAction,
): Promise<Outcome | undefined> {
  switch (act.action) {
    case "goTo":
      await goToSession(context, act.session);
      break;
    case "handOff":
      await context.handoffs.open(act.session);
      break;
    case "addHooks":
      await installHooks(context, { agents: [act.agent], folder: act.folder });
      break;
    case "removeHooks":
      await removeHooks(context, { agents: [act.agent], folder: act.folder });
      break;
    case "addFolder":
      await addFolder(context, act.agent);
      break;
    case "removeFolder":
      await executeAndShowOutcome(context, "Removing the folder…", "agentgauge.removeFolder", act);
      break;
    case "setPet": {
      const { action: _, ...values } = act;
      return context.server.execute("agentgauge.setPet", values);
    }
    default:
      return performInProject(context, act);
  }
  return undefined;
}

async function performInProject(
  { server }: PageActionContext,
  act: ProjectAction,
): Promise<Outcome> {
  if (vscode.workspace.isTrusted || ["stopProject", "deleteProject"].includes(act.action)) {
    return server.execute("agentgauge.projectAction", act);
  }
  if (act.action === "review") {
    // This command records the decision too, but never starts the project's workers.
    return server.execute("agentgauge.review", act);
  }
  const fault = "Projects run agents and commands, so they need a trusted workspace.";
  return { messages: [], faults: [`${fault} Run “Workspaces: Manage Workspace Trust”.`] };
}

async function addFolder(context: PageActionContext, agent: string): Promise<void> {
  const [chosen] =
    (await vscode.window.showOpenDialog({
      canSelectFiles: false,
      canSelectFolders: true,
      title: "Choose a folder with the same layout as the agent's own folder",
    })) ?? [];
  if (chosen) {
    const folder = { agent, folder: chosen.fsPath };
    await executeAndShowOutcome(context, "Adding the folder…", "agentgauge.addFolder", folder);
  }
}
