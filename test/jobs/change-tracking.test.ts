import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, before, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { buildAppShellHtml, buildArticleHtml, sampleText, startSite } from '../support/site.ts';
import { buildLinkPage, createList } from './fixture.ts';
import { buildPageChain, groupPathsByChange, startTrackedSite } from './tracked-site.ts';

const createRedirect = (location) => ({ status: 301, headers: { location } });

/** Returns a new account's client, with `crawl` and `readPath` on `site` under the baseline `docs`. */
async function createTrackingUser(leafmill, site) {
  const user = await leafmill.createUser();
  const params = { url: site.origin, track_changes: 'docs' };
  return {
    ...user,
    params,
    crawl: (overrides) => user.runJob('crawl', { ...params, ...overrides }),
    readPath: async (path, overrides) =>
      (await user.call('POST', '/read', { ...params, url: site.origin + path, ...overrides })).body,
  };
}

/** Defers the next response for `path`. Returns a function that sends it, once the request has arrived. */
function deferResponse(site, path) {
  const { promise, resolve } = Promise.withResolvers();
  const requestCount = site.countRequests(path);
  site.gates[path] = promise;
  return waitUntil(() => site.countRequests(path) > requestCount).then(() => {
    delete site.gates[path];
    return resolve;
  });
}

for (const store of ['sqlite', 'redis']) {
  describe(store, () => {
    let leafmill;
    before(async () => {
      leafmill = await startLeafmill({ store });
    });
    after(() => leafmill.close());

    test('sitemaps and the baseline scan are not counted as pages', async () => {
      await using site = await startTrackedSite(buildPageChain(1));
      const user = await createTrackingUser(leafmill, site);
      await user.crawl();
      assert.deepEqual((await user.crawl({ max_pages: 1 })).skipped, { page_limit: 1 });
      const deferredResponse = deferResponse(site, '/1');
      const id = await user.startJob('crawl', { ...user.params, concurrency: 1 });
      const sendResponse = await deferredResponse;
      assert.equal((await user.getJobStatus(id)).total, 2);
      await user.call('DELETE', `/jobs/${id}`);
      sendResponse();
      assert.partialDeepStrictEqual(await user.getJobStatus(id), { total: 1, not_read: 1, skipped: { stopped: 1 } });
    });

    test('a second crawl reports three changed pages and one removed page that is no longer linked', async () => {
      await using site = await startTrackedSite(buildPageChain(7));
      const user = await createTrackingUser(leafmill, site);
      const firstJob = await user.crawl({ extras: ['chunks'] });
      assert.deepEqual(firstJob.changes, { new: 8, changed: 0, unchanged: 0, removed: 0 });

      site.pages['/2'] = buildLinkPage('Rye', '/3');
      site.pages['/4'] = buildLinkPage('Oats', '/5');
      site.pages['/6'] = buildLinkPage('Barley');
      site.pages['/7'] = { status: 410 };
      const job = await user.crawl({ extras: ['chunks'] });
      const unchanged = ['/', '/1', '/3', '/5'];
      assert.deepEqual(groupPathsByChange(job.results), { unchanged, changed: ['/2', '/4', '/6'], removed: ['/7'] });
      assert.partialDeepStrictEqual(job, { credits: 7, failed: 0, changes: { changed: 3, unchanged: 4, removed: 1 } });
      assert.partialDeepStrictEqual(job.results.at(-1), { change: 'removed', status: 410, content: '', credits: 0 });
      assert.deepEqual(site.responses.flatMap(({ path, status }) => (status === 304 ? path : [])).sort(), unchanged);
      const archive = (await user.call('GET', `/jobs/${job.id}/download`)).body;
      assert.deepEqual([archive.includes('/6.md'), archive.includes('/7.md')], [true, false]);
      const { change: _change, fetched_at: _fetchedAt, ...homePage } = firstJob.results[0];
      assert.partialDeepStrictEqual(job.results[0], homePage);
      assert.deepEqual((await user.crawl()).changes, { new: 0, changed: 0, unchanged: 7, removed: 0 });
    });

    test('a cancelled job does not advance the baseline of a page that it did not store', async () => {
      await using site = await startTrackedSite(buildPageChain(1));
      const user = await createTrackingUser(leafmill, site);
      await user.crawl();
      site.pages['/1'] = buildLinkPage('Rye');
      const deferredResponse = deferResponse(site, '/1');
      const id = await user.startJob('crawl', user.params);
      const sendResponse = await deferredResponse;
      await user.call('DELETE', `/jobs/${id}`);
      sendResponse();
      const retry = await user.waitForJob((await user.call('POST', `/jobs/${id}/retry`, {})).body.id);
      assert.deepEqual(groupPathsByChange(retry.results), { changed: ['/1'] });
    });

    test('a slow unchanged read does not overwrite the change that a concurrent read stored', async () => {
      await using site = await startTrackedSite({ '/': buildArticleHtml('Rye') });
      const user = await createTrackingUser(leafmill, site);
      await user.readPath('/');
      const deferredResponse = deferResponse(site, '/');
      const slowRead = user.readPath('/');
      const sendResponse = await deferredResponse;
      site.pages['/'] = buildArticleHtml('Oats');
      assert.equal((await user.readPath('/')).change, 'changed');
      sendResponse();
      assert.equal((await slowRead).change, 'unchanged');
      site.pages['/'] = buildArticleHtml('Rye');
      assert.equal((await user.readPath('/')).change, 'changed');
    });

    test('baselines outlive jobs, are private to an account and a name, and can be listed and deleted', async () => {
      await using site = await startTrackedSite(buildPageChain(1));
      const [user, otherUser] = [await createTrackingUser(leafmill, site), await createTrackingUser(leafmill, site)];
      const { id } = await user.crawl({ track_changes: 'a/b c' });
      await user.call('DELETE', `/jobs/${id}?erase=true`);
      assert.equal((await otherUser.readPath('/', { track_changes: 'a/b c' })).change, 'new');
      assert.equal((await user.readPath('/', { track_changes: 'a/b c' })).change, 'unchanged');
      assert.equal((await user.readPath('/')).change, 'new');
      assert.partialDeepStrictEqual((await user.call('GET', '/baselines')).body.baselines, [
        { name: 'a/b c', page_count: 2 },
        { name: 'docs', page_count: 1 },
      ]);
      assert.equal((await user.call('DELETE', '/baselines/a%2Fb%20c')).status, 200);
      assert.equal((await user.call('DELETE', '/baselines/a%2Fb%20c')).status, 404);
      assert.equal((await user.readPath('/', { track_changes: 'a/b c' })).change, 'new');
      assert.equal((await user.readPath('/', { track_changes: '..' })).error.code, 'invalid_parameter');
    });

    test('a page whose record exceeds the storage quota fails without a charge', async () => {
      await using smallLeafmill = await startLeafmill({ store, budgets: { blobBytes: 9000, cacheBytes: 0 } });
      const buildRandomPage = (byteCount) => buildArticleHtml('Rye', `<p>${randomBytes(byteCount).toBase64()}</p>`);
      await using site = await startTrackedSite({ '/': buildRandomPage(5000), '/large': buildRandomPage(12_000) });
      const user = await createTrackingUser(smallLeafmill, site);
      assert.match((await user.readPath('/large')).error.message, /storage is full/);
      assert.partialDeepStrictEqual(await user.crawl(), { status: 'failed', reason: 'storage_full', completed: 0 });
      assert.deepEqual((await user.call('GET', '/baselines')).body.baselines, []);
      assert.equal((await user.getAccount()).credits, 10_000);
    });
  });
}

