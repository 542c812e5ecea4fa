import * as z from 'zod';
import type { Account, ApiKey, UsageRecord } from '../store/accounts.ts';
import type { Quota } from '../store/quotas.ts';

// The account, key and usage representations shared by all APIs and the CLI.

const dayMs = 86_400_000;

const quotaSchema = z.object({
  used_bytes: z.int(),
  limit_bytes: z.int().describe('The current limit. It decreases as other accounts use more of the shared budget.'),
});

export const accountResponseSchema = z.object({
  account: z.string().describe("The account's name."),
  metered: z.boolean().describe('False if the account has no credit limit.'),
  credits: z.int().nullable().describe('Available credits. Null if the account is not metered.'),
  held: z.int().describe('Credits reserved for pages in progress.'),
  spent: z.int().describe('Total credits charged.'),
  concurrency: z.int().describe('The maximum number of concurrent pages.'),
  running: z.int().describe('The number of pages in progress.'),
  quotas: z.object({
    storage: quotaSchema.describe('Job results, screenshots and change tracking baselines.'),
    queue: quotaSchema.describe('The URLs of running jobs, and the failed and unread URLs of ended jobs.'),
    renders: quotaSchema.describe('Documents that wait for a browser or are being rendered.'),
  }),
});

export const keyResponseSchema = z.object({
  id: z.string().describe('The first 11 characters of the key.'),
  label: z.string(),
  created_at: z.iso.datetime(),
  revoked: z.boolean(),
});

export const newKeyResponseSchema = z.object({
  account: z.string(),
  id: z.string().describe('The first 11 characters of the key.'),
  key: z.string().describe('The API key. It is returned only once.'),
});

const usageTotalFields = { credits: z.int(), pages: z.int() };

export const usageResponseSchema = z.object({
  days: z.array(z.object({ date: z.iso.date(), ...usageTotalFields })).describe('One entry per UTC day, ending today.'),
  keys: z.array(z.object({ id: z.string(), ...usageTotalFields })).describe('One entry per key used in that period.'),
});

export type AccountResponse = z.output<typeof accountResponseSchema>;
export type KeyResponse = z.output<typeof keyResponseSchema>;
export type NewKeyResponse = z.output<typeof newKeyResponseSchema>;
export type UsageResponse = z.output<typeof usageResponseSchema>;

function serializeQuota({ usedBytes, limitBytes }: Quota): z.output<typeof quotaSchema> {
  return { used_bytes: usedBytes, limit_bytes: limitBytes };
}

export function serializeAccount({
  name,
  metered,
  available,
  held,
  spent,
  concurrency,
  running,
  quotas,
}: Account): AccountResponse {
  return {
    account: name,
    metered,
    credits: metered ? available : null,
    held,
    spent,
    concurrency,
    running,
    quotas: {
      storage: serializeQuota(quotas.storage),
      queue: serializeQuota(quotas.queue),
      renders: serializeQuota(quotas.renders),
    },
  };
}

export function serializeKey({ id, label, createdAt, revoked }: ApiKey): KeyResponse {
  return { id, label, created_at: new Date(createdAt).toISOString(), revoked };
}

function sumUsage(rows: UsageRecord[] = []): { credits: number; pages: number } {
  return {
    credits: rows.reduce((total, { credits }) => total + credits, 0),
    pages: rows.reduce((total, { pages }) => total + pages, 0),
  };
}

/** Aggregates the last `dayCount` UTC days, including today, by day and by key. A day without usage has zero totals. */
export function serializeUsage(usage: UsageRecord[], dayCount: number): UsageResponse {
  const firstDay = Math.floor(Date.now() / dayMs) - dayCount + 1;
  const recentRows = usage.filter(({ day }) => day >= firstDay && day < firstDay + dayCount);
  const rowsByDay = Map.groupBy(recentRows, ({ day }) => day);
  const rowsByKey = Map.groupBy(recentRows, ({ keyId }) => keyId);
  return {
    days: Array.from({ length: dayCount }, (_, index) => ({
      date: new Date((firstDay + index) * dayMs).toISOString().slice(0, 10),
      ...sumUsage(rowsByDay.get(firstDay + index)),
    })),
    keys: Array.from(rowsByKey, ([id, rows]) => ({ id, ...sumUsage(rows) })),
  };
}
