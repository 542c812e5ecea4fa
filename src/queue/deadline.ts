/** The single deadline of a task. `signal` aborts when it expires. */
export class Deadline implements Disposable {
  readonly #controller = new AbortController();
  #expiresAt = Infinity;
  #timer: NodeJS.Timeout | undefined;

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get remainingMs(): number {
    return this.#expiresAt - performance.now();
  }

  /** Sets the deadline to `timeoutMs` from now, replacing any earlier one. */
  start(timeoutMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.abort(), Math.max(timeoutMs, 0)).unref();
    this.#expiresAt = performance.now() + timeoutMs;
  }

  abort(): void {
    this.#controller.abort();
  }

  /** Suspends the deadline while `operation` runs. Aborts `signal` if `operation` exceeds `timeoutMs`. */
  async suspendDuring<T>(timeoutMs: number, operation: () => Promise<T>): Promise<T> {
    const { remainingMs } = this;
    this.start(timeoutMs);
    try {
      return await operation();
    } finally {
      this.start(remainingMs);
    }
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
  }
}