describe('comparison', () => {
  let leafmill;
  before(async () => {
    leafmill = await startLeafmill();
  });
  after(() => leafmill.close());

  test('an outage, a refusal, a challenge and a page limit report no removal', async () => {
    await using site = await startTrackedSite(buildPageChain(4));
    const user = await createTrackingUser(leafmill, site);
    await user.crawl();
    const originalPages = { ...site.pages };
    site.pages['/1'] = { status: 403 };
    site.pages['/2'] = { status: 404, headers: { 'cf-mitigated': 'challenge' } };
    site.pages['/3'] = { status: 503 };
    const { results } = await user.crawl();
    assert.deepEqual(groupPathsByChange(results), { unchanged: ['/', '/4'], failed: ['/1', '/2', '/3'] });
    Object.assign(site.pages, originalPages);
    assert.deepEqual((await user.crawl({ max_pages: 2 })).changes, { new: 0, changed: 0, unchanged: 2, removed: 0 });
    assert.equal((await user.crawl()).changes.unchanged, 5);
  });

  test('a crawl checks only the tracked pages within its scope and depth, even if its start page is removed', async () => {
    await using site = await startTrackedSite({
      ...buildPageChain(2),
      '/a/': buildLinkPage('A', '/a/b'),
      '/a/b': buildLinkPage('B'),
    });
    const user = await createTrackingUser(leafmill, site);
    await user.crawl();
    assert.equal((await user.crawl({ max_depth: 1 })).completed, 2);
    await user.crawl({ url: `${site.origin}/a/` });
    for (const path of Object.keys(site.pages)) delete site.pages[path];
    const { results } = await user.crawl({ url: `${site.origin}/a/` });
    assert.deepEqual(groupPathsByChange(results), { removed: ['/a/', '/a/b'] });
  });

  test('the scan reaches every unlinked page of a baseline that needs several steps', async () => {
    const paths = createList(230, (index) => `/${index}`);
    const pages = Object.fromEntries(['/', ...paths].map((path) => [path, buildArticleHtml(path)]));
    await using site = await startTrackedSite(pages);
    const user = await createTrackingUser(leafmill, site);
    await user.runJob('batch', { urls: paths.map((path) => site.origin + path), track_changes: 'docs' });
    for (const path of paths) delete pages[path];
    assert.deepEqual((await user.crawl({ max_pages: 1000 })).changes, {
      new: 1,
      changed: 0,
      unchanged: 0,
      removed: 230,
    });
  });

  test('other options extract the page again, and a page is changed only if its content differs', async () => {
    await using site = await startTrackedSite({ '/': buildArticleHtml('Rye') });
    const user = await createTrackingUser(leafmill, site);
    await user.readPath('/');
    assert.partialDeepStrictEqual(await user.readPath('/', { extras: ['text'], max_age: 600 }), {
      change: 'unchanged',
      text: `Rye\n\n${sampleText}`,
    });
    assert.partialDeepStrictEqual(await user.readPath('/', { keep: ['h1'] }), { change: 'changed', content: '# Rye' });
    assert.equal(site.responses.filter(({ status }) => status === 304).length, 0);
  });

  test('a 404 without the credentials of the tracked read is no removal', async () => {
    await using site = await startTrackedSite({ '/': buildArticleHtml('Rye') });
    const user = await createTrackingUser(leafmill, site);
    await user.readPath('/', { headers: { cookie: 'session=1' } });
    delete site.pages['/'];
    assert.equal((await user.readPath('/')).error.target_status, 404);
    assert.equal((await user.readPath('/', { headers: { cookie: 'session=2' } })).change, 'removed');
  });

  test('Last-Modified is sent back only if it is older than the response', async () => {
    const date = 'Thu, 07 Jan 2027 12:00:01 GMT';
    const earlierDate = 'Thu, 07 Jan 2027 12:00:00 GMT';
    const createRoute = (lastModified) => ({
      headers: { date, 'last-modified': lastModified },
      body: buildArticleHtml('Rye'),
    });
    await using site = await startSite({ '/old': createRoute(earlierDate), '/recent': createRoute(date) });
    const user = await createTrackingUser(leafmill, site);
    for (const path of ['/old', '/recent', '/old', '/recent']) await user.readPath(path);
    assert.deepEqual(
      site.requests.slice(-2).map(({ headers }) => headers['if-modified-since']),
      [earlierDate, undefined],
    );
  });

  test('a crawl reports a moved page once, and a read follows its URL to the new target', async () => {
    await using site = await startTrackedSite(buildPageChain(2));
    const user = await createTrackingUser(leafmill, site);
    await user.crawl();
    await user.readPath('/1', { track_changes: 'single' });
    site.pages['/moved'] = buildLinkPage('Moved', '/2');
    site.pages['/1'] = createRedirect('/moved');
    site.pages['/2'] = createRedirect('/');
    assert.partialDeepStrictEqual((await user.crawl()).results.slice(1), [
      { change: 'changed', final_url: `${site.origin}/moved`, previous_url: `${site.origin}/1`, credits: 1 },
      { change: 'changed', final_url: `${site.origin}/`, previous_url: `${site.origin}/2`, credits: 0 },
    ]);
    assert.deepEqual(groupPathsByChange((await user.crawl()).results), { unchanged: ['/', '/moved'] });
    assert.equal((await user.readPath('/1', { track_changes: 'single' })).change, 'changed');
  });

  test('the tracked one of two duplicates is returned, whichever responds first', async () => {
    const pages = { '/': buildLinkPage('Home', '/a/', '/a/index.html') };
    const setContent = (title) =>
      Object.assign(pages, { '/a/': buildLinkPage(title), '/a/index.html': buildLinkPage(title) });
    await using site = await startTrackedSite(setContent('Rye'));
    const user = await createTrackingUser(leafmill, site);
    const [, trackedPath] = groupPathsByChange((await user.crawl()).results).new;
    for (const [title, change] of [
      ['Rye', 'unchanged'],
      ['Oats', 'changed'],
    ]) {
      setContent(title);
      site.gates[trackedPath] = sleep(500);
      const { results } = await user.crawl();
      assert.deepEqual(groupPathsByChange(results.slice(1)), { [change]: [trackedPath] });
    }
    delete pages[trackedPath];
    assert.deepEqual((await user.crawl()).changes, { new: 1, changed: 0, unchanged: 1, removed: 1 });
  });
});

test('a rendered page is rendered again under the same shell', async () => {
  await using leafmill = await startLeafmill({ browser: true });
  await using site = await startTrackedSite({
    '/': buildAppShellHtml(`fetch('/data').then((r) => r.text()).then((html) => { app.innerHTML = html })`),
    '/data': `<p>Rye. ${sampleText}</p>`,
  });
  const user = await createTrackingUser(leafmill, site);
  await user.readPath('/');
  assert.partialDeepStrictEqual(await user.readPath('/'), { change: 'unchanged', rendered: true, credits: 2 });
  site.pages['/data'] = `<p>Oats. ${sampleText}</p>`;
  assert.partialDeepStrictEqual(await user.readPath('/'), { change: 'changed', content: `Oats. ${sampleText}` });
});
