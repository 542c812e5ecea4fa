import { computeShortHash } from '../../core/serialization.ts';
import { Baseline, type SnapshotHeader } from '../../pipeline/baseline.ts';
import { type FrontierEntry, maxRank } from '../../store/jobs.ts';
import type { CrawlRequest } from '../crawl-request.ts';
import { addEntries, createAuxiliaryEntry } from '../frontier/entries.ts';
import type { HandlerResult, RequestContext } from './request-handler.ts';

// After a tracked crawl has followed every link, it scans its baseline for the pages that it did not reach. Each step
// of the scan is a request in the frontier, so the job stays running and the scan survives the loss of a worker.

const snapshotsPerStep = 200;
const pollIntervalMs = 100;

export function openBaseline({ baselineStore, task, options }: RequestContext): Baseline {
  return new Baseline(baselineStore, task.account, options.tracking!.name);
}

export function createScanEntry(request: CrawlRequest): FrontierEntry {
  return createAuxiliaryEntry(request, computeShortHash(`baseline ${request.baselineCursor}`), maxRank);
}

/** Enqueues the first step of the scan for the scope `root`, unless the crawl is untracked or its baseline is empty. */
export async function enqueueBaselineScan(context: RequestContext, root: URL): Promise<void> {
  if (!context.options.tracking) return;
  const { snapshots } = await openBaseline(context).scanSnapshots('', 1);
  if (snapshots.length === 0) return;
  const request = { url: root.href, root: root.href, addedAt: Date.now(), baselineCursor: '' };
  await context.jobStore.addEntries(context.jobId, [createScanEntry(request)]);
}

/** Runs one step of the scan. `createEntry` returns undefined for a page that the crawl must not read. */
export async function scanBaseline(
  context: RequestContext,
  cursor: string,
  createEntry: (header: SnapshotHeader) => FrontierEntry | undefined,
): Promise<HandlerResult> {
  const { jobId, jobStore, request } = context;
  const job = cursor === '' ? await jobStore.getJob(jobId) : undefined;
  if (job && job.waiting + job.running > 1) return { ok: false, requeueDelayMs: pollIntervalMs };
  const { snapshots, nextCursor } = await openBaseline(context).scanSnapshots(cursor, snapshotsPerStep);
  const entries = snapshots.flatMap(({ header }) => (header.crawl?.jobId === jobId ? [] : (createEntry(header) ?? [])));
  if (nextCursor) entries.push(createScanEntry({ ...request, baselineCursor: nextCursor }));
  await addEntries(jobStore, jobId, entries.values());
  return { ok: true };
}
