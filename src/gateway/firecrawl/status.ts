import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { getMemoryScope } from '../../core/memory-scope.ts';
import { hasEnded, readResults, countTotalPages } from '../../jobs/results.ts';
import type { Job, JobRow } from '../../store/jobs.ts';
import type { Store } from '../../store/store.ts';
import { formatIsoTime, type ResultSerializer } from './document.ts';
import { getStopMessage } from './errors.ts';

/** The 10 MB response limit, minus 10 kB for the other fields. */
const maxDataBytes = 9_990_000;
/** How much is read and serialized before yielding to the event loop. */
const chunkLimits = { maxCount: 500, maxBytes: 500_000 };

export interface DocumentPage {
  /** Each document, encoded as JSON. */
  documents: Buffer[];
  /** The index of the first result that is not in `documents`. */
  cursor: number;
}

export function serializeJobStatus(job: Job): object {
  const { status, completed, failed: failedCount, createdAt, endedAt } = job;
  const endTime = endedAt ?? Date.now();
  return {
    success: true,
    status: hasEnded(job) ? status : 'scraping',
    total: countTotalPages(job),
    completed,
    creditsUsed: job.credits,
    createdAt: formatIsoTime(createdAt),
    completedAt: endedAt && formatIsoTime(endedAt),
    expiresAt: formatIsoTime(endTime + job.retentionMs),
    duration: Math.max(0, endTime - createdAt) / 1000,
    error: status === 'failed' ? getStopMessage(job) : undefined,
    warning: failedCount > 0 ? `${failedCount} of the pages failed. See the job's /errors route.` : undefined,
  };
}

/**
 * Reads documents from `cursor`, up to `limit` documents and `maxDataBytes`. The first document is included even if it
 * exceeds `maxDataBytes`.
 */
export async function readDocuments(
  store: Store,
  job: Job,
  serializeResult: ResultSerializer,
  cursor: number,
  limit = Infinity,
): Promise<DocumentPage> {
  const documents: Buffer[] = [];
  let totalBytes = 0;
  while (cursor < job.rowCount) {
    await getMemoryScope()?.reserveBytes('documents', totalBytes);
    const chunk = await readResults(store, job, { ...chunkLimits, cursor });
    for (const result of chunk.results) {
      const document = serializeResult(result);
      if (!document) continue;
      const json = Buffer.from(JSON.stringify(document));
      totalBytes += json.length + 1;
      const isFull = documents.length >= limit || (totalBytes > maxDataBytes && documents.length > 0);
      if (isFull) return { documents, cursor: result.index };
      documents.push(json);
    }
    // The cursor fails to advance only if the job was deleted during the read.
    cursor = chunk.next === null || chunk.next === cursor ? job.rowCount : chunk.next;
    await yieldToEventLoop();
  }
  return { documents, cursor };
}

/** Encodes `fields` as a JSON object, with the already encoded `documents` as its `data` array. */
export function encodeStatusBody(fields: object, documents: Buffer[]): Buffer {
  const comma = Buffer.from(',');
  const prefix = Buffer.from(`${JSON.stringify(fields).slice(0, -1)},"data":[`);
  const elements = documents.flatMap((json, index) => (index > 0 ? [comma, json] : [json]));
  return Buffer.concat([prefix, ...elements, Buffer.from(']}')]);
}

/** Yields each result row of `job` with its index, without loading page bodies. */
export async function* iterateRows(store: Store, job: Job): AsyncGenerator<[number, JobRow]> {
  for (let start = 0; start < job.rowCount; start += chunkLimits.maxCount) {
    const rows = await store.jobs.listResultRows(job.id, start, chunkLimits.maxCount);
    for (const [offset, row] of rows.entries()) yield [start + offset, row];
    await yieldToEventLoop();
  }
}

/** Returns the cursor after the first `skip` documents. Only rows of kind `page` count as documents. */
export async function convertSkipToCursor(store: Store, job: Job, skip: number): Promise<number> {
  if (skip === 0 || job.completed === job.rowCount) return Math.min(skip, job.rowCount);
  let documentCount = 0;
  for await (const [index, { kind }] of iterateRows(store, job)) {
    if (kind !== 'page') continue;
    documentCount++;
    if (documentCount === skip) return index + 1;
  }
  return job.rowCount;
}
