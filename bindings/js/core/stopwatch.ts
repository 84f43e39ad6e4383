// Where `profile` collects its times.

/** The calls of one op, and the time that they took. */
export interface OpProfile {
  name: string;
  calls: number;
  ms: number;
}

/** Gives each moment to at most one op. */
export class Stopwatch {
  /** Those of the `profile` calls under way. */
  static readonly running: Stopwatch[] = [];

  readonly ops = new Map<string, OpProfile>();
  private current: OpProfile | undefined;
  private since = 0;

  constructor(readonly isByNode: boolean) {}

  /** Counts from now on for this op, or with no name, for none. `calls` is 0 for one that is taken up again. */
  switchTo(name?: string, calls = 1): void {
    if (this.current) this.current.ms += performance.now() - this.since;
    this.current = undefined;
    if (name === undefined) return;
    this.current = this.ops.get(name) ?? { name, calls: 0, ms: 0 };
    this.ops.set(name, this.current);
    this.current.calls += calls;
    this.since = performance.now();
  }

  /** Forgets the time since the last switch. */
  discard(): void {
    this.current = undefined;
  }
}
