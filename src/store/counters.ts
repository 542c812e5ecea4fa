export interface CounterIncrement {
  key: string;
  /** Identifies this increment, so that a retry is not counted twice. Scoped to `key`. */
  token: string;
  /** A positive integer. */
  amount: number;
  /** The maximum value of the counter after the increment. */
  limit: number;
  /** The lifetime of the counter from its first successful increment. Later increments do not extend it. */
  ttlMs: number;
}

/** Expiring counters, for quotas that apply across all processes. */
export interface CounterStore {
  /**
   * Atomically adds `amount` to the counter and returns true, or changes nothing and returns false if the sum would
   * exceed `limit`. A `token` that was already counted returns true and adds nothing. A missing or expired counter has
   * the value 0 and no tokens.
   */
  incrementCounter(increment: CounterIncrement): Promise<boolean>;
}
