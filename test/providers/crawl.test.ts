import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { json } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { consumeQuota } from '../../src/providers/quota.ts';
import type { Store } from '../../src/store/store.ts';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../support/site.ts';
import { storeFactories } from '../support/stores.ts';
import { deferResponse, buildLinkHtml, getPathnames, startFixtureSite, createToolsClient } from '../tools/fixture.ts';

const [leafmill, provider] = await Promise.all([
  startLeafmill({ env: { LEAFMILL_HOUSE_MAX_PAGES: '2', LEAFMILL_ALLOW_NETWORKS: '127.0.0.1/32' } }),
  startLeafmill(),
]);
after(() => Promise.all([leafmill.close(), provider.close()]));

/** Creates an account with no credits, stores its provider key for `base_url`, and returns a tools client for it. */
async function createProviderClient(base_url = provider.origin, api_key) {
  const [localUser, providerUser] = [await leafmill.createUser({ credits: 0 }), await provider.createUser()];
  const client = createToolsClient(leafmill.origin, localUser.key);
  const putResponse = await client.call('PUT', '/provider', { base_url, api_key: api_key ?? providerUser.key });
  assert.equal(putResponse.status, 200);
  return { ...client, localUser, providerUser, putResponse };
}

const buildJsonRoute = (body, status = 200) => ({
  status,
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify(body),
});
const buildDocument = (path, metadata) => ({
  markdown: `# ${path}`,
  metadata: { url: `http://mill.test${path}`, ...metadata },
});

test('the provider key is stored, never returned, and can be deleted', async () => {
  const client = await createProviderClient(`${provider.origin}/v2/`);
  const expectedBody = { name: 'firecrawl', base_url: provider.origin };
  assert.deepEqual(
    [client.putResponse.body, (await client.call('GET', '/provider')).body],
    [expectedBody, expectedBody],
  );
  for (const base_url of ['mill', 'ftp://mill.test', 'http://a:b@mill.test']) {
    assert.match(
      (await client.call('PUT', '/provider', { base_url, api_key: 'k' })).body.error.message,
      /^base_url must/,
    );
  }
  assert.equal((await client.call('DELETE', '/provider')).status, 204);
  assert.equal((await client.call('GET', '/provider')).status, 404);
  assert.equal((await client.runTool('web_crawl', { url: provider.origin, max_pages: 2 })).status, 402);
});

test('a provider crawl ignores LEAFMILL_HOUSE_MAX_PAGES, costs no credits, and its truncated pages can be continued', async () => {
  await using site = await startFixtureSite({
    '/': buildArticleHtml('Mill', ['/long', '/wheel', '/gone', '/news/1'].map((path) => buildLinkHtml(path)).join('')),
  });
  const client = await createProviderClient();
  const { body } = await client.runTool('web_crawl', {
    url: site.origin,
    exclude_paths: ['^/news'],
    instructions: 'rye',
  });
  assert.partialDeepStrictEqual(body, {
    status: 'completed',
    provider: 'firecrawl',
    usage: { cost: 0, charged: 0, is_byok: true },
  });
  assert.deepEqual(getPathnames(body.result.pages).toSorted(), [
    '/',
    '/long',
    '/wheel',
    '/wheel/bearings',
    '/wheel/paint',
  ]);
  assert.match(body.result.notes.join('\n'), /^instructions: not used.*\n.*\/gone failed/);
  assert.deepEqual(
    [(await client.localUser.getAccount()).spent, (await client.providerUser.getAccount()).spent],
    [0, 5],
  );
  assert.deepEqual((await client.call('GET', `/jobs/${body.id}`)).body, body);
  assert.equal((await (await createProviderClient()).call('GET', `/jobs/${body.id}`)).status, 404);

  const truncatedPage = body.result.pages.find((page) => page.truncated);
  const remainder = (await client.runTool('web_scrape', { url: truncatedPage.url, offset: truncatedPage.next_offset }))
    .body.result;
  assert.equal(truncatedPage.content.length + remainder.content.length, truncatedPage.total_chars);
});

