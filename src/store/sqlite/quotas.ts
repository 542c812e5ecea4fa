import {
  allAccounts,
  buildQuota,
  computeAccountLimit,
  type Quota,
  type QuotaBudgets,
  type QuotaName,
} from '../quotas.ts';
import type { Database } from './database.ts';

function getUsedBytes(db: Database, name: QuotaName, account: string): number {
  if (name === 'renders') {
    // Counted from the table, because a foreign key deletes a render with its task.
    const sumSql = `SELECT coalesce(sum(length(message)), 0) FROM renders JOIN tasks ON tasks.token = task
      WHERE state != 'done' AND ? IN (account, '${allAccounts}')`;
    return db.getValue(sumSql, account);
  }
  const selectSql = 'SELECT byteCount FROM quotaUsage WHERE quota = ? AND account = ?';
  return db.getValue<number | undefined>(selectSql, name, account) ?? 0;
}

export function getQuota(db: Database, budgets: QuotaBudgets, name: QuotaName, account: string): Quota {
  return buildQuota(budgets[name], getUsedBytes(db, name, account), getUsedBytes(db, name, allAccounts));
}

/** Returns whether the account's usage can change by `byteDelta`. A decrease is always allowed. */
export function isWithinQuota(
  db: Database,
  budgets: QuotaBudgets,
  name: QuotaName,
  account: string,
  byteDelta: number,
): boolean {
  if (byteDelta <= 0) return true;
  const { usedBytes, limitBytes } = getQuota(db, budgets, name, account);
  return usedBytes + byteDelta <= limitBytes;
}

export function addQuotaUsage(db: Database, name: 'storage' | 'queue', account: string, byteDelta: number): void {
  if (byteDelta === 0) return;
  const upsertSql = `INSERT INTO quotaUsage VALUES (?1, ?2, ?3), (?1, '${allAccounts}', ?3)
    ON CONFLICT DO UPDATE SET byteCount = byteCount + ?3`;
  db.runStatement(upsertSql, name, account, byteDelta);
}

/**
 * Returns whether an account with `usedCount` slots may take one of `freeCount` more. A store with a single account
 * keeps no headroom, because no other account could use it.
 */
export function canTakeSlot(db: Database, usedCount: number, freeCount: number): boolean {
  if (freeCount <= 0) return false;
  return (
    usedCount < computeAccountLimit(usedCount + freeCount) || !db.hasRow('SELECT 1 FROM accounts LIMIT 1 OFFSET 1')
  );
}
