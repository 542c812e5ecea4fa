import type { Logger } from '../core/log.ts';
import { logUnexpectedError } from '../store/outage.ts';
import type { TaskQueue } from '../store/tasks.ts';

const maxRenewalIntervalMs = 2000;

/** Renews this process's leases, and reaps the expired leases of all processes. */
export class LeaseManager implements Disposable {
  readonly leaseMs: number;
  readonly #taskQueue: TaskQueue;
  readonly #lossListeners = new Map<string, () => void>();
  readonly #timer: NodeJS.Timeout;

  constructor(taskQueue: TaskQueue, leaseMs: number, log: Logger) {
    this.leaseMs = leaseMs;
    this.#taskQueue = taskQueue;
    const intervalMs = Math.min(leaseMs / 4, maxRenewalIntervalMs);
    this.#timer = setInterval(() => void this.#renewAndReapLeases().catch(logUnexpectedError(log)), intervalMs).unref();
  }

  /** Renews the lease `token` until the result is disposed. Calls `onLost` whenever the store has no such lease. */
  trackLease(token: string, onLost: () => void = () => {}): Disposable {
    this.#lossListeners.set(token, onLost);
    return { [Symbol.dispose]: () => void this.#lossListeners.delete(token) };
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
  }

  async #renewAndReapLeases(): Promise<void> {
    const tokens = [...this.#lossListeners.keys()];
    const lostTokens = tokens.length > 0 ? await this.#taskQueue.renewLeases(tokens, this.leaseMs) : [];
    for (const token of lostTokens) this.#lossListeners.get(token)?.();
    await this.#taskQueue.reapLeases();
  }
}
