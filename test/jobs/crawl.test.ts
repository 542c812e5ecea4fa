import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { startLeafmill } from '../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../support/site.ts';
import { buildLinkPage, buildUrlset, createSessionId, createXmlRoute } from './fixture.ts';

const leafmill = await startLeafmill();
const user = await leafmill.createUser();
after(() => leafmill.close());

const createRedirectRoute = (location) => ({ status: 302, headers: { location } });

async function runCrawl(site, path, params) {
  const job = await user.runJob('crawl', { url: site.origin + path, ...params });
  return {
    ...job,
    paths: job.results.map((result) => (result.final_url ?? result.url).slice(site.origin.length)).sort(),
  };
}

test('the scope is the directory of the start URL after redirects', async () => {
  await using site = await startSite({
    '/old': createRedirectRoute('/docs/start.html'),
    '/docs/start.html': buildLinkPage(
      'Start',
      'a',
      '/docs-old/b',
      '/blog',
      'https://elsewhere.example/',
      'logo.png',
      'away',
    ),
    '/docs/a': buildLinkPage('A'),
    '/docs/away': createRedirectRoute('/blog/post'),
    '/blog/post': buildLinkPage('Post'),
  });
  const job = await runCrawl(site, '/old');
  assert.deepEqual(job.paths, ['/docs/a', '/docs/start.html']);
  assert.deepEqual([job.skipped, job.credits], [{ out_of_scope: 4, not_a_page: 1 }, 2]);
});

test('an extensionless start path is scoped as a directory, with or without a redirect to a page in it', async () => {
  await using site = await startSite({
    '/docs': buildLinkPage('Docs', '/docs/a', '/pricing'),
    '/guide': createRedirectRoute('/guide/intro'),
    '/guide/intro': buildLinkPage('Intro', 'next', '/pricing'),
    '*': (req, res) => res.end(buildLinkPage(req.url)),
  });
  assert.deepEqual((await runCrawl(site, '/docs')).paths, ['/docs', '/docs/a']);
  assert.deepEqual((await runCrawl(site, '/guide')).paths, ['/guide/intro', '/guide/next']);
});

test('a page is charged once regardless of how many URLs resolve to it', async () => {
  const homeHtml = buildLinkPage(
    'Home',
    'a',
    'a#top',
    'a?utm_source=x',
    '%61',
    'b',
    'c',
    'index.html',
    'q?x=1&y=2',
    'q?y=2&x=1',
    'q?x=2',
  );
  await using site = await startSite({
    '/': homeHtml,
    '/index.html': homeHtml,
    '/a': buildLinkPage('A'),
    '/b': createRedirectRoute('/a'),
    '/c': createRedirectRoute('/a'),
    '/q': (req, res) => res.end(buildLinkPage(req.url.includes('x=1') ? 'One' : 'Two')),
  });
  const job = await runCrawl(site, '/');
  assert.deepEqual(job.paths, ['/', '/a', '/q?x=1&y=2', '/q?x=2']);
  assert.deepEqual([job.credits, job.skipped], [4, { duplicate: 3 }]);
});

test('path patterns, max_depth and max_pages limit a crawl', async () => {
  await using site = await startSite({
    '/sitemap.xml': { status: 404 },
    '*': (req, res) =>
      res.end(
        buildLinkPage(req.url, ...['a', 'b'].map((name) => `${req.url.replace(/\/$/, '')}/${name}${req.url.length}`)),
      ),
  });
  assert.deepEqual((await runCrawl(site, '/', { max_depth: 1 })).paths, ['/', '/a1', '/b1']);
  const filteredJob = await runCrawl(site, '/', { max_depth: 2, include_paths: ['^/a'], exclude_paths: ['b\\d$'] });
  assert.deepEqual([filteredJob.paths, filteredJob.credits], [['/a1', '/a1/a3'], 2]);
  const limitedJob = await runCrawl(site, '/', { max_pages: 7 });
  assert.deepEqual([limitedJob.total, limitedJob.results.length, limitedJob.skipped.page_limit], [7, 7, 8]);
});

test('a pattern with catastrophic backtracking does not block the crawl', async () => {
  await using site = await startSite({ '/': buildLinkPage('Home', `${'a'.repeat(200)}!`) });
  assert.equal((await runCrawl(site, '/', { include_paths: ['^/(a+)+$', '^/$'] })).skipped.excluded, 1);
});

