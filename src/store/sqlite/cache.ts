import type { CacheStore } from '../blobs.ts';
import type { Database } from './database.ts';

export function createSqliteCacheStore(db: Database, budgetBytes: number): CacheStore {
  return {
    putEntry: (key, bytes) =>
      db.runWrite(() => {
        db.runStatement('DELETE FROM cache WHERE key = ?', key);
        if (bytes.length > budgetBytes) return;
        db.runStatement('INSERT INTO cache VALUES (?, ?, ?)', key, Date.now(), bytes);
        while (db.getValue<number>("SELECT value FROM counters WHERE name = 'cacheBytes'") > budgetBytes) {
          db.runStatement('DELETE FROM cache WHERE rowid = (SELECT min(rowid) FROM cache)');
        }
      }),

    getEntry: (key, maxAgeMs) =>
      db.runRead(() =>
        db.getValue('SELECT bytes FROM cache WHERE key = ? AND storedAt > ?', key, Date.now() - maxAgeMs),
      ),

    deleteExpiredEntries: (maxAgeMs) =>
      db.runWrite(() => {
        db.runStatement('DELETE FROM cache WHERE storedAt <= ?', Date.now() - maxAgeMs);
      }),
  };
}
