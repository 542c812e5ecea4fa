import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { computeShortHash } from '../../core/serialization.ts';
import type { FrontierEntry, JobStore } from '../../store/jobs.ts';
import { computeUniqueKey } from '../../pipeline/url-key.ts';
import { type CrawlRequest, serializeCrawlRequest } from '../crawl-request.ts';
import { jobCounters } from '../spec.ts';

/** Entries per store call. Larger chunks would block Redis or the event loop. */
const chunkSize = 500;

/** Returns the frontier key of a page of a crawl or a map. */
export function computePageKey(url: URL, ignoreQuery: boolean): string {
  return computeShortHash(computeUniqueKey(url, ignoreQuery));
}

export function computeSitemapKey(url: URL): string {
  return computeShortHash(`sitemap ${url.href}`);
}

/** Returns the entry of a request that is no page, and therefore free and excluded from the job's page counts. */
export function createAuxiliaryEntry(request: CrawlRequest, key: string, rank: number): FrontierEntry {
  const { host } = new URL(request.url);
  const data = serializeCrawlRequest(request);
  return { key, host, rank, reservedCredits: 0, data, counter: jobCounters.auxiliaryQueued };
}

/** Adds `entries` to job `jobId` in chunks of `chunkSize`. Returns the result of the last chunk. */
export async function addEntries(
  jobStore: JobStore,
  jobId: string,
  entries: IteratorObject<FrontierEntry>,
  reopen?: { secrets: string },
): Promise<'added' | 'full' | 'ended'> {
  let result: 'added' | 'full' | 'ended' = 'added';
  let chunk: FrontierEntry[] = [];
  for (const entry of entries) {
    chunk.push(entry);
    if (chunk.length < chunkSize) continue;
    result = await jobStore.addEntries(jobId, chunk, reopen);
    if (result === 'ended') return result;
    chunk = [];
    await yieldToEventLoop();
  }
  return chunk.length > 0 ? jobStore.addEntries(jobId, chunk, reopen) : result;
}
