import { pollIntervalMs } from '../pub-sub.ts';
import type { ClaimedPage } from '../tasks.ts';
import { findAccount } from './accounts.ts';
import type { Database } from './database.ts';
import { addHostQueue, endJob, getNextSequence } from './frontier.ts';
import { canTakeSlot } from './quotas.ts';
import { findTaskResult } from './task-release.ts';

interface ReadyJob {
  id: string;
  account: string;
  keyId: string;
  accountSaturatedAt: number;
}

interface ReadyHost {
  host: string;
  delayMs: number;
}

interface HostUsage {
  account: string;
  slotCount: number;
  waitingCount: number;
}

interface StoredPage {
  key: string;
  reservedCredits: number;
  data: string;
  stalledCount: number;
}

/** Running jobs with a waiting page and a free job and account slot, in dispatch order. */
const selectReadyJobsSql = `
  SELECT jobs.id, jobs.account, jobs.keyId, accounts.fullAt AS accountSaturatedAt,
    (SELECT count(*) FROM tasks WHERE tasks.account = jobs.account) AS accountTaskCount
  FROM jobs INDEXED BY runningJobs JOIN accounts ON accounts.name = jobs.account
  WHERE status = 'running' AND waiting > 0 AND nextAt <= ? AND accountTaskCount < accounts.concurrency
    AND running < jobs.concurrency AND completed + failed + running < maxPages
  ORDER BY accountTaskCount, accounts.turn, running, jobs.turn, jobs.rowid`;

/** The job's next host queue whose host is not delayed and not paused for the account `?3`, after `?4` such queues. */
const selectReadyHostSql = `
  SELECT host, coalesce(delayMs, 0) AS delayMs FROM lanes LEFT JOIN hosts ON hosts.name = lanes.host
  WHERE job = ?1 AND coalesce(nextAt, 0) <= ?2
    AND NOT EXISTS (SELECT 1 FROM hostPauses WHERE host = lanes.host AND account = ?3 AND endsAt > ?2)
  ORDER BY running, turn LIMIT 1 OFFSET ?4`;

/** Per account, the slots in use on the host `?1` and the tasks that wait for one. A paused account's do not count. */
const selectHostUsageSql = `
  SELECT account, sum(hostState != 'waits') AS slotCount, sum(hostState = 'waits' AND coalesce(endsAt, 0) <= ?2) AS waitingCount
  FROM tasks LEFT JOIN hostPauses USING (host, account) WHERE host = ?1 GROUP BY account`;

const selectFirstPageSql = `
  SELECT key, hold AS reservedCredits, data, losses AS stalledCount FROM pages
  WHERE job = ? AND host = ? AND state = 'waiting' ORDER BY rank, rowid LIMIT 1`;

const selectExistingClaimSql = `
  SELECT pages.job AS id, account, key, pages.hold AS reservedCredits, data, losses AS stalledCount, fullAt AS accountSaturatedAt
  FROM tasks JOIN pages ON pages.job = tasks.job AND key = page JOIN accounts ON name = account WHERE token = ?`;

const releaseDuePagesSql =
  "UPDATE pages SET state = 'waiting' WHERE state = 'delayed' AND dueAt <= ? RETURNING job, host";

const selectNextDueTimeSql = `
  SELECT min(at) FROM (
    SELECT min(dueAt) AS at FROM pages WHERE state = 'delayed' UNION ALL SELECT min(nextAt) FROM hosts WHERE nextAt > ?1
    UNION ALL SELECT min(endsAt) FROM hostPauses WHERE endsAt > ?1
    UNION ALL SELECT min(nextAt) FROM jobs INDEXED BY runningJobs WHERE status = 'running' AND nextAt > ?1
  )`;

