import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { createFailure } from '../../src/core/failure.ts';
import { buildAppShellHtml, buildArticleHtml, startSite } from '../support/site.ts';
import { neverRespond, startSharedPool } from './fixture.ts';

const { renderUrl } = await startSharedPool({
  checkNavigation: async (url) =>
    url.pathname === '/private' ? createFailure('blocked_by_robots', 'robots.txt disallows it.') : undefined,
});
const frameRoutes = {
  '/jobs': buildAppShellHtml(
    `fetch('/api').then(() => setTimeout(() => (app.innerHTML = '<a href="miller">Night ' + 'miller wanted in the east mill</a>'), 500))`,
  ),
  '/resizing': buildAppShellHtml(
    `fetch('/api').then(() => { app.textContent = 'Night ' + 'miller wanted in the east mill'; parent.postMessage(700, '*') })`,
  ),
  '/api': { body: '{}', delayMs: 300 },
  '/private': buildArticleHtml('Private'),
  '/redirect': { status: 302, headers: { location: '/private' } },
  '/hang': neverRespond,
  '/offer': buildArticleHtml('Special offer'),
};
const largeSize = 'style="width: 100%; height: 700px"';

async function renderBody(body) {
  await using site = await startSite({ '/': `<!doctype html>${body}` });
  const result = await renderUrl(`${site.origin}/`);
  assert.ok(result.ok, result.failure?.message);
  return result;
}

// Chromium gives a frame its own process only if its host differs.
for (const [name, host] of [
  ['another port', '127.0.0.1'],
  ['another host', '127.0.0.2'],
]) {
  describe(`a frame on ${name}`, () => {
    test('is inlined with absolute URLs if it is large', async () => {
      await using frameSite = await startSite(frameRoutes, { host });
      const { html, warnings } = await renderBody(
        `<h1>Jobs</h1><iframe src="${frameSite.origin}/jobs" ${largeSize}></iframe><p>End</p>`,
      );
      assert.match(html, new RegExp(`Jobs</h1>.*<a href="${frameSite.origin}/miller">Night miller.*<p>End`, 's'));
      assert.equal(warnings, undefined);
      assert.equal(frameSite.countRequests('/jobs'), 1);
    });

    test('is inlined at the default size if the page has only a heading', async () => {
      await using frameSite = await startSite(frameRoutes, { host });
      assert.match(
        (await renderBody(`<h1>Jobs</h1><iframe src="${frameSite.origin}/jobs"></iframe>`)).html,
        /Night miller/,
      );
    });

    test('is inlined if it grows after its data arrives', async () => {
      await using frameSite = await startSite(frameRoutes, { host });
      const frame = `<iframe src="${frameSite.origin}/resizing" style="width: 100%; height: 0"></iframe>
        <script>onmessage = ({ data }) => (document.querySelector('iframe').style.height = data + 'px')</script>`;
      assert.match((await renderBody(buildArticleHtml('The mill', frame))).html, /Night miller/);
    });

    for (const [path, expectedMessage] of [
      ['/private', /robots\.txt/],
      ['/redirect', /robots\.txt/],
      ['/missing', /HTTP 404/],
    ]) {
      test(`causes a warning at ${path}`, async () => {
        await using frameSite = await startSite(frameRoutes, { host });
        const { warnings } = await renderBody(
          `<h1>Jobs</h1><iframe src="${frameSite.origin}${path}" ${largeSize}></iframe>`,
        );
        assert.deepEqual(
          warnings.map(({ code }) => code),
          ['frame_not_read'],
        );
        assert.match(warnings[0].message, expectedMessage);
        assert.equal(frameSite.countRequests('/private'), 0);
      });
    }

    test('is omitted without a warning if it is an advertisement', async () => {
      await using frameSite = await startSite(frameRoutes, { host });
      const frames = ['/hang', '/private', '/offer'].map(
        (path) => `<iframe src="${frameSite.origin}${path}" width="300" height="600"></iframe>
          <iframe src="${frameSite.origin}${path}?large" title="Advertisement" ${largeSize}></iframe>`,
      );
      const { html, warnings } = await renderBody(buildArticleHtml('The mill', frames.join('')));
      assert.doesNotMatch(html, /Special offer/);
      assert.equal(warnings, undefined);
    });
  });
}
