import { randomInt } from 'node:crypto';
import { createFailure, createTimeoutFailure, type Failed, type Failure, type Result } from '../core/failure.ts';
import { createLeaseLostFailure } from '../queue/task-failures.ts';
import { topics } from '../store/pub-sub.ts';
import type { TaskQueue } from '../store/tasks.ts';
import { RetryLater, type SlotWaitQueue } from './slot-wait-queue.ts';
import type { Task } from './task.ts';

const maxBackoffMs = 3_600_000;

/**
 * Returns how long the account must avoid a host after `failure`: its `Retry-After`, up to an hour. A 429 to a request with
 * the caller's credentials applies to those credentials alone, so it gives 0.
 */
export function getHostBackoffMs({ retryAfterMs, targetStatus }: Failure, sentCredentials: boolean): number {
  const appliesToHost = targetStatus === 503 || (targetStatus === 429 && !sentCredentials);
  return appliesToHost ? Math.min(retryAfterMs ?? 0, maxBackoffMs) : 0;
}

export interface HostSlotOptions {
  /** Counts the task's requests from 0. */
  requestIndex: number;
  crawlDelayMs: number;
  /** Return `HostBusy` instead of waiting, since a queued page occupies no account slot. Ignored for single reads. */
  requeueIfBusy: boolean;
  /** Only one account uses the host, so no slot is withheld for others. */
  isExclusive?: boolean;
}

/** Enforces the per-host concurrency limit, Crawl-delay and Retry-After across all processes, through the store. */
export class HostLimiter {
  readonly limit: number;
  readonly #taskQueue: TaskQueue;
  readonly #waitQueue: SlotWaitQueue;

  constructor(taskQueue: TaskQueue, waitQueue: SlotWaitQueue, limit: number) {
    this.#taskQueue = taskQueue;
    this.#waitQueue = waitQueue;
    this.limit = limit;
  }

  /** Releases the task's current host slot, and waits for one for the host of `url`. */
  async acquireSlot<Busy>(task: Task<Busy>, url: URL, options: HostSlotOptions): Promise<Result | Busy> {
    const { host } = url;
    const { deadline, requeueOptions } = task;
    const tryAcquire = (): Promise<Result | RetryLater> =>
      this.#tryAcquire(task.token, host, options, requeueOptions ? Infinity : deadline.remainingMs);

    const firstResult = await tryAcquire();
    if (!(firstResult instanceof RetryLater)) return firstResult;
    if (requeueOptions && options.requeueIfBusy) return requeueOptions.createBusyResult(url);
    const signal = requeueOptions ? AbortSignal.any([deadline.signal, requeueOptions.shutdownSignal]) : deadline.signal;
    const result = await task.waitWithoutSlot(() => this.#waitForSlot(task.account, host, signal, tryAcquire));
    if (result) return result;
    if (!deadline.signal.aborted) return createFailure('overloaded', 'The worker is shutting down.');
    return this.#createSlotTimeoutFailure(host);
  }

  /**
   * Waits for a slot for a navigation within the task's running render. Each call is a new request, whose slot is
   * released by the task's next request or by its end.
   */
  async acquireNavigationSlot(
    task: { token: string; account: string },
    { host }: URL,
    crawlDelayMs: number,
    signal: AbortSignal,
  ): Promise<Failed | undefined> {
    // This process does not know the task's request count, so the index is random.
    const request = { requestIndex: randomInt(2 ** 20, 2 ** 40), crawlDelayMs };
    const tryAcquire = (): Promise<Result | RetryLater> => this.#tryAcquire(task.token, host, request, Infinity);
    const result = await this.#waitForSlot(task.account, host, signal, tryAcquire);
    if (!result) return this.#createSlotTimeoutFailure(host);
    return result.ok ? undefined : result;
  }

  async #tryAcquire(
    token: string,
    host: string,
    { requestIndex, crawlDelayMs, isExclusive }: Omit<HostSlotOptions, 'requeueIfBusy'>,
    maxWaitMs: number,
  ): Promise<Result | RetryLater> {
    const state = await this.#taskQueue.acquireHostSlot(token, {
      host,
      requestIndex,
      delayMs: crawlDelayMs,
      limit: this.limit,
      isExclusive,
    });
    if (state === 'entered') return { ok: true };
    if (state === 'lost') return createLeaseLostFailure();
    if (state.retryAfterMs < maxWaitMs) return new RetryLater(state.retryAfterMs || undefined);
    const seconds = Math.ceil(state.retryAfterMs / 1000);
    return createTimeoutFailure(
      `waiting for ${host}, whose Crawl-delay or Retry-After requires ${seconds} more seconds`,
    );
  }

  /** Each account has its own FIFO queue, so that one that is paused or at its limit does not block the others. */
  #waitForSlot(
    account: string,
    host: string,
    signal: AbortSignal,
    tryAcquire: () => Promise<Result | RetryLater>,
  ): Promise<Result | undefined> {
    const topic = topics.host(host);
    return this.#waitQueue.waitForSlot(topic, signal, tryAcquire, `${topic} ${account}`);
  }

  #createSlotTimeoutFailure(host: string): Failed {
    return createTimeoutFailure(
      `waiting for a concurrency slot for host ${host} (LEAFMILL_HOST_CONCURRENCY=${this.limit})`,
    );
  }
}
