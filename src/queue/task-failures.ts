import { createFailure, type Failed, type Result } from '../core/failure.ts';
import type { Logger } from '../core/log.ts';
import { MemoryUnavailableError } from '../core/memory-scope.ts';
import type { Account } from '../store/accounts.ts';
import { estimateEntryBytes, type FrontierEntry } from '../store/jobs.ts';
import { StoreFullError, StoreUnavailableError } from '../store/store.ts';

/** A task whose lease has expired this often is not run again, since its page may be what crashes the workers. */
export const maxStalledCount = 3;

export function createStalledTaskFailure(): Failed {
  const message = `${maxStalledCount} workers stopped while reading this page, so it is not retried.`;
  return createFailure('internal_error', message, { permanent: true });
}

export function createLeaseLostFailure(): Failed {
  const message =
    'The task lease was not renewed within LEAFMILL_LEASE_SECONDS, or its job ended. No credits were charged.';
  return createFailure('overloaded', message);
}

export function createStorageFullFailure(): Failed {
  const message =
    "Result storage is full: the account's storage quota, a share of LEAFMILL_STORAGE_MB, or the capacity of the store is reached. Delete jobs or baselines to free it.";
  return createFailure('overloaded', message, { storageFull: true });
}

/** Returns a failure if `entries` do not fit in the account's queue quota. */
export function checkQueueQuota({ quotas }: Account, entries: Iterable<FrontierEntry>): Result {
  const { usedBytes, limitBytes } = quotas.queue;
  let requiredBytes = 0;
  for (const entry of entries) requiredBytes += estimateEntryBytes(entry);
  if (usedBytes + requiredBytes <= limitBytes) return { ok: true };
  return createFailure(
    'concurrency_limit',
    `The URLs need ${requiredBytes} bytes of the account's queue quota, a share of LEAFMILL_QUEUE_MB, and ${usedBytes} of its ${limitBytes} bytes are in use. Send fewer URLs, wait until a job ends, or delete ended jobs.`,
  );
}

/** Converts a store outage to `overloaded`. Any other error is a bug: it is logged and becomes `internal_error`. */
export function convertErrorToFailure(error: unknown, log: Logger): Failed {
  if (error instanceof StoreFullError) return createStorageFullFailure();
  if (error instanceof StoreUnavailableError || error instanceof MemoryUnavailableError)
    return createFailure('overloaded', `${error.message} Retry shortly.`);
  log.error({ err: error }, 'Unexpected error');
  return createFailure('internal_error', 'Leafmill failed with an unexpected error. The cause is in its log.');
}
