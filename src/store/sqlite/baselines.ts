import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import {
  baselineDeleteBatchSize,
  type BaselineRecord,
  type BaselineStore,
  type BaselineSummary,
  type BaselineUpdate,
  buildBaselineScan,
} from '../baselines.ts';
import type { QuotaBudgets } from '../quotas.ts';
import type { Database } from './database.ts';
import { addQuotaUsage, isWithinQuota } from './quotas.ts';

const inBaselineSql = 'baseline = (SELECT id FROM baselines WHERE account = ?1 AND name = ?2)';
const recordSizeSql = 'octet_length(key) + length(bytes)';

/** Updates the baseline's summary and the account's quota. Returns the baseline's id. */
function updateSummary(db: Database, account: string, name: string, pageDelta: number, byteDelta: number): number {
  addQuotaUsage(db, 'storage', account, byteDelta);
  const upsertSql = `INSERT INTO baselines VALUES (NULL, ?1, ?2, ?3, ?4, ?5)
    ON CONFLICT DO UPDATE SET pageCount = pageCount + ?3, byteCount = byteCount + ?4, updatedAt = ?5 RETURNING id`;
  return db.getValue(upsertSql, account, name, pageDelta, byteDelta, Date.now());
}

/** Deletes the records that match `conditionSql`, whose parameter `?3` is `value`. Returns their number. */
function deleteRecords(
  db: Database,
  account: string,
  name: string,
  conditionSql: string,
  value: string | number,
): number {
  const deleteSql = `DELETE FROM baselineRecords WHERE ${conditionSql} RETURNING ${recordSizeSql} AS size`;
  const rows = db.getRows<{ size: number }>(deleteSql, account, name, value);
  if (rows.length === 0) return 0;
  const id = updateSummary(db, account, name, -rows.length, -rows.reduce((total, { size }) => total + size, 0));
  db.runStatement('DELETE FROM baselines WHERE id = ? AND pageCount = 0', id);
  return rows.length;
}

/** Applies `update` in the current transaction. Returns false, and changes nothing, if its record exceeds the quota. */
export function applyBaselineUpdate(
  db: Database,
  budgets: QuotaBudgets,
  account: string,
  update: BaselineUpdate,
): boolean {
  const { name, record, expectedPrefix, deleteKey } = update;
  if (record) {
    const selectSql = `SELECT ${recordSizeSql} AS size, CAST(substr(bytes, 1, length(?4)) AS TEXT) AS prefix
      FROM baselineRecords WHERE ${inBaselineSql} AND key = ?3`;
    const previous = db.getRow<{ size: number; prefix: string }>(
      selectSql,
      account,
      name,
      record.key,
      expectedPrefix ?? '',
    );
    if (expectedPrefix === undefined || previous?.prefix === expectedPrefix) {
      const byteDelta = Buffer.byteLength(record.key) + record.bytes.length - (previous?.size ?? 0);
      if (!isWithinQuota(db, budgets, 'storage', account, byteDelta)) return false;
      const id = updateSummary(db, account, name, previous ? 0 : 1, byteDelta);
      db.runStatement('REPLACE INTO baselineRecords VALUES (?, ?, ?)', id, record.key, record.bytes);
    }
  }
  if (deleteKey) deleteRecords(db, account, name, `${inBaselineSql} AND key = ?3`, deleteKey);
  return true;
}

export function createSqliteBaselineStore(db: Database, budgets: QuotaBudgets): BaselineStore {
  return {
    getRecord: (account, name, key) =>
      db.runRead(() =>
        db.getValue(`SELECT bytes FROM baselineRecords WHERE ${inBaselineSql} AND key = ?3`, account, name, key),
      ),

    putRecord: (account, name, key, bytes) =>
      db.runWrite(() => applyBaselineUpdate(db, budgets, account, { name, record: { key, bytes } })),

    async deleteRecord(account, name, deleteKey) {
      await db.runWrite(() => applyBaselineUpdate(db, budgets, account, { name, deleteKey }));
    },

    scanRecords: (account, name, { cursor = '', limit }) =>
      db.runRead(() => {
        const selectSql = `SELECT key, bytes FROM baselineRecords WHERE ${inBaselineSql} AND key > ?3 ORDER BY key LIMIT ?4`;
        return buildBaselineScan(db.getRows<BaselineRecord>(selectSql, account, name, cursor, limit + 1), limit);
      }),

    listBaselines: (account) =>
      db.runRead(() => {
        const selectSql = 'SELECT name, pageCount, byteCount, updatedAt FROM baselines WHERE account = ? ORDER BY name';
        return db.getRows<BaselineSummary>(selectSql, account);
      }),

    async deleteBaseline(account, name) {
      const batchSql = `rowid IN (SELECT rowid FROM baselineRecords WHERE ${inBaselineSql} LIMIT ?3)`;
      let hasDeleted = false;
      while ((await db.runWrite(() => deleteRecords(db, account, name, batchSql, baselineDeleteBatchSize))) > 0) {
        hasDeleted = true;
        await yieldToEventLoop();
      }
      return hasDeleted;
    },
  };
}
