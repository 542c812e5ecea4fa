import type { Job } from '../jobs.ts';
import { topics } from '../pub-sub.ts';
import type { Database } from './database.ts';
import { addQuotaUsage } from './quotas.ts';
import { countHostTasksSql, releaseTask, selectTasksSql, type StoredTask } from './task-release.ts';

/** Returns the next dispatch sequence number, which orders accounts, jobs and host queues for round-robin. */
export function getNextSequence(db: Database): number {
  return db.getValue("UPDATE counters SET value = value + 1 WHERE name = 'turn' RETURNING value");
}

/** Creates the job's queue for `host` if it does not exist, which makes its waiting pages claimable. */
export function addHostQueue(db: Database, jobId: string, host: string): void {
  if (db.hasRow('SELECT 1 FROM lanes WHERE job = ? AND host = ?', jobId, host)) return;
  db.runStatement(`INSERT INTO lanes VALUES (?1, ?2, (${countHostTasksSql}), ?3)`, jobId, host, getNextSequence(db));
  db.publish(topics.pages);
}

/** Returns the page of a released task to the frontier. It becomes claimable after `delayMs`. */
export function requeuePage(db: Database, task: StoredTask, delayMs: number): void {
  const updateSql = "UPDATE pages SET state = 'delayed', dueAt = ? WHERE job = ? AND key = ?";
  db.runStatement(updateSql, Date.now() + delayMs, task.jobId, task.pageKey);
  db.runStatement('UPDATE jobs SET waiting = waiting + 1 WHERE id = ?', task.jobId);
}

export function incrementJobCounter(db: Database, jobId: string, name: string): void {
  const updateSql = `UPDATE jobs
    SET counters = json_set(counters, '$.' || json_quote(?1), coalesce(counters ->> ('$.' || json_quote(?1)), 0) + 1)
    WHERE id = ?2`;
  db.runStatement(updateSql, name, jobId);
}

export function incrementSkipCount(db: Database, jobId: string, reason: string, amount: number): void {
  const upsertSql = 'INSERT INTO skips VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET count = count + ?3';
  db.runStatement(upsertSql, jobId, reason, amount);
}

/**
 * Releases the job's tasks, counts its unread pages as skipped, and deletes its frontier and secrets. A failed or
 * cancelled job retains its unread pages.
 */
export function endJob(db: Database, jobId: string, status: string, reason?: string): void {
  for (const task of db.getRows<StoredTask>(`${selectTasksSql} WHERE job = ?`, jobId)) {
    releaseTask(db, task, 'lost');
    requeuePage(db, task, 0);
  }
  const selectSql = 'SELECT account, waiting, completed, rowCount, queueBytes FROM jobs WHERE id = ?';
  const job = db.getRow<Pick<Job, 'account' | 'waiting' | 'completed' | 'rowCount'> & { queueBytes: number }>(
    selectSql,
    jobId,
  )!;
  incrementSkipCount(db, jobId, status === 'completed' ? 'page_limit' : 'stopped', job.waiting);

  const pageCount = job.rowCount + (status === 'completed' ? 0 : job.waiting);
  const retainedBytes = Math.floor((job.queueBytes * (pageCount - job.completed)) / Math.max(pageCount, 1));
  addQuotaUsage(db, 'queue', job.account, retainedBytes - job.queueBytes);
  const updateSql = `UPDATE jobs SET status = ?1, reason = ?2, waiting = 0, secrets = '', endedAt = ?3,
    expiresAt = ?3 + keepMs, queueBytes = ?4 WHERE id = ?5`;
  db.runStatement(updateSql, status, reason ?? null, Date.now(), retainedBytes, jobId);
  if (status !== 'completed') {
    db.runStatement("UPDATE pages SET state = 'unread' WHERE job = ? AND state IN ('waiting', 'delayed')", jobId);
  }
  db.runStatement("DELETE FROM pages WHERE job = ? AND state != 'unread'", jobId);
  db.runStatement('DELETE FROM lanes WHERE job = ?', jobId);
  db.publish(topics.job(jobId));
}

/** Completes a running job that has no running page, and either no waiting page or `maxPages` results. */
export function completeJobIfDone(db: Database, jobId: string): void {
  const selectSql = `SELECT 1 FROM jobs
    WHERE id = ? AND status = 'running' AND running = 0 AND (waiting = 0 OR completed + failed >= maxPages)`;
  if (db.hasRow(selectSql, jobId)) endJob(db, jobId, 'completed');
}
