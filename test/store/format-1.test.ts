import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { mkdtempDisposable, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { readSettings } from '../../src/core/settings.ts';
import { deleteJob } from '../../src/jobs/cleanup.ts';
import { openStore } from '../../src/server/open-store.ts';
import { startService } from '../../src/server/roles.ts';
import { waitUntil } from '../support/leafmill.ts';
import { startRedis } from '../support/redis.ts';
import { errorOnlyLogger } from '../support/stores.ts';
import { getUsedBytes } from './fixture.ts';
import manifest from './format-1/manifest.json' with { type: 'json' };
import {
  batchParams,
  crawlPaths,
  createJsonClient,
  idempotencyHeaders,
  siteOrigin,
  startFixtureNetwork,
} from './format-1/scenario.ts';

/** Starts the current code on a copy of the data that release 0.1.1 stored. */
async function openFixture(storeKind) {
  await using stack = new AsyncDisposableStack();
  const network = stack.use(await startFixtureNetwork(false));
  const directory = stack.use(await mkdtempDisposable(join(tmpdir(), 'leafmill-test-'))).path;
  const fileName = storeKind === 'redis' ? 'dump.rdb' : 'leafmill.db';
  await writeFile(
    join(directory, fileName),
    gunzipSync(await readFile(join(import.meta.dirname, 'format-1', `${fileName}.gz`))),
  );
  const redis = storeKind === 'redis' ? stack.use(await startRedis('--dir', directory)) : undefined;
  const settings = readSettings({ ...network.env, LEAFMILL_DATA_DIR: directory, REDIS_URL: redis?.url });
  const store = await openStore(settings, errorOnlyLogger, 5000);
  stack.defer(() => store.close());
  const service = await startService(settings, ['gateway', 'static'], store, errorOnlyLogger);
  stack.defer(() => service.stop());

  const origin = `http://127.0.0.1:${service.port}`;
  const sendRequest = createJsonClient(origin, manifest[storeKind].key);
  const waitForStatus = (path, pageCount) =>
    waitUntil(async () => {
      const status = await sendRequest('GET', path);
      return status.status === 'completed' && status.data.length >= pageCount && status;
    });
  const resources = stack.move();
  return {
    origin,
    store,
    requests: network.requests,
    sendRequest,
    waitForStatus,
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

for (const [storeKind, stored] of Object.entries(manifest)) {
  describe(`format 1 on ${storeKind}`, () => {
    test('accounts, keys and an ended job are unchanged', async () => {
      await using fixture = await openFixture(storeKind);
      await fixture.waitForStatus(`/v2/crawl/${stored.crawlId}`, 5);
      const account = await fixture.sendRequest('GET', '/api/v1/account');
      assert.partialDeepStrictEqual(account, { account: 'acme', concurrency: 4, credits: 93, held: 0, spent: 7 });
      const response = await createJsonClient(fixture.origin, stored.revokedKey)('GET', '/api/v1/account');
      assert.equal(response.error.code, 'invalid_api_key');
      assert.partialDeepStrictEqual(
        await fixture.sendRequest('GET', `/api/v1/jobs/${stored.endedJob.id}`),
        stored.endedJob,
      );
    });

    test('running and ended jobs are listed', async () => {
      await using fixture = await openFixture(storeKind);
      const { jobs } = await fixture.store.jobs.listJobs('acme', { limit: 10 });
      assert.deepEqual(
        jobs.map(({ id }) => id).toSorted(),
        [stored.crawlId, stored.batchId, stored.endedJob.id].toSorted((left, right) => (left < right ? -1 : 1)),
      );
    });

    test("stored results count towards their account's quota, and deleting the jobs releases all of it", async () => {
      await using fixture = await openFixture(storeKind);
      const { store } = fixture;
      await fixture.waitForStatus(`/v2/crawl/${stored.crawlId}`, 5);
      assert.ok((await getUsedBytes(store, 'acme', 'storage')) > 0);
      for (const { id } of (await store.jobs.listJobs('acme', { limit: 10 })).jobs) await deleteJob(store, id);
      assert.deepEqual(
        [await getUsedBytes(store, 'acme', 'storage'), await getUsedBytes(store, 'acme', 'queue')],
        [0, 0],
      );
    });

    test('a half-done crawl continues with its headers, and its webhook is delivered and signed', async () => {
      await using fixture = await openFixture(storeKind);
      const { data, creditsUsed } = await fixture.waitForStatus(`/v2/crawl/${stored.crawlId}`, 5);
      const expectedUrls = crawlPaths.map((path) => siteOrigin + path);
      assert.deepEqual(data.map(({ metadata }) => metadata.sourceURL).toSorted(), expectedUrls);
      assert.deepEqual([creditsUsed, ...data.map(({ links }) => links.length)], [5, 5, 5, 5, 5, 5]);
      const pageRequests = fixture.requests.filter(({ url }) => crawlPaths.includes(url));
      assert.deepEqual(pageRequests.map(({ url, headers }) => `${url} ${headers['x-token']}`).toSorted(), [
        '/site/late-1 stored-header',
        '/site/late-2 stored-header',
      ]);

      const { headers, body } = await waitUntil(() =>
        fixture.requests.find((request) => request.body.includes('crawl.completed')),
      );
      assert.partialDeepStrictEqual(JSON.parse(body), { id: stored.crawlId, metadata: { tag: 'stored' } });
      assert.equal(headers['x-hook'], 'stored-hook');
      assert.equal(
        headers['x-firecrawl-signature'],
        `sha256=${createHmac('sha256', stored.webhookSecret).update(body).digest('hex')}`,
      );
    });

    test('a Firecrawl batch keeps its idempotency key and accepts appended URLs', async () => {
      await using fixture = await openFixture(storeKind);
      const retry = await fixture.sendRequest('POST', '/v2/batch/scrape', batchParams, idempotencyHeaders);
      assert.equal(retry.id, stored.batchId, retry.error);
      const appendParams = { ...batchParams, urls: [`${siteOrigin}/batch/2`], appendToId: stored.batchId };
      const append = await fixture.sendRequest('POST', '/v2/batch/scrape', appendParams);
      assert.equal(append.id, stored.batchId, append.error);
      const { data } = await fixture.waitForStatus(`/v2/batch/scrape/${stored.batchId}`, 2);
      assert.deepEqual(
        data.map(({ metadata }) => metadata.title),
        ['Page /batch/1', 'Page /batch/2'],
      );
    });

    test('a provider key is sent to its provider', async () => {
      await using fixture = await openFixture(storeKind);
      await createJsonClient(fixture.origin, stored.providerAccountKey)('POST', '/v1/tools/web_crawl', {
        arguments: { url: siteOrigin },
      });
      const request = fixture.requests.find(({ url }) => url === '/provider/v2/crawl');
      assert.equal(request.headers.authorization, 'Bearer stored-provider-key');
    });
  });
}
