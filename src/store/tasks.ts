import type { Caller } from './accounts.ts';
import type { BaselineUpdate } from './baselines.ts';
import type { JobRow } from './jobs.ts';

export interface AdmissionRequest extends Caller {
  token: string;
  reservedCredits: number;
  leaseMs: number;
}

/** A job page that is leased together with an account slot, a host slot and a credit reservation. */
export interface ClaimedPage {
  job: string;
  account: string;
  key: string;
  reservedCredits: number;
  data: string;
  /** The number of earlier leases on this page that expired. */
  stalledCount: number;
  /** The last time, before this claim, at which all of the account's slots were in use. */
  accountSaturatedAt: number;
}

export interface HostSlotRequest {
  host: string;
  /** Numbers the task's HTTP requests from 0. It distinguishes a retried call from the next request. */
  requestIndex: number;
  /** The maximum number of concurrent tasks on the host. `computeAccountLimit` divides it between accounts. */
  limit: number;
  /** Only one account uses the host, so it may take all of `limit`. */
  isExclusive?: boolean;
  /** The crawl delay. If positive, the host has one slot, which is unavailable for `delayMs` after each release. */
  delayMs: number;
}

export interface EnqueueRenderOptions {
  /** Numbers the task's renders from 1. It distinguishes a retried call from the next render. */
  renderSequence: number;
  /** The task's new total reservation. */
  reservedCredits: number;
  payload: Uint8Array;
}

/**
 * `quota_exceeded`: the payload does not fit in the account's `renders` quota now. `too_large`: it would not fit in an
 * empty queue either.
 */
export type EnqueueRenderState = 'queued' | 'insufficient_credits' | 'quota_exceeded' | 'too_large' | 'lost';

export interface ReleaseOptions {
  /** No task of the same account can acquire a slot on the task's host for this long. */
  pauseHostMs?: number;
  /** No page of the task's job is claimed for this long. */
  pauseJobMs?: number;
}

export interface TaskCompletion extends ReleaseOptions {
  /** The credits to charge, capped at the task's reservation. */
  credits: number;
  /** For a job page: the row to append to the job's results. */
  row?: Omit<JobRow, 'credits'>;
  /** For a job page: the reason under which it is counted in `Job.skipped`. */
  skip?: string;
  /** For a job page: the names in `Job.counters` to increment by 1. */
  counters?: string[];
  /** Applied to the baseline of the task's account, if and only if the task is completed. */
  baselineUpdate?: BaselineUpdate;
  /** The host whose slot the task probably has. A store may prefetch its state; the outcome does not depend on it. */
  expectedHost?: string;
}

/** `storage_full`: `baselineUpdate` exceeds the account's `storage` quota. Nothing changed, and the lease continues. */
export type CompletionState = 'settled' | 'lost' | 'storage_full';

export interface RequeueOptions extends ReleaseOptions {
  delayMs: number;
  /** The credits to reserve at the next claim. */
  reservedCredits: number;
  /** Moves the page to this host's queue. */
  host?: string;
  data: string;
}

/** How long the store retains the result of an ended task, so that a retried call returns the same result. */
export const taskResultTtlMs = 120_000;

/**
 * A task is the read of one page, under a lease that is identified by a caller-generated token. After the task has
 * ended or been reaped, a call with its token changes nothing and returns `lost`.
 */
export interface TaskQueue {
  /**
   * Starts a single read. `concurrency_limit` (single reads occupy all of the account's slots) and
   * `insufficient_credits` change nothing. `waiting` reserves the credits and gives the task priority over job pages
   * for the next free slot; the caller must retry to acquire it.
   */
  admitTask(
    request: AdmissionRequest,
  ): Promise<'admitted' | 'waiting' | 'concurrency_limit' | 'insufficient_credits' | 'lost'>;
  /**
   * Leases the next job page whose account, job and host each have a free slot. Selects the account, then the job,
   * then the host with the fewest running tasks; ties are served round-robin. A job fails with `insufficient_credits`
   * if its account cannot pay and has no reservation that could be released. If no page is claimable, `idleMs` is the
   * time until a delay expires.
   */
  claimTask(token: string, leaseMs: number, hostLimit: number): Promise<ClaimedPage | { idleMs: number }>;
  /**
   * Releases the task's current host slot and acquires one for `request.host`. Returns `{ retryAfterMs }` if no slot is
   * free; the task then has priority over the queued job pages of accounts with at least as many slots, and the caller
   * must retry with the same `requestIndex`.
   */
  acquireHostSlot(token: string, request: HostSlotRequest): Promise<'entered' | 'lost' | HostSlotUnavailable>;
  /** Atomically raises the reservation, releases the host slot and enqueues a render, which ends with its task. */
  enqueueRender(token: string, options: EnqueueRenderOptions): Promise<EnqueueRenderState>;
  /** Extends task and render leases to `leaseMs` from now. Returns the tokens that have no lease. */
  renewLeases(tokens: string[], leaseMs: number): Promise<string[]>;
  /** Returns a job page to its queue, and releases its slots and its reservation. */
  requeueTask(token: string, options: RequeueOptions): Promise<void>;
  /** Atomically charges `completion.credits`, releases the slots and stores the result. Idempotent for `token`. */
  completeTask(token: string, completion: TaskCompletion): Promise<CompletionState>;
  /** Ends expired leases without a charge. Job pages and renders return to their queues. */
  reapLeases(): Promise<void>;
}

export interface HostSlotUnavailable {
  /** The remainder of the host's crawl delay or pause, or 0 if all of its slots are in use. */
  retryAfterMs: number;
}

export interface ClaimedRender {
  /** The token of the task that waits for this render. */
  taskToken: string;
  payload: Uint8Array;
  /** The number of earlier leases on this render that expired or were released. */
  stalledCount: number;
}

export interface RenderWorkerState {
  /** Identifies the process. */
  workerId: string;
  /** The number of renders that the process could start now, including this one. */
  freeTabCount: number;
}

/** How long a worker's `freeTabCount` counts as free capacity. A worker with a free tab claims at least every second. */
export const workerStateTtlMs = 3000;

export interface RenderQueue {
  /**
   * Leases a render of the account with the fewest running renders. Ties go to single reads, then round-robin. Within an
   * account, single reads precede job pages, oldest first. With `worker`, `computeAccountLimit` applies to the tabs of
   * all workers, so the result may be undefined although renders are waiting.
   */
  claimRender(token: string, leaseMs: number, worker?: RenderWorkerState): Promise<ClaimedRender | undefined>;
  /** Stores `response` for the task and ends the lease. Changes nothing if `token` has no lease. */
  finishRender(token: string, response: Uint8Array): Promise<void>;
  /** Ends the lease and requeues the render if `token` has one. `isStalled` (default true) increments its stalled count. */
  releaseRender(token: string, isStalled?: boolean): Promise<void>;
  /** Returns the response to the task's render, or the render's state if it has none. */
  getRenderResponse(taskToken: string): Promise<Uint8Array | 'waiting' | 'running' | 'lost'>;
}
