import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { after, test } from 'node:test';
import { startLeafmill, waitUntil } from '../../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../../support/site.ts';
import { createSdkClient, buildLinksHtml, serveArticle, startReceiver } from './fixture.ts';

const leafmill = await startLeafmill({ env: { LEAFMILL_WEBHOOK_ALLOW_NETWORKS: '127.0.0.0/8' } });
const site = await startSite({
  '/': buildArticleHtml('Home', buildLinksHtml('/a', '/gone')),
  '/gone': { status: 404 },
  '*': serveArticle,
});
after(() => site.close().then(leafmill.close));

function assertSigned({ raw, headers }, secret) {
  assert.equal(headers['x-firecrawl-signature'], `sha256=${createHmac('sha256', secret).update(raw).digest('hex')}`);
}

test("a crawl's events arrive in order, signed, with the caller's headers and metadata", async () => {
  const { sdk, sendRequest } = await createSdkClient(leafmill);
  await using receiver = await startReceiver();
  const webhook = { url: receiver.url, headers: { 'X-Token': 'sesame' }, metadata: { order: '7', note: null } };
  const { id } = await sdk.startCrawl(site.origin, { webhook, sitemap: 'skip' });
  await waitUntil(() => receiver.getEventTypes().includes('crawl.completed'));
  const { deliveries } = receiver;
  assert.deepEqual(
    receiver.getEventTypes(),
    ['started', 'page', 'page', 'page', 'completed'].map((event) => `crawl.${event}`),
  );
  const { secret } = (await sendRequest('GET', '/v2/team/webhook-secret')).body;
  for (const delivery of deliveries) {
    assertSigned(delivery, secret);
    assert.partialDeepStrictEqual(delivery, { id, metadata: webhook.metadata, headers: { 'x-token': 'sesame' } });
  }
  assert.equal(new Set(deliveries.map(({ webhookId }) => webhookId)).size, 5);
  const documents = deliveries.filter(({ success }) => success).flatMap(({ data }) => data);
  const { data } = await sdk.getCrawlStatus(id);
  assert.deepEqual(new Set(documents), new Set(data));
  const failureDelivery = deliveries.find(({ success }) => !success);
  assert.match(failureDelivery.error, /404/);
  assert.equal(failureDelivery.data[0].metadata.sourceURL, `${site.origin}/gone`);
  assert.notEqual(
    (await (await createSdkClient(leafmill)).sendRequest('GET', '/v2/team/webhook-secret')).body.secret,
    secret,
  );
  await waitUntil(
    async () => (await leafmill.store.webhooks.claimWebhook('probe', 1, 1000)) === undefined,
    'the webhook to be deleted',
  );
});

test('only subscribed events are delivered, signed with a custom secret, also after an append', async () => {
  const { sdk, sendRequest } = await createSdkClient(leafmill, { credits: 2 });
  await using receiver = await startReceiver();
  const secret = 'the secret that we had before';
  await sendRequest('POST', '/v2/team/webhook-secret', { secret });
  const webhook = { url: receiver.url, events: ['completed', 'failed'] };
  const { id } = await sdk.startBatchScrape([`${site.origin}/a`], { webhook });
  await waitUntil(() => receiver.deliveries.length === 1);
  await sdk.startBatchScrape([`${site.origin}/b`, `${site.origin}/c`], { webhook, appendToId: id });
  await waitUntil(() => receiver.deliveries.length === 2);
  assert.deepEqual(receiver.getEventTypes(), ['batch_scrape.completed', 'batch_scrape.failed']);
  assert.match(receiver.deliveries[1].error, /out of credits/);
  assertSigned(receiver.deliveries[1], secret);
  assert.notEqual((await sendRequest('POST', '/v2/team/webhook-secret')).body.secret, secret);
});

test("an endpoint that never responds does not delay another account's deliveries", async () => {
  const [slowClient, fastClient] = [await createSdkClient(leafmill), await createSdkClient(leafmill)];
  await using unresponsiveReceiver = await startReceiver(() => undefined);
  await using receiver = await startReceiver();
  for (let index = 0; index < 12; index++)
    await slowClient.sdk.startBatchScrape([`${site.origin}/a`], { webhook: unresponsiveReceiver.url });
  await fastClient.sdk.startBatchScrape([`${site.origin}/a`], { webhook: receiver.url });
  await waitUntil(() => receiver.getEventTypes().includes('batch_scrape.completed'));
  assert.ok(unresponsiveReceiver.deliveries.length < 12);
});

test('LEAFMILL_ALLOW_NETWORKS does not apply to webhooks', async () => {
  const warnings = [];
  const log = { info() {}, warn: (fields) => warnings.push(fields), error: assert.fail };
  await using restrictedService = await startLeafmill({ log });
  await using receiver = await startReceiver();
  const { sdk } = await createSdkClient(restrictedService);
  const startBatch = (webhook) => sdk.startBatchScrape([`${site.origin}/a`], { webhook });
  await assert.rejects(startBatch(receiver.url), { status: 400, message: /LEAFMILL_WEBHOOK_ALLOW_NETWORKS/ });
  await assert.rejects(startBatch({ url: receiver.url, metadata: { a: 'x'.repeat(40_000) } }), {
    status: 400,
    message: /at most/,
  });
  await assert.rejects(startBatch('localhost/hook'), { status: 400, message: /webhook\.url must start with http/ });
  const nestedMetadata = JSON.parse(`{"a":${'['.repeat(40)}${']'.repeat(40)}}`);
  await assert.rejects(startBatch({ url: receiver.url, metadata: nestedMetadata }), {
    status: 400,
    message: /levels deep/,
  });
  await startBatch(receiver.url.replace('127.0.0.1', 'localhost'));
  await waitUntil(() => warnings.some(({ cause }) => /loopback/.test(cause)));
  assert.deepEqual(receiver.requests, []);
});
