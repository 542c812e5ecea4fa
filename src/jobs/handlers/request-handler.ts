import type { Failed } from '../../core/failure.ts';
import type { Keyring } from '../../core/keyring.ts';
import type { Extra, ReadOptions } from '../../core/options.ts';
import type { RobotsPolicy } from '../../net/robots/policy.ts';
import type { PendingUpdate } from '../../pipeline/baseline.ts';
import type { PagePipeline } from '../../pipeline/page-pipeline.ts';
import type { HostBusy, Task } from '../../pipeline/task.ts';
import type { BaselineStore } from '../../store/baselines.ts';
import type { CounterStore } from '../../store/counters.ts';
import type { JobStore } from '../../store/jobs.ts';
import type { CrawlRequest } from '../crawl-request.ts';
import type { ResultBody } from '../results.ts';

/** One claimed request of a job, and the services that its handler uses. */
export interface RequestContext {
  jobId: string;
  /** The request's unique key in the frontier. */
  key: string;
  request: CrawlRequest;
  /** The job's options, with its decrypted headers and actions. */
  options: ReadOptions;
  task: Task<HostBusy>;
  pipeline: PagePipeline<HostBusy>;
  robotsPolicy: RobotsPolicy;
  jobStore: JobStore;
  counterStore: CounterStore;
  baselineStore: BaselineStore;
  keyring: Keyring;
}

export type HandlerResult =
  /** A result to store and charge for. */
  | { ok: true; body: ResultBody; credits: number; dedupeKeys?: string[]; baselineUpdate?: PendingUpdate }
  /** No result: a processed sitemap, or a page skipped for the reason `skip`, before or after it `wasRead`. */
  | { ok: true; skip?: string; cause?: Failed; wasRead?: boolean }
  /** The request must wait for other requests of its job. This does not count as a retry. */
  | { ok: false; failure?: undefined; requeueDelayMs: number }
  | HostBusy
  | Failed;

/** Handles the requests of one job. A worker caches it while it claims requests of that job. */
export type RequestHandler = (context: RequestContext) => Promise<HandlerResult>;

/** Returns the options for a page of a crawl or a map: with its links, and with headers only on the origin of `startUrl`. */
export function buildSiteReadOptions(
  options: ReadOptions,
  startUrl: URL,
  url: URL,
  linkExtra: Extra = 'links',
): ReadOptions {
  const extract = {
    ...options.extract,
    mayBeEmpty: true,
    skipImages: true as const,
    extras: [...new Set([...options.extract.extras, linkExtra])],
  };
  const tracking = options.tracking && { ...options.tracking, byFinalUrl: true };
  return { ...options, extract, tracking, headers: url.origin === startUrl.origin ? options.headers : {} };
}