/** Implements `TaskQueue.claimTask`. Must run in a transaction. */
export function claimNextPage(
  db: Database,
  token: string,
  leaseMs: number,
  hostLimit: number,
): ClaimedPage | { idleMs: number } {
  const existingClaim = db.getRow<StoredPage & Omit<ReadyJob, 'keyId'>>(selectExistingClaimSql, token);
  if (existingClaim) return toClaimedPage(existingClaim, existingClaim);
  if (findTaskResult(db, token)) return { idleMs: 0 };

  const now = Date.now();
  for (const { job: jobId, host } of db.getRows<{ job: string; host: string }>(releaseDuePagesSql, now)) {
    addHostQueue(db, jobId, host);
  }

  for (const job of db.getRows<ReadyJob>(selectReadyJobsSql, now)) {
    const page = findNextPage(db, job, now, hostLimit);
    if (!page) continue;
    const account = findAccount(db, job.account)!;
    if (account.metered && account.available < page.reservedCredits) {
      if (account.held === 0) endJob(db, job.id, 'failed', 'insufficient_credits');
      continue;
    }
    leasePage(db, token, now + leaseMs, job, page);
    if (account.running + 1 >= account.concurrency) {
      db.runStatement('UPDATE accounts SET fullAt = ? WHERE name = ?', now, job.account);
    }
    return toClaimedPage(job, page);
  }
  const dueAt = db.getValue<number | null>(selectNextDueTimeSql, now);
  return { idleMs: dueAt === null ? pollIntervalMs : dueAt - now };
}

function toClaimedPage(job: Omit<ReadyJob, 'keyId'>, page: StoredPage): ClaimedPage {
  return {
    job: job.id,
    account: job.account,
    key: page.key,
    reservedCredits: page.reservedCredits,
    data: page.data,
    stalledCount: page.stalledCount,
    accountSaturatedAt: job.accountSaturatedAt,
  };
}

/** Returns the first page of the job's next ready host queue. Deletes the empty host queues that it passes. */
function findNextPage(
  db: Database,
  job: ReadyJob,
  now: number,
  hostLimit: number,
): (StoredPage & ReadyHost) | undefined {
  let saturatedHostCount = 0;
  for (;;) {
    const readyHost = db.getRow<ReadyHost>(selectReadyHostSql, job.id, now, job.account, saturatedHostCount);
    if (!readyHost) return undefined;
    const usages = db.getRows<HostUsage>(selectHostUsageSql, readyHost.host, now);
    if (!canReserveHostSlot(db, usages, job.account, readyHost.delayMs > 0 ? 1 : hostLimit)) {
      saturatedHostCount++;
      continue;
    }
    const page = db.getRow<StoredPage>(selectFirstPageSql, job.id, readyHost.host);
    if (page) return { ...page, ...readyHost };
    db.runStatement('DELETE FROM lanes WHERE job = ? AND host = ?', job.id, readyHost.host);
  }
}

/** Returns whether a slot is left for `account` after the waiting tasks of accounts that have no more slots than it. */
function canReserveHostSlot(db: Database, usages: HostUsage[], account: string, limit: number): boolean {
  const ownUsage = usages.find((usage) => usage.account === account) ?? { slotCount: 0, waitingCount: 0 };
  let freeCount = limit;
  for (const { slotCount, waitingCount } of usages) {
    freeCount -= slotCount + (slotCount <= ownUsage.slotCount ? waitingCount : 0);
  }
  return canTakeSlot(db, ownUsage.slotCount + ownUsage.waitingCount, freeCount);
}

/** Creates the task, and moves its account, job and host queue to the end of their round-robin orders. */
function leasePage(db: Database, token: string, expiresAt: number, job: ReadyJob, page: StoredPage & ReadyHost): void {
  const dispatchSequence = getNextSequence(db);
  db.runStatement(
    "INSERT INTO tasks VALUES (?, ?, ?, ?, 1, ?, ?, 'reserved', 0, ?, ?, ?)",
    token,
    job.account,
    job.keyId,
    page.reservedCredits,
    expiresAt,
    page.host,
    page.delayMs,
    job.id,
    page.key,
  );
  db.runStatement("UPDATE pages SET state = 'taken' WHERE job = ? AND key = ?", job.id, page.key);
  const updateHostQueueSql = 'UPDATE lanes SET running = running + 1, turn = ? WHERE job = ? AND host = ?';
  db.runStatement(updateHostQueueSql, dispatchSequence, job.id, page.host);
  const updateJobSql = 'UPDATE jobs SET waiting = waiting - 1, running = running + 1, turn = ? WHERE id = ?';
  db.runStatement(updateJobSql, dispatchSequence, job.id);
  db.runStatement('UPDATE accounts SET turn = ? WHERE name = ?', dispatchSequence, job.account);
}
