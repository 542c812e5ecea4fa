import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { crawlJobSchema, mapJobSchema, scrapeJobSchema } from '../../src/tools/schemas.ts';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { buildArticleHtml } from '../support/site.ts';
import { deferResponse, buildLinkHtml, getPathnames, startFixtureSite, createToolsClient } from './fixture.ts';

const leafmill = await startLeafmill({ env: { LEAFMILL_HOUSE_MAX_PAGES: '20' } });
after(leafmill.close);

async function createToolUser(options) {
  const reader = await leafmill.createUser(options);
  return {
    ...createToolsClient(leafmill.origin, reader.key),
    reader,
    getSpentCredits: async () => (await reader.getAccount()).spent,
  };
}

test('web_crawl returns the completed job, charges the ledger, and can be polled', async () => {
  await using site = await startFixtureSite();
  const user = await createToolUser();
  const { status, body } = await user.runTool('web_crawl', { url: site.origin });
  assert.equal(status, 200);
  assert.deepEqual(crawlJobSchema.parse(body), body);
  assert.match(body.id, /^gen-[\dA-HJKMNP-TV-Z]{26}$/);
  assert.partialDeepStrictEqual(body, {
    object: 'tool.job',
    tool: 'web_crawl',
    status: 'completed',
    provider: 'leafmill',
  });
  assert.deepEqual(body.usage, { cost: 10, charged: 10, is_byok: false });
  assert.deepEqual(Object.keys(body.result), ['url', 'pages']);
  assert.deepEqual(Object.keys(body.result.pages[0]), ['url', 'title', 'content', 'truncated']);
  assert.equal(body.result.pages.length, 10);
  assert.deepEqual((await user.call('GET', `/jobs/${body.id}`)).body, body);
  assert.equal(await user.getSpentCredits(), 10);
  assert.equal((await (await createToolUser()).call('GET', `/jobs/${body.id}`)).status, 404);
});

test('a running job returns 202 and can be polled or canceled', async () => {
  await using site = await startFixtureSite();
  const releaseResponse = deferResponse(site, '/');
  const user = await createToolUser();
  const [crawlResponse, mapResponse] = [
    await user.startTool('web_crawl', { url: site.origin }),
    await user.startTool('web_map', { url: site.origin }),
  ];
  assert.equal(crawlResponse.status, 202);
  assert.equal(crawlResponse.headers.get('location'), `${leafmill.origin}/v1/tools/jobs/${crawlResponse.body.id}`);
  assert.partialDeepStrictEqual(crawlResponse.body, { status: 'running', completed_at: null, result: null });
  assert.equal((await user.call('DELETE', `/jobs/${mapResponse.body.id}`)).body.status, 'cancelled');
  releaseResponse();
  assert.equal((await user.waitForJob(crawlResponse.body.id)).body.result.pages.length, 10);
  assert.equal(await user.getSpentCredits(), 10);
});

test('a client disconnect before the job id is returned cancels the job', async () => {
  await using site = await startFixtureSite();
  deferResponse(site, '/');
  const user = await createToolUser();
  const abortController = new AbortController();
  const pendingCall = user.call(
    'POST',
    '/web_crawl',
    { arguments: { url: site.origin } },
    { signal: abortController.signal },
  );
  await waitUntil(() => site.countRequests('/'));
  abortController.abort();
  await assert.rejects(pendingCall);
  await waitUntil(
    async () => (await leafmill.store.jobs.countActiveJobs(user.reader.name)) === 0,
    'job cancellation',
    10_000,
  );
  assert.equal(await user.getSpentCredits(), 0);
});

