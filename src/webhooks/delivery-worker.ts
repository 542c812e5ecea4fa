import type { Logger } from '../core/log.ts';
import { MemoryScope, MemoryUnavailableError } from '../core/memory-scope.ts';
import type { Keyring } from '../core/keyring.ts';
import type { HttpClient } from '../net/http/client.ts';
import { QueueWorker } from '../queue/queue-worker.ts';
import type { Job } from '../store/jobs.ts';
import { retryWhileUnavailable } from '../store/outage.ts';
import type { Store } from '../store/store.ts';
import { type Webhook, webhookTopic } from '../store/webhooks.ts';
import { hasEnded, readResults } from '../jobs/results.ts';
import {
  decryptSubscription,
  type DeliveryRequestBuilder,
  encryptSubscription,
  getWebhookJobId,
  getWebhookSecret,
  type PendingDelivery,
  type WebhookEvent,
  type WebhookSubscription,
} from './subscription.ts';

export interface WebhookWorkerDependencies {
  store: Store;
  keyring: Keyring;
  log: Logger;
  /** Must use the address guard for webhooks. */
  client: HttpClient;
  buildRequest: DeliveryRequestBuilder;
  /** The delay after each failed attempt. A delivery is dropped when no delay is left. */
  retryDelaysMs?: number[];
}

const defaultRetryDelaysMs = [60_000, 300_000, 900_000];
const responseTimeoutMs = 10_000;
/** The deliveries of a batch run concurrently, so a batch takes little more than `responseTimeoutMs`. */
const leaseDurationMs = 2 * responseTimeoutMs;
/** The wait for the memory budget must leave `responseTimeoutMs` of the lease. */
const maxMemoryWaitMs = 5000;
const maxBatchSize = 10;
/** Limits how many of a worker's slots one account's slow endpoints can occupy. */
const maxLeasesPerAccount = 4;
const workerConcurrency = 256;
/** At this many pending deliveries, no further events are enqueued. Their results remain in the job. */
const maxPendingDeliveries = 1000;
const minPollDelayMs = 100;
const maxPollDelayMs = 5000;

/** Starts a worker that delivers each job event at least once. */
export function startWebhookWorker(dependencies: WebhookWorkerDependencies): QueueWorker<Webhook> {
  const { store, keyring, log } = dependencies;
  return new QueueWorker<Webhook>(store.pubSub, log, {
    topic: webhookTopic,
    concurrency: workerConcurrency,
    claim: (token) => store.webhooks.claimWebhook(token, leaseDurationMs, maxLeasesPerAccount),
    async run(token, webhook) {
      const job = await store.jobs.getJob(getWebhookJobId(webhook));
      if (!job) return store.webhooks.releaseWebhook(webhook.id, token, { data: webhook.data });
      const subscription = decryptSubscription(keyring, webhook.data);
      await deliverBatch(dependencies, subscription, job);
      const data = encryptSubscription(keyring, subscription);
      const delayMs = getNextPollDelayMs(subscription, job);
      await retryWhileUnavailable(() => store.webhooks.releaseWebhook(webhook.id, token, { data, delayMs }));
    },
  });
}

/**
 * Sends up to `maxBatchSize` due deliveries and schedules retries for those that fail. New events are enqueued only
 * after every pending delivery has had an attempt, so first attempts are ordered: `started`, pages, the end event.
 */
