import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { startLeafmill } from '../support/leafmill.ts';
import { startMockLlm } from '../support/mock-llm.ts';
import { buildSearxngResult, startMockSearxng } from '../support/mock-searxng.ts';
import { buildArticleHtml, sampleText, startSite } from '../support/site.ts';

const searxng = await startMockSearxng();
const llm = await startMockLlm();
const leafmill = await startLeafmill({ env: { ...searxng.env, ...llm.env } });
const site = await startSite({
  '/robots.txt': { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /private' },
  '/mill': buildArticleHtml('Mill'),
  '/long': buildArticleHtml('Long', `${`<p>${sampleText}</p>`.repeat(40)}<h2>Tolls</h2><p>The toll is 7 pence.</p>`),
  '/large': { headers: { 'content-type': 'text/plain' }, body: 'Rye and oats. '.repeat(400_000) },
  '/unanswered': () => {},
});
after(() => Promise.all([leafmill.close(), site.close(), searxng.close(), llm.close()]));

const buildUrls = (...paths) => paths.map((path) => `${site.origin}/${path}`);
const sendSearch = (user, params) => user.call('POST', '/search', { query: 'toll', ...params });
const getBalance = async (user) => (await user.getAccount()).credits;

async function connectMcpClient(origin, key) {
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', origin), { requestInit }));
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

test('a search costs 1 credit, passes its filters on, and reads no page', async () => {
  const user = await leafmill.createUser({ credits: 10 });
  const [url] = buildUrls('unread');
  searxng.setHandler(() => [buildSearxngResult(url, { publishedDate: '2026-05-01T00:00:00' })]);
  const { body } = await user.call(
    'GET',
    '/search?query=rye+%26+oats&limit=1&category=news&language=de&time_range=week',
  );
  const texts = { title: 'Title of /unread', description: 'Snippet of /unread' };
  assert.deepEqual(body.results, [{ position: 1, url, ...texts, published: '2026-05-01T00:00:00' }]);
  assert.deepEqual(searxng.calls, [
    { q: 'rye & oats', format: 'json', categories: 'news', pageno: '1', language: 'de', time_range: 'week' },
  ]);
  assert.deepEqual([body.credits, await getBalance(user), site.countRequests('/unread')], [1, 9, 0]);
});

test('metrics count a search as a search, and only the results that it reads as pages', async () => {
  await using service = await startLeafmill({ env: searxng.env });
  searxng.setHandler(() => buildUrls('mill'));
  await sendSearch(await service.createUser(), { limit: 1, read: {} });
  const metrics = await (await fetch(`${service.origin}/metrics`)).text();
  assert.deepEqual(metrics.match(/^leafmill_(?:pages|searches|credits)_total\S* [1-9].*/gm), [
    'leafmill_pages_total{kind="single",outcome="ok"} 1',
    'leafmill_searches_total{outcome="ok"} 1',
    'leafmill_credits_total 2',
  ]);
});

test('result pages are requested until the limit, or until one has no new URL', async () => {
  const user = await leafmill.createUser();
  const pages = [buildUrls('a', 'b'), buildUrls('b', 'c'), buildUrls('d', 'e')];
  for (const [limit, expectedPaths, expectedCallCount] of [
    [3, 'abc', 2],
    [50, 'abcde', 4],
  ]) {
    searxng.setHandler(({ pageno }) => pages[pageno - 1] ?? pages[0]);
    const { body } = await sendSearch(user, { limit });
    assert.deepEqual([body.results.map(({ url }) => url.at(-1)).join(''), body.credits], [expectedPaths, 1]);
    assert.equal(searxng.calls.length, expectedCallCount);
  }
});

test('a failure of a later page gives the earlier results with a warning', async () => {
  searxng.setHandler(({ pageno }) => (pageno === '1' ? buildUrls('a') : { status: 500 }));
  const { body } = await sendSearch(await leafmill.createUser());
  assert.equal(body.results.length, 1);
  assert.match(body.warnings[0], /page 2 is missing.*HTTP 500/);
});

test('results are filtered by scheme and domain, and SearXNG commands are quoted', async () => {
  const hosts = ['mill.test', 'www.mill.test', 'old.mill.test', 'windmill.test', 'user:pass@mill.test'];
  searxng.setHandler(() => [...hosts.map((host) => `https://${host}/`), 'magnet:?xt=1', { url: null }]);
  const filters = { include_domains: ['Mill.test'], exclude_domains: ['old.mill.test'] };
  const { body } = await sendSearch(await leafmill.createUser(), {
    query: '!!g css !important :de a:b <3',
    ...filters,
  });
  assert.deepEqual(
    body.results.map(({ url }) => url),
    ['https://mill.test/', 'https://www.mill.test/'],
  );
  assert.equal(searxng.calls[0].q, '"!!g" css "!important" ":de" a:b "<3" site:mill.test -site:old.mill.test');
});

test('no result is a success, and a 429 is retried', async () => {
  searxng.setHandler(() => (searxng.calls.length === 1 ? { status: 429, headers: { 'retry-after': '0' } } : []));
  const { body } = await sendSearch(await leafmill.createUser());
  assert.deepEqual([body.results, body.credits, searxng.calls.length], [[], 1, 2]);
});

test('errors of SearXNG are free, and do not reveal its URL', async () => {
  const user = await leafmill.createUser({ credits: 10 });
  for (const [response, expectedMessage] of [
    [{ status: 403 }, /Add json to search\.formats/],
    [{ status: 429, headers: { 'retry-after': '0' } }, /HTTP 429/],
    [{ status: 200, body: '<html>' }, /not a SearXNG result page/],
    [{ results: [], unresponsive_engines: [['brave', 'too many requests']] }, /1 of its engines failed/],
  ]) {
    searxng.setHandler(() => response);
    const { status, body } = await sendSearch(user);
    assert.deepEqual([status, body.error.code], [502, 'search_failed']);
    assert.match(body.error.message, expectedMessage);
    assert.doesNotMatch(body.error.message, /127\.0/);
  }
  assert.equal(await getBalance(user), 10);
});

test('read charges each page, obeys robots.txt and waits for account slots', async () => {
  const user = await leafmill.createUser({ credits: 10, concurrency: 1 });
  searxng.setHandler(() => buildUrls('mill', 'private', 'gone', 'long'));
  const { body } = await sendSearch(user, { read: { summary: true } });
  assert.deepEqual(
    body.results.map(({ page, error }) => page?.summary ?? error.code),
    ['Summary of Mill.', 'blocked_by_robots', 'fetch_failed', 'Summary of Long.'],
  );
  assert.deepEqual([body.credits, await getBalance(user), site.countRequests('/private')], [3, 7, 0]);
});

test('no read starts after the pages have reached the size limit of a response', async () => {
  searxng.setHandler(() => buildUrls(...Array.from({ length: 10 }, (_, index) => `large?${index}`)));
  const user = await leafmill.createUser({ concurrency: 1 });
  const { body } = await sendSearch(user, { timeout: 300, read: { max_chars: 10, timeout: 60 } });
  assert.match(body.results[9].error.message, /exceed 10000000 characters/);
  assert.equal(body.credits, 1 + body.results.filter(({ page }) => page).length);
});

test('a page that exceeds the timeout of the search fails free of charge', async () => {
  searxng.setHandler(() => buildUrls('unanswered'));
  const user = await leafmill.createUser({ credits: 10 });
  const { body } = await sendSearch(user, { limit: 1, timeout: 2, read: {} });
  // On a loaded machine, the search itself can exceed the timeout.
  assert.equal((body.error ?? body.results[0].error).code, 'fetch_timeout');
  assert.equal(await getBalance(user), body.error ? 10 : 9);
});

test('the address guard applies to results, but not to SearXNG', async () => {
  await using service = await startLeafmill({ env: { ...searxng.env, LEAFMILL_ALLOW_NETWORKS: '' } });
  searxng.setHandler(() => buildUrls('guarded'));
  const { body } = await sendSearch(await service.createUser(), { read: {} });
  assert.deepEqual([body.results[0].error.code, body.credits, site.countRequests('/guarded')], ['invalid_url', 1, 0]);
});

test('an account without credits cannot search', async () => {
  searxng.setHandler(() => []);
  const { status } = await sendSearch(await leafmill.createUser({ credits: 0 }));
  assert.deepEqual([status, searxng.calls], [402, []]);
});

test('web_search returns passages and notes, and web_scrape returns json', async () => {
  await using mcp = await connectMcpClient(leafmill.origin, (await leafmill.createUser()).key);
  const callTool = async (name, args) => (await mcp.callTool({ name, arguments: args })).content[0].text;
  searxng.setHandler(() => buildUrls('long', 'private'));
  const text = await callTool('web_search', { query: 'toll', read_pages: true });
  assert.match(text, /7 pence.*Snippet of \/private.*blocked_by_robots/s);
  assert.ok(text.length < 2000);
  const [url] = buildUrls('mill');
  assert.match(await callTool('web_scrape', { url, json: { prompt: 'The title.' } }), /\n\n\{"title":"Mill"\}$/);
});

test('without the settings, search gives a 400 and the tools omit it and json', async () => {
  await using service = await startLeafmill();
  const user = await service.createUser();
  const { status, body } = await sendSearch(user);
  assert.equal(status, 400);
  assert.match(body.error.message, /LEAFMILL_SEARXNG_URL/);
  await using mcp = await connectMcpClient(service.origin, user.key);
  const { tools } = await mcp.listTools();
  assert.deepEqual(
    tools.map(({ name }) => name),
    ['web_scrape', 'web_map', 'web_crawl'],
  );
  assert.equal(tools[0].inputSchema.properties.json, undefined);
});
