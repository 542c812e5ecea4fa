import assert from 'node:assert/strict';
import { test } from 'node:test';
import { waitUntil } from '../support/leafmill.ts';
import { buildAppShellHtml, buildArticleHtml, startSite } from '../support/site.ts';
import { insertContentScript, neverRespond, startPool } from './fixture.ts';

const megabyte = 2 ** 20;
const buildAllocationScript = (megabytes) => `self.buffer = new Uint8Array(${megabytes * megabyte}).fill(1);`;

/** Returns a route that responds only after `respond` is called. `requestCount` counts its requests. */
function createBlockingRoute() {
  const { promise, resolve } = Promise.withResolvers();
  const route = {
    requestCount: 0,
    respond: resolve,
    handleRequest(_request, response) {
      route.requestCount++;
      void promise.then(() => response.end('{}'));
    },
  };
  return route;
}

const buildBlockedPage = (script = '') =>
  buildAppShellHtml(`${script} fetch('/data?' + Math.random()).then(() => { ${insertContentScript} })`);

test('a page that exceeds its memory limit fails once, and other renders continue', async (context) => {
  await using browser = await startPool({ maxPageBytes: 200 * megabyte });
  const dataRoute = createBlockingRoute();
  const allocationScript = buildAllocationScript(250);
  await using otherSite = await startSite(
    { '/': buildAppShellHtml(allocationScript), '/half': buildAppShellHtml(buildAllocationScript(110)) },
    { host: '127.0.0.2' },
  );
  const buildFrameScript = (path) =>
    `document.body.appendChild(document.createElement('iframe')).src = '${otherSite.origin}${path}';`;
  const pageScripts = {
    'a typed array': allocationScript,
    'the JavaScript heap': `self.arrays = Array.from({ length: 32 }, () => new Array(2 ** 20).fill(0.5));`,
    'a worker': `self.worker = new Worker(URL.createObjectURL(new Blob(['${allocationScript}'])));`,
    'a cross-site frame': buildFrameScript('/'),
    'the sum of the page and a frame': buildAllocationScript(110) + buildFrameScript('/half'),
  };
  await using site = await startSite({
    '/': buildBlockedPage(),
    '/data': dataRoute.handleRequest,
    '/hang': neverRespond,
  });
  const htmlPromise = browser.renderHtml(`${site.origin}/`, { timeoutMs: 200_000 });
  for (const [name, script] of Object.entries(pageScripts)) {
    await context.test(name, async () => {
      site.routes['/large'] = buildAppShellHtml(`fetch('/hang?' + Math.random()); ${script}`);
      assert.deepEqual((await browser.renderUrl(`${site.origin}/large`)).failure, {
        code: 'fetch_failed',
        message: "The page exceeded the browser's memory limit of 200 MB per page.",
        permanent: true,
      });
    });
  }
  dataRoute.respond();
  assert.match(await htmlPromise, /grinds rye/);
  assert.deepEqual([dataRoute.requestCount, browser.source.releaseReasons], [1, []]);
});

test("a tab's next page does not inherit the memory of a large page", async () => {
  await using browser = await startPool({ maxPageBytes: 450 * megabyte, maxTabs: 1 });
  await using site = await startSite({
    '/': buildArticleHtml('Large', `<script>${buildAllocationScript(250)}</script>`),
  });
  for (let round = 0; round < 3; round++) assert.match(await browser.renderHtml(`${site.origin}/`), /Large/);
});

test('low memory lowers the concurrency to 1 and closes idle tabs, and the concurrency recovers', async () => {
  let availableBytes = Infinity;
  const systemMemory = { totalBytes: 1000 * megabyte, getAvailableBytes: () => availableBytes };
  await using browser = await startPool({ maxTabs: 3, systemMemory });
  let scriptRequestCount = 0;
  await using site = await startSite({
    '/': buildArticleHtml('Cached', '<script src="/app.js"></script>'),
    '/app.js': (_request, response) => {
      scriptRequestCount++;
      response.writeHead(200, { 'cache-control': 'max-age=600' }).end('self.isLoaded = true');
    },
  });
  await browser.renderHtml(`${site.origin}/`);
  assert.equal(browser.pool.desiredConcurrency, 3);
  availableBytes = 250 * megabyte;
  await waitUntil(() => browser.pool.desiredConcurrency === 1);
  assert.match(await browser.renderHtml(`${site.origin}/`), /Cached/);
  assert.equal(scriptRequestCount, 2, 'the tab with the cached script was closed');
  availableBytes = Infinity;
  await waitUntil(() => browser.pool.desiredConcurrency === 3);
});

test('when memory runs out, all large renders but one return to the queue, and then succeed', async () => {
  let availableBytes = Infinity;
  const systemMemory = { totalBytes: 1000 * megabyte, getAvailableBytes: () => availableBytes };
  await using browser = await startPool({ maxTabs: 3, systemMemory });
  const dataRoute = createBlockingRoute();
  await using site = await startSite({
    '/': buildBlockedPage(buildAllocationScript(80)),
    '/data': dataRoute.handleRequest,
  });
  const htmlPromises = Array.from({ length: 3 }, () => browser.renderHtml(`${site.origin}/`, { timeoutMs: 120_000 }));
  await waitUntil(() => dataRoute.requestCount === 3);
  availableBytes = 0;
  await waitUntil(() => browser.source.releaseReasons.length === 2 && browser.pool.desiredConcurrency === 1);
  availableBytes = Infinity;
  dataRoute.respond();
  for (const html of await Promise.all(htmlPromises)) assert.match(html, /grinds rye/);
  assert.deepEqual(browser.source.releaseReasons, ['low_memory', 'low_memory']);
});
