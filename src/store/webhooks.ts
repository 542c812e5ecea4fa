/** Published when a webhook may have become claimable. The Lua scripts repeat this string. */
export const webhookTopic = 'webhooks';

export interface Webhook {
  id: string;
  account: string;
  /** The encrypted subscription: its URL and delivery progress. */
  data: string;
}

export interface WebhookUpdate {
  data: string;
  /** The time until the webhook is due again. If absent, it has nothing left to send and is deleted. */
  delayMs?: number;
}

/** The webhooks that still have events to send, ordered by due time. */
export interface WebhookQueue {
  /**
   * Adds a webhook that is due now. An existing webhook retains its data; if it is leased, it becomes due when the
   * lease is released, even if that release would have deleted it.
   */
  enqueueWebhook(webhook: Webhook): Promise<void>;
  /**
   * Leases the webhook with the earliest due time, among the accounts with fewer than `accountLimit` leases. A webhook
   * is due again when its lease expires. Idempotent for `token`.
   */
  claimWebhook(token: string, leaseMs: number, accountLimit: number): Promise<Webhook | { idleMs: number } | undefined>;
  /** Ends the lease and applies `update`. Changes nothing if another token has claimed the webhook since. */
  releaseWebhook(webhookId: string, token: string, update: WebhookUpdate): Promise<void>;
}
