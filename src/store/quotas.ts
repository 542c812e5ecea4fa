/** `lua/lib/2-quotas.lua` repeats this value and `computeAccountLimit`. */
const headroomDivisor = 16;

/**
 * The fairness rule of every shared resource. Returns how much an account may use of `availableAmount`, the capacity
 * that other accounts do not use: all but a sixteenth, rounded up, which is headroom for the next account. The last
 * unit goes to an account that has none.
 */
export function computeAccountLimit(availableAmount: number): number {
  if (availableAmount <= 1) return Math.max(0, availableAmount);
  return availableAmount - Math.ceil(availableAmount / headroomDivisor);
}

/**
 * `storage` counts blobs and baselines. `queue` counts the frontiers of jobs. An ended job retains the fraction of that
 * which its unread pages and its rows without a blob represent, until it is deleted. `renders` counts the messages of the render queue.
 */
export type QuotaName = 'storage' | 'queue' | 'renders';

export interface Quota {
  usedBytes: number;
  /** The account's current limit. It decreases as other accounts use more of the budget. */
  limitBytes: number;
}

export type Quotas = Record<QuotaName, Quota>;

/** The key of a quota's total over all accounts. It is not a valid account name. */
export const allAccounts = '*';

export function buildQuota(budgetBytes: number, usedBytes: number, totalBytes: number): Quota {
  return { usedBytes, limitBytes: computeAccountLimit(Math.floor(budgetBytes) - (totalBytes - usedBytes)) };
}

/** Returns whether `quota` is below 95% of its limit. The remainder is for work that has already been accepted. */
export function isBelowHighWatermark({ usedBytes, limitBytes }: Quota): boolean {
  return usedBytes < limitBytes * 0.95;
}

export interface StorageBudgets {
  /** The budget of the `storage` quota. */
  blobBytes: number;
  cacheBytes: number;
  /** The budget of the `queue` quota. */
  queueBytes?: number;
  /** The budget of the `renders` quota. */
  renderBytes?: number;
}

export type QuotaBudgets = Record<QuotaName, number>;

export function getQuotaBudgets(budgets: StorageBudgets): QuotaBudgets {
  const { blobBytes, queueBytes = 2 ** 30, renderBytes = 2 ** 28 } = budgets;
  return { storage: blobBytes, queue: queueBytes, renders: renderBytes };
}
