import assert from 'node:assert/strict';
import { mkdtempDisposable, readdir, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { startService } from '../../../src/server/roles.ts';
import { readSettings } from '../../../src/core/settings.ts';
import { createAccountWithKey } from '../../../src/accounts/api-keys.ts';
import { openSqliteStore } from '../../../src/store/sqlite/open.ts';
import { startLeafmill, testEnv, waitUntil } from '../../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../../support/site.ts';
import {
  createClients,
  createSdkClient,
  createDeferredRoute,
  buildLinksHtml,
  serveArticle,
  startReceiver,
} from './fixture.ts';

const headers = { 'X-Token': 'sesame' };

test("a job's and a webhook's headers are never stored or logged in plaintext, and are erased when the job ends", async () => {
  await using directory = await mkdtempDisposable(join(tmpdir(), 'leafmill-'));
  const store = openSqliteStore(directory.path, { blobBytes: 2 ** 26, cacheBytes: 2 ** 20 });
  const logEntries = [];
  const recordLogEntry = (...args) => logEntries.push(args);
  const settings = readSettings({ ...testEnv, LEAFMILL_WEBHOOK_ALLOW_NETWORKS: '127.0.0.0/8' });
  await using stack = new AsyncDisposableStack();
  const service = await startService(settings, ['gateway', 'static'], store, {
    info: recordLogEntry,
    warn: recordLogEntry,
    error: recordLogEntry,
  });
  stack.defer(() => service.stop().then(store.close));
  const { sdk } = createClients(
    `http://127.0.0.1:${service.port}`,
    (await createAccountWithKey(store.accounts, 'ann', 100, 5)).key,
  );
  const deferredRoute = createDeferredRoute();
  await using otherSite = await startSite({ '*': serveArticle });
  await using site = await startSite({
    '/': buildArticleHtml('Home', buildLinksHtml('/held', `${otherSite.origin}/outside`)),
    '/held': deferredRoute.route,
  });
  await using receiver = await startReceiver();

  const webhook = { url: `${receiver.url}?token=sesame`, headers };
  const { id } = await sdk.startCrawl(site.origin, { allowExternalLinks: true, scrapeOptions: { headers }, webhook });
  await waitUntil(() => site.countRequests('/held') && otherSite.countRequests('/outside'));
  const files = await readdir(directory.path, { recursive: true, withFileTypes: true });
  const storedBytes = Buffer.concat(
    await Promise.all(files.filter((file) => file.isFile()).map((file) => readFile(join(file.parentPath, file.name)))),
  );
  assert.ok(storedBytes.includes(id) && !storedBytes.includes('sesame'));
  assert.notEqual((await store.jobs.getJob(id)).secrets, '');
  assert.doesNotMatch(JSON.stringify([await sdk.getActiveCrawls(), otherSite.requests]), /sesame/);
  assert.equal(site.requests.find(({ url }) => url === '/held').headers['x-token'], 'sesame');

  deferredRoute.release();
  await waitUntil(() => receiver.getEventTypes().includes('crawl.completed'));
  assert.equal((await store.jobs.getJob(id)).secrets, '');
  await waitUntil(
    async () => (await store.webhooks.claimWebhook('probe', 1, 1000)) === undefined,
    'the webhook to be deleted',
  );
  assert.doesNotMatch(JSON.stringify(logEntries), /sesame/);
});

test("a batch's headers are not sent to URLs that are appended without them", async () => {
  await using leafmill = await startLeafmill();
  await using site = await startSite({ '*': serveArticle });
  const { sdk } = await createSdkClient(leafmill);
  const { id } = await sdk.batchScrape([`${site.origin}/a`], { options: { headers }, pollInterval: 1 });
  const appendUrl = (options) => sdk.batchScrape([`${site.origin}/b`], { appendToId: id, options, pollInterval: 1 });
  await assert.rejects(appendUrl(), { status: 400, message: /headers/ });
  assert.equal((await appendUrl({ headers })).completed, 2);
  assert.equal(site.requests.find(({ url }) => url === '/b').headers['x-token'], 'sesame');
  assert.equal((await leafmill.store.jobs.getJob(id)).secrets, '');
});
