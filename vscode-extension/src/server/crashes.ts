const LIMIT = 5;
const PERIOD_MS = 3 * 60_000;

/** Tells a server that crashed from one that keeps crashing. */
export class Crashes {
  private times: number[] = [];

  /** Returns whether another start is worth trying. */
  record(now: number): boolean {
    this.times = [...this.times.filter((time) => now - time < PERIOD_MS), now];
    return this.times.length < LIMIT;
  }
}
