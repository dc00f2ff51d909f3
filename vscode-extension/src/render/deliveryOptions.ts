import type { Brief } from "../protocol";

/** A way to deliver a brief. */
export interface DeliveryOption {
  label: string;
  detail: string;
  /** This text is shown during the delivery. */
  progress: string;
  how: "start" | "arm" | "chat" | "copy";
  to?: string;
}

export function deliveryOptions({ agents, canArm }: Brief, hasChat: boolean): DeliveryOption[] {
  const options: DeliveryOption[] = agents.map(({ agent, label }) => ({
    label: `$(terminal)\u00a0Start ${label}`,
    detail: "In a new terminal, with this brief as the first prompt",
    progress: `Starting ${label}…`,
    how: "start",
    to: agent,
  }));
  if (hasChat) {
    options.push({
      label: "$(comment-discussion)\u00a0New Chat",
      detail: "In the editor's Chat view, with this brief ready to send",
      progress: "Opening a chat…",
      how: "chat",
    });
  }
  if (canArm) {
    const detail = "Adds this brief to your first prompt after /clear in the same session";
    options.push({
      label: "$(clear-all)\u00a0Arm for /clear",
      detail,
      progress: "Arming…",
      how: "arm",
    });
  }
  return [
    ...options,
    {
      label: "$(copy)\u00a0Copy",
      detail: "To paste into any agent",
      progress: "Copying…",
      how: "copy",
    },
  ];
}
