import { serializeFailure } from '../../core/failure-serializer.ts';
import { changeStatuses } from '../../core/page.ts';
import { type JobResult, countMapUrls, countSkippedPages, countTotalPages } from '../../jobs/results.ts';
import { jobCounters, type JobSpec } from '../../jobs/spec.ts';
import type { BaselineSummary } from '../../store/baselines.ts';
import type { Job } from '../../store/jobs.ts';
import type { Store } from '../../store/store.ts';
import type { FileUrlSigner } from '../files.ts';
import type { ReaderResponseOptions } from './job-request.ts';
import { serializePage } from './page-serializer.ts';

function formatTimestamp(epochMs: number | undefined): string | null {
  return epochMs === undefined ? null : new Date(epochMs).toISOString();
}

export async function serializeJob(store: Store, job: Job, spec: JobSpec): Promise<object> {
  const { id, reason, completed, failed, credits, endedAt } = job;
  const skipped = countSkippedPages(job);
  return {
    id,
    kind: spec.kind,
    url: spec.kind === 'batch' ? null : spec.url,
    status: job.status === 'open' ? 'running' : job.status,
    reason,
    total: countTotalPages(job),
    completed,
    failed,
    not_read: skipped['stopped'] ?? 0,
    with_warnings: job.counters[jobCounters.warnings] ?? 0,
    changes: spec.options.tracking && Object.fromEntries(changeStatuses.map((name) => [name, job.counters[name] ?? 0])),
    url_count: spec.kind === 'map' ? await countMapUrls(store, job) : undefined,
    credits,
    skipped,
    created_at: formatTimestamp(job.createdAt),
    ended_at: formatTimestamp(endedAt),
    expires_at: formatTimestamp(endedAt && endedAt + job.retentionMs),
  };
}

export function serializeJobResult(
  result: JobResult,
  spec: Pick<JobSpec, 'responseOptions'>,
  signFileUrl: FileUrlSigner,
): object {
  const { url, credits } = result;
  if ('failure' in result)
    return { url, linked_from: result.linkedFrom, error: serializeFailure(result.failure), credits };
  if ('page' in result) {
    const responseOptions = spec.responseOptions as ReaderResponseOptions | undefined;
    // A page of stored format 1 has no `fetchedAt`.
    const page = { fetchedAt: result.endedAt, ...result.page };
    return serializePage(url, page, credits, { maxChars: responseOptions?.maxChars }, signFileUrl);
  }
  const { finalUrl, ...map } = result.map;
  return { url, final_url: finalUrl, ...map, credits };
}

export function serializeBaseline({ name, pageCount, byteCount, updatedAt }: BaselineSummary): object {
  return { name, page_count: pageCount, bytes: byteCount, updated_at: formatTimestamp(updatedAt) };
}
