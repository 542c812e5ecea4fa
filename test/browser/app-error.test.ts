import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { buildAppShellHtml, startSite } from '../support/site.ts';
import { startSharedPool } from './fixture.ts';

const { renderHtml, renderUrl } = await startSharedPool();
const buildMessagePage = (text) => buildAppShellHtml(`fetch('/data').then(() => (app.textContent = '${text}'))`);
const site = await startSite({
  '/data': { status: 403 },
  '/error': buildMessagePage('Request failed with status code 403'),
  '/guest': buildMessagePage('Welcome to the mill, dear guest'),
  '/limited': { status: 429, headers: { 'retry-after': '7' } },
  '/unavailable': { status: 503, headers: { 'retry-after': '7' } },
  '/to-limited': buildAppShellHtml(`location = '/limited'`),
  '/still-loading': buildAppShellHtml(
    `app.innerHTML = '<h1>Orders</h1><p>Loading…'; fetch('/data').then(() => fetch('/unavailable'))`,
  ),
  '/no-bundle': '<div id="app"></div><script src="/main.js"></script>',
});
after(() => site.close());

test('an app that shows only an error message fails with the HTTP error of its data request', async () => {
  assert.partialDeepStrictEqual((await renderUrl(`${site.origin}/error`)).failure, {
    code: 'target_refused',
    targetStatus: 403,
  });
});

test('the failure for a missing script contains its path and status', async () => {
  assert.match((await renderUrl(`${site.origin}/no-bundle`)).failure.message, /\/main\.js.*404/);
});

test('an app that shows content despite an HTTP error is rendered', async () => {
  assert.match(await renderHtml(`${site.origin}/guest`), /dear guest/);
});

for (const [path, targetStatus] of [
  ['/to-limited', 429],
  ['/still-loading', 503],
]) {
  test(`the failure of ${path} has the Retry-After of its HTTP ${targetStatus} response`, async () => {
    assert.partialDeepStrictEqual((await renderUrl(site.origin + path)).failure, { targetStatus, retryAfterMs: 7000 });
  });
}
