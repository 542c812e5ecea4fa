import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { after, test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { startLeafmill } from '../support/leafmill.ts';
import { runCli } from '../support/processes.ts';
import { buildAppShellHtml, buildArticleHtml, sampleText, startSite } from '../support/site.ts';
import { createToolsClient } from '../tools/fixture.ts';
import { createClients } from './firecrawl/fixture.ts';

const settingNames = Array.from({ length: 60 }, (_, index) => `wheel_setting_${index}`).with(45, 'sluice_gate_delay');
const definitions = settingNames.map(
  (name, index) =>
    `<dt id="${name}">${name}</dt><dd><p>${sampleText} The sluice gate is not involved. It defaults to ${index + 100} seconds.</p></dd>`,
);
const productBody = `
  <script type="application/ld+json">[{"@type": "Product", "name": "Rye\nflour"}]</script>
  <script type="application/ld+json">{broken</script>
  <div itemscope itemtype="https://schema.org/Product" itemref="maker">
    <h2 itemprop="name">Rye flour</h2>
    <p itemprop="offers" itemscope><span class="price" itemprop="price" content="4.50">€4.50<script>x()</script></span></p>
  </div>
  <p id="maker" itemprop="brand">East Mill</p>
  <template><li class="size">Placeholder</li></template>
  <ul><li class="size"><a href="/1kg">1 kg</a></li><li class="size"><a href="/5kg">5 kg</a></li></ul>
  <table><tr><th>Grain</th><th>Use</th></tr><tr><td><b>Rye</b></td><td>Bread | <a href="/beer">beer</a></td></tr><tr><td>Oats</td><td></td></tr></table>`;

const site = await startSite({
  '/': buildArticleHtml('Home', '<a href="manual">Settings manual</a> <a href="product">Rye flour</a>'),
  '/manual': buildArticleHtml(
    'Manual',
    `<h2 id="settings">Settings</h2><dl>${definitions.join('')}</dl><h2 id="end">End</h2><p>Done.</p>`,
  ),
  '/product': buildArticleHtml('Product', productBody),
  '/late': buildArticleHtml(
    'Late',
    `<p>${sampleText.repeat(8)}</p><script>document.querySelector('article').append(Object.assign(document.createElement('b'), { textContent: 6 * 7 }))</script>`,
  ),
  '/app': buildAppShellHtml(`app.innerHTML = '<h1 id="a">App</h1><p>${sampleText}</p>'`),
});
const leafmill = await startLeafmill({ browser: true });
after(() => Promise.all([site.close(), leafmill.close()]));
const user = await leafmill.createUser();
const tools = createToolsClient(leafmill.origin, user.key);
const manualUrl = `${site.origin}/manual`;
const productUrl = `${site.origin}/product`;
const query = 'default value of sluice_gate_delay';

test('a result has the hash of its whole Markdown, and the time of its fetch', async () => {
  const startedAt = Date.now();
  const { body } = await user.read(manualUrl);
  assert.equal(body.content_hash, hash('sha256', body.content));
  assert.ok(Date.parse(body.fetched_at) >= startedAt);
  assert.equal((await user.read(manualUrl, { max_chars: 10 })).body.content_hash, body.content_hash);
});

test('chunks cite real anchors, in a read, a rendered page, a job and an upload', async () => {
  const { body } = await user.read(manualUrl, { extras: 'chunks', chunk_tokens: 200 });
  assert.equal(body.chunks.map(({ start, end }) => body.content.slice(start, end)).join(''), body.content);
  assert.partialDeepStrictEqual(body.chunks.at(-1), {
    index: body.chunks.length - 1,
    heading_path: ['Manual', 'End'],
    url: `${manualUrl}#end`,
  });
  assert.ok(body.chunks.every((chunk) => chunk.token_count <= 200));
  assert.equal(
    (await user.read(`${site.origin}/app`, { extras: 'chunks' })).body.chunks[0].url,
    `${site.origin}/app#a`,
  );
  const job = await user.runJob('batch', { urls: [manualUrl], extras: ['chunks'], chunk_tokens: 200 });
  assert.deepEqual(job.results[0].chunks, body.chunks);
  const upload = await fetch(`${leafmill.origin}/api/v1/parse?extras=chunks`, {
    method: 'POST',
    headers: { authorization: `Bearer ${user.key}` },
    body: '# A\n\nOne.\n\n# B\n\nTwo.',
  });
  assert.deepEqual(
    (await upload.json()).chunks.map((chunk) => chunk.heading_path),
    [['A'], ['B']],
  );
});

test('query returns the matching definition under its heading path, within max_chars', async () => {
  for (const maxChars of [100, 600, 3000]) {
    const { body } = await user.read(manualUrl, { query, max_chars: maxChars });
    assert.ok(body.content.length <= maxChars, body.content);
    assert.partialDeepStrictEqual(body, { passages: true, truncated: true, next_offset: null });
    if (maxChars > 100)
      assert.match(
        body.content,
        /\[…\]\n\n\*\*\[Manual > Settings\]\(#sluice_gate_delay\)\*\*\n\n.*\n\n.*145 seconds\.\n[^]*\[…\]$/,
      );
  }
  assert.equal((await user.read(productUrl, { query })).body.passages, undefined);
  assert.match((await user.read(manualUrl, { query, offset: 5 })).body.error.message, /cannot be combined with offset/);
  assert.match((await runCli(['read', manualUrl, '--query', query, '--max-chars', '600'])).stdout, /145 seconds/);
});

test('web_scrape selects passages, starts at a fragment, lists headings and applies selectors', async () => {
  const scrape = async (args) =>
    (await tools.runTool('web_scrape', { url: manualUrl, max_chars: 700, ...args })).body.result;
  assert.match((await scrape({ query })).content, /145 seconds/);
  assert.match((await scrape({ query: 'zeppelin' })).notes[0], /No word of query/);
  assert.match((await scrape({ url: `${manualUrl}#sluice_gate_delay` })).content, /^\*\*sluice/);
  assert.match((await scrape({ url: `${manualUrl}#sluice_gate_delay`, offset: 0 })).content, /^# Manual/);
  const { headings } = await scrape({});
  assert.deepEqual(
    headings.map(({ text }) => text),
    ['Manual', 'Settings', 'End'],
  );
  const termsOnly = await scrape({ keep: ['dt'] });
  assert.doesNotMatch((await scrape({ keep: ['dt'], offset: termsOnly.next_offset })).content, /seconds/);
  assert.equal((await scrape({ offset: headings[2].offset })).content, '## End\n\nDone.');
});

test('web_crawl reduces long pages to the passages for its instructions, and web_map searches', async () => {
  const { body } = await tools.runTool('web_crawl', {
    url: site.origin,
    instructions: query,
    max_chars_per_page: 1000,
  });
  const page = body.result.pages.find(({ url }) => url === manualUrl);
  assert.equal(page.passages, true);
  assert.match(page.content, /145 seconds/);
  const map = await tools.runTool('web_map', { url: site.origin, search: 'flour', max_urls: 1 });
  assert.partialDeepStrictEqual(map.body.result, { links: [{ url: productUrl }], truncated: true });
});

test('structured data, tables and fields need no model', async () => {
  const fields = {
    price: '.price',
    missing: '.none',
    sizes: { selector: '.size', all: true, fields: { label: 'a', url: { selector: 'a', attribute: 'href' } } },
  };
  const { body } = await user.call('POST', '/read', { url: productUrl, extras: ['structured_data', 'tables'], fields });
  const sizes = [
    { label: '1 kg', url: `${site.origin}/1kg` },
    { label: '5 kg', url: `${site.origin}/5kg` },
  ];
  assert.deepEqual(body.data, { price: '€4.50', missing: null, sizes });
  assert.deepEqual(body.tables, [
    {
      headers: ['Grain', 'Use'],
      rows: [
        ['Rye', 'Bread | beer'],
        ['Oats', ''],
      ],
    },
  ]);
  const properties = {
    name: ['Rye flour'],
    offers: [{ type: [], properties: { price: ['4.50'] } }],
    brand: ['East Mill'],
  };
  assert.deepEqual(body.structured_data, {
    json_ld: [{ '@type': 'Product', name: 'Rye flour' }],
    microdata: [{ type: ['https://schema.org/Product'], properties }],
  });
  assert.match(
    (await user.read(productUrl, { fields: '{"price": "p["}' })).body.error.message,
    /^fields\.price.*not a valid CSS selector/,
  );
  assert.deepEqual((await user.read(`${site.origin}/late`, { fields: '{"answer": "b"}' })).body.data, { answer: '42' });
});

test('the Firecrawl SDK gets the highlights and attributes formats', async () => {
  const { sdk } = createClients(leafmill.origin, user.key);
  assert.match((await sdk.scrape(manualUrl, { formats: [{ type: 'highlights', query }] })).highlights, /145 seconds/);
  const selector = { selector: '.size a', attribute: 'href' };
  const { attributes } = await sdk.scrape(productUrl, { formats: [{ type: 'attributes', selectors: [selector] }] });
  assert.deepEqual(attributes, [{ ...selector, values: ['/1kg', '/5kg'] }]);
});

test('MCP sends a page once by default, and answers the preflight of an allowed origin', async (t) => {
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${user.key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', leafmill.origin), { requestInit }));
  t.after(() => client.close());
  const result = await client.callTool({ name: 'web_scrape', arguments: { url: manualUrl, query, max_chars: 700 } });
  assert.equal(JSON.stringify(result).match(/145 seconds/g).length, 1);

  const sendPreflight = (origin) =>
    fetch(`${leafmill.origin}/mcp`, {
      method: 'OPTIONS',
      headers: { origin, 'access-control-request-headers': 'authorization' },
    });
  const { status, headers } = await sendPreflight('http://localhost:6274');
  assert.deepEqual(
    [status, headers.get('access-control-allow-origin'), headers.get('access-control-allow-headers')],
    [204, 'http://localhost:6274', 'authorization'],
  );
  assert.equal((await sendPreflight('https://other.test')).status, 403);
});
