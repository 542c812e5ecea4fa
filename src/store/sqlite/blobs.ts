import { statfsSync } from 'node:fs';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { BlobStore } from '../blobs.ts';
import { allAccounts, isBelowHighWatermark, type QuotaBudgets } from '../quotas.ts';
import type { Database } from './database.ts';
import { addQuotaUsage, isWithinQuota, getQuota } from './quotas.ts';

/** The disk space that blobs may not use, so that ledger writes still succeed. */
const reservedDiskBytes = 64 * 2 ** 20;

/** `directory` contains the database file. It is undefined for an in-memory database. */
export function createSqliteBlobStore(db: Database, budgets: QuotaBudgets, directory: string | undefined): BlobStore {
  /** Returns whether `byteCount` more bytes leave `reservedDiskBytes` free, counting the database's free pages. */
  function hasDiskSpace(byteCount: number): boolean {
    if (directory === undefined) return true;
    const { bavail, bsize } = statfsSync(directory);
    const deficitBytes = reservedDiskBytes + byteCount - bavail * bsize;
    const reusableBytesSql = 'SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size';
    return deficitBytes < 0 || deficitBytes < db.getValue<number>(reusableBytesSql);
  }

  return {
    async putBlob(prefix, name, bytes, account) {
      if (!hasDiskSpace(bytes.length)) return false;
      return db.runWrite(() => {
        if (db.hasRow('SELECT 1 FROM blobs WHERE folder = ? AND name = ?', prefix, name)) return true;
        if (!isWithinQuota(db, budgets, 'storage', account, bytes.length)) return false;
        db.runStatement('INSERT INTO blobs VALUES (?, ?, ?)', prefix, name, bytes);
        const upsertSql =
          'INSERT INTO blobOwners VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET byteCount = byteCount + ?3';
        db.runStatement(upsertSql, prefix, account, bytes.length);
        addQuotaUsage(db, 'storage', account, bytes.length);
        return true;
      });
    },

    getBlobs: (prefix, names) =>
      db.runRead(() =>
        names.map((name) => db.getValue('SELECT bytes FROM blobs WHERE folder = ? AND name = ?', prefix, name)),
      ),

    hasFreeSpace: (account = allAccounts) =>
      db.runRead(() => isBelowHighWatermark(getQuota(db, budgets, 'storage', account)) && hasDiskSpace(0)),

    listPrefixes: (startsWith) =>
      db.runRead(() => {
        const selectSql = "SELECT DISTINCT prefix FROM blobOwners WHERE prefix BETWEEN ?1 AND ?1 || '~'";
        return db.getRows<{ prefix: string }>(selectSql, startsWith).map(({ prefix }) => prefix);
      }),

    async deletePrefix(prefix) {
      while (await db.runWrite(() => deleteBatch(db, prefix))) await yieldToEventLoop();
    },
  };
}

/** Deletes up to 500 blobs and returns true, or returns false and releases the prefix's quota usage if none is left. */
function deleteBatch(db: Database, prefix: string): boolean {
  const deleteBlobsSql = 'DELETE FROM blobs WHERE rowid IN (SELECT rowid FROM blobs WHERE folder = ? LIMIT 500)';
  if (db.runStatement(deleteBlobsSql, prefix) > 0) return true;
  const deleteOwnersSql = 'DELETE FROM blobOwners WHERE prefix = ? RETURNING account, byteCount';
  for (const { account, byteCount } of db.getRows<{ account: string; byteCount: number }>(deleteOwnersSql, prefix)) {
    addQuotaUsage(db, 'storage', account, -byteCount);
  }
  return false;
}
