import type { Context } from "../context";
import type { Alert } from "../protocol";
import { goToSession } from "./goTo";
import { offer, type Severity } from "./messages";

const SEVERITIES: Readonly<Partial<Record<Alert["kind"], Severity>>> = {
  failed: "error",
  critical: "warning",
};

export async function showAlert(
  context: Context,
  { kind, session, message }: Alert,
): Promise<void> {
  if (await offer(SEVERITIES[kind] ?? "information", message, "Go to Session")) {
    await goToSession(context, session);
  }
}
