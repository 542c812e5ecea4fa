import { createFailure, createTimeoutFailure, type Result } from '../core/failure.ts';
import { createLeaseLostFailure } from '../queue/task-failures.ts';
import { topics } from '../store/pub-sub.ts';
import type { AdmissionRequest, TaskQueue } from '../store/tasks.ts';
import { RetryLater, type SlotWaitQueue } from './slot-wait-queue.ts';

type AdmissionState = Awaited<ReturnType<TaskQueue['admitTask']>>;

export interface SlotWaitOptions {
  /** Wait for an account slot instead of failing with `concurrency_limit`. */
  waitForSlot?: boolean;
  /** Called with the duration of the wait, if the read had to wait for its slot. */
  onSlotAcquired?: (waitMs: number) => void;
}

/** Enforces each account's concurrency limit and balance for single reads. */
export class AccountLimiter {
  readonly #taskQueue: TaskQueue;
  readonly #waitQueue: SlotWaitQueue;

  constructor(taskQueue: TaskQueue, waitQueue: SlotWaitQueue) {
    this.#taskQueue = taskQueue;
    this.#waitQueue = waitQueue;
  }

  /** Acquires an account slot and a lease, and reserves the read's credits. */
  async acquireSlot(admission: AdmissionRequest, options: SlotWaitOptions, signal: AbortSignal): Promise<Result> {
    const startedAt = performance.now();
    let state: AdmissionState | undefined = await this.#taskQueue.admitTask(admission);
    if (state === 'admitted') return { ok: true };
    if (state === 'concurrency_limit' && options.waitForSlot)
      state = await this.#waitForStateChange(admission, state, signal);
    if (state === 'waiting') state = await this.#waitForStateChange(admission, state, signal);
    switch (state) {
      case 'admitted':
        options.onSlotAcquired?.(performance.now() - startedAt);
        return { ok: true };
      case 'concurrency_limit':
        return createFailure(state, "The account's concurrency limit is reached: every slot has a read in progress.");
      case 'insufficient_credits': {
        const price = admission.reservedCredits === 1 ? '1 credit' : `${admission.reservedCredits} credits`;
        return createFailure(state, `The balance is too low: this read needs ${price}.`);
      }
      case 'lost':
        return createLeaseLostFailure();
      default:
        return createTimeoutFailure("waiting for one of the account's concurrency slots");
    }
  }

  #waitForStateChange(
    admission: AdmissionRequest,
    state: AdmissionState,
    signal: AbortSignal,
  ): Promise<AdmissionState | undefined> {
    const tryAdmit = async (): Promise<AdmissionState | RetryLater> => {
      const nextState = await this.#taskQueue.admitTask(admission);
      return nextState === state ? new RetryLater() : nextState;
    };
    // Use one FIFO queue per admission state. In a shared queue, a `waiting` request could be blocked by a
    // `concurrency_limit` request that needs its slot, which is a deadlock.
    const topic = topics.account(admission.account);
    return this.#waitQueue.waitForSlot(topic, signal, tryAdmit, `${state} ${topic}`);
  }
}