test('failed pages cost no credits and are listed in notes, and a crawl with no successful page fails', async () => {
  await using site = await startFixtureSite({
    '/': buildArticleHtml('Mill', buildLinkHtml('/gone') + buildLinkHtml('/private') + buildLinkHtml('/wheel/paint')),
    '/robots.txt': { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /private' },
  });
  const user = await createToolUser();
  const { body } = await user.runTool('web_crawl', { url: site.origin });
  assert.equal(body.usage.charged, 2);
  assert.match(body.result.notes.join('\n'), /\/gone failed \(fetch_failed\).*\n.*robots\.txt kept 1 /);
  for (const tool of ['web_crawl', 'web_map']) {
    const blockedResponse = await user.runTool(tool, { url: `${site.origin}/private` });
    assert.partialDeepStrictEqual(blockedResponse.body, {
      status: 'failed',
      error: { code: 'blocked_by_robots' },
      usage: { charged: 0 },
    });
  }
  assert.equal((await user.runTool('web_scrape', { url: `${site.origin}/private` })).status, 403);
  const emptyResponse = await user.runTool('web_crawl', { url: site.origin, include_paths: ['^/nowhere'] });
  assert.match(emptyResponse.body.result.notes[0], /include_paths/);
});

test('a crawl that exhausts the balance returns partial results', async () => {
  await using site = await startFixtureSite();
  const user = await createToolUser({ credits: 3 });
  const { body } = await user.runTool('web_crawl', { url: site.origin });
  assert.partialDeepStrictEqual(body, { status: 'failed', error: { code: 'insufficient_credits' } });
  assert.equal(body.result.pages.length, 3);
  assert.equal((await user.runTool('web_crawl', { url: site.origin })).status, 402);
});

test('web_map lists URLs for one credit, and web_map and web_crawl apply the path patterns', async () => {
  await using site = await startFixtureSite();
  const user = await createToolUser();
  const rules = { url: site.origin, include_paths: ['^/wheel'], exclude_paths: ['paint'] };
  const { body } = await user.runTool('web_map', rules);
  assert.deepEqual(mapJobSchema.parse(body), body);
  assert.deepEqual(getPathnames(body.result.links), ['/wheel', '/wheel/bearings']);
  assert.equal(body.usage.charged, 1);
  assert.deepEqual(getPathnames((await user.runTool('web_crawl', rules)).body.result.pages), [
    '/wheel',
    '/wheel/bearings',
  ]);
  const { result } = (await user.runTool('web_map', { url: site.origin, max_urls: 3 })).body;
  assert.deepEqual([result.links.length, result.truncated], [3, true]);
});

test('web_scrape returns the remainder of a truncated page for 0 credits, even after the page changes', async () => {
  await using site = await startFixtureSite();
  const user = await createToolUser();
  const url = `${site.origin}/long`;
  const fullPageJob = (await user.runTool('web_scrape', { url })).body;
  assert.deepEqual(scrapeJobSchema.parse(fullPageJob), fullPageJob);
  let [page] = (await user.runTool('web_crawl', { url })).body.result.pages;
  assert.ok(page.truncated && page.content.length <= 5000 && page.content.endsWith('hill.\n\n'));
  site.routes['/long'] = buildArticleHtml('Rewritten');
  let text = page.content;
  while (page.truncated) {
    page = (await user.runTool('web_scrape', { url, offset: page.next_offset, max_chars: 3000 })).body.result;
    text += page.content;
  }
  assert.equal(text, fullPageJob.result.content);
  assert.equal(await user.getSpentCredits(), 2);

  const otherAccountJob = (await (await createToolUser()).runTool('web_scrape', { url, offset: 20 })).body;
  assert.deepEqual([otherAccountJob.result.title, otherAccountJob.usage.charged], ['Rewritten', 1]);
  assert.match(otherAccountJob.result.notes[0], /read anew/);
});

test('invalid calls are rejected with a specific message', async () => {
  await using site = await startFixtureSite();
  const user = await createToolUser();
  const url = site.origin;
  for (const [args, expectedMessage] of [
    [undefined, /^arguments is missing/],
    [{}, /arguments\.url is missing/],
    [{ url, max_pages: 101 }, /max_pages/],
    [{ url, max_pages: 21 }, /at most 20 .*provider key/],
    [{ url, include_paths: ['('] }, /not a valid regular expression/],
    [{ url, depth: 2 }, /Unknown parameter: depth/],
    [{ url: 'ftp://mill.test' }, /http:\/\//],
  ]) {
    const { status, body } = await user.runTool('web_crawl', args);
    assert.equal(status, 400);
    assert.match(body.error.message, expectedMessage);
  }
  assert.equal((await createToolsClient(leafmill.origin, 'wrong').runTool('web_scrape', { url })).status, 401);
  assert.equal((await user.runTool('web_translate', { url })).status, 404);
  const batch = await user.reader.runJob('batch', { urls: [url] });
  assert.equal((await user.call('GET', `/jobs/${batch.id}`)).status, 404);
});

test('instructions prioritize both links and sitemap URLs', async () => {
  await using site = await startFixtureSite();
  const user = await createToolUser();
  const getCrawledPaths = async (args) =>
    getPathnames((await user.runTool('web_crawl', { url: site.origin, ...args })).body.result.pages);
  const instructions = 'How are the bearings of the wheel greased?';
  assert.deepEqual(await getCrawledPaths({ instructions, max_pages: 3 }), ['/', '/wheel', '/wheel/bearings']);
  assert.ok(!(await getCrawledPaths({ max_pages: 3 })).includes('/wheel'));

  const sitemapEntries = [...Array(300).keys(), 'toll-prices'].map(
    (name) => `<url><loc>${site.origin}/p/${name}</loc></url>`,
  );
  site.routes['/sitemap.xml'] = {
    headers: { 'content-type': 'application/xml' },
    body: `<urlset>${sitemapEntries.join('')}</urlset>`,
  };
  site.routes['/p/toll-prices'] = buildArticleHtml('Tolls');
  assert.deepEqual(await getCrawledPaths({ instructions: 'the price of the toll', max_pages: 2 }), [
    '/',
    '/p/toll-prices',
  ]);
});
