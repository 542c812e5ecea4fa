import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { startLeafmill, waitUntil } from '../../support/leafmill.ts';
import { startSite } from '../../support/site.ts';
import { createSdkClient, createDeferredRoute, serveArticle, getSourcePaths } from './fixture.ts';

for (const store of ['sqlite', 'redis']) {
  describe(`batches in ${store}`, async () => {
    const leafmill = await startLeafmill({ store });
    const robotsRoute = { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /private' };
    const site = await startSite({ '/gone': { status: 404 }, '/robots.txt': robotsRoute, '*': serveArticle });
    after(() => site.close().then(leafmill.close));
    const buildUrls = (...pathnames) => pathnames.map((path) => site.origin + path);
    const waitForBatchEnd = (sdk, id) =>
      waitUntil(async () => {
        const job = await sdk.getBatchScrapeStatus(id);
        return job.status !== 'scraping' && job;
      });

    test('the status route lists documents and the errors route lists failures', async () => {
      const { sdk, sendRequest } = await createSdkClient(leafmill);
      const inputUrls = [...buildUrls('/gone', '/private', '/a', '/b', '/c'), 'ftp://x', 'not a url'];
      const batch = await sdk.startBatchScrape(inputUrls, {
        options: { formats: ['markdown', 'links'] },
        maxConcurrency: 1,
      });
      assert.match(batch.id, /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
      assert.deepEqual(batch.invalidURLs, ['ftp://x', 'not a url']);
      const job = await waitForBatchEnd(sdk, batch.id);
      assert.partialDeepStrictEqual(job, { status: 'completed', total: 5, completed: 3, creditsUsed: 3, next: null });
      assert.deepEqual(getSourcePaths(job.data), ['/a', '/b', '/c']);
      assert.deepEqual(job.data[0].links, []);

      const { body } = await sendRequest('GET', batch.url);
      assert.equal(body.duration, (Date.parse(body.completedAt) - Date.parse(body.createdAt)) / 1000);
      assert.equal(Date.parse(body.expiresAt) - Date.parse(body.completedAt), 86_400_000);
      const secondPage = (await sendRequest('GET', `${batch.url}?skip=1&limit=1`)).body;
      assert.deepEqual(secondPage.data, [body.data[1]]);
      assert.deepEqual((await sendRequest('GET', secondPage.next)).body.data, [body.data[2]]);

      const { errors, robotsBlocked } = await sdk.getBatchScrapeErrors(batch.id);
      assert.deepEqual(errors.map(({ code }) => code).toSorted(), ['blocked_by_robots', 'fetch_failed']);
      assert.deepEqual(robotsBlocked, buildUrls('/private'));
      assert.equal(await sdk.cancelBatchScrape(batch.id), false);

      const otherAccountSdk = (await createSdkClient(leafmill)).sdk;
      for (const method of ['getBatchScrapeStatus', 'getBatchScrapeErrors', 'cancelBatchScrape'])
        await assert.rejects(otherAccountSdk[method](batch.id), { status: 404 });
      await assert.rejects(otherAccountSdk.startBatchScrape(buildUrls('/d'), { appendToId: batch.id }), {
        status: 404,
      });
      await assert.rejects(sdk.startBatchScrape(inputUrls, { ignoreInvalidURLs: false }), {
        status: 400,
        message: /urls\[5\]/,
      });
      await assert.rejects(sdk.startBatchScrape(['ftp://x']), { status: 400 });
    });

    test("the queue status reports the time of the account's last success", async () => {
      const { sdk } = await createSdkClient(leafmill);
      await assert.rejects(sdk.scrape(`${site.origin}/gone`));
      assert.equal((await sdk.getQueueStatus()).mostRecentSuccess, null);
      const startTime = Date.now();
      await sdk.scrape(`${site.origin}/a`);
      const successTime = Date.parse((await sdk.getQueueStatus()).mostRecentSuccess);
      assert.ok(startTime <= successTime && successTime <= Date.now());
    });

    test('a running batch has finite pagination, appears in the queue status, and can be cancelled', async () => {
      const { sdk, sendRequest, getAccount } = await createSdkClient(leafmill, { concurrency: 1 });
      site.routes['/held'] = createDeferredRoute().route;
      const { id, url } = await sdk.startBatchScrape(buildUrls('/a', '/held', '/b'));
      await waitUntil(() => site.countRequests('/held'));
      const { body } = await sendRequest('GET', url);
      assert.partialDeepStrictEqual(body, { status: 'scraping', total: 3, completed: 1 });
      assert.equal(body.completedAt, undefined);
      const nextPage = (await sendRequest('GET', body.next)).body;
      assert.deepEqual([nextPage.data, nextPage.next], [[], undefined]);
      const expectedQueueStatus = { jobsInQueue: 2, activeJobsInQueue: 1, waitingJobsInQueue: 1, maxConcurrency: 1 };
      assert.partialDeepStrictEqual(await sdk.getQueueStatus(), expectedQueueStatus);
      assert.equal(await sdk.cancelBatchScrape(id), true);
      const job = await sdk.getBatchScrapeStatus(id);
      assert.deepEqual([job.status, getSourcePaths(job.data)], ['cancelled', ['/a']]);
      assert.partialDeepStrictEqual(await getAccount(), { spent: 1, held: 0 });
      await assert.rejects(sdk.startBatchScrape(buildUrls('/c'), { appendToId: id }), {
        status: 400,
        message: /cancelled/,
      });
    });

    test('a batch that runs out of credits fails, retains its documents and reports the reason', async () => {
      const { sdk } = await createSdkClient(leafmill, { credits: 2 });
      const job = await sdk.batchScrape(buildUrls('/a', '/b', '/c'), { pollInterval: 1 });
      assert.deepEqual([job.status, job.data.length], ['failed', 2]);
      assert.match((await sdk.getBatchScrapeErrors(job.id)).errors[0].error, /out of credits/);
    });

    test('an idempotency key starts one job, even after the credits are exhausted', async () => {
      const { sdk, getAccount } = await createSdkClient(leafmill, { credits: 2 });
      const startBatch = (client, urls = buildUrls('/a', '/b')) =>
        client.startBatchScrape(urls, { idempotencyKey: 'order 7' });
      const [{ id }, duplicateBatch] = await Promise.all([startBatch(sdk), startBatch(sdk)]);
      assert.equal(duplicateBatch.id, id);
      assert.equal((await waitForBatchEnd(sdk, id)).completed, 2);
      assert.equal((await startBatch(sdk)).id, id);
      assert.equal((await getAccount()).spent, 2);
      await assert.rejects(startBatch(sdk, buildUrls('/c')), { status: 400, message: /different request/ });
      assert.notEqual((await startBatch((await createSdkClient(leafmill)).sdk)).id, id);
    });

    test('URLs are appended to a running and to a completed batch', async () => {
      const { sdk, getAccount } = await createSdkClient(leafmill);
      const deferredRoute = createDeferredRoute();
      site.routes['/slow'] = deferredRoute.route;
      const { id } = await sdk.startBatchScrape(buildUrls('/slow'), { options: { formats: ['html'] } });
      assert.equal((await sdk.startBatchScrape(buildUrls('/a', '/slow'), { appendToId: id })).id, id);
      deferredRoute.release();
      assert.deepEqual(getSourcePaths((await waitForBatchEnd(sdk, id)).data), ['/a', '/slow']);
      for (let attempt = 0; attempt < 2; attempt++) {
        await sdk.startBatchScrape(buildUrls('/b'), { appendToId: id, idempotencyKey: 'more' });
        const { data } = await waitForBatchEnd(sdk, id);
        assert.deepEqual(getSourcePaths(data), ['/a', '/b', '/slow']);
        assert.ok(data.every(({ html }) => html));
      }
      assert.equal((await getAccount()).spent, 3);
      const appendUrls = (urls, options) => sdk.startBatchScrape(urls, { appendToId: id, options });
      await assert.rejects(appendUrls(buildUrls('/c'), { formats: ['links'] }), {
        status: 400,
        message: /original scrape options/,
      });
      await assert.rejects(appendUrls(Array(99_998).fill(`${site.origin}/c`)), {
        status: 400,
        message: /at most 100,000/,
      });
    });
  });
}
