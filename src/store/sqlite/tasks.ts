import { topics } from '../pub-sub.ts';
import { computeAccountLimit, type QuotaBudgets } from '../quotas.ts';
import type { HostSlotUnavailable, TaskCompletion, TaskQueue, HostSlotRequest } from '../tasks.ts';
import { findAccount } from './accounts.ts';
import { applyBaselineUpdate } from './baselines.ts';
import type { Database } from './database.ts';
import { completeJobIfDone, incrementJobCounter, incrementSkipCount, requeuePage } from './frontier.ts';
import { canTakeSlot, isWithinQuota } from './quotas.ts';
import { claimNextPage } from './task-claim.ts';
import {
  findTask,
  findTaskResult,
  releaseHostSlot,
  releaseTask,
  selectTasksSql,
  type StoredTask,
} from './task-release.ts';

const dayMs = 86_400_000;
/** How long an unused host's crawl delay is retained. */
const hostStateTtlMs = 60_000;

export function createSqliteTaskQueue(db: Database, budgets: QuotaBudgets): TaskQueue {
  return {
    admitTask: (request) =>
      db.runWrite(() => {
        const { token, keyId, leaseMs } = request;
        const account = findAccount(db, request.account)!;
        const task = findTask(db, token);
        if (task?.started) return 'admitted';
        if (!task) {
          if (findTaskResult(db, token)) return 'lost';
          if (account.metered && account.available < request.reservedCredits) return 'insufficient_credits';
          const countSql = 'SELECT count(*) FROM tasks WHERE account = ? AND job IS NULL';
          const singleReadCount = db.getValue<number>(countSql, account.name);
          if (singleReadCount >= account.concurrency) return 'concurrency_limit';
        }
        const hasFreeSlot = account.running < account.concurrency;
        const upsertSql = `INSERT INTO tasks (token, account, keyId, hold, started, expiresAt) VALUES (?, ?, ?, ?, ?, ?)
          ON CONFLICT DO UPDATE SET started = excluded.started`;
        db.runStatement(
          upsertSql,
          token,
          account.name,
          keyId,
          request.reservedCredits,
          Number(hasFreeSlot),
          Date.now() + leaseMs,
        );
        return hasFreeSlot ? 'admitted' : 'waiting';
      }),

    claimTask: (token, leaseMs, hostLimit) => db.runWrite(() => claimNextPage(db, token, leaseMs, hostLimit)),

    acquireHostSlot: (token, request) => db.runWrite(() => acquireHostSlot(db, token, request)),

    enqueueRender: (token, options) =>
      db.runWrite(() => {
        const task = findTask(db, token);
        if (!task) return 'lost';
        if (db.hasRow('SELECT 1 FROM renders WHERE task = ? AND round = ?', token, options.renderSequence))
          return 'queued';
        const account = findAccount(db, task.account)!;
        if (account.metered && account.available < options.reservedCredits - task.reservedCredits)
          return 'insufficient_credits';
        if (options.payload.length > computeAccountLimit(budgets.renders)) return 'too_large';
        if (!isWithinQuota(db, budgets, 'renders', task.account, options.payload.length)) return 'quota_exceeded';
        db.runStatement('UPDATE tasks SET hold = ? WHERE token = ?', options.reservedCredits, token);
        releaseHostSlot(db, task);
        const replaceSql = 'REPLACE INTO renders (task, round, forJob, queuedAt, message) VALUES (?, ?, ?, ?, ?)';
        db.runStatement(
          replaceSql,
          token,
          options.renderSequence,
          Number(task.jobId !== null),
          Date.now(),
          options.payload,
        );
        db.publish(topics.renders);
        return 'queued';
      }),

    renewLeases: (tokens, leaseMs) =>
      db.runWrite(() => {
        const expiresAt = Date.now() + leaseMs;
        const lostTokens: string[] = [];
        for (const token of tokens) {
          if (db.runStatement('UPDATE tasks SET expiresAt = ? WHERE token = ?', expiresAt, token) > 0) continue;
          if (db.runStatement('UPDATE renders SET expiresAt = ? WHERE token = ?', expiresAt, token) > 0) continue;
          lostTokens.push(token);
        }
        return lostTokens;
      }),

    requeueTask: (token, options) =>
      db.runWrite(() => {
        const task = findTask(db, token);
        if (!task?.jobId) return;
        releaseTask(db, task, 'lost', options);
        const updateSql = 'UPDATE pages SET hold = ?, host = coalesce(?, host), data = ? WHERE job = ? AND key = ?';
        db.runStatement(
          updateSql,
          options.reservedCredits,
          options.host ?? null,
          options.data,
          task.jobId,
          task.pageKey,
        );
        requeuePage(db, task, options.delayMs);
      }),

    completeTask: (token, completion) =>
      db.runWrite(() => {
        const task = findTask(db, token);
        if (!task) return findTaskResult(db, token) ?? 'lost';
        const { baselineUpdate } = completion;
        if (baselineUpdate && !applyBaselineUpdate(db, budgets, task.account, baselineUpdate)) return 'storage_full';
        const credits = Math.min(completion.credits, task.reservedCredits);
        releaseTask(db, task, 'settled', completion);
        if (credits > 0) chargeAccount(db, task, credits);
        if (task.jobId) recordJobResult(db, task.jobId, completion, credits);
        return 'settled';
      }),

    reapLeases: () =>
      db.runWrite(() => {
        const now = Date.now();
        for (const task of db.getRows<StoredTask>(`${selectTasksSql} WHERE expiresAt <= ?`, now)) {
          releaseTask(db, task, 'lost');
          if (!task.jobId) continue;
          db.runStatement('UPDATE pages SET losses = losses + 1 WHERE job = ? AND key = ?', task.jobId, task.pageKey);
          requeuePage(db, task, 0);
        }
        const requeueRendersSql = `UPDATE renders SET state = 'waiting', token = NULL, losses = losses + 1
          WHERE state = 'running' AND expiresAt <= ?`;
        if (db.runStatement(requeueRendersSql, now) > 0) db.publish(topics.renders);
        db.runStatement('DELETE FROM receipts WHERE expiresAt <= ?', now);
        db.runStatement('DELETE FROM hostPauses WHERE endsAt <= ?', now);
        db.runStatement('DELETE FROM renderWorkers WHERE expiresAt <= ?', now);
        const deleteUnusedHostsSql = `DELETE FROM hosts
          WHERE nextAt <= ? AND name NOT IN (SELECT host FROM tasks WHERE host IS NOT NULL)`;
        db.runStatement(deleteUnusedHostsSql, now - hostStateTtlMs);
      }),
  };
}

