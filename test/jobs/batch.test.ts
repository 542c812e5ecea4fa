import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { deleteExpiredData } from '../../src/jobs/cleanup.ts';
import type { Store } from '../../src/store/store.ts';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../support/site.ts';

const site = await startSite({
  '/robots.txt': '',
  '/hang': { delayMs: 60_000 },
  '/missing': { status: 404 },
  '/broken': { status: 500 },
  '/flaky': (req, res) =>
    site.countRequests(req.url) < 3 ? req.socket.destroy() : res.end(buildArticleHtml('At last')),
  '/app': buildAppShellHtml(`app.innerHTML = '<p>${sampleText}</p>'`),
  '/random': (_req, res) =>
    res.end(buildArticleHtml('Noise', `<p>${Array.from({ length: 50 }, () => crypto.randomUUID()).join(' ')}</p>`)),
  '*': (req, res) => res.end(buildArticleHtml(req.url)),
});
after(() => site.close());
const buildUrls = (count, path = '/page') =>
  Array.from({ length: count }, (_, index) => `${site.origin}${path}?${index}`);

for (const store of ['sqlite', 'redis']) {
  describe(`batches on ${store}`, async () => {
    const leafmill = await startLeafmill({ store });
    after(() => leafmill.close());

    test('every URL has a result, failures are not charged, and retryable failures are retried twice', async () => {
      const user = await leafmill.createUser({ credits: 50, concurrency: 2 });
      const [missingUrl, serverErrorUrl, flakyUrl] = ['missing', 'broken', 'flaky'].map(
        (path) => `${site.origin}/${path}?${store}`,
      );
      const job = await user.runJob('batch', {
        urls: [...buildUrls(20), ...buildUrls(2), missingUrl, serverErrorUrl, flakyUrl, 'not a url'],
      });
      const expectedSummary = {
        status: 'completed',
        total: 24,
        completed: 21,
        failed: 3,
        credits: 21,
        skipped: { duplicate: 2 },
      };
      assert.partialDeepStrictEqual(job, expectedSummary);
      const errors = Object.fromEntries(job.results.flatMap(({ url, error }) => (error ? [[url, error.code]] : [])));
      assert.deepEqual(errors, {
        [missingUrl]: 'fetch_failed',
        [serverErrorUrl]: 'fetch_failed',
        'not a url': 'invalid_url',
      });
      assert.deepEqual(
        ['missing', 'broken'].map((path) => site.countRequests(`/${path}?${store}`)),
        [1, 3],
      );
      assert.equal((await user.getAccount()).credits, 29);
    });

    test('results are available while the job runs and remain after cancellation', async () => {
      const user = await leafmill.createUser({ credits: 50 });
      const id = await user.startJob('batch', { urls: [...buildUrls(3), ...buildUrls(2, '/hang')] });
      const headers = { authorization: `Bearer ${user.key}`, accept: 'application/x-ndjson' };
      const streamResponse = await fetch(`${leafmill.origin}/api/v1/jobs/${id}`, { headers });
      await waitUntil(async () => (await user.getJobStatus(id)).completed === 3);
      const { body } = await user.call('GET', `/jobs/${id}?limit=2`);
      assert.deepEqual([body.status, body.results.length, body.cursor], ['running', 2, '2']);

      assert.equal((await user.call('DELETE', `/jobs/${id}`)).body.status, 'cancelled');
      const lines = (await streamResponse.text())
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      assert.partialDeepStrictEqual(lines.pop(), { status: 'cancelled', cursor: null, skipped: { stopped: 2 } });
      assert.deepEqual(lines.flatMap(({ url }) => url ?? []).sort(), buildUrls(3));
      assert.partialDeepStrictEqual(await user.getAccount(), { credits: 47, held: 0, running: 0 });
    });

    test('a URL list is accepted as a CSV request body', async () => {
      const user = await leafmill.createUser();
      const uploadOptions = {
        body: `\uFEFFName;URL\r\n\r\nMill;${site.origin}/from-file\r\n`,
        headers: { 'content-type': 'text/csv' },
      };
      const { body } = await user.call('POST', '/batch?max_chars=5', undefined, uploadOptions);
      assert.partialDeepStrictEqual((await user.waitForJob(body.id)).results, [
        { title: '/from-file', content: '# /fr' },
      ]);
    });

    test('pages that redirect to a rate-limited host are requeued and release their account slots', async () => {
      await using slowSite = await startSite({
        '/robots.txt': 'User-agent: *\nCrawl-delay: 60',
        '*': buildArticleHtml('Slow'),
      });
      await using redirectSite = await startSite({
        '/robots.txt': '',
        '*': (req, res) => res.writeHead(301, { location: slowSite.origin + req.url }).end(),
      });
      const user = await leafmill.createUser({ concurrency: 2 });
      const id = await user.startJob('batch', {
        urls: [...[1, 2, 3, 4, 5].map((index) => `${redirectSite.origin}/${index}`), ...buildUrls(20)],
      });
      await waitUntil(async () => (await user.getJobStatus(id)).completed === 21 && redirectSite.requests.length === 6);
      await waitUntil(async () => (await user.getAccount()).running === 0);
      assert.equal((await user.call('DELETE', `/jobs/${id}?erase=true`)).body.status, 'cancelled');
      assert.deepEqual(
        [(await user.call('GET', `/jobs/${id}`)).status, await leafmill.store.blobs.listPrefixes(`job-${id}`)],
        [404, []],
      );
    });

    test('a JSON body is parsed regardless of Content-Type', async () => {
      const user = await leafmill.createUser();
      const { status } = await user.call(
        'POST',
        '/batch',
        { urls: buildUrls(1) },
        { headers: { 'content-type': 'text/plain' } },
      );
      assert.equal(status, 202);
    });

    test('a job that exhausts its credits fails with insufficient_credits and retains its results', async () => {
      const user = await leafmill.createUser({ credits: 7 });
      const job = await user.runJob('batch', { urls: buildUrls(30) });
      assert.partialDeepStrictEqual(job, {
        status: 'failed',
        reason: 'insufficient_credits',
        completed: 7,
        credits: 7,
      });
      assert.equal(job.results.length, 7);
      assert.equal((await user.call('POST', '/batch', { urls: buildUrls(1) })).status, 402);

      const renderJob = await (
        await leafmill.createUser({ credits: 1 })
      ).runJob('batch', { urls: buildUrls(1, '/app') });
      assert.partialDeepStrictEqual(renderJob, { reason: 'insufficient_credits', credits: 0 });
    });

    test('200 concurrent reads do not overdraw a balance of 50', async () => {
      const user = await leafmill.createUser({ credits: 50, concurrency: 200 });
      const statuses = (await Promise.all(buildUrls(200).map((url) => user.read(url)))).map(({ status }) => status);
      assert.deepEqual(
        [200, 402].map((expectedStatus) => statuses.filter((status) => status === expectedStatus).length),
        [50, 150],
      );
      assert.partialDeepStrictEqual(await user.getAccount(), { credits: 0, held: 0, spent: 50 });
    });

    test('a job that exhausts storage fails with storage_full, and expiry frees the space', async () => {
      const expiredJobIds = [];
      const stubExpiredJobs = (realStore: Store): Store => ({
        ...realStore,
        jobs: { ...realStore.jobs, listExpiredJobIds: async () => expiredJobIds.splice(0) },
      });
      await using limitedService = await startLeafmill({ store, budgets: { blobBytes: 50_000, cacheBytes: 0 } });
      const user = await limitedService.createUser({ credits: 100 });
      const job = await user.runJob('batch', { urls: buildUrls(99, '/random') });
      assert.partialDeepStrictEqual(job, { status: 'failed', reason: 'storage_full' });
      assert.ok(job.completed > 10 && job.results.every(({ content }) => content));
      assert.equal((await user.getAccount()).credits, 100 - job.results.length);
      assert.equal((await user.call('POST', '/batch', { urls: buildUrls(1) })).body.error.code, 'overloaded');

      expiredJobIds.push(job.id);
      await deleteExpiredData(stubExpiredJobs(limitedService.store));
      assert.equal((await user.call('GET', `/jobs/${job.id}`)).status, 404);
      assert.equal((await user.runJob('batch', { urls: buildUrls(1) })).completed, 1);
    });
  });
}
