import { createFailure, type Result } from '../core/failure.ts';
import type { CounterStore } from '../store/counters.ts';

const unitsPerDay = 1000;
const bytesPerUnit = 50_000;
const dayMs = 86_400_000;

const quotaExceededFailure = createFailure(
  'concurrency_limit',
  `The account's provider quota is exceeded: the limit is ${unitsPerDay} crawls a day, with a total of ` +
    `${(unitsPerDay * bytesPerUnit) / 1e6} MB of compressed pages. The quota resets at 00:00 UTC.`,
);

/** Returns the quota units for storing `compressedReport`: one per `bytesPerUnit`, rounded up. */
export function countQuotaUnits(compressedReport: Uint8Array): number {
  return Math.ceil(compressedReport.length / bytesPerUnit);
}

/**
 * Consumes `unitCount` units of the account's quota for the current UTC day, or none if they exceed the remainder.
 * Idempotent for `token`. The quota bounds the storage of provider crawls, which cost no credits.
 */
export async function consumeQuota(
  counters: CounterStore,
  account: string,
  token: string,
  unitCount: number,
): Promise<Result> {
  if (unitCount === 0) return { ok: true };
  // The migrations to format 2 write the same key.
  const key = `provider-quota:${Math.floor(Date.now() / dayMs)}:${account}`;
  const isWithinQuota = await counters.incrementCounter({
    key,
    token,
    amount: unitCount,
    limit: unitsPerDay,
    ttlMs: dayMs,
  });
  return isWithinQuota ? { ok: true } : quotaExceededFailure;
}