async function deliverBatch(
  dependencies: WebhookWorkerDependencies,
  subscription: WebhookSubscription,
  job: Job,
): Promise<void> {
  const { store, keyring, log, retryDelaysMs = defaultRetryDelaysMs } = dependencies;
  if (job.status === 'open') return;
  if (subscription.pendingDeliveries.every(({ attempts }) => attempts > 0)) {
    await enqueueNewEvents(store, subscription, job);
  }
  const batch = subscription.pendingDeliveries.filter(({ dueAt }) => dueAt <= Date.now()).slice(0, maxBatchSize);
  if (batch.length === 0) return;
  const secret = await getWebhookSecret(store.accounts, keyring, job.account);
  // A delivery without a memory reservation was not attempted, and stays due.
  const deferredDeliveries = new Set<PendingDelivery>();
  const errorMessages = await Promise.all(
    batch.map(async (delivery) => {
      using memoryScope = new MemoryScope(job.account, { maxWaitMs: maxMemoryWaitMs });
      try {
        return await memoryScope.runInScope(() => sendDelivery(dependencies, subscription, job, delivery, secret));
      } catch (error) {
        if (!(error instanceof MemoryUnavailableError)) throw error;
        deferredDeliveries.add(delivery);
        return undefined;
      }
    }),
  );

  const retries = batch.flatMap((delivery, index) => {
    const delayMs = errorMessages[index] ? retryDelaysMs[delivery.attempts] : undefined;
    if (delayMs === undefined) return [];
    return [{ ...delivery, attempts: delivery.attempts + 1, dueAt: Date.now() + delayMs }];
  });
  const remainingDeliveries = subscription.pendingDeliveries.filter(
    (delivery) => !batch.includes(delivery) || deferredDeliveries.has(delivery),
  );
  subscription.pendingDeliveries = [...remainingDeliveries, ...retries];

  const failures = errorMessages.filter(Boolean);
  if (failures.length === 0) return;
  const counts = { failed: failures.length, abandoned: failures.length - retries.length };
  log.warn({ account: job.account, job: job.id, cause: failures[0], ...counts }, 'Webhook delivery failed');
}

/** Enqueues the `page` events of the next `maxBatchSize` results or, after the last result, the job's end event. */
async function enqueueNewEvents(store: Store, subscription: WebhookSubscription, job: Job): Promise<void> {
  const enqueueEvent = (event: WebhookEvent, index: number): void => {
    if (!subscription.events.includes(event)) return;
    subscription.pendingDeliveries.push({ event, index, attempts: 0, dueAt: 0 });
  };
  if (!hasNewEvents(subscription, job)) return;
  subscription.activeAt = Date.now();
  if (!subscription.events.includes('page')) subscription.cursor = job.rowCount;
  if (subscription.cursor < job.rowCount) {
    const rowCount = Math.min(maxBatchSize, job.rowCount - subscription.cursor);
    for (const { kind } of await store.jobs.listResultRows(job.id, subscription.cursor, rowCount)) {
      if (kind !== 'note') enqueueEvent('page', subscription.cursor);
      subscription.cursor++;
    }
  } else if (hasEnded(job)) {
    enqueueEvent(job.status === 'completed' ? 'completed' : 'failed', subscription.cursor);
    subscription.endedAtCursor = subscription.cursor;
  }
}

function hasNewEvents({ cursor, endedAtCursor, pendingDeliveries }: WebhookSubscription, job: Job): boolean {
  if (pendingDeliveries.length >= maxPendingDeliveries) return false;
  return cursor < job.rowCount || (hasEnded(job) && endedAtCursor !== cursor);
}

/** Returns the delay until another delivery may be due, or undefined if the subscription is finished. */
function getNextPollDelayMs(subscription: WebhookSubscription, job: Job): number | undefined {
  if (hasNewEvents(subscription, job)) return 0;
  const now = Date.now();
  // Back off in proportion to the time since the job's last event.
  const idleMs = now - subscription.activeAt;
  const pollDelayMs = Math.min(Math.max(Math.round(idleMs / 4), minPollDelayMs), maxPollDelayMs);
  if (job.status === 'open') return pollDelayMs;
  const delaysMs = subscription.pendingDeliveries.map(({ dueAt }) => Math.max(0, dueAt - now));
  if (!hasEnded(job)) delaysMs.push(pollDelayMs);
  return delaysMs.length > 0 ? Math.min(...delaysMs) : undefined;
}

/** Posts one delivery. Returns an error message, or undefined if the response status is 2xx. */
async function sendDelivery(
  { store, client, buildRequest }: WebhookWorkerDependencies,
  subscription: WebhookSubscription,
  job: Job,
  delivery: PendingDelivery,
  secret: string,
): Promise<string | undefined> {
  const paging = { cursor: delivery.index, maxCount: 1, maxBytes: Infinity };
  const [result] = delivery.event === 'page' ? (await readResults(store, job, paging)).results : [];
  const { body, headers } = buildRequest({ job, config: subscription, delivery, result, secret });
  const response = await client.request(new URL(subscription.url), {
    method: 'POST',
    headers: { ...subscription.headers, ...headers },
    body,
    signal: AbortSignal.timeout(responseTimeoutMs),
    shouldReadBody: () => false,
  });
  if (!response.ok) return response.failure.message;
  if (response.status >= 200 && response.status < 300) return undefined;
  return `The webhook endpoint returned HTTP ${response.status}; expected 2xx.`;
}
