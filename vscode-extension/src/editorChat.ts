/** The part of an extension's manifest that tells whether it answers in the Chat view. */
export interface Manifest {
  contributes?: { chatParticipants?: unknown };
}

export interface WindowKind {
  remoteName: string | undefined;
  isCodeServer: boolean;
  isBrowser: boolean;
}

/** Tells whether an extension such as Copilot Chat answers in the editor's own Chat view. */
export function hasChat(manifests: readonly Manifest[]): boolean {
  return manifests.some(({ contributes }) => {
    const participants = contributes?.chatParticipants;
    return Array.isArray(participants) && participants.some((one) => one?.isDefault === true);
  });
}

/** Returns what to tell the user if this window's chats are where the server cannot read them. */
export function unreadableChatsNote(window: WindowKind): string | undefined {
  // Unlike other editors in a browser, code-server keeps its user's data on the server.
  if (window.remoteName === undefined || window.isCodeServer) {
    return undefined;
  }
  const start = "agentgauge cannot show Copilot Chat in this remote window, because the editor";
  return window.isBrowser
    ? `${start} keeps its chats in your browser.`
    : `${start} keeps its chats on your own machine. A local window lists them under “Show all projects”.`;
}