test('sitemaps in every format are discovered from robots.txt and the root, and filtered by scope', async () => {
  await using site = await startSite({ '*': (req, res) => res.end(buildLinkPage(req.url)) });
  const toSiteUrl = (path) => site.origin + path;
  Object.assign(site.routes, {
    '/robots.txt': `Sitemap: ${toSiteUrl('/index.xml')}`,
    '/index.xml': createXmlRoute(
      `\n<sitemapindex>${['/1.xml.gz', '/2.txt', '/index.xml'].map((path) => `<sitemap><loc>${toSiteUrl(path)}</loc></sitemap>`).join('')}</sitemapindex>`,
    ),
    '/1.xml.gz': {
      body: gzipSync(buildUrlset(`\n  <![CDATA[${toSiteUrl('/docs/zipped')}]]>\n`, toSiteUrl('/blog/x'))),
    },
    '/2.txt': `\uFEFF${toSiteUrl('/docs/plain')}\r\n`,
    '/sitemap.xml': createXmlRoute(
      buildUrlset(
        `${toSiteUrl('/docs/root?a=1&amp;b=2')}</loc><image:image><image:loc>${toSiteUrl('/docs/photo')}</image:loc></image:image><loc>`,
      ),
    ),
  });
  const expectedPaths = ['/docs/', '/docs/plain', '/docs/root?a=1&b=2', '/docs/zipped'];
  assert.partialDeepStrictEqual(await runCrawl(site, '/docs/'), { paths: expectedPaths, total: 4, credits: 4 });
  assert.deepEqual((await runCrawl(site, '/docs/', { sitemap: 'skip' })).paths, ['/docs/']);

  const { results, credits } = await user.runJob('map', { url: toSiteUrl('/docs/') });
  assert.deepEqual(
    [results[0].links.map(({ url }) => url).sort(), results[0].complete, credits],
    [expectedPaths.map(toSiteUrl), true, 1],
  );
});

test('a map of a site without a sitemap follows links and costs 1 credit', async () => {
  await using site = await startSite({
    '/': buildLinkPage('Home', 'a'),
    '/a': buildLinkPage('A', 'b', '/'),
    '/b': buildLinkPage('B'),
  });
  const { results, credits } = await user.runJob('map', { url: site.origin });
  assert.deepEqual([results[0].links.map(({ url }) => new URL(url).pathname), credits], [['/', '/a', '/b'], 1]);
  assert.equal((await user.runJob('map', { url: site.origin, max_urls: 2 })).results[0].complete, false);
});

test('a disallowed link is skipped, and a broken link fails without a charge', async () => {
  await using site = await startSite({
    '/robots.txt': 'User-agent: *\nDisallow: /cellar',
    '/': buildLinkPage('Home', 'cellar', 'gone'),
  });
  const job = await runCrawl(site, '/');
  assert.partialDeepStrictEqual(job, {
    paths: ['/', '/gone'],
    completed: 1,
    failed: 1,
    credits: 1,
    skipped: { robots: 1 },
  });
  assert.equal(site.countRequests('/cellar'), 0);
});

const formatMonth = (index) => `${Math.floor(index / 12)}/${String((index % 12) + 1).padStart(2, '0')}`;
function parseMonthIndex(url) {
  const [, year, monthNumber] = /(\d+)\/(\d+)/.exec(url);
  return year * 12 + (monthNumber - 1);
}
const traps = {
  'a calendar': [
    '/events/2027/01',
    (url) =>
      buildLinkPage(
        `${new Date(`${formatMonth(parseMonthIndex(url))}/01`).toDateString()}`,
        `/events/${formatMonth(parseMonthIndex(url) + 1)}`,
        `/events/${formatMonth(parseMonthIndex(url) - 1)}`,
      ),
  ],
  'a calendar in the query': [
    '/c?year=2027&month=1',
    (url) => buildLinkPage(url, `?year=2027&month=${Number(url.split('=')[2]) + 1}`),
  ],
  'a well-known session id': [
    '/a',
    (url) => buildLinkPage(url, `/a?PHPSESSID=${createSessionId()}`, `/b;jsessionid=${createSessionId()}`),
  ],
  'a session id of any name': [
    '/a',
    (url) => buildLinkPage(url.slice(0, 2), `/a?visit=${createSessionId()}`, `/b?visit=${createSessionId()}`),
  ],
  'a session id in the path': [
    '/a',
    () => buildLinkPage('Page', `/s/${createSessionId()}/a`, `/s/${createSessionId()}/b`),
  ],
  'a relative link to itself': ['/x/', (url) => buildLinkPage(url, 'x/')],
};
for (const [name, [startPath, buildPage]] of Object.entries(traps)) {
  test(`a crawl terminates on ${name}`, async () => {
    await using site = await startSite({ '/robots.txt': '', '*': (req, res) => res.end(buildPage(req.url)) });
    const job = await runCrawl(site, startPath, { whole_host: true, sitemap: 'skip', max_pages: 500 });
    assert.ok(job.completed >= 2 && site.requests.length < 15, job.paths.join(' '));
  });
}

