import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { buildMapJobOptions, mapRequestSchema } from '../../src/gateway/reader/job-request.ts';
import { UrlCollector } from '../../src/jobs/handlers/url-collector.ts';
import { makePdf } from '../extract/pdf-maker.ts';
import { startLeafmill } from '../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../support/site.ts';
import { buildLinkPage, createList, createSessionId, listPaths } from './fixture.ts';

const leafmill = await startLeafmill();
const user = await leafmill.createUser();
after(() => leafmill.close());

const runCrawl = (site, params) => user.runJob('crawl', { url: site.origin, sitemap: 'skip', ...params });

const contentParameters = {
  session: (index) => `session=keynote-day${index}`,
  pk_id: (index) => `pk_id=${index}`,
  sid: (index) => `sid=2024story${index}`,
  'a random sid': () => `sid=${createSessionId()}`,
};
for (const [name, buildQuery] of Object.entries(contentParameters)) {
  test(`pages that are selected by ${name} are all read`, async () => {
    const paths = createList(8, (index) => `/talk?${buildQuery(index)}`);
    const routes = Object.fromEntries(paths.map((path, index) => [path, buildLinkPage(`Talk ${index}`)]));
    await using site = await startSite({ '/': buildLinkPage('Home', ...paths), ...routes });
    assert.partialDeepStrictEqual(await runCrawl(site), { completed: 9 });
  });
}

test('a session parameter is ignored once its variants have identical content', async () => {
  const buildPage = (path) => buildLinkPage(path, ...createList(10, (index) => `/t${index}?sid=${createSessionId()}`));
  await using site = await startSite({
    '/robots.txt': '',
    '*': (req, res) => res.end(buildPage(req.url.split('?')[0])),
  });
  assert.partialDeepStrictEqual(await runCrawl(site, { concurrency: 1 }), { completed: 11, credits: 11 });
  assert.equal(site.requests.filter(({ url }) => url.startsWith('/t')).length, 30);
});

// A map job would make this depend on the duration limit of its crawl.
test("a map's collector drops the session variants of a known page", () => {
  const root = new URL('https://example.com/');
  const { plan } = buildMapJobOptions(mapRequestSchema.parse({ url: root.href }));
  const collector = new UrlCollector(plan, root, false);
  const buildPage = (url) => {
    const links = createList(10, (index) => ({ url: `${root.href}t${index}?sid=${createSessionId()}`, text: 'On' }));
    return { finalUrl: url.href, content: { title: url.pathname, markdown: url.pathname, links } };
  };
  collector.addUrl(root, 0);
  collector.addPageLinks(buildPage(root), 1);
  for (const { url, key, depth } of collector.crawlQueue) collector.addPageLinks(buildPage(url), depth + 1, key);
  assert.deepEqual([collector.links.length, collector.isIncomplete], [11, false]);
});

const datedFigures = {
  'a table': (day) =>
    `<table><tr><th>High</th><th>Low</th></tr><tr><td>${40 + day}</td><td>${30 - day}</td></tr></table>`,
  'a sentence': (day) => `<p>The gauge read ${60 + day} mm on ${day} March 2026.</p>`,
};
for (const [name, buildFigures] of Object.entries(datedFigures)) {
  test(`daily pages that differ only in the figures of ${name} are all read`, async () => {
    const getPath = (day) => `/weather/2026-03-${String(day).padStart(2, '0')}`;
    const buildPage = (day) =>
      buildArticleHtml(`March ${day}`, `${buildFigures(day)}<a href="${getPath((day % 12) + 1)}">Next</a>`);
    const routes = Object.fromEntries(createList(12, (day) => [getPath(day), buildPage(day)]));
    await using site = await startSite({ '/': buildLinkPage('Home', getPath(1)), ...routes });
    assert.partialDeepStrictEqual(await runCrawl(site), { completed: 13 });
  });
}

test('the day grids of an empty calendar are a trap', async () => {
  await using site = await startSite({
    '/': buildLinkPage('Home', '/cal?month=1'),
    '/cal': (req, res) => {
      const month = Number(req.url.split('=')[1]);
      const days = createList(28 + (month % 4), (day) => `<td>${day}</td>`).join('');
      res.end(buildArticleHtml('Events', `<table><tr>${days}</tr></table><a href="?month=${month + 1}">Next</a>`));
    },
  });
  assert.partialDeepStrictEqual(await runCrawl(site), { completed: 3, skipped: { trap: 1 } });
});

const endlessListings = {
  'a path': [(page) => `/page/${page}`, () => '<h1>Blog</h1><p>No posts found.</p>'],
  'a query, with the number in the heading': [
    (page) => `/list?page=${page}`,
    (page) => `<h1>Seite ${page}</h1><p>Keine Beiträge.</p>`,
  ],
  'an offset, with a result range': [
    (page) => `/list?start=${page}`,
    (page) => `<p>Nothing here. Showing ${page * 10 + 1} to ${page * 10 + 10} of 30 results.</p>`,
  ],
};
for (const [name, [getPath, buildEmptyBody]] of Object.entries(endlessListings)) {
  test(`a crawl ends after the last page of an endless listing that is numbered in ${name}`, async () => {
    await using site = await startSite({
      '/robots.txt': '',
      '*': (req, res) => {
        const page = Number(/\d+/.exec(req.url)?.[0] ?? 1);
        if (page <= 3) return res.end(buildLinkPage(`Posts ${page}`, getPath(page + 1)));
        res.end(
          `<title>Blog ${page}</title><main>${buildEmptyBody(page)}<a href="${getPath(page + 1)}">Older</a></main>`,
        );
      },
    });
    assert.partialDeepStrictEqual(await runCrawl(site, { render: 'never' }), { credits: 5, skipped: { trap: 1 } });
  });
}

