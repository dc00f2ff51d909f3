/** Lets the first of a run of events through at once, and then one in each period. */
export class Throttle {
  private last = Number.NEGATIVE_INFINITY;

  constructor(private readonly periodMs: number) {}

  allows(now: number): boolean {
    if (now - this.last < this.periodMs) {
      return false;
    }
    this.last = now;
    return true;
  }
}
