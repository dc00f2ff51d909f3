import * as vscode from "vscode";
import type { Context } from "../context";
import type { HookStatus, Outcome } from "../protocol";
import { runDoctor } from "./doctor";
import { offer, type Severity } from "./messages";

export async function offerHooks(context: Context): Promise<void> {
  const { status } = context.server;
  // The offer is made once, so not in a window that nobody is at.
  if (status.kind !== "running" || !vscode.window.state.focused) {
    return;
  }
  const seen = status.snapshot.sessions.map(({ agent }) => agent);
  const lacking = await context.newcomers.withoutHooks(seen, () => hookStatus(context));
  if (lacking.length === 0) {
    return;
  }
  const labels = new Intl.ListFormat("en").format(lacking.map(({ label }) => label));
  const question = `Add agentgauge's hooks to ${labels}? They make the gauge and its alerts exact, and give projects a monitor task.`;
  if (await offer("information", question, "Install Hooks", "No Thanks")) {
    const agents = lacking.map(({ agent }) => agent);
    await installHooks(context, agents);
  }
}

/** With no agents named, for all that are found. */
export async function installHooks(context: Context, agents: string[] = []): Promise<void> {
  await tell(context, await context.server.execute("agentgauge.addHooks", { agents }));
}

export async function uninstallHooks(context: Context): Promise<void> {
  await context.newcomers.remember(await hookStatus(context));
  await tell(context, await context.server.execute("agentgauge.removeHooks", { agents: [] }));
}

async function hookStatus({ server }: Context): Promise<HookStatus[]> {
  return (await server.execute("agentgauge.hookStatus", undefined)).agents;
}

export async function tell(context: Context, { messages, faults }: Outcome): Promise<void> {
  // Without a button the editor shows one line, and would hide a step that the user must take.
  const show = async (severity: Severity, sentences: string[]) => {
    if (sentences.length > 0 && (await offer(severity, sentences.join(" "), "Run Doctor"))) {
      await runDoctor(context);
    }
  };
  await Promise.all([show("information", messages), show("error", faults)]);
}