test("cancelling stops the provider's crawl and retains its pages, even after the key was deleted", async () => {
  await using site = await startFixtureSite({ '/': buildArticleHtml('Mill', buildLinkHtml('/wheel')) });
  deferResponse(site, '/wheel');
  const client = await createProviderClient();
  const { status, body } = await client.startTool('web_crawl', { url: site.origin });
  assert.equal(status, 202);
  await waitUntil(async () => (await client.providerUser.getAccount()).spent === 1);
  await client.call('DELETE', '/provider');
  assert.equal((await client.localUser.call('DELETE', `/jobs/${body.id}`)).status, 404);
  const cancelled = (await client.call('DELETE', `/jobs/${body.id}`)).body;
  assert.deepEqual([cancelled.status, getPathnames(cancelled.result.pages)], ['cancelled', ['/']]);
  assert.equal(await (provider.store as Store).jobs.countActiveJobs(client.providerUser.name), 0);
});

test('a rejected key, a redirect and a blocked address produce errors without the key', async () => {
  await using mock = await startSite({
    '/quoting/v2/crawl': buildJsonRoute({ error: 'No such key: fc-secret' }, 401),
    '/moved/v2/crawl': { status: 307, headers: { location: '/elsewhere' } },
  });
  await using blockedSite = await startSite({}, { host: '127.0.0.2' });
  const getCrawlError = async (base) =>
    (await (await createProviderClient(base, 'fc-secret')).runTool('web_crawl', { url: mock.origin })).body.error;
  assert.equal(
    (await getCrawlError(`${mock.origin}/quoting`)).message,
    'The provider firecrawl returned HTTP 401: No such key: [key]',
  );
  assert.match((await getCrawlError(`${mock.origin}/moved`)).message, /returned HTTP 307/);
  assert.equal((await getCrawlError(blockedSite.origin)).code, 'invalid_url');
  assert.deepEqual([mock.countRequests('/elsewhere'), blockedSite.requests.length], [0, 0]);
});

test("pagination stays on the provider's origin, continues after a 503, and results are filtered by the arguments", async () => {
  await using otherSite = await startSite();
  let crawlRequest;
  await using mock = await startSite({
    '/v2/crawl': async (req, res) => {
      crawlRequest = await json(req);
      res.end('{"id":"c1"}');
    },
    '/v2/crawl/c1': buildJsonRoute({}, 503),
    '/v2/crawl/c1?skip=3': buildJsonRoute({
      status: 'completed',
      data: ['/a/2', '/a/3'].map((path) => buildDocument(path)),
    }),
    '/v2/crawl/c1/errors': buildJsonRoute({ errors: [], robotsBlocked: [] }),
  });
  const client = await createProviderClient(mock.origin);
  const { body } = await client.startTool('web_crawl', {
    url: 'http://mill.test',
    max_pages: 2,
    include_paths: ['^/a/'],
    instructions: 'rye',
  });
  assert.equal(body.status, 'running');
  assert.deepEqual(crawlRequest, {
    url: 'http://mill.test/',
    limit: 2,
    includePaths: ['^/a/'],
    excludePaths: [],
    scrapeOptions: { formats: ['markdown'] },
  });
  const data = [buildDocument('/b'), buildDocument('/a/0', { statusCode: 404 }), buildDocument('/a/1')];
  mock.routes['/v2/crawl/c1'] = buildJsonRoute({
    status: 'completed',
    data,
    next: `${otherSite.origin}/v2/crawl/c1?skip=3`,
  });
  const { result } = (await client.waitForJob(body.id)).body;
  assert.deepEqual(getPathnames(result.pages), ['/a/1', '/a/2']);
  assert.deepEqual(
    result.notes.map((note) => note.split(/:? /)[0]),
    ['instructions', 'include_paths', 'http://mill.test/a/0', 'max_pages'],
  );
  assert.equal(otherSite.requests.length, 0);
});

