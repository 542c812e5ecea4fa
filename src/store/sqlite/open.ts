import { randomBytes } from 'node:crypto';
import { accessSync, constants, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getQuotaBudgets, type StorageBudgets } from '../quotas.ts';
import type { QueueStats, Store } from '../store.ts';
import { createSqliteAccountStore } from './accounts.ts';
import { createSqliteBaselineStore } from './baselines.ts';
import { createSqliteBlobStore } from './blobs.ts';
import { createSqliteCacheStore } from './cache.ts';
import { createSqliteCounterStore } from './counters.ts';
import { Database } from './database.ts';
import { createSqliteJobStore } from './jobs.ts';
import { createSqliteRenderQueue } from './renders.ts';
import { createSqliteTaskQueue } from './tasks.ts';
import { createSqliteWebhookQueue } from './webhooks.ts';

const selectQueueStatsSql = `SELECT
  (SELECT count(*) FROM tasks) AS tasks,
  (SELECT coalesce(sum(waiting), 0) FROM jobs WHERE status = 'running') AS pagesWaiting,
  (SELECT coalesce(?1 - min(createdAt), 0) FROM jobs WHERE status = 'running') AS oldestJobMs,
  (SELECT count(*) FROM renders WHERE state = 'waiting') AS rendersWaiting,
  (SELECT count(*) FROM renders WHERE state = 'running') AS rendersRunning,
  (SELECT coalesce(?1 - min(queuedAt), 0) FROM renders WHERE state = 'waiting') AS oldestRenderWaitMs`;

/** Opens the database in `directory`, which is created if necessary. The error names the directory. */
function openDatabase(directory: string): Database {
  const path = join(directory, 'leafmill.db');
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    // SQLite would open a read-only file without an error, or report only "unable to open database file".
    accessSync(directory, constants.W_OK);
    if (existsSync(path)) accessSync(path, constants.W_OK);
    return new Database(path);
  } catch (cause) {
    const { message } = cause as Error;
    throw new Error(`Cannot open the data directory ${directory} (LEAFMILL_DATA_DIR) for writing: ${message}`, {
      cause,
    });
  }
}

/** Opens the embedded store in `directory`, or an in-memory store if `directory` is undefined. */
export function openSqliteStore(directory: string | undefined, budgets: StorageBudgets): Store {
  const db = directory ? openDatabase(directory) : new Database(':memory:');
  const quotaBudgets = getQuotaBudgets(budgets);
  const generatedSecret = randomBytes(32).toString('base64url');
  return {
    accounts: createSqliteAccountStore(db, quotaBudgets),
    tasks: createSqliteTaskQueue(db, quotaBudgets),
    renders: createSqliteRenderQueue(db),
    jobs: createSqliteJobStore(db, quotaBudgets),
    webhooks: createSqliteWebhookQueue(db),
    counters: createSqliteCounterStore(db),
    blobs: createSqliteBlobStore(db, quotaBudgets, directory),
    baselines: createSqliteBaselineStore(db, quotaBudgets),
    cache: createSqliteCacheStore(db, budgets.cacheBytes),
    isEmbedded: true,
    pubSub: db,
    // The secret is in a separate file, so that a copy of the database alone cannot be decrypted. The write
    // transaction serializes processes that create the file concurrently.
    getSecret: () =>
      db.runWrite(() => {
        if (!directory) return generatedSecret;
        const secretPath = join(directory, 'secret');
        if (!existsSync(secretPath)) writeFileSync(secretPath, generatedSecret, { mode: 0o600, flush: true });
        return readFileSync(secretPath, 'utf8');
      }),
    ping: () => db.runRead(() => void db.getRow('SELECT 1')),
    getQueueStats: () => db.runRead(() => db.getRow<QueueStats>(selectQueueStatsSql, Date.now())!),
    close: async () => db.close(),
  };
}
