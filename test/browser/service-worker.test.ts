import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createFailure } from '../../src/core/failure.ts';
import { buildArticleHtml, buildAppShellHtml, startSite } from '../support/site.ts';
import { createScriptRoute, insertContentScript, startSharedPool } from './fixture.ts';

const { renderHtml, renderUrl } = await startSharedPool({
  async checkNavigation(url) {
    if (url.pathname !== '/private') return undefined;
    // Exceeds the time until the page is ready, so the render must wait for this check.
    await sleep(1000);
    return createFailure('blocked_by_robots', 'robots.txt forbids it.');
  },
});

/** Starts a site whose root page runs `controlledScript` once its service worker handles all requests. */
function startWorkerSite(controlledScript) {
  return startSite({
    '/': buildAppShellHtml(`navigator.serviceWorker.register('/worker.js'); fetch('/hang');
      navigator.serviceWorker.oncontrollerchange = () => { ${controlledScript} }`),
    '/worker.js': createScriptRoute(`onactivate = (event) => event.waitUntil(clients.claim());
      onfetch = (event) => event.respondWith(fetch(event.request))`),
    '/hang': () => {},
    '/private': buildArticleHtml('Private ledger'),
    '/public': buildArticleHtml('Public ledger'),
  });
}

test('a document from a service worker is rendered only if robots.txt allows it', async () => {
  await using allowedSite = await startWorkerSite(`location = '/public'`);
  assert.match(await renderHtml(`${allowedSite.origin}/`), /Public ledger/);
  await using disallowedSite = await startWorkerSite(`location = '/private'`);
  assert.equal((await renderUrl(`${disallowedSite.origin}/`)).failure?.code, 'blocked_by_robots');
  assert.equal(disallowedSite.countRequests('/private'), 0);
});

test("a service worker's own request is sent only if robots.txt allows it", async () => {
  await using site = await startWorkerSite(insertContentScript);
  site.routes['/worker.js'] = createScriptRoute(`onactivate = (event) => event.waitUntil(
    Promise.allSettled([fetch('/private'), fetch('/public')]).then(() => clients.claim()))`);
  await renderHtml(`${site.origin}/`);
  assert.deepEqual([site.countRequests('/private'), site.countRequests('/public')], [0, 1]);
});

test("a service worker may forward the page's data request to a disallowed path", async () => {
  await using site = await startWorkerSite(
    `fetch('/private').then(async (response) => (app.innerHTML = await response.text()))`,
  );
  assert.match(await renderHtml(`${site.origin}/`), /Private ledger/);
});

test('an error status from a service worker fails the read', async () => {
  await using site = await startWorkerSite(`location = '/gone'`);
  site.routes['/gone'] = { status: 404, body: buildArticleHtml('Gone') };
  assert.equal((await renderUrl(`${site.origin}/`)).failure?.targetStatus, 404);
});

test('a disallowed frame from a service worker is omitted', async () => {
  const frames = '<iframe src="/private"></iframe><iframe src="/public"></iframe>';
  await using site = await startWorkerSite(`${insertContentScript} app.insertAdjacentHTML('beforeend', '${frames}')`);
  const page = await renderHtml(`${site.origin}/`);
  assert.match(page, /Public ledger/);
  assert.doesNotMatch(page, /Private ledger/);
  assert.equal(site.countRequests('/private'), 0);
});
