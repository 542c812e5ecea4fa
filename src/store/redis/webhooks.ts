import type { WebhookQueue } from '../webhooks.ts';
import type { RedisConnection } from './connection.ts';

type ClaimReply = [id: string, account: string, data: string];

export function createRedisWebhookQueue(connection: RedisConnection): WebhookQueue {
  return {
    async enqueueWebhook({ id, account, data }) {
      await connection.runScript('enqueue-webhook', { webhookId: id, account, data });
    },

    async claimWebhook(token, leaseMs, accountLimit) {
      const reply = await connection.runScript<ClaimReply | number | null>('claim-webhook', {
        token,
        leaseMs,
        accountLimit,
      });
      if (reply === null) return undefined;
      if (typeof reply === 'number') return { idleMs: reply };
      const [id, account, data] = reply;
      return { id, account, data };
    },

    async releaseWebhook(webhookId, token, { data, delayMs }) {
      await connection.runScript('release-webhook', { webhookId, token, data, delayMs });
    },
  };
}
