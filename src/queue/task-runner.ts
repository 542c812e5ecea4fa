import { addAbortListener } from 'node:events';
import type { Failed, Failure } from '../core/failure.ts';
import type { Logger } from '../core/log.ts';
import type { Metrics } from '../core/metrics.ts';
import { Deadline } from './deadline.ts';
import type { LeaseManager } from './lease-manager.ts';
import { StageTimer } from './stage-timer.ts';
import {
  convertErrorToFailure,
  createLeaseLostFailure,
  createStalledTaskFailure,
  maxStalledCount,
} from './task-failures.ts';

export interface TaskRunOptions {
  /** The lease token. */
  token: string;
  /** How many earlier leases on this task expired. */
  stalledCount?: number;
  /** Aborts the task, as when its caller disconnects. */
  signal?: AbortSignal;
  /** For a task that acquires its lease while it runs: a missing lease is ignored while this returns false. */
  isLeaseAcquired?: () => boolean;
}

export interface TaskRun {
  /** Not started: the operation calls `start` once it knows its timeout. */
  deadline: Deadline;
  stageTimer: StageTimer;
}

/** Runs single reads, job pages and renders. It owns their deadline, lease renewal, error conversion and stage metrics. */
export class TaskRunner {
  readonly #leaseManager: LeaseManager;
  readonly #log: Logger;
  readonly #metrics: Metrics | undefined;

  constructor(leaseManager: LeaseManager, log: Logger, metrics?: Metrics) {
    this.#leaseManager = leaseManager;
    this.#log = log;
    this.#metrics = metrics;
  }

  /** Returns the result of `operation`, or a failure if it throws or the lease is lost. Never rejects. */
  async runTask<TaskResult extends { ok: boolean; failure?: Failure }>(
    { token, stalledCount = 0, signal, isLeaseAcquired = (): boolean => true }: TaskRunOptions,
    operation: (run: TaskRun) => Promise<TaskResult>,
  ): Promise<TaskResult | Failed> {
    if (stalledCount >= maxStalledCount) return createStalledTaskFailure();
    using deadline = new Deadline();
    using stageTimer = new StageTimer(this.#metrics);
    using _abortListener = signal && addAbortListener(signal, () => deadline.abort());
    let isLeaseLost = false;
    using _lease = this.#leaseManager.trackLease(token, () => {
      if (!isLeaseAcquired()) return;
      isLeaseLost = true;
      deadline.abort();
    });

    const result = await operation({ deadline, stageTimer }).catch((error: unknown) =>
      convertErrorToFailure(error, this.#log),
    );
    if (isLeaseLost) return createLeaseLostFailure();
    if (result.failure?.code === 'fetch_timeout' && !signal?.aborted) stageTimer.recordTimeout();
    return result;
  }
}
