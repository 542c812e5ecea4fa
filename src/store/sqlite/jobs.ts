import {
  buildJobList,
  estimateEntryBytes,
  skippedEntryBytes,
  type FrontierEntry,
  type Job,
  type JobRow,
  type JobStore,
  type JobStatus,
} from '../jobs.ts';
import { topics } from '../pub-sub.ts';
import type { QuotaBudgets } from '../quotas.ts';
import type { Database } from './database.ts';
import { addHostQueue, completeJobIfDone, endJob, incrementJobCounter, incrementSkipCount } from './frontier.ts';
import { addQuotaUsage, isWithinQuota } from './quotas.ts';

/** A row of `selectJobsSql`. */
interface StoredJob {
  id: string;
  account: string;
  keyId: string;
  spec: string;
  secrets: string;
  maxPages: number;
  maxWaiting: number;
  concurrency: number;
  retentionMs: number;
  status: JobStatus;
  reason: string | null;
  waiting: number;
  running: number;
  completed: number;
  failed: number;
  credits: number;
  rowCount: number;
  /** A JSON object. */
  counters: string;
  createdAt: number;
  endedAt: number | null;
}

interface StoredEntry {
  state: 'waiting' | 'delayed' | 'taken' | 'skipped';
  owner: string | null;
  host: string;
  rank: number;
  /** The skip reason if `state` is `skipped`. */
  data: string;
}

const selectJobsSql = `
  SELECT id, account, keyId, spec, secrets, maxPages, maxWaiting, concurrency, keepMs AS retentionMs, status, reason,
    waiting, running, completed, failed, credits, rowCount, counters, createdAt, endedAt
  FROM jobs`;

export function createSqliteJobStore(db: Database, budgets: QuotaBudgets): JobStore {
  function toJob({ retentionMs, reason, endedAt, ...columns }: StoredJob): Job {
    const selectSql = 'SELECT json_group_object(reason, count) FROM skips WHERE job = ? AND count > 0';
    const skipped = JSON.parse(db.getValue<string>(selectSql, columns.id)) as Job['skipped'];
    const counters = JSON.parse(columns.counters) as Job['counters'];
    return { ...columns, counters, retentionMs, reason: reason ?? undefined, endedAt: endedAt ?? undefined, skipped };
  }

  function isOpenOrRunning(jobId: string): boolean {
    return db.hasRow('SELECT 1 FROM jobs WHERE id = ? AND endedAt IS NULL', jobId);
  }

  return {
    createJob: (job) =>
      db.runWrite(() => {
        const insertSql = `INSERT OR IGNORE INTO jobs
          (id, account, keyId, spec, secrets, maxPages, maxWaiting, concurrency, keepMs, createdAt, expiresAt)
          VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?9 + ?10)`;
        const limits = [job.maxPages, job.maxWaiting, job.concurrency, job.retentionMs];
        return (
          db.runStatement(insertSql, job.id, job.account, job.keyId, job.spec, job.secrets, ...limits, Date.now()) === 1
        );
      }),

    addEntries: (jobId, entries, reopen) =>
      db.runWrite(() => {
        const reopenSql = `UPDATE jobs SET status = 'running', endedAt = NULL, expiresAt = NULL, secrets = ?
          WHERE id = ? AND status = 'completed' AND expiresAt > ?`;
        if (reopen) db.runStatement(reopenSql, reopen.secrets, jobId, Date.now());
        if (!isOpenOrRunning(jobId)) return 'ended';
        const { account, freeCapacity } = db.getRow<{ account: string; freeCapacity: number }>(
          'SELECT account, maxWaiting - waiting AS freeCapacity FROM jobs WHERE id = ?',
          jobId,
        )!;
        const requiredBytes = entries.reduce((total, entry) => total + estimateEntryBytes(entry), 0);
        if (!isWithinQuota(db, budgets, 'queue', account, requiredBytes)) {
          endJob(db, jobId, 'failed', 'queue_full');
          return 'ended';
        }
        let addedCount = 0;
        let addedBytes = 0;
        for (const entry of entries) {
          const outcome = addEntry(db, jobId, entry, addedCount < freeCapacity);
          if (outcome === 'skipped') addedBytes += skippedEntryBytes;
          if (outcome !== 'queued') continue;
          if ('counter' in entry && entry.counter) incrementJobCounter(db, jobId, entry.counter);
          addedCount++;
          addedBytes += estimateEntryBytes(entry);
        }
        addQuotaUsage(db, 'queue', account, addedBytes);
        const updateSql = 'UPDATE jobs SET waiting = waiting + ?, queueBytes = queueBytes + ? WHERE id = ?';
        db.runStatement(updateSql, addedCount, addedBytes, jobId);
        db.publish(topics.pages);
        completeJobIfDone(db, jobId);
        return addedCount < freeCapacity ? 'added' : 'full';
      }),

    startJob: (jobId) =>
      db.runWrite(() => {
        db.runStatement("UPDATE jobs SET status = 'running', expiresAt = NULL WHERE id = ? AND status = 'open'", jobId);
        db.publish(topics.pages);
        completeJobIfDone(db, jobId);
      }),

    claimDedupeKeys: (jobId, ownerKey, keys) =>
      db.runWrite(() => {
        if (!isOpenOrRunning(jobId)) return false;
        const otherOwnerSql = 'SELECT 1 FROM pages WHERE job = ? AND key = ? AND owner != ?';
        if (keys.some((key) => db.hasRow(otherOwnerSql, jobId, key, ownerKey))) return false;
        const upsertSql = `INSERT INTO pages (job, key, state, owner) VALUES (?, ?, 'taken', ?)
          ON CONFLICT DO UPDATE SET owner = excluded.owner`;
        for (const key of keys) db.runStatement(upsertSql, jobId, key, ownerKey);
        return true;
      }),

    stopJob: (jobId, status, reason) =>
      db.runWrite(() => {
        if (!isOpenOrRunning(jobId)) return false;
        endJob(db, jobId, status, reason);
        return true;
      }),

    getJob: (jobId) =>
      db.runRead(() => {
        const row = db.getRow<StoredJob>(
          `${selectJobsSql} WHERE id = ? AND coalesce(expiresAt > ?, 1)`,
          jobId,
          Date.now(),
        );
        return row && toJob(row);
      }),

    listActiveJobs: (account) =>
      db.runRead(() => {
        const selectSql = `${selectJobsSql} WHERE account = ? AND status = 'running' ORDER BY rowid`;
        return db.getRows<StoredJob>(selectSql, account).map(toJob);
      }),

    listJobs: (account, { status, cursor, limit }) =>
      db.runRead(() => {
        const selectSql = `${selectJobsSql}
          WHERE account = ?1 AND (createdAt, id) < (?2, ?3) AND status != 'open' AND status = coalesce(?4, status)
            AND coalesce(expiresAt > ?5, 1)
          ORDER BY createdAt DESC, id DESC LIMIT ?6`;
        const position = cursor ? [parseInt(cursor), cursor.slice(cursor.indexOf('_') + 1)] : [Infinity, ''];
        const rows = db.getRows<StoredJob>(selectSql, account, ...position, status ?? null, Date.now(), limit + 1);
        return buildJobList(rows.map(toJob), limit);
      }),

    countActiveJobs: (account) =>
      db.runRead(() => db.getValue("SELECT count(*) FROM jobs WHERE account = ? AND status = 'running'", account)),

    listResultRows: (jobId, startIndex, maxCount) =>
      db.runRead(() => {
        const selectSql =
          'SELECT kind, credits, data FROM rows WHERE job = ? AND position >= ? ORDER BY position LIMIT ?';
        return db.getRows<JobRow>(selectSql, jobId, startIndex, maxCount);
      }),

    listUnreadPages: (jobId) =>
      db.runRead(() => {
        const selectSql = "SELECT data FROM pages WHERE job = ? AND state = 'unread'";
        return db.getRows<{ data: string }>(selectSql, jobId).map(({ data }) => data);
      }),

    listExpiredJobIds: () =>
      db.runRead(() => {
        const rows = db.getRows<{ id: string }>('SELECT id FROM jobs WHERE expiresAt <= ? LIMIT 100', Date.now());
        return rows.map(({ id }) => id);
      }),

    deleteJob: (jobId) =>
      db.runWrite(() => {
        for (const table of ['pages', 'lanes', 'skips', 'rows'])
          db.runStatement(`DELETE FROM ${table} WHERE job = ?`, jobId);
        const deleteSql = 'DELETE FROM jobs WHERE id = ? RETURNING account, queueBytes';
        const job = db.getRow<{ account: string; queueBytes: number }>(deleteSql, jobId);
        if (job) addQuotaUsage(db, 'queue', job.account, -job.queueBytes);
      }),
  };
}

