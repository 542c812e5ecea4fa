import { createFailure, type Failure } from '../core/failure.ts';
import { getMemoryScope } from '../core/memory-scope.ts';
import type { Page } from '../core/page.ts';
import { decompressJson } from '../core/serialization.ts';
import type { Job } from '../store/jobs.ts';
import { retryWhileUnavailable } from '../store/outage.ts';
import { TopicWaiter, topics } from '../store/pub-sub.ts';
import type { Store } from '../store/store.ts';
import type { CrawlRequest } from './crawl-request.ts';
import { getJobBlobPrefix, jobCounters } from './spec.ts';

export interface SiteMap {
  finalUrl: string;
  links: { url: string; title?: string; lastmod?: string }[];
  /** False if the site may have more URLs: a limit ended the search, or its links need scripts. */
  complete: boolean;
  skipped: Record<string, number>;
}

/** The JSON in the blob of a successful result. */
export type ResultBody = { page: Page } | { map: SiteMap };

interface RowBase {
  /** The URL as requested or linked. */
  url: string;
  endedAt: number;
  /** For a crawl's failed page: the page or sitemap that linked to it. */
  linkedFrom?: string;
  /** How long the page waited for an account slot, if it had to. */
  slotWaitMs?: number;
}

interface BodyDetail {
  blob: string;
  /** The size of the uncompressed JSON in `blob`. */
  bytes: number;
  /** For a crawl's page: the keys that identify its duplicates. */
  dedupeKeys?: string[];
  /** For a map: the number of its links. */
  urlCount?: number;
}

/** A failure also has the fields of its request that a retry needs. */
type FailureDetail = { failure: Failure } & Pick<
  CrawlRequest,
  'encryptedUrl' | 'linkedFrom' | 'root' | 'depth' | 'isSitemap' | 'isDeclared' | 'isUnlinked' | 'baselineCursor'
>;

export type RowDetail = BodyDetail | FailureDetail;

/** The JSON in a result row's `data` field. */
export type RowData = RowBase & RowDetail;

export type JobResult = RowBase & { index: number; credits: number } & (ResultBody | { failure: Failure });

export interface Paging {
  /** The index of the first result. */
  cursor: number;
  maxCount: number;
  /** The first result is returned even if it exceeds this. */
  maxBytes: number;
  onlyFailures?: boolean;
}

export interface ResultPage {
  job: Job;
  results: JobResult[];
  /** The next cursor, or null if the job has ended and no result remains. */
  next: number | null;
}

/** The number of rows that one call of `readResults` searches for failures. */
const maxScannedRows = 5000;

export const defaultPaging: Paging = { cursor: 0, maxCount: 500, maxBytes: 5_000_000 };

export function hasEnded(job: Job): boolean {
  return job.endedAt !== undefined;
}

/** Returns the number of finished, running and waiting pages, up to the job's page limit. */
export function countTotalPages(job: Job): number {
  const { completed, failed, running, waiting, maxPages } = job;
  return Math.min(completed + failed + subtractAuxiliaryRequests(job, running + waiting), maxPages);
}

/** Returns the number of skipped pages by reason. The store also counts the other requests that an ended job left. */
export function countSkippedPages(job: Job): Job['skipped'] {
  if (!hasEnded(job)) return job.skipped;
  const reason = job.status === 'completed' ? 'page_limit' : 'stopped';
  const { [reason]: requestCount = 0, ...skipped } = job.skipped;
  const pageCount = subtractAuxiliaryRequests(job, requestCount);
  return pageCount > 0 ? { ...skipped, [reason]: pageCount } : skipped;
}

/** Returns `requestCount` less the job's unfinished sitemap and baseline scan requests. */
function subtractAuxiliaryRequests({ counters }: Job, requestCount: number): number {
  const unfinishedCount = (counters[jobCounters.auxiliaryQueued] ?? 0) - (counters[jobCounters.auxiliaryFinished] ?? 0);
  // A job of stored format 1 did not count the requests that it queued.
  return Math.max(0, requestCount - Math.max(0, unfinishedCount));
}

/** Returns the number of links in the result of the map `job`, without reading its body. */
export async function countMapUrls(store: Store, job: Job): Promise<number | undefined> {
  const [row] = job.completed > 0 ? await store.jobs.listResultRows(job.id, 0, 1) : [];
  return row && (JSON.parse(row.data) as BodyDetail).urlCount;
}

/** Reads one page of results. It stops at `job.rowCount`, so that the results agree with the counts in `job`. */
export async function readResults(store: Store, job: Job, paging: Paging): Promise<ResultPage> {
  const { cursor, maxCount, maxBytes, onlyFailures } = paging;
  const rowCount = Math.min(onlyFailures && maxCount > 0 ? maxScannedRows : maxCount, job.rowCount - cursor);
  const storedRows = rowCount > 0 ? await store.jobs.listResultRows(job.id, cursor, rowCount) : [];
  const rows: (RowData & { index: number; credits: number })[] = [];
  let nextIndex = cursor;
  let totalBytes = 0;
  for (const { kind, credits, data } of storedRows) {
    if (rows.length === maxCount) break;
    if (onlyFailures && kind !== 'failure') {
      nextIndex++;
      continue;
    }
    const row = JSON.parse(data) as RowData;
    totalBytes += data.length + ('bytes' in row ? row.bytes : 0);
    if (totalBytes > maxBytes && rows.length > 0) break;
    if (kind !== 'note') rows.push({ ...row, index: nextIndex, credits });
    nextIndex++;
  }

  const bodyBytes = rows.reduce((sum, row) => sum + ('bytes' in row ? row.bytes : 0), 0);
  await getMemoryScope()?.replaceBytes('results', bodyBytes);
  const blobNames = rows.flatMap((row) => ('blob' in row ? [row.blob] : []));
  const bodies = (await store.blobs.getBlobs(getJobBlobPrefix(job.id), blobNames)).values();
  const results = rows.map((row): JobResult => {
    if ('failure' in row) return row;
    const body = bodies.next().value;
    if (body) return { ...row, ...decompressJson<ResultBody>(body) };
    const { failure } = createFailure(
      'internal_error',
      `The body of result ${row.index} is missing from the blob store.`,
    );
    return { ...row, failure };
  });
  return { job, results, next: hasEnded(job) && nextIndex >= job.rowCount ? null : nextIndex };
}

/** Yields pages of results as they arrive, and at least once a second, until the job has ended and none remains. */
export async function* followResults(
  store: Store,
  id: string,
  paging: Paging,
  signal: AbortSignal,
): AsyncGenerator<ResultPage> {
  using waiter = new TopicWaiter(store.pubSub, topics.job(id));
  let { cursor } = paging;
  while (!signal.aborted) {
    const job = await retryWhileUnavailable(() => store.jobs.getJob(id));
    if (!job) return;
    const page = await retryWhileUnavailable(() => readResults(store, job, { ...paging, cursor }));
    yield page;
    if (page.next === null) return;
    cursor = page.next;
    if (cursor >= job.rowCount) await waiter.waitForNotification(signal);
  }
}
