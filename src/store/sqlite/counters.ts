import type { CounterStore } from '../counters.ts';
import type { Database } from './database.ts';

export function createSqliteCounterStore(db: Database): CounterStore {
  return {
    incrementCounter: ({ key, token, amount, limit, ttlMs }) =>
      db.runWrite(() => {
        const now = Date.now();
        // The foreign key deletes the tokens of each expired counter.
        db.runStatement('DELETE FROM expiringCounters WHERE expiresAt <= ?', now);
        if (db.hasRow('SELECT 1 FROM counterTokens WHERE counter = ? AND token = ?', key, token)) return true;
        const value = db.getValue<number | undefined>('SELECT value FROM expiringCounters WHERE key = ?', key) ?? 0;
        if (value + amount > limit) return false;
        const upsertSql =
          'INSERT INTO expiringCounters VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = value + ?2';
        db.runStatement(upsertSql, key, amount, now + ttlMs);
        db.runStatement('INSERT INTO counterTokens VALUES (?, ?)', key, token);
        return true;
      }),
  };
}
