import { totalmem } from 'node:os';

/** The part of `MemoryScope` that the budget uses. */
export interface Holder {
  readonly account: string;
  readonly byteCount: number;
  getBytes(key: unknown): number;
  recordBytes(key: unknown, byteCount: number): void;
  abortSlowTransfers(minBytes: number): void;
}

export interface Waiter {
  scope: Holder;
  key: unknown;
  byteCount: number;
  canOverdraw: boolean;
  settle(isGranted: boolean): void;
}

/** A scope up to this size never waits, while its account has fewer than `maxSmallScopeCount` counted scopes. */
const maxSmallScopeBytes = 1024 * 1024;
const maxSmallScopeCount = 64;
/** The fraction of the capacity that one account may hold. The remainder is headroom for other accounts. */
const accountFraction = 0.75;
/** An account that stays under this fraction of the capacity does not wait, while the total is under the second fraction. */
const guaranteedFraction = 1 / 16;
const guaranteedTotalFraction = 1.25;

export const transferCheckIntervalMs = 10_000;
/** While the budget is exhausted, a transfer is aborted if it moves fewer bytes than this in one interval. */
const minIntervalBytes = 64 * 1024;
/** While an account that holds less waits, a transfer must also move this fraction of its scope's bytes per interval. */
const minIntervalFraction = 1 / 12;

/**
 * Bounds the bytes of the bodies that a process holds. Waiters are served in the order of their accounts' usage, lowest
 * first. One scope at a time may exceed the limits (the overdraft), so scopes that wait to grow cannot deadlock.
 */
export class MemoryBudget {
  readonly capacityBytes: number;
  readonly #scopesByAccount = new Map<string, Set<Holder>>();
  readonly #waiters = new Set<Waiter>();
  #usedBytes = 0;
  #overdraftScope: Holder | undefined;
  #isCheckScheduled = false;

  constructor(capacityBytes: number) {
    this.capacityBytes = capacityBytes;
  }

  get usedBytes(): number {
    return this.#usedBytes;
  }

  get waiterCount(): number {
    return this.#waiters.size;
  }

