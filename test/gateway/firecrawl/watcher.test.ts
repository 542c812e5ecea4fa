import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { WebSocket } from 'ws';
import { startLeafmill, waitUntil } from '../../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../../support/site.ts';
import {
  createClients,
  createSdkClient,
  createDeferredRoute,
  buildLinksHtml,
  serveArticle,
  getSourcePaths,
} from './fixture.ts';

const leafmill = await startLeafmill();
const site = await startSite({
  '/start/': buildArticleHtml('Start', buildLinksHtml('/start/held')),
  '/sitemap.xml': { status: 404 },
  '*': serveArticle,
});
after(() => site.close().then(leafmill.close));

function startWatcher(sdk, id, kind) {
  const watcher = sdk.watcher(id, { kind });
  const events = { document: [], snapshot: [], done: [], error: [] };
  for (const [name, payloads] of Object.entries(events)) watcher.on(name, (event) => payloads.push(event));
  return { ...events, completion: watcher.start() };
}

test('a watcher receives existing documents, each new document and the done event', async () => {
  const { sdk } = await createSdkClient(leafmill);
  const deferredRoute = createDeferredRoute();
  site.routes['/start/held'] = deferredRoute.route;
  const { id } = await sdk.startCrawl(`${site.origin}/start/`, { sitemap: 'skip' });
  await waitUntil(() => site.countRequests('/start/held'));
  const events = startWatcher(sdk, id, 'crawl');
  await waitUntil(() => events.document.length === 1);
  deferredRoute.release();
  await events.completion;
  assert.deepEqual(getSourcePaths(events.document), ['/start/', '/start/held']);
  assert.equal(events.snapshot.length, 1, 'expected 1 snapshot: more indicate a fallback to polling');
  assert.partialDeepStrictEqual(events.done, [{ status: 'completed', completed: 2, creditsUsed: 2 }]);

  const lateEvents = startWatcher(sdk, id, 'crawl');
  await lateEvents.completion;
  assert.deepEqual(getSourcePaths(lateEvents.done[0].data), ['/start/', '/start/held']);
});

test('a late watcher receives every document of a batch that exceeds one message', async () => {
  const { sdk } = await createSdkClient(leafmill);
  site.routes['/big'] = { headers: { 'content-type': 'text/plain' }, body: 'Rye and oats. '.repeat(70_000) };
  const urls = Array.from({ length: 13 }, (_, index) => `${site.origin}/big?n=${index}`);
  const events = startWatcher(sdk, (await sdk.batchScrape(urls, { pollInterval: 1 })).id, 'batch');
  await events.completion;
  assert.deepEqual([events.document.length, events.done[0].status], [13, 'completed']);
});

test('a watcher is notified of cancellation, and unauthorized watchers receive only an error', async () => {
  const { sdk } = await createSdkClient(leafmill);
  site.routes['/never'] = createDeferredRoute().route;
  const { id } = await sdk.startBatchScrape([`${site.origin}/a`, `${site.origin}/never`]);
  const events = startWatcher(sdk, id, 'batch');
  await waitUntil(() => events.document.length === 1);
  for (const otherClient of [await createSdkClient(leafmill), createClients(leafmill.origin, 'wrong')]) {
    const rejectedEvents = startWatcher(otherClient.sdk, id, 'batch');
    await rejectedEvents.completion;
    assert.deepEqual([rejectedEvents.error.length, rejectedEvents.document.length], [1, 0]);
  }
  await sdk.cancelBatchScrape(id);
  await events.completion;
  assert.equal(events.done[0].status, 'cancelled');
});

test('watchers do not block a drain, even one that has stopped reading', async () => {
  const drainingService = await startLeafmill();
  const { sdk, key } = await createSdkClient(drainingService);
  // The 30 s Crawl-delay keeps the job running after its first page, with no active task to drain.
  await using slowSite = await startSite({ '/robots.txt': 'User-agent: *\nCrawl-delay: 30', '*': serveArticle });
  const { url } = await sdk.startBatchScrape(
    ['a', 'b', 'c', 'd'].map((name) => `${slowSite.origin}/${name}`),
    { maxConcurrency: 1 },
  );
  const sockets = [0, 1].map(() => new WebSocket(url, { headers: { authorization: `Bearer ${key}` } }));
  await Promise.all(sockets.map((socket) => once(socket, 'message')));
  sockets[1].pause();
  const [[code]] = await Promise.all([once(sockets[0], 'close'), drainingService.close()]);
  assert.equal(code, 1001);
  sockets[1].terminate();
});