test('a dated archive with distinct text on each page is not a crawler trap', async () => {
  const encodeAsLetters = (index) =>
    index.toString(26).replace(/./g, (digit) => String.fromCharCode(97 + parseInt(digit, 26)));
  const buildPage = (index) =>
    buildLinkPage(`Harvest ${encodeAsLetters(index)}`, ...(index > 2020 * 12 ? [`/${formatMonth(index - 1)}`] : []));
  await using site = await startSite({
    '/robots.txt': '',
    '*': (req, res) => res.end(buildPage(parseMonthIndex(req.url))),
  });
  assert.equal((await runCrawl(site, '/2023/01', { whole_host: true, sitemap: 'skip' })).completed, 37);
});

test('duplicates of a page at broken relative links are not charged, and their links are not followed', async () => {
  await using site = await startSite({ '/robots.txt': '', '*': buildLinkPage('Home', 'about/', 'news/') });
  assert.partialDeepStrictEqual(await runCrawl(site, '/', { sitemap: 'skip' }), {
    paths: ['/'],
    credits: 1,
    skipped: { trap: 2 },
  });
});

const nearDuplicateCases = {
  'their images': [(index) => `/strip?id=${index}`, (index) => `<img src="/${index}.png" alt="Strip">`],
  'their numbers, under dated URLs': [(index) => `/rates/2026-12-1${index}`, (index) => `<p>Rye: 1.0${index}</p>`],
  'section numbers that look like dates': [(index) => `/law/1201.${index + 1}`, (index) => `<p>Section ${index}</p>`],
  'names that look like scripts': [(index) => `/wiki/Node${index}.js`, (index) => `<p>Library ${index}</p>`],
};
for (const [name, [getPath, buildBody]] of Object.entries(nearDuplicateCases)) {
  test(`pages that differ only in ${name} are all read`, async () => {
    const buildPage = (index) =>
      buildArticleHtml(
        'Same',
        `${buildBody(index)}<a href="${getPath((index + 1) % 5)}">Next</a><a href="/a.js">Code</a>`,
      );
    const routes = Object.fromEntries([0, 1, 2, 3, 4].map((index) => [getPath(index), buildPage(index)]));
    await using site = await startSite({
      ...routes,
      '/a.js': { headers: { 'content-type': 'text/javascript' }, body: 'let a;' },
    });
    assert.partialDeepStrictEqual(await runCrawl(site, getPath(0), { whole_host: true }), {
      completed: 5,
      skipped: { not_a_page: 1 },
    });
  });
}

test('a page that matches no keep selector is not charged, and its links are followed', async () => {
  await using site = await startSite({
    '/': buildLinkPage('Index', 'post'),
    '/post': buildArticleHtml('Post', '<p class="post">Rye</p>'),
  });
  const job = await runCrawl(site, '/', { keep: ['.post'] });
  assert.partialDeepStrictEqual(job, { results: [{ content: 'Rye' }], credits: 1, skipped: { no_match: 1 } });
});

test('a failed sitemap is counted in skipped, and the map is reported as incomplete', async () => {
  await using site = await startSite({ '/': buildLinkPage('Home'), '/sitemap.xml': { status: 500 } });
  const [job, map] = await Promise.all([runCrawl(site, '/'), user.runJob('map', { url: site.origin })]);
  assert.deepEqual([job.skipped, map.results[0].complete], [{ sitemap_failed: 1 }, false]);
});
