import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startLeafmill } from '../support/leafmill.ts';
import { startSite } from '../support/site.ts';
import { buildLinkPage, buildSitemapIndex, buildUrlset, createList, createXmlRoute, listPaths } from './fixture.ts';

const leafmill = await startLeafmill();
const user = await leafmill.createUser();
after(() => leafmill.close());

const runMap = async (site, params) => (await user.runJob('map', { url: site.origin, ...params })).results[0];
const runCrawl = (site, params) => user.runJob('crawl', { url: site.origin, ...params });

const failedSitemaps = {
  'is refused': { status: 403 },
  'is missing': { status: 404 },
  'is an HTML page': buildLinkPage('Sign in'),
};
for (const [name, route] of Object.entries(failedSitemaps)) {
  test(`a child sitemap that ${name} is counted as failed`, async () => {
    await using site = await startSite({ '/': buildLinkPage('Home'), '/child.xml': route });
    site.routes['/sitemap.xml'] = createXmlRoute(buildSitemapIndex(`${site.origin}/child.xml`));
    assert.deepEqual((await runCrawl(site)).skipped, { sitemap_failed: 1 });
    assert.partialDeepStrictEqual(await runMap(site), { complete: false, skipped: { sitemap_failed: 1 } });
  });
}

test('a refusal at the default sitemap location is not a failure', async () => {
  await using site = await startSite({ '/': buildLinkPage('Home'), '/sitemap.xml': { status: 403 } });
  assert.deepEqual([(await runCrawl(site)).skipped, (await runMap(site)).complete], [{}, true]);
});

for (const listedPaths of [['/'], ['/', '/about']]) {
  test(`a map follows the links that a sitemap of ${listedPaths.join(' and ')} omits`, async () => {
    await using site = await startSite({
      '/': buildLinkPage('Home', '/about', '/blog'),
      '/about': buildLinkPage('About'),
      '/blog': buildLinkPage('Blog', '/post'),
      '/post': buildLinkPage('Post'),
    });
    site.routes['/sitemap.xml'] = createXmlRoute(buildUrlset(...listedPaths.map((path) => site.origin + path)));
    assert.deepEqual(listPaths((await runMap(site)).links), ['/', '/about', '/blog', '/post']);
  });
}

for (const [declaredCount, childCount] of [
  [50, 60],
  [110, 25],
]) {
  test(`${declaredCount} sitemaps in robots.txt and an index of ${childCount} are all read`, async () => {
    await using site = await startSite({ '/': buildLinkPage('Home'), '*': createXmlRoute(buildUrlset()) });
    const declaredLines = createList(declaredCount, (index) => `Sitemap: ${site.origin}/s${index}.xml`);
    const childUrls = createList(childCount, (index) => `${site.origin}/c${index}.xml`);
    site.routes['/robots.txt'] = declaredLines.join('\n');
    site.routes['/s1.xml'] = createXmlRoute(buildSitemapIndex(...childUrls));
    assert.deepEqual((await runCrawl(site)).skipped, {});
    assert.equal(site.requests.filter(({ url }) => /\d\.xml/.test(url)).length, declaredCount + childCount);
  });
}

const datedFormats = {
  'a sitemap': [(url) => `<urlset><url><lastmod>2026-03-04</lastmod><loc>${url}</loc></url></urlset>`, '2026-03-04'],
  'a sitemap with an invalid date': [(url) => `<urlset><url><loc>${url}</loc><lastmod>soon 1</lastmod></url></urlset>`],
  RSS: [
    (url) =>
      `<rss><channel><link>/feed</link><image><url>/logo</url><link>/logo</link></image><item><link>${url}</link><pubDate>Wed, 04 Mar 2026 10:00:00 +0100</pubDate></item></channel></rss>`,
    '2026-03-04T09:00:00.000Z',
  ],
  Atom: [
    (url) =>
      `<feed><link href="/feed"/><entry><link rel="edit" href="/edit"/><link href="${url}"/><updated>2026-03-04T10:00:00Z</updated></entry></feed>`,
    '2026-03-04T10:00:00Z',
  ],
};
for (const [name, [buildXml, expectedLastmod]] of Object.entries(datedFormats)) {
  test(`the URLs and dates of ${name} are read`, async () => {
    await using site = await startSite({ '/': buildLinkPage('Home'), '/post': buildLinkPage('Post') });
    site.routes['/sitemap.xml'] = createXmlRoute(buildXml(`${site.origin}/post`));
    const { links } = await runMap(site);
    assert.deepEqual([listPaths(links), links[1].lastmod], [['/', '/post'], expectedLastmod]);
    assert.equal((await runCrawl(site)).completed, 2);
  });
}

const blockedSitemaps = {
  'Crawl-delay': { '/robots.txt': 'User-agent: *\nCrawl-delay: 600' },
  'a sitemap that never responds': { '/sitemap.xml': () => {} },
};
for (const [name, routes] of Object.entries(blockedSitemaps)) {
  test(`a map returns what it has at its timeout despite ${name}`, async () => {
    await using site = await startSite({ '/': buildLinkPage('Home', '/a'), '/a': buildLinkPage('A'), ...routes });
    const { links, complete } = await runMap(site, { timeout: 4 });
    assert.deepEqual([listPaths(links), complete, site.countRequests('/a')], [['/', '/a'], false, 0]);
  });
}
