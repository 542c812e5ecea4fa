import type { Logger } from '../core/log.ts';
import { deleteExpiredFiles } from '../pipeline/files.ts';
import { cacheTtlMs } from '../pipeline/page-cache.ts';
import { logUnexpectedError } from '../store/outage.ts';
import type { Store } from '../store/store.ts';
import { getJobBlobPrefix } from './spec.ts';

const cleanupIntervalMs = 60_000;

/** Deletes a job's blobs and then its record. In that order, a crash leaves no orphaned blobs. */
export async function deleteJob(store: Store, id: string): Promise<void> {
  await store.blobs.deletePrefix(getJobBlobPrefix(id));
  await store.jobs.deleteJob(id);
}

/**
 * Deletes expired jobs, files and cached pages. Safe to run in several processes at once. A failed deletion does not
 * prevent the others: the first error is thrown after all were attempted.
 */
export async function deleteExpiredData(store: Store): Promise<void> {
  const errors: unknown[] = [];
  const recordError = (error: unknown): void => void errors.push(error);
  await deleteExpiredJobs(store, recordError).catch(recordError);
  await deleteExpiredFiles(store.blobs).catch(recordError);
  await store.cache.deleteExpiredEntries(cacheTtlMs).catch(recordError);
  if (errors.length > 0) throw errors[0];
}

async function deleteExpiredJobs(store: Store, onError: (error: unknown) => void): Promise<void> {
  // A job whose deletion failed is listed again, and is retried in the next run.
  const attemptedIds = new Set<string>();
  for (;;) {
    const jobIds = (await store.jobs.listExpiredJobIds()).filter((id) => !attemptedIds.has(id));
    if (jobIds.length === 0) return;
    for (const id of jobIds) {
      attemptedIds.add(id);
      await deleteJob(store, id).catch(onError);
    }
  }
}

export function startCleanupTimer(store: Store, log: Logger): Disposable {
  return setInterval(() => void deleteExpiredData(store).catch(logUnexpectedError(log)), cleanupIntervalMs).unref();
}
