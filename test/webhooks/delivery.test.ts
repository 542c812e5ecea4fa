import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createWebhookRequestBuilder } from '../../src/gateway/firecrawl/webhook.ts';
import { startService } from '../../src/server/roles.ts';
import { readSettings } from '../../src/core/settings.ts';
import { processMemoryBudget } from '../../src/core/memory-budget.ts';
import { Keyring } from '../../src/core/keyring.ts';
import { startWebhookWorker } from '../../src/webhooks/delivery-worker.ts';
import { HttpClient } from '../../src/net/http/client.ts';
import { AddressGuard } from '../../src/net/egress/guard.ts';
import { createAccountWithKey } from '../../src/accounts/api-keys.ts';
import { createClients, serveArticle, startReceiver } from '../gateway/firecrawl/fixture.ts';
import { testEnv, waitUntil } from '../support/leafmill.ts';
import { fillAccountShare } from '../support/memory.ts';
import { sampleText, startSite } from '../support/site.ts';
import { errorOnlyLogger, storeFactories } from '../support/stores.ts';

const loopbackNetwork = '127.0.0.0/8';

/** Runs a batch of `urlCount` URLs to completion in a service that claims no webhooks. `startWorker` delivers them. */
async function runBatchWithoutDelivery(store, urlCount, receiver, route = serveArticle) {
  await using site = await startSite({ '/robots.txt': '', '*': route });
  const storeWithoutClaims = { ...store, webhooks: { ...store.webhooks, claimWebhook: async () => undefined } };
  const settings = readSettings({ ...testEnv, LEAFMILL_WEBHOOK_ALLOW_NETWORKS: loopbackNetwork });
  const service = await startService(settings, ['gateway', 'static'], storeWithoutClaims, errorOnlyLogger);
  const { sdk } = createClients(
    `http://127.0.0.1:${service.port}`,
    (await createAccountWithKey(store.accounts, 'ann', urlCount, 10)).key,
  );
  const urls = Array.from({ length: urlCount }, (_, index) => `${site.origin}/${index}`);
  const { id } = await sdk.startBatchScrape(urls, { webhook: receiver.url });
  await waitUntil(async () => (await store.jobs.getJob(id)).status === 'completed', 'the batch to complete', 180_000);
  await service.stop();
}

async function startWorker(store, retryDelaysMs) {
  const keyring = new Keyring(await store.getSecret());
  const client = new HttpClient({ guard: new AddressGuard([loopbackNetwork]), userAgent: 'Leafmill' });
  const worker = startWebhookWorker({
    store,
    keyring,
    client,
    log: errorOnlyLogger,
    buildRequest: createWebhookRequestBuilder(keyring),
    retryDelaysMs,
  });
  return { [Symbol.asyncDispose]: () => worker.drain().then(() => client.close()) };
}

const waitForWebhookDeletion = (store) =>
  waitUntil(async () => (await store.webhooks.claimWebhook(crypto.randomUUID(), 1, 1000)) === undefined);
const groupAttemptsById = ({ deliveries }) => [...Map.groupBy(deliveries, ({ webhookId }) => webhookId).values()];

for (const [kind, openStore] of Object.entries(storeFactories)) {
  test(`a failed delivery is retried by the next worker, as the same event, in ${kind}`, async () => {
    await using store = await openStore();
    let status = 503;
    await using receiver = await startReceiver(() => status);
    await runBatchWithoutDelivery(store, 12, receiver);
    {
      await using _firstWorker = await startWorker(store, [1000, 1000, 60_000]);
      await waitUntil(() => receiver.getEventTypes().includes('batch_scrape.completed'));
    }
    const firstAttemptEvents = groupAttemptsById(receiver).map(([{ type }]) => type.split('.')[1]);
    assert.deepEqual(firstAttemptEvents, ['started', ...Array(12).fill('page'), 'completed']);
    status = 200;
    await using _secondWorker = await startWorker(store, [1000, 1000, 1000]);
    await waitUntil(() => groupAttemptsById(receiver).every(({ length }) => length > 1));
    await waitForWebhookDeletion(store);
    for (const [firstAttempt, ...retries] of groupAttemptsById(receiver))
      assert.deepEqual(retries.at(-1).raw, firstAttempt.raw);
  });
}

test('a delivery that times out waiting for the memory budget is deferred, and uses no attempt', async () => {
  await using store = await storeFactories.sqlite();
  await using receiver = await startReceiver(() => 200);
  const largeText = `${sampleText}\n`.repeat(7000);
  await runBatchWithoutDelivery(store, 1, receiver, { headers: { 'content-type': 'text/plain' }, body: largeText });
  const originalRelease = store.webhooks.releaseWebhook;
  let releaseCount = 0;
  store.webhooks.releaseWebhook = (...args) => originalRelease(...args).finally(() => releaseCount++);
  using scopes = await fillAccountShare('ann');
  // Without retry delays, an attempt that counted as failed would drop the event.
  await using _worker = await startWorker(store, []);
  await waitUntil(() => processMemoryBudget.waiterCount === 1);
  const initialReleaseCount = releaseCount;
  await waitUntil(() => releaseCount > initialReleaseCount);
  assert.deepEqual(receiver.getEventTypes(), ['batch_scrape.started']);

  scopes.dispose();
  await waitUntil(() => receiver.deliveries.length === 3);
  assert.deepEqual(receiver.getEventTypes(), ['batch_scrape.started', 'batch_scrape.page', 'batch_scrape.completed']);
  assert.ok(receiver.deliveries[1].raw.length > largeText.length);
  await waitUntil(() => processMemoryBudget.usedBytes === 0);
});

test('an event is dropped after its fourth attempt', async () => {
  await using store = await storeFactories.sqlite();
  await using receiver = await startReceiver(() => 500);
  await runBatchWithoutDelivery(store, 2, receiver);
  await using _worker = await startWorker(store, [10, 20, 30]);
  await waitUntil(() => receiver.deliveries.length >= 16);
  await waitForWebhookDeletion(store);
  assert.deepEqual(
    groupAttemptsById(receiver).map(({ length }) => length),
    [4, 4, 4, 4],
  );
});

test('with a failing endpoint, no more events are enqueued once 1,000 deliveries await a retry', async () => {
  await using store = await storeFactories.sqlite();
  await using receiver = await startReceiver(() => 500);
  await runBatchWithoutDelivery(store, 1030, receiver);
  const originalFinish = store.webhooks.releaseWebhook;
  let nextDelayMs = 0;
  store.webhooks.releaseWebhook = (id, token, update) => {
    nextDelayMs = update.delayMs;
    return originalFinish(id, token, update);
  };
  await using _worker = await startWorker(store, [3_600_000]);
  await waitUntil(() => nextDelayMs > 60_000);
  assert.equal(receiver.deliveries.length, 1001);
});