function acquireHostSlot(
  db: Database,
  token: string,
  request: HostSlotRequest,
): 'entered' | 'lost' | HostSlotUnavailable {
  const { host, delayMs } = request;
  const task = findTask(db, token);
  if (!task) return 'lost';
  const isSameRequest = task.host === host && task.requestIndex === request.requestIndex;
  if (isSameRequest && task.hostState === 'visits') return 'entered';
  // A reservation is invalid if the claim made it with a different crawl delay, which allows a different slot count.
  const hasReservation = isSameRequest && task.hostState === 'reserved' && task.hostDelayMs === delayMs;
  const isWaiting = isSameRequest && task.hostState === 'waits';
  const now = Date.now();
  if (!hasReservation && !isWaiting) releaseHostSlot(db, task);

  if (delayMs > 0) db.runStatement('INSERT OR IGNORE INTO hosts VALUES (?, 0, ?)', host, now);
  const updateHostSql = 'UPDATE hosts SET delayMs = ? WHERE name = ? RETURNING nextAt';
  const availableAt = db.getValue<number | undefined>(updateHostSql, delayMs, host) ?? 0;
  const selectPauseSql = 'SELECT endsAt FROM hostPauses WHERE host = ? AND account = ?';
  const pauseEndsAt = db.getValue<number | undefined>(selectPauseSql, host, task.account) ?? 0;
  const remainingDelayMs = Math.max(0, availableAt - now, pauseEndsAt - now);
  const hasFreeSlot = (): boolean => {
    const countSlotsSql = `SELECT count(*) AS totalCount, count(*) FILTER (WHERE account = ?) AS ownCount FROM tasks
      WHERE host = ? AND hostState != 'waits'`;
    const { totalCount, ownCount } = db.getRow<{ totalCount: number; ownCount: number }>(
      countSlotsSql,
      task.account,
      host,
    )!;
    const freeCount = (delayMs > 0 ? 1 : request.limit) - totalCount;
    return request.isExclusive ? freeCount > 0 : canTakeSlot(db, ownCount, freeCount);
  };
  const isAcquired = remainingDelayMs === 0 && (hasReservation || hasFreeSlot());
  // The account's other waiting tasks may have lost their priority over job pages.
  if (isAcquired && isWaiting) db.publish(topics.pages);

  const updateTaskSql = 'UPDATE tasks SET host = ?, hostState = ?, hop = ?, hostDelayMs = ? WHERE token = ?';
  db.runStatement(updateTaskSql, host, isAcquired ? 'visits' : 'waits', request.requestIndex, delayMs, token);
  return isAcquired ? 'entered' : { retryAfterMs: remainingDelayMs };
}

function chargeAccount(db: Database, { account, keyId }: StoredTask, credits: number): void {
  db.runStatement('UPDATE accounts SET spent = spent + ?, chargedAt = ? WHERE name = ?', credits, Date.now(), account);
  db.runStatement(
    'INSERT INTO usage VALUES (?1, ?2, ?3, ?4, 1) ON CONFLICT DO UPDATE SET credits = credits + ?4, pages = pages + 1',
    account,
    Math.floor(Date.now() / dayMs),
    keyId,
    credits,
  );
}

function recordJobResult(
  db: Database,
  jobId: string,
  { row, skip, counters = [] }: TaskCompletion,
  credits: number,
): void {
  for (const name of counters) incrementJobCounter(db, jobId, name);
  if (skip) incrementSkipCount(db, jobId, skip, 1);
  if (row) {
    const updateCountsSql = `UPDATE jobs SET rowCount = rowCount + 1, credits = credits + ?1,
      completed = completed + (?2 = 'page'), failed = failed + (?2 = 'failure') WHERE id = ?3 RETURNING rowCount - 1`;
    const rowIndex = db.getValue<number>(updateCountsSql, credits, row.kind, jobId);
    db.runStatement('INSERT INTO rows VALUES (?, ?, ?, ?, ?)', jobId, rowIndex, row.kind, credits, row.data);
    db.publish(topics.job(jobId));
  }
  completeJobIfDone(db, jobId);
}
