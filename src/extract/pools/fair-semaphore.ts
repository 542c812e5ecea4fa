import { createFailure, type Failed } from '../../core/failure.ts';

export interface PermitRequest {
  account: string | undefined;
  /** The task's estimated cost, in a unit that all tasks of the semaphore share. */
  cost: number;
  signal: AbortSignal;
  /** Queues the task before the other tasks of its account. It never overtakes another account. */
  hasPriority?: boolean;
}

interface Waiter {
  cost: number;
  resolve(outcome: 'granted' | 'aborted' | 'evicted'): void;
}

interface AccountState {
  heldPermitCount: number;
  /** The virtual time at which the account's next task starts. Each grant adds the task's cost. */
  startTime: number;
  waiters: Waiter[];
}

/**
 * A semaphore with a bounded queue that is fair between accounts. A free permit goes to the account that holds the
 * fewest, and ties are broken by start-time fair queuing. A lone account may use every permit and the whole queue.
 */
export class FairSemaphore {
  readonly #accounts = new Map<string | undefined, AccountState>();
  readonly #permitCount: number;
  readonly #maxQueue: number;
  readonly #queueFullFailure: Failed;
  #heldPermitCount = 0;
  #queueLength = 0;
  #virtualTime = 0;

  /** `taskNoun` names the tasks, in the plural, in the failure for a full queue. */
  constructor(permitCount: number, maxQueue: number, taskNoun: string) {
    this.#permitCount = permitCount;
    this.#maxQueue = maxQueue;
    this.#queueFullFailure = createFailure(
      'overloaded',
      `Too many ${taskNoun} are queued for extraction: the limit is ${maxQueue}.`,
    );
  }

  /**
   * Runs `task` while holding a permit. When the queue overflows, the last task of the account with the most queued
   * tasks fails with `overloaded`. Rejects with `signal.reason` if `signal` aborts before the task starts.
   */
  async runWithPermit<T>(request: PermitRequest, task: () => Promise<T>): Promise<T | Failed> {
    request.signal.throwIfAborted();
    const state = this.#accounts.getOrInsertComputed(request.account, () => ({
      heldPermitCount: 0,
      startTime: this.#virtualTime,
      waiters: [],
    }));
    if (this.#heldPermitCount < this.#permitCount) this.#grantPermit(state, request.cost);
    else {
      const outcome = await this.#waitForPermit(state, request);
      if (outcome === 'aborted') throw request.signal.reason;
      if (outcome === 'evicted') return this.#queueFullFailure;
    }
    try {
      return await task();
    } finally {
      this.#releasePermit(state);
    }
  }

  #waitForPermit(state: AccountState, { cost, signal, hasPriority }: PermitRequest): Promise<string> {
    const { promise, resolve } = Promise.withResolvers<string>();
    const waiter: Waiter = { cost, resolve };
    const onAbort = (): void => {
      const index = state.waiters.indexOf(waiter);
      if (index >= 0) this.#removeWaiter(state, index).resolve('aborted');
    };
    signal.addEventListener('abort', onAbort);
    state.waiters.splice(hasPriority ? 0 : state.waiters.length, 0, waiter);
    this.#queueLength++;
    if (this.#queueLength > this.#maxQueue) {
      const longestQueue = this.#accounts
        .values()
        .reduce((longest, other) => (other.waiters.length > longest.waiters.length ? other : longest), state);
      this.#removeWaiter(longestQueue, -1).resolve('evicted');
    }
    return promise.finally(() => signal.removeEventListener('abort', onAbort));
  }

  #removeWaiter(state: AccountState, index: number): Waiter {
    this.#queueLength--;
    return state.waiters.splice(index, 1)[0]!;
  }

  #grantPermit(state: AccountState, cost: number): void {
    this.#heldPermitCount++;
    state.heldPermitCount++;
    this.#virtualTime = Math.max(this.#virtualTime, state.startTime);
    state.startTime = this.#virtualTime + cost;
  }

  #releasePermit(releasingState: AccountState): void {
    this.#heldPermitCount--;
    releasingState.heldPermitCount--;
    let nextState: AccountState | undefined;
    for (const [account, state] of this.#accounts) {
      if (state.waiters.length > 0) {
        if (!nextState || compareAccounts(state, nextState) < 0) nextState = state;
      } else if (state.heldPermitCount === 0 && (state.startTime <= this.#virtualTime || this.#queueLength === 0)) {
        // Under contention an idle account keeps its start time. Otherwise, accounts that send one task at a time
        // would always be first and could starve an account with a backlog.
        this.#accounts.delete(account);
      }
    }
    if (!nextState) return;
    const waiter = this.#removeWaiter(nextState, 0);
    this.#grantPermit(nextState, waiter.cost);
    waiter.resolve('granted');
  }
}

function compareAccounts(a: AccountState, b: AccountState): number {
  return a.heldPermitCount - b.heldPermitCount || a.startTime - b.startTime;
}
