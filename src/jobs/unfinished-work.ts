import { compressJson, decompressJson } from '../core/serialization.ts';
import type { Job } from '../store/jobs.ts';
import type { Store } from '../store/store.ts';
import { type CrawlRequest, parseCrawlRequest } from './crawl-request.ts';
import { computePageKey } from './frontier/entries.ts';
import type { RowData } from './results.ts';
import { getJobBlobPrefix, type JobSpec } from './spec.ts';

/** What a retry takes over from an ended job. */
export interface UnfinishedWork {
  /** The failed and unread requests. */
  requests: CrawlRequest[];
  /** For a crawl: the keys of the pages that it, or the jobs that it retried, returned. */
  completedKeys: string[];
}

const chunkSize = 1000;
const completedKeysBlobName = 'completed-keys';

export async function loadUnfinishedWork(store: Store, job: Job, spec: JobSpec): Promise<UnfinishedWork> {
  const [inheritedKeys] = await store.blobs.getBlobs(getJobBlobPrefix(job.id), [completedKeysBlobName]);
  const completedKeys = new Set(inheritedKeys ? decompressJson<string[]>(inheritedKeys) : []);
  const requests: CrawlRequest[] = [];
  const addedAt = Date.now();
  for (let index = 0; index < job.rowCount; index += chunkSize) {
    for (const { kind, data } of await store.jobs.listResultRows(job.id, index, chunkSize)) {
      const row = JSON.parse(data) as RowData;
      if ('failure' in row) {
        const { failure: _failure, endedAt: _endedAt, slotWaitMs: _slotWaitMs, ...request } = row;
        if (kind === 'failure' || row.isSitemap) requests.push({ ...request, addedAt });
      } else if (spec.kind === 'crawl') {
        completedKeys.add(computePageKey(new URL(row.url), spec.rules.ignoreQuery));
        for (const key of row.dedupeKeys ?? []) completedKeys.add(key);
      }
    }
  }
  for (const data of await store.jobs.listUnreadPages(job.id)) {
    const { resumeUrl: _url, retryCount: _retries, rateLimitCount: _rateLimits, ...request } = parseCrawlRequest(data);
    requests.push({ ...request, addedAt });
  }
  return { requests, completedKeys: [...completedKeys] };
}

/** Marks `completedKeys` as read in the open job `id`, and stores them for its own retry. Returns false if storage is full. */
export async function storeCompletedKeys(
  store: Store,
  account: string,
  id: string,
  completedKeys: string[],
): Promise<boolean> {
  if (completedKeys.length === 0) return true;
  for (let index = 0; index < completedKeys.length; index += chunkSize)
    await store.jobs.claimDedupeKeys(id, 'retried', completedKeys.slice(index, index + chunkSize));
  return store.blobs.putBlob(
    getJobBlobPrefix(id),
    completedKeysBlobName,
    compressJson(JSON.stringify(completedKeys)),
    account,
  );
}