test('a crawl ends after the empty pages of a listing whose URLs have a bare number', async () => {
  await using site = await startSite({
    '/robots.txt': '',
    '/': buildLinkPage('Home', '/blog/1'),
    '*': (req, res) => {
      const page = Number(/\d+/.exec(req.url)[0]);
      res.end(`<main><h1>Blog, page ${page}</h1><p>No posts found.</p><a href="/blog/${page + 1}">Older</a></main>`);
    },
  });
  assert.partialDeepStrictEqual(await runCrawl(site, { render: 'never' }), { credits: 4, skipped: { trap: 1 } });
});

const shortPages = {
  image: (page) => `<p>No caption.</p><img src="/scans/${page}.png" alt="Scan">`,
  number: (page) => `<p>Plate ${page} of the atlas.</p>`,
};
for (const [name, buildBody] of Object.entries(shortPages)) {
  test(`short numbered pages that differ only in their ${name} are all read`, async () => {
    const buildPage = (page) => `<main>${buildBody(page)}<a href="/page/${(page % 6) + 1}">Next</a></main>`;
    const routes = Object.fromEntries(createList(6, (page) => [`/page/${page}`, buildPage(page)]));
    await using site = await startSite({ '/': buildLinkPage('Home', '/page/1'), ...routes });
    assert.equal((await runCrawl(site, { render: 'never' })).completed, 7);
  });
}

const logoutLinks = {
  'its label': ['/session/end', 'Log out (ada)'],
  'a label that names the account': ['/end', "Sign out of Ada's account"],
  'its path': ['/users/sign_out', 'Leave'],
  'its query': ['/index.php?action=logout', 'Leave'],
  'a German label': ['/ende', 'Abmelden'],
};
for (const [name, [path, label]] of Object.entries(logoutLinks)) {
  test(`a logout link that is identified by ${name} is followed only without credentials`, async () => {
    await using site = await startSite({
      '/': buildArticleHtml('Home', `<a href="${path}">${label}</a> <a href="/how-to-log-out">How to log out</a>`),
      '/how-to-log-out': buildLinkPage('Help', path),
      [path]: buildLinkPage('Goodbye'),
    });
    const headers = { cookie: 'id=1' };
    assert.partialDeepStrictEqual(await runCrawl(site, { headers }), { completed: 2, skipped: { logout: 1 } });
    const [map] = (await user.runJob('map', { url: site.origin, headers })).results;
    assert.deepEqual([map.skipped, site.countRequests(path)], [{ logout: 1 }, 0]);
    assert.equal((await runCrawl(site)).completed, 3);
  });
}

test('a crawl stops at the limit of pages that match no keep selector', async () => {
  await using site = await startSite({
    '/robots.txt': '',
    '*': (req, res) => res.end(buildLinkPage(req.url, ...createList(2, () => `/${createSessionId()}`))),
  });
  const job = await runCrawl(site, { max_pages: 1, keep: ['.missing'] });
  assert.partialDeepStrictEqual(job, {
    status: 'failed',
    reason: 'skip_limit',
    credits: 0,
    skipped: { no_match: 510 },
  });
});

test('a crawl stops at the limit of duplicates', async () => {
  await using site = await startSite({ '/': buildLinkPage('Home', ...createList(600, (index) => `/?v=${index}`)) });
  const job = await runCrawl(site, { max_pages: 2 });
  assert.partialDeepStrictEqual(job, { reason: 'skip_limit', credits: 1, skipped: { duplicate: 520 }, not_read: 80 });
});

for (const prefix of ['#/paths/', '#!/operation/']) {
  test(`hash routes such as ${prefix}1 that all show the same content are one page`, async () => {
    await using site = await startSite({ '/': buildLinkPage('API', ...createList(5, (index) => prefix + index)) });
    const job = await runCrawl(site, { render: 'never' });
    assert.partialDeepStrictEqual(job, { completed: 1, credits: 1, skipped: { duplicate: 5 } });
  });
}

test('a failed page names the page that linked to it', async () => {
  await using site = await startSite({ '/': buildLinkPage('Home', '/a'), '/a': buildLinkPage('A', '/gone') });
  const { results } = await runCrawl(site);
  assert.partialDeepStrictEqual(
    results.find(({ error }) => error),
    { url: `${site.origin}/gone`, linked_from: `${site.origin}/a` },
  );
});

test('links to documents are followed and links to images are not', async () => {
  const documentPaths = ['/a.epub', '/a.ods', '/a.odt', '/a.pptx', '/a.xlsx'];
  await using site = await startSite({ '/': buildLinkPage('Home', ...documentPaths, '/a.png', '/a.tiff') });
  const job = await runCrawl(site);
  assert.deepEqual([listPaths(job.results), job.skipped], [['/', ...documentPaths], { not_a_page: 2 }]);
  const [map] = (await user.runJob('map', { url: site.origin })).results;
  assert.deepEqual([listPaths(map.links), site.countRequests('/a.xlsx')], [['/', ...documentPaths], 1]);
});

test('a job counts its pages that have a warning', async () => {
  let objectId;
  const body = await makePdf([(pdf) => pdf.text('Rye.'), (pdf) => (objectId = pdf.page.dictionary.id)]);
  // Damage the second page.
  const offset = body.indexOf('<<', body.indexOf(`\n${objectId} 0 obj`));
  body.fill(' ', offset, body.indexOf('endobj', offset)).write('null', offset);
  await using site = await startSite({ '/': buildLinkPage('Home', '/a.pdf'), '/a.pdf': { body, headers: {} } });
  assert.partialDeepStrictEqual(await runCrawl(site), { completed: 2, with_warnings: 1 });
});
