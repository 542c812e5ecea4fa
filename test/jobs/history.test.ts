import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { deleteExpiredData } from '../../src/jobs/cleanup.ts';
import { createReaderClient, startLeafmill, waitUntil } from '../support/leafmill.ts';
import { startSite } from '../support/site.ts';
import { buildLinkPage, buildSitemapIndex, buildUrlset, createList, createXmlRoute, listPaths } from './fixture.ts';

const ignoreRequest = () => {};

for (const store of ['sqlite', 'redis']) {
  const leafmill = await startLeafmill({ store, env: { LEAFMILL_JOB_RETENTION_HOURS: '2' } });
  after(() => leafmill.close());

  describe(store, () => {
    const retryJob = async (user, id, params = {}) => {
      const { status, body } = await user.call('POST', `/jobs/${id}/retry`, params);
      assert.equal(status, 202, JSON.stringify(body));
      return user.waitForJob(body.id);
    };

    test('jobs are listed by status, newest first, with a cursor', async () => {
      const user = await leafmill.createUser();
      await using site = await startSite({ '/': buildLinkPage('Home', '/a.pdf'), '/slow': ignoreRequest });
      const map = await user.runJob('map', { url: site.origin });
      const batch = await user.runJob('batch', { urls: [site.origin] });
      const runningId = await user.startJob('batch', { urls: [`${site.origin}/slow`] });
      const listJobs = async (query) => (await user.call('GET', `/jobs?${query}`)).body;
      const listIds = async (query) => (await listJobs(query)).jobs.map(({ id }) => id);

      assert.deepEqual(await listIds(''), [runningId]);
      assert.deepEqual(await listIds('status=all'), [runningId, batch.id, map.id]);
      const { jobs, cursor } = await listJobs('status=completed&limit=1');
      assert.partialDeepStrictEqual(jobs, [{ id: batch.id, url: null, not_read: 0, with_warnings: 0 }]);
      assert.partialDeepStrictEqual(await listJobs(`status=completed&limit=1&cursor=${cursor}`), {
        jobs: [{ id: map.id, url: `${site.origin}/`, url_count: 2 }],
        cursor: null,
      });
      for (const query of ['status=done', 'status=all&cursor=7'])
        assert.equal((await listJobs(query)).error.code, 'invalid_parameter');
      await user.call('DELETE', `/jobs/${runningId}`);
    });

    test("the history omits the record of a provider's crawl", async () => {
      const user = await leafmill.createUser();
      const limits = { maxPages: 1, maxWaiting: 1, concurrency: 1, retentionMs: 60_000 };
      const id = 'gen-1.provider';
      await leafmill.store.jobs.createJob({ id, account: user.name, keyId: 'k', spec: '{}', secrets: '', ...limits });
      await leafmill.store.jobs.stopJob(id, 'failed');
      assert.deepEqual((await user.call('GET', '/jobs?status=all')).body, { jobs: [], cursor: null });
    });

    test('a job expires LEAFMILL_JOB_RETENTION_HOURS after it ends', async () => {
      const job = await (await leafmill.createUser()).runJob('batch', { urls: ['not a URL'] });
      assert.equal(Date.parse(job.expires_at) - Date.parse(job.ended_at), 7_200_000);
    });

    test('a batch that exceeds the queue quota is refused before it is created', async () => {
      const budgets = { blobBytes: 1e8, cacheBytes: 1e6, queueBytes: 100_000 };
      await using service = await startLeafmill({ store, budgets });
      const user = await service.createUser();
      const { body } = await user.call('POST', '/batch', { urls: createList(1000, (index) => `invalid URL ${index}`) });
      assert.match(body.error.message, /queue quota/);
      assert.deepEqual((await user.call('GET', '/jobs?status=all')).body.jobs, []);
    });

    test('results can be filtered to failures', async () => {
      const user = await leafmill.createUser();
      await using site = await startSite({ '/ok': buildLinkPage('Page') });
      const urls = ['/ok?1', '/x', '/ok?2', '/y', '/ok?3'].map((path) => site.origin + path);
      const { id } = await user.runJob('batch', { urls, concurrency: 1 });
      const { body: first } = await user.call('GET', `/jobs/${id}?filter=failed&limit=1`);
      const { body: second } = await user.call('GET', `/jobs/${id}?filter=failed&cursor=${first.cursor}`);
      assert.deepEqual([listPaths(first.results), listPaths(second.results), second.cursor], [['/x'], ['/y'], null]);
    });

    test('a retry of a batch reads its failed and unread pages with its options, and requires its headers', async () => {
      const user = await leafmill.createUser();
      await using site = await startSite({ '/ok': buildLinkPage('Page'), '/slow': ignoreRequest });
      const urls = ['/ok', '/gone', '/slow', '/unread'].map((path) => site.origin + path);
      const id = await user.startJob('batch', { urls, concurrency: 1, max_chars: 20, headers: { cookie: 'a=1' } });
      await waitUntil(() => site.countRequests('/slow'));
      assert.match((await user.call('POST', `/jobs/${id}/retry`)).body.error.message, /still running/);
      await user.call('DELETE', `/jobs/${id}`);
      assert.match((await user.call('POST', `/jobs/${id}/retry`)).body.error.message, /had headers/);
      assert.equal((await (await leafmill.createUser()).call('POST', `/jobs/${id}/retry`)).status, 404);

      site.routes['*'] = site.routes['/slow'] = buildLinkPage('Page');
      const retry = await retryJob(user, id, { headers: { cookie: 'a=2' } });
      assert.deepEqual([listPaths(retry.results), retry.credits], [['/gone', '/slow', '/unread'], 3]);
      assert.deepEqual([retry.results[0].truncated, site.requests.at(-1).headers.cookie], [true, 'a=2']);
      assert.match((await user.call('POST', `/jobs/${retry.id}/retry`)).body.error.message, /no failed or unread/);
    });

    test('each retry of a crawl follows new links and reads no returned page again', async () => {
      const user = await leafmill.createUser();
      await using site = await startSite({ '/': buildLinkPage('Home', '/a', '/b'), '/a': buildLinkPage('A') });
      const job = await user.runJob('crawl', { url: site.origin });
      site.routes['/b'] = buildLinkPage('B', '/', '/a', '/c');
      const firstRetry = await retryJob(user, job.id);
      site.routes['/c'] = buildLinkPage('C', '/', '/a', '/b', '/d');
      site.routes['/d'] = buildLinkPage('D');
      const secondRetry = await retryJob(user, firstRetry.id);
      assert.deepEqual(
        [listPaths(firstRetry.results), listPaths(secondRetry.results)],
        [
          ['/b', '/c'],
          ['/c', '/d'],
        ],
      );
      assert.equal((await user.getAccount()).spent, 5);
    });

    test("a retry of a batch sends a failed URL's credentials only to that URL", async () => {
      const user = await leafmill.createUser();
      await using site = await startSite({});
      const urls = [`${site.origin.replace('//', '//ada:secret@')}/private`, `${site.origin}/public`];
      const job = await user.runJob('batch', { urls });
      assert.doesNotMatch(JSON.stringify(job), /secret|encrypted/);
      site.routes['/private'] = site.routes['/public'] = (req, res) =>
        res.end(buildLinkPage(req.headers.authorization ?? 'Anonymous'));
      const { results } = await retryJob(user, job.id);
      assert.deepEqual(Object.fromEntries(results.map(({ url, title }) => [new URL(url).pathname, title])), {
        '/private': `Basic ${btoa('ada:secret')}`,
        '/public': 'Anonymous',
      });
    });

    test('a retry of a crawl reads its failed sitemaps', async () => {
      const user = await leafmill.createUser();
      await using site = await startSite({ '/': buildLinkPage('Home'), '/a': buildLinkPage('A') });
      site.routes['/sitemap.xml'] = createXmlRoute(buildSitemapIndex(`${site.origin}/pages.xml`));
      const job = await user.runJob('crawl', { url: site.origin, max_pages: 2 });
      assert.partialDeepStrictEqual(job, { total: 1, failed: 0, skipped: { sitemap_failed: 1 } });
      assert.deepEqual(listPaths(job.results), ['/']);
      site.routes['/pages.xml'] = createXmlRoute(buildUrlset(`${site.origin}/`, `${site.origin}/a`));
      const retry = await retryJob(user, job.id);
      assert.deepEqual([listPaths(retry.results), retry.credits], [['/a'], 1]);
    });

    test('a retry continues a crawl that ran out of credits', async () => {
      const user = await leafmill.createUser({ credits: 3 });
      const paths = createList(6, (index) => `/p${index}`);
      await using site = await startSite({
        '/': buildLinkPage('Home', ...paths),
        '*': (req, res) => res.end(buildLinkPage(req.url, '/', ...paths)),
      });
      const job = await user.runJob('crawl', { url: site.origin, sitemap: 'skip' });
      assert.partialDeepStrictEqual(job, { reason: 'insufficient_credits', completed: 3, not_read: 4 });
      await leafmill.store.accounts.grantCredits(user.name, 'grant', 10);
      const retry = await retryJob(user, job.id);
      assert.deepEqual(listPaths([...job.results, ...retry.results]), ['/', ...paths]);
    });

    test('revoking a key cancels its jobs only with cancel_jobs', async () => {
      const user = await leafmill.createUser();
      await using site = await startSite({ '/slow': ignoreRequest });
      const params = { urls: [`${site.origin}/slow`] };
      const jobIds = [await user.startJob('batch', params)];
      for (const query of ['', '?cancel_jobs=true']) {
        const { body } = await user.call('POST', '/account/keys', {});
        jobIds.push(await createReaderClient(leafmill.origin, body.key).startJob('batch', params));
        assert.equal((await user.call('DELETE', `/account/keys/${body.id}${query}`)).status, 200);
      }
      const jobs = await Promise.all(jobIds.map(user.getJobStatus));
      assert.deepEqual(
        jobs.map(({ status }) => status),
        ['running', 'running', 'cancelled'],
      );
      for (const id of jobIds) await user.call('DELETE', `/jobs/${id}`);
    });

    test('a failed deletion does not abort the clean-up', async () => {
      const user = await leafmill.createUser();
      const { jobs, blobs, cache } = leafmill.store;
      const ids = [];
      for (const url of ['a b', 'c d']) ids.push((await user.runJob('batch', { urls: [url] })).id);
      const listExistingIds = async () =>
        (await Promise.all(ids.map((id) => jobs.getJob(id)))).flatMap((job) => job?.id ?? []);
      const deleteExpiredEntries = test.mock.fn((maxAgeMs) => cache.deleteExpiredEntries(maxAgeMs));
      const failingStore = {
        jobs: { ...jobs, listExpiredJobIds: listExistingIds },
        blobs: {
          ...blobs,
          deletePrefix: (prefix) =>
            prefix.endsWith(ids[0]) ? Promise.reject(new Error('Access denied')) : blobs.deletePrefix(prefix),
        },
        cache: { deleteExpiredEntries },
      };
      await assert.rejects(deleteExpiredData(failingStore), /Access denied/);
      assert.deepEqual([await listExistingIds(), deleteExpiredEntries.mock.callCount()], [[ids[0]], 1]);
    });
  });
}
