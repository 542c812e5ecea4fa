import { AsyncLocalStorage } from 'node:async_hooks';
import { addAbortListener } from 'node:events';
import { type Holder, type MemoryBudget, processMemoryBudget, type Waiter } from './memory-budget.ts';

/** A wait for the memory budget ended without a grant. */
export class MemoryUnavailableError extends Error {
  constructor() {
    super('Timed out waiting for the memory budget: too many large uploads, downloads or pages are in progress.');
  }
}

/** A transfer whose speed a client or a site controls. */
export interface Transfer {
  /** Returns the number of bytes transferred so far, or undefined while no data is pending. */
  getByteCount(): number | undefined;
  abort(): void;
}

export interface ReserveOptions {
  signal?: AbortSignal;
  /** Set to false if the holder will wait for an account slot, whose holders may in turn need the overdraft. */
  canOverdraw?: boolean;
}

export interface ScopeOptions {
  maxWaitMs?: number;
  /** Wraps each wait for the budget, for example to suspend a deadline. */
  wrapWait?: (wait: () => Promise<void>) => Promise<void>;
}

/** A body up to this size is not counted. */
export const maxUncountedBytes = 256 * 1024;

const scopeStorage = new AsyncLocalStorage<MemoryScope>();

/** Returns the scope of the current HTTP request or job page. There is none in a command or in background work. */
export function getMemoryScope(): MemoryScope | undefined {
  return scopeStorage.getStore();
}

/** The bytes that one HTTP request or job page holds, as one reservation per key. Disposal releases them all. */
export class MemoryScope implements Holder, Disposable {
  readonly account: string;
  readonly #budget: MemoryBudget;
  readonly #options: ScopeOptions;
  readonly #reservations = new Map<unknown, number>();
  readonly #waiters = new Set<Waiter>();
  /** Each transfer's byte count at the previous check. */
  readonly #transfers = new Map<Transfer, number | undefined>();
  #byteCount = 0;
  #isDisposed = false;

  constructor(account: string, options: ScopeOptions = {}, budget = processMemoryBudget) {
    this.#budget = budget;
    this.account = account;
    this.#options = options;
  }

  get byteCount(): number {
    return this.#byteCount;
  }

  /** Calls `operation` with this as the scope that `getMemoryScope` returns. `options` replace those of the scope. */
  runInScope<T>(operation: () => T, options?: ScopeOptions): T {
    Object.assign(this.#options, options);
    return scopeStorage.run(this, operation);
  }

  getBytes(key: unknown): number {
    return this.#reservations.get(key) ?? 0;
  }

  /** Sets the reservation `key` to `byteCount` regardless of the limits, for bytes that are already allocated. */
  recordBytes(key: unknown, byteCount: number): void {
    const countedBytes = byteCount > maxUncountedBytes && !this.#isDisposed ? byteCount : 0;
    const addedBytes = countedBytes - this.getBytes(key);
    if (addedBytes === 0) return;
    this.#reservations.set(key, countedBytes);
    this.#byteCount += addedBytes;
    this.#budget.recordChange(this, addedBytes);
  }

  /** Sets the reservation `key` to `byteCount` and returns true, unless that requires a wait. */
  tryReserveBytes(key: unknown, byteCount: number): boolean {
    const isGranted = byteCount <= maxUncountedBytes || this.#budget.canGrowNow(this, byteCount - this.getBytes(key));
    if (isGranted) this.recordBytes(key, byteCount);
    return isGranted;
  }

  /**
   * Sets the reservation `key` to `byteCount`, waiting if necessary. Rejects with `MemoryUnavailableError` if `signal`
   * aborts, `maxWaitMs` elapses or the scope is disposed of first.
   */
  async reserveBytes(key: unknown, byteCount: number, options: ReserveOptions = {}): Promise<void> {
    if (this.tryReserveBytes(key, byteCount)) return;
    const wait = (): Promise<void> => this.#waitForGrant(key, byteCount, options);
    await (this.#options.wrapWait?.(wait) ?? wait());
  }

  /** Releases the reservation `key` and then reserves `byteCount`, so that a stream queues again for each part. */
  replaceBytes(key: unknown, byteCount: number): Promise<void> {
    this.recordBytes(key, 0);
    return this.reserveBytes(key, byteCount);
  }

  /** Lets the budget abort `transfer` if it is too slow while others wait, until the result is disposed of. */
  trackTransfer(transfer: Transfer): Disposable {
    this.#transfers.set(transfer, undefined);
    return { [Symbol.dispose]: () => void this.#transfers.delete(transfer) };
  }

  /** For `MemoryBudget`: aborts each transfer that has moved fewer than `minBytes` since the previous call. */
  abortSlowTransfers(minBytes: number): void {
    for (const [transfer, previousCount] of this.#transfers) {
      const byteCount = minBytes > 0 ? transfer.getByteCount() : undefined;
      this.#transfers.set(transfer, byteCount);
      if (byteCount !== undefined && previousCount !== undefined && byteCount - previousCount < minBytes)
        transfer.abort();
    }
  }

  [Symbol.dispose](): void {
    this.#isDisposed = true;
    for (const waiter of this.#waiters) waiter.settle(false);
    for (const key of this.#reservations.keys()) this.recordBytes(key, 0);
  }

  async #waitForGrant(key: unknown, byteCount: number, { signal, canOverdraw = true }: ReserveOptions): Promise<void> {
    if (this.#isDisposed || signal?.aborted) throw new MemoryUnavailableError();
    const { promise, resolve: settle } = Promise.withResolvers<boolean>();
    const { maxWaitMs } = this.#options;
    const waiter: Waiter = { scope: this, key, byteCount, canOverdraw, settle };
    using _timer = maxWaitMs === undefined ? undefined : setTimeout(settle, maxWaitMs, false);
    using _abortListener = signal && addAbortListener(signal, () => settle(false));
    this.#waiters.add(waiter);
    using _queueEntry = this.#budget.addWaiter(waiter);
    const isGranted = await promise;
    this.#waiters.delete(waiter);
    if (!isGranted) throw new MemoryUnavailableError();
    // The wait was not the peer's fault, so it does not count against the speed of a transfer.
    this.abortSlowTransfers(0);
  }
}
