import { type Webhook, type WebhookQueue, webhookTopic } from '../webhooks.ts';
import type { Database } from './database.ts';

/** The webhook with the earliest due time, among the accounts below their lease limit. */
const selectNextWebhookSql = `SELECT id, dueAt FROM webhooks WHERE account NOT IN (
    SELECT account FROM webhooks INDEXED BY leasedWebhooks WHERE token IS NOT NULL AND dueAt > ?
    GROUP BY account HAVING count(*) >= ?
  ) ORDER BY dueAt LIMIT 1`;

/** The column `wanted` is 1 if the webhook was enqueued again after its last claim. */
export function createSqliteWebhookQueue(db: Database): WebhookQueue {
  function findLeasedWebhook(token: string): Webhook | undefined {
    return db.getRow<Webhook>('SELECT id, account, data FROM webhooks WHERE token = ?', token);
  }

  return {
    enqueueWebhook: ({ id, account, data }) =>
      db.runWrite(() => {
        const upsertSql = `INSERT INTO webhooks (id, account, data, dueAt) VALUES (?, ?, ?, ?)
          ON CONFLICT DO UPDATE SET wanted = 1, dueAt = iif(token IS NULL, min(dueAt, excluded.dueAt), dueAt)`;
        db.runStatement(upsertSql, id, account, data, Date.now());
        db.publish(webhookTopic);
      }),

    claimWebhook: (token, leaseMs, accountLimit) =>
      db.runWrite(() => {
        const existingClaim = findLeasedWebhook(token);
        if (existingClaim) return existingClaim;
        const now = Date.now();
        const nextWebhook = db.getRow<{ id: string; dueAt: number }>(selectNextWebhookSql, now, accountLimit);
        if (!nextWebhook) return undefined;
        if (nextWebhook.dueAt > now) return { idleMs: nextWebhook.dueAt - now };
        const leaseSql = 'UPDATE webhooks SET token = ?, dueAt = ?, wanted = 0 WHERE id = ?';
        db.runStatement(leaseSql, token, now + leaseMs, nextWebhook.id);
        return findLeasedWebhook(token);
      }),

    releaseWebhook: (webhookId, token, { data, delayMs }) =>
      db.runWrite(() => {
        if (delayMs === undefined) {
          db.runStatement('DELETE FROM webhooks WHERE id = ? AND token = ? AND NOT wanted', webhookId, token);
        }
        const updateSql =
          'UPDATE webhooks SET token = NULL, data = ?, dueAt = ? + iif(wanted, 0, ?) WHERE id = ? AND token = ?';
        db.runStatement(updateSql, data, Date.now(), delayMs ?? 0, webhookId, token);
        db.publish(webhookTopic);
      }),
  };
}
