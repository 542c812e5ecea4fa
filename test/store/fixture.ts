import { randomUUID } from 'node:crypto';
import type { FrontierEntry, NewJob, PageEntry } from '../../src/store/jobs.ts';
import type { QuotaName } from '../../src/store/quotas.ts';
import type { Store } from '../../src/store/store.ts';
import type { AdmissionRequest, ClaimedPage } from '../../src/store/tasks.ts';

export const minuteMs = 60_000;

type LeasedPage = ClaimedPage & { token: string };

interface ClaimOptions {
  hostLimit?: number;
  leaseMs?: number;
}

/** Creates an account and grants it `credits` under the grant id `first`. */
export async function addAccount(store: Store, name: string, { credits = 100, concurrency = 5, metered = true } = {}) {
  await store.accounts.createAccount({ name, metered, concurrency });
  await store.accounts.grantCredits(name, 'first', credits);
}

export function buildAdmissionRequest(
  account: string,
  token: string = randomUUID(),
  overrides: Partial<AdmissionRequest> = {},
): AdmissionRequest {
  return { token, account, keyId: 'k', reservedCredits: 1, leaseMs: minuteMs, ...overrides };
}

export function buildPageEntry(key: string, host = 'h', rank = 0): PageEntry {
  return { key, host, rank, reservedCredits: 1, data: `data of ${key}` };
}

export function buildPageEntries(pageCount: number, host = 'h'): PageEntry[] {
  return Array.from({ length: pageCount }, (_, index) => buildPageEntry(`${host}${index}`, host));
}

export function buildJob(id: string, account: string, overrides: Partial<NewJob> = {}): NewJob {
  return {
    id,
    account,
    keyId: 'k',
    spec: '{}',
    secrets: 'ciphertext',
    maxPages: 1000,
    maxWaiting: 1000,
    concurrency: 1000,
    retentionMs: minuteMs,
    ...overrides,
  };
}

/** Creates a job, adds `entries` and starts it. */
export async function addJob(
  store: Store,
  id: string,
  account: string,
  entries: FrontierEntry[],
  overrides: Partial<NewJob> = {},
) {
  await store.jobs.createJob(buildJob(id, account, overrides));
  await store.jobs.addEntries(id, entries);
  await store.jobs.startJob(id);
}

/** Returns the claimed page with its lease token, or undefined if no page is claimable. */
export async function claimPage(
  store: Store,
  { hostLimit = 100, leaseMs = minuteMs }: ClaimOptions = {},
): Promise<LeasedPage | undefined> {
  const token = randomUUID();
  const result = await store.tasks.claimTask(token, leaseMs, hostLimit);
  return 'job' in result ? { ...result, token } : undefined;
}

export async function claimAllPages(store: Store, options?: ClaimOptions): Promise<LeasedPage[]> {
  const pages: LeasedPage[] = [];
  for (;;) {
    const page = await claimPage(store, options);
    if (!page) return pages;
    pages.push(page);
  }
}

/** Completes the page's task with a `page` row. */
export function completePage(store: Store, { token, key }: LeasedPage, credits = 1) {
  return store.tasks.completeTask(token, { credits, row: { kind: 'page', data: key } });
}

export async function getLedger(store: Store, name: string) {
  const { available, held, spent, running } = (await store.accounts.getAccount(name))!;
  return { available, held, spent, running };
}

export async function getUsedBytes(store: Store, name: string, quotaName: QuotaName) {
  return (await store.accounts.getAccount(name))!.quotas[quotaName].usedBytes;
}
