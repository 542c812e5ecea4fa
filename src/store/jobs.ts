import type { Caller } from './accounts.ts';

export interface NewJob extends Caller {
  id: string;
  /** The serialized job specification. It is opaque to the store. */
  spec: string;
  /** The encrypted part of the specification. It is deleted when the job ends. */
  secrets: string;
  /** The job ends once this many pages have completed or failed. */
  maxPages: number;
  /** The capacity of the frontier. Further entries are skipped with the reason `page_limit`. */
  maxWaiting: number;
  concurrency: number;
  /** How long the job is retained after it ends, or after its creation if it is never started. */
  retentionMs: number;
}

export type JobStatus = 'open' | 'running' | 'completed' | 'failed' | 'cancelled';

export interface Job extends NewJob {
  status: JobStatus;
  /** The cause, if `status` is `failed`. */
  reason?: string;
  /** This and the next three properties count pages. */
  waiting: number;
  running: number;
  completed: number;
  failed: number;
  credits: number;
  /** The number of rows that `listResultRows` can return. */
  rowCount: number;
  /** The number of skipped pages, by reason. */
  skipped: Record<string, number>;
  /** The totals of `PageEntry.counter` and `TaskCompletion.counters`, by name. */
  counters: Record<string, number>;
  createdAt: number;
  endedAt?: number;
}

export interface JobListQuery {
  /** If absent, jobs of every status except `open` match. */
  status?: Exclude<JobStatus, 'open'>;
  /** The `nextCursor` of the previous call. It must match `jobCursorPattern`. */
  cursor?: string;
  limit: number;
}

export interface JobList {
  jobs: Job[];
  /** Absent if no further job matches. */
  nextCursor?: string;
}

/** A cursor is a job's creation time, padded to 13 digits, and its id. Cursors sort in creation order. */
export const jobCursorPattern = /^\d{13}_\S+$/;

/** Builds a `JobList` from up to `limit + 1` matching jobs. The extra job shows that the list continues. */
export function buildJobList(matchingJobs: Job[], limit: number): JobList {
  const jobs = matchingJobs.slice(0, limit);
  const lastJob = jobs.at(-1);
  if (!lastJob || matchingJobs.length <= limit) return { jobs };
  return { jobs, nextCursor: `${String(lastJob.createdAt).padStart(13, '0')}_${lastJob.id}` };
}

/** A page to enqueue. `key` and `host` must not contain whitespace. */
export interface PageEntry {
  key: string;
  host: string;
  /** An integer from 0 to `maxRank`. A host's pages are claimed by ascending rank, then in insertion order. */
  rank: number;
  /** The credits to reserve when the page is claimed. */
  reservedCredits: number;
  data: string;
  /** The element of `Job.counters` to increment if the entry is queued, and not if it is known or skipped. */
  counter?: string;
}

export const maxRank = 999_999;

export interface SkippedEntry {
  key: string;
  /** The reason under which the key is counted in `Job.skipped`. */
  skip: string;
}

export type FrontierEntry = PageEntry | SkippedEntry;

/** Estimates the memory that `entry` occupies in its job, which counts towards the `queue` quota. */
export function estimateEntryBytes(entry: FrontierEntry): number {
  return 'skip' in entry ? skippedEntryBytes : 300 + Buffer.byteLength(entry.data);
}

export const skippedEntryBytes = 100;

export interface JobRow {
  /** A `note` counts as neither completed nor failed. */
  kind: 'page' | 'failure' | 'note';
  credits: number;
  data: string;
}

export interface JobStore {
  /** Creates an `open` job, whose pages cannot be claimed yet. Returns false, and changes nothing, if `job.id` exists. */
  createJob(job: NewJob): Promise<boolean>;
  /**
   * Adds `entries` to the frontier, deduplicated by key. A skipped key may still be added as a page, and a waiting
   * page may move to a lower rank. Returns `full` if the frontier is at `maxWaiting` afterwards. Adds nothing to a job
   * that has ended, except that `reopen` restarts a completed one. If `entries` do not fit in the account's
   * `queue` quota, none is added, the job fails with the reason `queue_full`, and the call returns `ended`.
   */
  addEntries(
    jobId: string,
    entries: FrontierEntry[],
    reopen?: { secrets: string },
  ): Promise<'added' | 'full' | 'ended'>;
  /** Moves an `open` job to `running`. It completes when no page is waiting or running, or at `maxPages`. */
  startJob(jobId: string): Promise<void>;
  /**
   * Atomically assigns all `keys` to the page `ownerKey`. Returns false, and assigns none, if another page owns one of
   * them or the job has ended. `addEntries` ignores an owned key.
   */
  claimDedupeKeys(jobId: string, ownerKey: string, keys: string[]): Promise<boolean>;
  /** Ends the job and its running tasks without a charge, and retains its results. Returns false if it had ended. */
  stopJob(jobId: string, status: 'failed' | 'cancelled', reason?: string): Promise<boolean>;
  /** Returns undefined if the job is unknown or has expired. */
  getJob(jobId: string): Promise<Job | undefined>;
  /** Returns the account's running jobs, oldest first. */
  listActiveJobs(account: string): Promise<Job[]>;
  /** Returns the account's running and ended jobs that have not expired, newest first. Ties are ordered by id. */
  listJobs(account: string, query: JobListQuery): Promise<JobList>;
  countActiveJobs(account: string): Promise<number>;
  /** Returns up to `maxCount` results from `startIndex`, in completion order. */
  listResultRows(jobId: string, startIndex: number, maxCount: number): Promise<JobRow[]>;
  /** Returns the `data` of the pages that were waiting or running when the job failed or was cancelled, in any order. */
  listUnreadPages(jobId: string): Promise<string[]>;
  /** Returns the ids of up to 100 expired jobs, which the caller passes to `deleteJob`. */
  listExpiredJobIds(): Promise<string[]>;
  deleteJob(jobId: string): Promise<void>;
}
