import { topics } from '../pub-sub.ts';
import { type RenderQueue, type RenderWorkerState, workerStateTtlMs } from '../tasks.ts';
import type { Database } from './database.ts';
import { getNextSequence } from './frontier.ts';
import { canTakeSlot } from './quotas.ts';

interface StoredRender {
  taskToken: string;
  payload: Uint8Array;
  stalledCount: number;
}

const renderColumns = 'task AS taskToken, message AS payload, losses AS stalledCount';
const selectExistingClaimSql = `SELECT ${renderColumns} FROM renders WHERE token = ?`;
const leaseRenderSql = `UPDATE renders SET state = 'running', token = ?, expiresAt = ? WHERE rowid = ? RETURNING ${renderColumns}`;
const selectNextRenderSql = `
  WITH running AS MATERIALIZED (
    SELECT account, count(*) AS count FROM renders JOIN tasks ON tasks.token = task WHERE state = 'running' GROUP BY account
  )
  SELECT renders.rowid AS id, account, coalesce(running.count, 0) AS runningCount
  FROM renders JOIN tasks ON tasks.token = task JOIN accounts ON name = account LEFT JOIN running USING (account)
  WHERE state = 'waiting' ORDER BY runningCount, forJob, renderTurn, renders.rowid LIMIT 1`;

function claimNextRender(
  db: Database,
  token: string,
  leaseMs: number,
  worker?: RenderWorkerState,
): StoredRender | undefined {
  const now = Date.now();
  const render = db.getRow<{ id: number; account: string; runningCount: number }>(selectNextRenderSql);
  let canClaim = render !== undefined;
  if (worker) {
    const sumSql = 'SELECT coalesce(sum(freeTabCount), 0) FROM renderWorkers WHERE id != ? AND expiresAt > ?';
    const freeTabCount = worker.freeTabCount + db.getValue<number>(sumSql, worker.workerId, now);
    if (render) canClaim = canTakeSlot(db, render.runningCount, freeTabCount);
    const replaceSql = 'REPLACE INTO renderWorkers VALUES (?, ?, ?)';
    db.runStatement(replaceSql, worker.workerId, worker.freeTabCount - Number(canClaim), now + workerStateTtlMs);
  }
  if (!render || !canClaim) return undefined;
  db.runStatement('UPDATE accounts SET renderTurn = ? WHERE name = ?', getNextSequence(db), render.account);
  return db.getRow<StoredRender>(leaseRenderSql, token, now + leaseMs, render.id);
}

export function createSqliteRenderQueue(db: Database): RenderQueue {
  return {
    async claimRender(token, leaseMs, worker) {
      const row = await db.runWrite(
        () => db.getRow<StoredRender>(selectExistingClaimSql, token) ?? claimNextRender(db, token, leaseMs, worker),
      );
      if (!row) return undefined;
      return { taskToken: row.taskToken, payload: row.payload, stalledCount: row.stalledCount };
    },

    finishRender: (token, response) =>
      db.runWrite(() => {
        const updateSql = "UPDATE renders SET state = 'done', token = NULL, message = ? WHERE token = ? RETURNING task";
        const taskToken = db.getValue<string | undefined>(updateSql, response, token);
        if (taskToken) db.publish(topics.renderResponse(taskToken));
      }),

    releaseRender: (token, isStalled = true) =>
      db.runWrite(() => {
        const updateSql = "UPDATE renders SET state = 'waiting', token = NULL, losses = losses + ? WHERE token = ?";
        if (db.runStatement(updateSql, Number(isStalled), token) > 0) db.publish(topics.renders);
      }),

    getRenderResponse: (taskToken) =>
      db.runRead(() => {
        const selectSql = "SELECT iif(state = 'done', message, state) FROM renders WHERE task = ?";
        return db.getValue<Uint8Array | 'waiting' | 'running' | undefined>(selectSql, taskToken) ?? 'lost';
      }),
  };
}
