import * as vscode from "vscode";
import type { Context } from "./context";
import { runDoctor } from "./ui/doctor";
import { installHooks, removeHooks } from "./ui/hooks";
import { reportingErrors } from "./ui/messages";
import { openMonitor } from "./ui/monitor";
import { showPicker } from "./ui/picker";
import { showSearch } from "./ui/searchPicker";

/**
 * Registers our commands. Their ids must differ from the server's, which the client registers too.
 */
export function registerCommands(context: Context): vscode.Disposable[] {
  const commands: Record<string, () => unknown> = {
    "agentgauge.showSessions": () => showPicker(context),
    "agentgauge.searchSessions": () => showSearch(context),
    "agentgauge.openDashboard": () => context.dashboard.open(),
    "agentgauge.analyzeSession": () => context.dashboard.openFocus(),
    "agentgauge.handOffSession": () => context.handoffs.run(context.dashboard.activeSession),
    "agentgauge.openMonitor": () => openMonitor(),
    "agentgauge.showPet": () => context.pet.turnOn(),
    "agentgauge.turnOffPet": () => context.pet.turnOff(),
    "agentgauge.openPetSettings": () => context.dashboard.open({ view: "pet" }),
    "agentgauge.installHooks": () => installHooks(context, { agents: [] }),
    "agentgauge.uninstallHooks": () => removeHooks(context, { agents: [] }),
    "agentgauge.runDoctor": () => runDoctor(context),
    "agentgauge.setUpServer": () => context.setUpServer(),
    "agentgauge.restartServer": () => context.restartServer(),
    "agentgauge.showLogs": () => context.log.show(),
  };
  return Object.entries(commands).map(([name, run]) =>
    vscode.commands.registerCommand(name, () => reportingErrors(run)),
  );
}
