import type { Session } from "../protocol";
import { joined } from "./session";
import { until } from "./time";

/** Such as `goes cold in 3m · $0.52 to rewarm`. A session that works keeps its own cache warm. */
export function cacheNote(session: Session, now: number): string | undefined {
  const { cacheExpiresAt, rewarmCostUsd, state } = session;
  if (!cacheExpiresAt || (state !== "idle" && state !== "waiting")) {
    return undefined;
  }
  const left = until(cacheExpiresAt, now);
  const cost = rewarmCostUsd && `$${Math.max(0.01, rewarmCostUsd).toFixed(2)} to rewarm`;
  return joined([left ? `goes cold in ${left}` : "is cold", cost || undefined]);
}

/** Of the sessions at rest whose cache is still warm, the one that loses it first. */
export function nextToGoCold(sessions: Session[], now: number): Session | undefined {
  const expiry = (session: Session) => Date.parse(session.cacheExpiresAt ?? "");
  return sessions
    .filter((session) => !session.parent && cacheNote(session, now) && expiry(session) > now)
    .sort((one, other) => expiry(one) - expiry(other))[0];
}
