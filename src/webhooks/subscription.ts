import { computeShortHash } from '../core/serialization.ts';
import type { Keyring } from '../core/keyring.ts';
import type { AccountStore } from '../store/accounts.ts';
import type { Job } from '../store/jobs.ts';
import type { SubscribeWebhook } from '../jobs/job-options.ts';
import type { Webhook, WebhookQueue } from '../store/webhooks.ts';
import type { JobResult } from '../jobs/results.ts';

export const webhookEvents = ['started', 'page', 'completed', 'failed'] as const;

export type WebhookEvent = (typeof webhookEvents)[number];

export interface WebhookConfig {
  url: string;
  headers: Record<string, string>;
  events: WebhookEvent[];
  /** Opaque data for the `DeliveryRequestBuilder` of the API that registered the webhook. */
  payloadOptions: unknown;
}

/** A job event that is not yet delivered. The property names are part of the storage format. */
export interface PendingDelivery {
  event: WebhookEvent;
  /**
   * For `page`, the result's index. For other events, the job's result count when it started or ended.
   * `event` and `index` together identify the delivery.
   */
  index: number;
  /** The number of failed attempts. */
  attempts: number;
  dueAt: number;
}

/**
 * A webhook and its delivery progress. Events are derived from the job's results by advancing `cursor`, so the job
 * writes no separate event records and none can be lost.
 */
export interface WebhookSubscription extends WebhookConfig {
  /** The index of the first result for which no delivery has been enqueued. */
  cursor: number;
  /** The value of `cursor` when the job's end event was enqueued. A batch ends again after an append. */
  endedAtCursor?: number;
  pendingDeliveries: PendingDelivery[];
  /** When the job last had new events. */
  activeAt: number;
}

/** `WebhookConfig` in the storage format. Do not rename its properties. */
interface StoredWebhookConfig extends Omit<WebhookConfig, 'payloadOptions'> {
  presentation: unknown;
}

/** `WebhookSubscription` in the storage format: the plaintext of `Webhook.data`. Do not rename its properties. */
interface StoredSubscription extends StoredWebhookConfig {
  cursor: number;
  endedAtCursor?: number;
  notices: PendingDelivery[];
  activeAt: number;
}

export interface DeliveryContext {
  job: Job;
  config: WebhookConfig;
  delivery: PendingDelivery;
  /** Set only for a `page` event. */
  result?: JobResult;
  /** The account's signing secret. */
  secret: string;
}

/** Builds the body and headers of the HTTP request for one delivery. */
export type DeliveryRequestBuilder = (context: DeliveryContext) => { body: string; headers: Record<string, string> };

function serializeWebhookConfig({ url, headers, events, payloadOptions }: WebhookConfig): StoredWebhookConfig {
  return { url, headers, events, presentation: payloadOptions };
}

function deserializeWebhookConfig({
  url,
  headers,
  events,
  presentation: payloadOptions,
}: StoredWebhookConfig): WebhookConfig {
  return { url, headers, events, payloadOptions };
}

export function encryptSubscription(keyring: Keyring, subscription: WebhookSubscription): string {
  const { cursor, pendingDeliveries, activeAt, endedAtCursor } = subscription;
  const stored: StoredSubscription = {
    ...serializeWebhookConfig(subscription),
    cursor,
    notices: pendingDeliveries,
    activeAt,
    endedAtCursor,
  };
  return keyring.encryptJson(stored);
}

export function decryptSubscription(keyring: Keyring, ciphertext: string): WebhookSubscription {
  const stored = keyring.decryptJson<StoredSubscription>(ciphertext);
  const { cursor, notices: pendingDeliveries, activeAt, endedAtCursor } = stored;
  return { ...deserializeWebhookConfig(stored), cursor, pendingDeliveries, activeAt, endedAtCursor };
}

/**
 * Creates the store record that subscribes `config.url` to the job's results from index `cursor`. The id is derived
 * from `jobId` and the URL, so a job has at most one webhook per URL.
 */
function createWebhook(
  keyring: Keyring,
  account: string,
  jobId: string,
  config: WebhookConfig,
  cursor: number,
): Webhook {
  const startedDelivery: PendingDelivery = { event: 'started', index: cursor, attempts: 0, dueAt: 0 };
  const subscription: WebhookSubscription = {
    ...config,
    cursor,
    pendingDeliveries: config.events.includes('started') ? [startedDelivery] : [],
    activeAt: Date.now(),
  };
  // Never change the signing prefix: existing webhook ids are derived from it.
  const urlHash = computeShortHash(keyring.sign(`webhook ${config.url}`));
  return { id: `${jobId} ${urlHash}`, account, data: encryptSubscription(keyring, subscription) };
}

/** Returns the callback with which the job service subscribes `config` to a job. */
export function createWebhookSubscriber(
  webhookQueue: WebhookQueue,
  keyring: Keyring,
  config: WebhookConfig,
): SubscribeWebhook {
  return (account, jobId, cursor) =>
    webhookQueue.enqueueWebhook(createWebhook(keyring, account, jobId, config, cursor));
}

export function getWebhookJobId({ id }: Webhook): string {
  return id.slice(0, id.indexOf(' '));
}

/** Never change this value: it addresses the stored secrets and is the signing prefix of the derived ones. */
const secretPurpose = 'webhook secret';

/** Returns the account's signing secret: the stored one if set, otherwise one derived from the service secret. */
export async function getWebhookSecret(accounts: AccountStore, keyring: Keyring, account: string): Promise<string> {
  const ciphertext = await accounts.getEncryptedValue(account, secretPurpose);
  return ciphertext ? keyring.decryptJson<string>(ciphertext) : keyring.sign(`${secretPurpose} ${account}`);
}

export function setWebhookSecret(
  accounts: AccountStore,
  keyring: Keyring,
  account: string,
  secret: string,
): Promise<void> {
  return accounts.setEncryptedValue(account, secretPurpose, keyring.encryptJson(secret));
}
