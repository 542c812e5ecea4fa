import assert from 'node:assert/strict';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { startLeafmill, waitUntil } from '../../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../../support/site.ts';
import { errorOnlyLogger } from '../../support/stores.ts';
import {
  callTool,
  connectMcpClient,
  createSdkClient,
  createDeferredRoute,
  buildLinksHtml,
  serveArticle,
  getSourcePaths,
  buildPdf,
} from './fixture.ts';

const requestPaths = [];
const leafmill = await startLeafmill({ log: { ...errorOnlyLogger, info: ({ path }) => requestPaths.push(path) } });
const deferredRoute = createDeferredRoute();
const site = await startSite({
  '/docs/': buildArticleHtml('Docs', buildLinksHtml('/docs/a', '/docs/b')),
  '/docs/a': serveArticle,
  '/docs/b': serveArticle,
  '/slow/': buildArticleHtml('Slow', buildLinksHtml('/slow/held')),
  '/slow/held': deferredRoute.route,
});
after(() => site.close().then(leafmill.close));
const url = `${site.origin}/docs/`;

test('firecrawl-mcp scrapes, maps, crawls, parses and reports credit usage', async () => {
  const { key } = await createSdkClient(leafmill, { credits: 100 });
  await using mcp = await connectMcpClient(leafmill.origin, key);
  assert.match(
    (await callTool(mcp, 'scrape', { url, formats: ['markdown'], onlyMainContent: true, parsers: ['pdf'] })).markdown,
    /# Docs/,
  );
  assert.equal((await callTool(mcp, 'map', { url })).links.length, 3);
  assert.deepEqual(getSourcePaths((await callTool(mcp, 'crawl', { url, limit: 5 })).data), [
    '/docs/',
    '/docs/a',
    '/docs/b',
  ]);
  await using directory = await mkdtempDisposable(join(tmpdir(), 'leafmill-'));
  const filePath = join(directory.path, 'grains.pdf');
  await writeFile(filePath, await buildPdf('Rye', 'Oats'));
  assert.match(
    JSON.stringify(await callTool(mcp, 'parse', { filePath, parsers: ['pdf'], pdfOptions: { maxPages: 1 } })),
    /"numPages":1/,
  );
  assert.match(JSON.stringify(await callTool(mcp, 'credit_usage', {})), /"remainingCredits":94/);
  const searchResult = await mcp.callTool({ name: 'firecrawl_search', arguments: { query: 'rye' } });
  assert.match(searchResult.content[0].text, /LEAFMILL_SEARXNG_URL/);
});

test('firecrawl-mcp checks a running crawl in two requests', async () => {
  const { sdk, key } = await createSdkClient(leafmill, { credits: 100 });
  await using mcp = await connectMcpClient(leafmill.origin, key);
  const { id } = await sdk.startCrawl(`${site.origin}/slow/`, { sitemap: 'skip' });
  await waitUntil(async () => (await leafmill.store.jobs.getJob(id)).completed === 1);
  const status = await callTool(mcp, 'check_crawl_status', { id });
  assert.deepEqual([status.status, getSourcePaths(status.data)], ['scraping', ['/slow/']]);
  assert.equal(requestPaths.filter((path) => path === `/v2/crawl/${id}`).length, 2);
  deferredRoute.release();
});