  /** Returns true if `scope` may grow by `addedBytes` without joining the queue. */
  canGrowNow(scope: Holder, addedBytes: number): boolean {
    if (addedBytes <= 0 || scope === this.#overdraftScope) return true;
    const scopeCount = this.#scopesByAccount.get(scope.account)?.size ?? 0;
    if (scope.byteCount + addedBytes <= maxSmallScopeBytes && scopeCount < maxSmallScopeCount) return true;
    if (this.#getAccountBytes(scope.account) + addedBytes <= this.capacityBytes * guaranteedFraction)
      return this.#fitsCapacity(addedBytes, guaranteedTotalFraction);
    return this.#waiters.size === 0 && this.#fitsAccount(scope, addedBytes) && this.#fitsCapacity(addedBytes);
  }

  /** Records that `scope.byteCount` has changed by `addedBytes`. */
  recordChange(scope: Holder, addedBytes: number): void {
    this.#usedBytes += addedBytes;
    const scopes = this.#scopesByAccount.getOrInsertComputed(scope.account, () => new Set());
    if (scope.byteCount > 0) scopes.add(scope);
    else scopes.delete(scope);
    if (scopes.size === 0) this.#scopesByAccount.delete(scope.account);
    if (scope === this.#overdraftScope && scope.byteCount === 0) this.#overdraftScope = undefined;
    if (addedBytes < 0) this.#grantWaiters();
    else this.#scheduleTransferCheck();
  }

  /** Queues `waiter` until it is granted or the result is disposed of. */
  addWaiter(waiter: Waiter): Disposable {
    this.#waiters.add(waiter);
    this.#grantWaiters();
    return { [Symbol.dispose]: () => void (this.#waiters.delete(waiter) && this.#grantWaiters()) };
  }

  #getAccountBytes(account: string): number {
    let byteCount = 0;
    for (const scope of this.#scopesByAccount.get(account) ?? []) byteCount += scope.byteCount;
    return byteCount;
  }

  #fitsAccount({ account }: Holder, addedBytes: number): boolean {
    const accountBytes = this.#getAccountBytes(account);
    return accountBytes === 0 || accountBytes + addedBytes <= this.capacityBytes * accountFraction;
  }

  #fitsCapacity(addedBytes: number, fraction = 1): boolean {
    // The overdraft is in addition to the capacity, so that it does not consume the headroom.
    const usedBytes = this.#usedBytes - (this.#overdraftScope?.byteCount ?? 0);
    return usedBytes === 0 || usedBytes + addedBytes <= this.capacityBytes * fraction;
  }

  #grantWaiters(): void {
    for (let waiter = this.#selectWaiter(); waiter; waiter = this.#selectWaiter()) {
      this.#waiters.delete(waiter);
      waiter.scope.recordBytes(waiter.key, waiter.byteCount);
      // A scope that was disposed of while it waited records nothing, so no release would end its overdraft.
      if (this.#overdraftScope?.byteCount === 0) this.#overdraftScope = undefined;
      waiter.settle(true);
    }
    this.#scheduleTransferCheck();
  }

  /** Returns the next waiter that may proceed, and assigns the overdraft to it if necessary. */
  #selectWaiter(): Waiter | undefined {
    const queues = Map.groupBy(this.#waiters, ({ scope }) => scope.account)
      .entries()
      .map(([account, waiters]) => ({ accountBytes: this.#getAccountBytes(account), waiters }))
      .toArray()
      .sort((a, b) => a.accountBytes - b.accountBytes);
    let isCapacityAwaited = false;
    for (const { waiters } of queues) {
      // The largest holder is first: it is the closest to completing and releasing its bytes.
      waiters.sort((a, b) => b.scope.byteCount - a.scope.byteCount);
      const { scope, key, byteCount } = waiters[0]!;
      const addedBytes = byteCount - scope.getBytes(key);
      if (!isCapacityAwaited && this.#fitsAccount(scope, addedBytes)) {
        if (this.#fitsCapacity(addedBytes)) return waiters[0];
        // Accounts that hold more must not overtake this one, or a large request would starve.
        isCapacityAwaited = true;
      }
      this.#overdraftScope ??= waiters.find(({ canOverdraw }) => canOverdraw)?.scope;
      const overdraftWaiter = waiters.find((waiter) => waiter.scope === this.#overdraftScope);
      if (overdraftWaiter) return overdraftWaiter;
    }
    return undefined;
  }

  #isExhausted(): boolean {
    return this.#waiters.size > 0 || this.#usedBytes > this.capacityBytes;
  }

  #scheduleTransferCheck(): void {
    if (this.#isCheckScheduled || !this.#isExhausted()) return;
    this.#isCheckScheduled = true;
    setTimeout(() => this.#abortSlowTransfers(), transferCheckIntervalMs).unref();
  }

  #abortSlowTransfers(): void {
    const waitingScopes = new Set(this.#waiters.values().map(({ scope }) => scope));
    const waitingAccounts = [...new Set(waitingScopes.values().map(({ account }) => account))];
    const isExhausted = this.#isExhausted();
    const minWaitingAccountBytes = Math.min(...waitingAccounts.map((account) => this.#getAccountBytes(account)));
    for (const [account, scopes] of this.#scopesByAccount) {
      const delaysSmallerAccount = this.#getAccountBytes(account) > minWaitingAccountBytes;
      const isOtherAccountWaiting = waitingAccounts.some((other) => other !== account);
      for (const scope of scopes) {
        const isBlocking = delaysSmallerAccount || (scope === this.#overdraftScope && isOtherAccountWaiting);
        const minBytes = Math.max(minIntervalBytes, isBlocking ? scope.byteCount * minIntervalFraction : 0);
        scope.abortSlowTransfers(isExhausted && !waitingScopes.has(scope) ? minBytes : 0);
      }
    }
    this.#isCheckScheduled = false;
    this.#scheduleTransferCheck();
  }
}

/** A body occupies several times its size while it is decoded, extracted, serialized and awaiting collection. */
const memoryPerBodyByte = 24;

/** The budget of this process, which is sized to the container's memory limit or else to the machine's memory. */
export const processMemoryBudget = new MemoryBudget(
  Math.min(process.constrainedMemory() || Infinity, totalmem()) / memoryPerBodyByte,
);
