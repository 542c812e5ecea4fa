import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startLeafmill, waitUntil } from '../../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../../support/site.ts';
import { createSdkClient, createDeferredRoute, buildLinksHtml, serveArticle, getSourcePaths } from './fixture.ts';

const leafmill = await startLeafmill();
const site = await startSite({
  '/robots.txt': { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /docs/private' },
  '/sitemap.xml': (_req, res) => res.end(`<urlset><url><loc>${site.origin}/docs/pricing-policy</loc></url></urlset>`),
  '/docs/': buildArticleHtml('Docs', buildLinksHtml('/docs/a', '/docs/b?v=1', '/docs/b?v=2', '/docs/private', '/blog')),
  '/docs/a': buildArticleHtml('A', buildLinksHtml('/docs/deep')),
  '/docs/sitemap.xml': { status: 404 },
  '/gone': { status: 404 },
  '*': serveArticle,
});
after(() => site.close().then(leafmill.close));
const startUrl = `${site.origin}/docs/`;

test("a crawl follows Firecrawl's defaults and options", async () => {
  const { sdk } = await createSdkClient(leafmill);
  const runCrawl = (options) => sdk.crawl(startUrl, { pollInterval: 1, ...options });
  const cases = [
    [{ limit: null }, '/docs/ /docs/a /docs/b?v=1 /docs/b?v=2 /docs/deep /docs/pricing-policy'],
    [{ maxDiscoveryDepth: 0 }, '/docs/ /docs/pricing-policy'],
    [{ sitemap: 'only' }, '/docs/ /docs/pricing-policy'],
    [{ sitemap: 'skip', maxDiscoveryDepth: 1, ignoreQueryParameters: true }, '/docs/ /docs/a /docs/b'],
    [{ crawlEntireDomain: true, excludePaths: ['^/docs/.'] }, '/blog /docs/'],
    [{ includePaths: ['v=2$', 'docs/$'], regexOnFullURL: true }, '/docs/ /docs/b?v=2'],
    [{ limit: 2, delay: 0.05, scrapeOptions: { formats: ['html'] } }, '/docs/ /docs/a'],
  ];
  const jobs = await Promise.all(cases.map(([options]) => runCrawl(options)));
  assert.deepEqual(
    jobs.map(({ data }) => getSourcePaths(data).join(' ')),
    cases.map(([, expected]) => expected),
  );
  assert.partialDeepStrictEqual(jobs[0], { status: 'completed', total: 6, completed: 6, creditsUsed: 6 });
  assert.deepEqual(Object.keys(jobs.at(-1).data[0]), ['html', 'metadata']);
  assert.deepEqual(await sdk.getCrawlErrors(jobs[0].id), { errors: [], robotsBlocked: [`${startUrl}private`] });
  assert.equal(await sdk.cancelCrawl(jobs[0].id), false);
  await assert.rejects(runCrawl({ includePaths: ['('] }), { status: 400, message: /includePaths\[0\]/ });
});

test('a running crawl is listed until it is cancelled', async () => {
  const { sdk } = await createSdkClient(leafmill);
  site.routes['/held'] = createDeferredRoute().route;
  const url = `${site.origin}/held`;
  const { id } = await sdk.startCrawl(url, { limit: 7 });
  assert.partialDeepStrictEqual((await sdk.getActiveCrawls()).crawls, [{ id, url, options: { limit: 7 } }]);
  assert.equal(await sdk.cancelCrawl(id), true);
  assert.equal((await sdk.getCrawlStatus(id)).status, 'cancelled');
  assert.deepEqual((await sdk.getActiveCrawls()).crawls, []);
});

test('a map lists links for 1 credit, with the best matches first', async () => {
  const { sdk, getAccount } = await createSdkClient(leafmill);
  const listMappedPaths = async (options) =>
    (await sdk.map(startUrl, options)).links.map(({ url }) => url.slice(startUrl.length));
  assert.deepEqual(await listMappedPaths(), ['', 'a', 'b', 'private', 'pricing-policy', 'deep']);
  assert.deepEqual(await listMappedPaths({ search: 'price policies', limit: 1 }), ['pricing-policy']);
  assert.deepEqual(await listMappedPaths({ sitemap: 'only' }), ['', 'pricing-policy']);
  assert.ok((await listMappedPaths({ ignoreQueryParameters: false })).includes('b?v=2'));
  await assert.rejects(sdk.map(`${site.origin}/gone`), { status: 400, details: { statusCode: 404 } });
  assert.equal((await getAccount()).spent, 4);
});

test('a map is cancelled without charge on client disconnect or timeout', async () => {
  const { sdk, key, getAccount } = await createSdkClient(leafmill);
  site.routes['/stuck'] = createDeferredRoute().route;
  const url = `${site.origin}/stuck`;
  const abortController = new AbortController();
  const init = { method: 'POST', body: JSON.stringify({ url }), headers: { authorization: `Bearer ${key}` } };
  const responsePromise = fetch(`${leafmill.origin}/v2/map`, { ...init, signal: abortController.signal });
  await waitUntil(() => site.countRequests('/stuck'));
  abortController.abort();
  await assert.rejects(responsePromise);
  await waitUntil(async () => (await getAccount()).running === 0, 'the map job to be cancelled', 30_000);
  await assert.rejects(sdk.map(url, { timeout: 1000 }), { status: 408 });
  assert.partialDeepStrictEqual(await getAccount(), { spent: 0, held: 0 });
});