/** Adds, reprioritizes, skips or ignores `entry`. Returns `known` if that added no page and no key. */
function addEntry(
  db: Database,
  jobId: string,
  entry: FrontierEntry,
  hasCapacity: boolean,
): 'queued' | 'skipped' | 'known' {
  const selectSql = 'SELECT state, owner, host, rank, data FROM pages WHERE job = ? AND key = ?';
  const existingEntry = db.getRow<StoredEntry>(selectSql, jobId, entry.key);
  if (existingEntry?.owner) return 'known';
  const hasBetterRank =
    existingEntry?.state === 'waiting' &&
    'rank' in entry &&
    entry.host === existingEntry.host &&
    entry.rank < existingEntry.rank;
  if (existingEntry && existingEntry.state !== 'skipped' && !hasBetterRank) return 'known';

  if ('skip' in entry || !(hasCapacity || hasBetterRank)) {
    if (existingEntry) return 'known';
    const reason = 'skip' in entry ? entry.skip : 'page_limit';
    db.runStatement("INSERT INTO pages (job, key, state, data) VALUES (?, ?, 'skipped', ?)", jobId, entry.key, reason);
    incrementSkipCount(db, jobId, reason, 1);
    return 'skipped';
  }

  if (existingEntry?.state === 'skipped') incrementSkipCount(db, jobId, existingEntry.data, -1);
  const replaceSql =
    "REPLACE INTO pages (job, key, state, host, rank, hold, data) VALUES (?, ?, 'waiting', ?, ?, ?, ?)";
  db.runStatement(replaceSql, jobId, entry.key, entry.host, entry.rank, entry.reservedCredits, entry.data);
  addHostQueue(db, jobId, entry.host);
  return hasBetterRank ? 'known' : 'queued';
}
