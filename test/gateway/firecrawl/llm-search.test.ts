import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import * as z from 'zod';
import { startLeafmill } from '../../support/leafmill.ts';
import { startMockLlm } from '../../support/mock-llm.ts';
import { buildSearxngResult, startMockSearxng } from '../../support/mock-searxng.ts';
import { buildArticleHtml, startSite } from '../../support/site.ts';
import { callTool, connectMcpClient, createSdkClient } from './fixture.ts';

const site = await startSite({ '/mill': buildArticleHtml('Mill', '<p data-toll="7">The toll is 7 pence.</p>') });
const url = `${site.origin}/mill`;
const imageUrl = `${site.origin}/wheel.png`;
const llm = await startMockLlm();
const searxng = await startMockSearxng(() => [buildSearxngResult(url, { img_src: imageUrl }), `${site.origin}/gone`]);
const leafmill = await startLeafmill({ env: { ...llm.env, ...searxng.env } });
after(() => Promise.all([leafmill.close(), site.close(), llm.close(), searxng.close()]));

const { sdk, key } = await createSdkClient(leafmill);
const schema = { type: 'object', properties: { title: { type: 'string' } }, required: ['title'] };
const hit = { url, title: 'Title of /mill', position: 1 };

test('the SDK gets json, summary, question, highlights and attributes', async () => {
  const document = await sdk.scrape(url, {
    formats: [
      { type: 'json', schema: z.object({ title: z.string() }) },
      'summary',
      { type: 'question', question: 'What is the toll?' },
      { type: 'highlights', query: 'toll' },
      { type: 'attributes', selectors: [{ selector: 'p', attribute: 'data-toll' }] },
    ],
  });
  assert.deepEqual(
    [document.json, document.summary, document.answer, document.markdown],
    [{ title: 'Mill' }, 'Summary of Mill.', 'Answer of Mill.', undefined],
  );
  assert.match(document.highlights, /7 pence/);
  assert.deepEqual(document.attributes[0].values, ['7']);
});

test('a format without its parameters is refused', async () => {
  const { sendRequest } = await createSdkClient(leafmill);
  for (const format of ['json', 'question', 'query']) {
    const { status, body } = await sendRequest('POST', '/v2/scrape', { url, formats: [format] });
    assert.equal(status, 400);
    assert.match(body.error, new RegExp(`must have .* for the ${format} format`));
  }
});

test('a batch keeps its prompt private, and an append must repeat it', async () => {
  const options = { formats: [{ type: 'json', schema, prompt: 'The confidential title.' }] };
  const { id } = await sdk.batchScrape([url], { options, pollInterval: 1 });
  assert.doesNotMatch(JSON.stringify(await leafmill.store.jobs.getJob(id)), /confidential|required/);
  for (const otherOptions of [undefined, { formats: [{ type: 'json', schema, prompt: 'Other.' }] }])
    await assert.rejects(
      sdk.startBatchScrape([url], { appendToId: id, options: otherOptions }),
      /original scrape options/,
    );
  const { data } = await sdk.batchScrape([`${url}?2`], { appendToId: id, options, pollInterval: 1 });
  assert.deepEqual(
    data.map(({ json }) => json),
    [{ title: 'Mill' }, { title: 'Mill' }],
  );
});

test('the SDK searches each source', async () => {
  const { web, news, images } = await sdk.search('toll', {
    sources: ['web', 'news', 'images'],
    limit: 1,
    tbs: 'qdr:w',
  });
  assert.deepEqual(web, [{ ...hit, description: 'Snippet of /mill' }]);
  assert.deepEqual(news, [{ ...hit, snippet: 'Snippet of /mill', imageUrl }]);
  assert.deepEqual(images, [{ ...hit, imageUrl }]);
  assert.equal(searxng.calls.at(-1).time_range, 'week');
});

test('the SDK reads results, but sends them no headers', async () => {
  const { web, warning } = await sdk.search('toll', { scrapeOptions: { formats: ['markdown'] } });
  assert.match(web[0].markdown, /7 pence/);
  assert.equal(web[1].markdown, undefined);
  assert.match(warning, /gone was not read.*404/);
  const scrapeOptions = { formats: ['markdown'], headers: { cookie: 'a=b' } };
  await assert.rejects(sdk.search('toll', { scrapeOptions }), /takes no headers/);
});

test('firecrawl-mcp searches, and gets json, summary and query', async () => {
  await using mcp = await connectMcpClient(leafmill.origin, key);
  const { data } = await callTool(mcp, 'search', { query: 'toll', scrapeOptions: { formats: ['markdown'] } });
  assert.match(data.web[0].markdown, /7 pence/);
  const document = await callTool(mcp, 'scrape', {
    url,
    formats: ['json', 'summary', 'query'],
    jsonOptions: { schema },
    queryOptions: { prompt: 'What is the toll?' },
  });
  assert.deepEqual(
    [document.json, document.summary, document.answer],
    [{ title: 'Mill' }, 'Summary of Mill.', 'Answer of Mill.'],
  );
  const quoteArguments = { url, formats: ['query'], queryOptions: { prompt: 'toll', mode: 'directQuote' } };
  await assert.rejects(callTool(mcp, 'scrape', quoteArguments), /use the highlights format/);
});