test('a crawl fails if the provider returns 404 for it', async () => {
  await using mock = await startSite({ '/v2/crawl': buildJsonRoute({ id: 'c1' }) });
  const { body } = await (await createProviderClient(mock.origin)).runTool('web_crawl', { url: 'http://mill.test' });
  assert.partialDeepStrictEqual(body, { status: 'failed', error: { code: 'fetch_failed', target_status: 404 } });
});

test('a long provider warning is truncated, and a page without metadata does not affect other pages', async () => {
  await using mock = await startSite({
    '/v2/crawl': buildJsonRoute({ id: 'c1', warning: 'w'.repeat(100_000) }),
    '/v2/crawl/c1': buildJsonRoute({
      status: 'completed',
      data: [{ markdown: 'Rye', metadata: null }, buildDocument('/a')],
    }),
  });
  const { result } = (await (await createProviderClient(mock.origin)).runTool('web_crawl', { url: mock.origin })).body;
  assert.deepEqual([getPathnames(result.pages), result.notes[0].length], [['/', '/a'], 300]);
});

test("crawls and their pages consume only their own account's quota", async () => {
  const largeDocument = { markdown: randomBytes(120_000).toString('base64') };
  await using mock = await startSite({
    '/v2/crawl': buildJsonRoute({ id: 'c1' }),
    '/v2/crawl/c1': buildJsonRoute({ status: 'completed', data: [largeDocument] }),
  });
  const client = await createProviderClient(mock.origin);
  const runCrawl = (crawlClient = client) => crawlClient.runTool('web_crawl', { url: mock.origin });
  await consumeQuota(leafmill.store.counters, client.localUser.name, 'setup', 996);
  assert.equal((await runCrawl()).body.status, 'completed');
  const { status, error, result } = (await runCrawl()).body;
  assert.deepEqual([status, error.code, result.pages], ['failed', 'concurrency_limit', []]);
  const rejectedResponse = await runCrawl();
  assert.deepEqual([rejectedResponse.status, mock.countRequests('/v2/crawl')], [429, 2]);
  assert.match(rejectedResponse.body.error.message, /1000 crawls a day/);
  assert.equal((await runCrawl(await createProviderClient(mock.origin))).body.status, 'completed');
});

for (const [storeType, openStore] of Object.entries(storeFactories)) {
  test(`concurrent consumers do not exceed the remaining quota on ${storeType}`, async () => {
    await using store = await openStore();
    await store.accounts.createAccount({ name: 'a', metered: true, concurrency: 1 });
    await consumeQuota(store.counters, 'a', 'setup', 990);
    const results = await Promise.all(
      Array.from({ length: 30 }, (_, index) => consumeQuota(store.counters, 'a', `t${index}`, 1)),
    );
    assert.equal(results.filter(({ ok }) => ok).length, 10);
    assert.equal(await store.jobs.countActiveJobs('a'), 0);
  });
}

test('concurrent polls make one request to the provider', async () => {
  const { promise: responseGate, resolve: releaseResponse } = Promise.withResolvers();
  await using mock = await startSite({
    '/v2/crawl': buildJsonRoute({ id: 'c1' }),
    '/v2/crawl/c1': buildJsonRoute({ status: 'scraping' }),
  });
  const client = await createProviderClient(mock.origin);
  const { id } = (await client.startTool('web_crawl', { url: mock.origin })).body;
  mock.routes['/v2/crawl/c1'] = (_req, res) => responseGate.then(() => res.end('{"status":"scraping"}'));
  const firstPoll = client.call('GET', `/jobs/${id}`);
  await waitUntil(() => mock.countRequests('/v2/crawl/c1') === 2);
  assert.equal((await client.call('GET', `/jobs/${id}`)).body.status, 'running');
  releaseResponse();
  assert.deepEqual([(await firstPoll).body.status, mock.countRequests('/v2/crawl/c1')], ['running', 2]);
});
