import pRetry from 'p-retry';
import type { Logger } from '../core/log.ts';
import { MemoryUnavailableError } from '../core/memory-scope.ts';
import { StoreFullError, StoreUnavailableError } from './store.ts';
import { taskResultTtlMs } from './tasks.ts';

/**
 * Retries `operation` while the store is unavailable, but not if it is full. Stops after half of `taskResultTtlMs`, so
 * that a retry always returns the result of the first call that took effect.
 */
export function retryWhileUnavailable<T>(operation: () => Promise<T>): Promise<T> {
  return pRetry(operation, {
    retries: Infinity,
    minTimeout: 50,
    maxTimeout: 500,
    maxRetryTime: taskResultTtlMs / 2,
    shouldRetry: ({ error }) => error instanceof StoreUnavailableError && !(error instanceof StoreFullError),
  });
}

/**
 * Returns a rejection handler for background work that will run again. It logs every error except
 * `StoreUnavailableError`, because the store logs each outage once, and `MemoryUnavailableError`.
 */
export function logUnexpectedError(log: Logger): (error: unknown) => void {
  return (error) => {
    if (error instanceof StoreUnavailableError || error instanceof MemoryUnavailableError) return;
    log.error({ err: error }, 'Background work failed');
  };
}
