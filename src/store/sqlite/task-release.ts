import { topics } from '../pub-sub.ts';
import { type ReleaseOptions, taskResultTtlMs } from '../tasks.ts';
import type { Database } from './database.ts';

/** A row of `selectTasksSql`. */
export interface StoredTask {
  token: string;
  account: string;
  keyId: string;
  reservedCredits: number;
  /** 1 if the task has an account slot, 0 if it is waiting for one. */
  started: number;
  host: string | null;
  /** `waits`: waiting for a host slot. `reserved`: a claim reserved a slot. `visits`: the task is using its slot. */
  hostState: 'waits' | 'reserved' | 'visits' | null;
  requestIndex: number | null;
  hostDelayMs: number | null;
  /** Null for a single read. */
  jobId: string | null;
  pageKey: string | null;
}

export const selectTasksSql = `
  SELECT token, account, keyId, hold AS reservedCredits, started, host, hostState, hop AS requestIndex, hostDelayMs,
    job AS jobId, page AS pageKey
  FROM tasks`;

const selectTaskByTokenSql = `${selectTasksSql} WHERE token = ?`;

/** Counts the tasks of the job `?1` on the host `?2`. */
export const countHostTasksSql = 'SELECT count(*) FROM tasks WHERE job = ?1 AND host = ?2';

export function findTask(db: Database, token: string): StoredTask | undefined {
  return db.getRow<StoredTask>(selectTaskByTokenSql, token);
}

/** Returns the result of a task that ended within the last `taskResultTtlMs`. */
export function findTaskResult(db: Database, token: string): 'settled' | 'lost' | undefined {
  return db.getValue('SELECT answer FROM receipts WHERE token = ?', token);
}

/**
 * Releases the task's host slot. Blocks the host for its crawl delay if the slot was used, and for `pauseMs` for the
 * task's account.
 */
export function releaseHostSlot(db: Database, task: StoredTask, pauseMs = 0): void {
  if (task.host === null) return;
  db.runStatement('UPDATE tasks SET host = NULL, hostState = NULL WHERE token = ?', task.token);
  const crawlDelayMs = task.hostState === 'visits' ? (task.hostDelayMs ?? 0) : 0;
  if (pauseMs > 0) {
    const upsertSql = 'INSERT INTO hostPauses VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET endsAt = max(endsAt, ?3)';
    db.runStatement(upsertSql, task.host, task.account, Date.now() + Math.ceil(pauseMs));
  }
  if (crawlDelayMs > 0) {
    const upsertSql =
      'INSERT INTO hosts VALUES (?, 0, ?) ON CONFLICT DO UPDATE SET nextAt = max(nextAt, excluded.nextAt)';
    db.runStatement(upsertSql, task.host, Date.now() + crawlDelayMs);
  }
  if (task.jobId) {
    db.runStatement(
      `UPDATE lanes SET running = (${countHostTasksSql}) WHERE job = ?1 AND host = ?2`,
      task.jobId,
      task.host,
    );
  }
  db.publish(topics.host(task.host));
  db.publish(topics.pages);
}

/** Deletes the task, and with it its reservation, slots and render. Stores `result` for retried calls. */
export function releaseTask(
  db: Database,
  task: StoredTask,
  result: 'settled' | 'lost',
  { pauseHostMs, pauseJobMs }: ReleaseOptions = {},
): void {
  releaseHostSlot(db, task, pauseHostMs);
  db.runStatement('DELETE FROM tasks WHERE token = ?', task.token);
  db.runStatement('INSERT INTO receipts VALUES (?, ?, ?)', task.token, result, Date.now() + taskResultTtlMs);
  if (task.jobId) db.runStatement('UPDATE jobs SET running = running - 1 WHERE id = ?', task.jobId);
  if (task.jobId && pauseJobMs) {
    db.runStatement(
      'UPDATE jobs SET nextAt = max(nextAt, ?) WHERE id = ?',
      Date.now() + Math.ceil(pauseJobMs),
      task.jobId,
    );
  }
  db.publish(topics.account(task.account));
  db.publish(topics.taskEnded(task.token));
  db.publish(topics.pages);
}
