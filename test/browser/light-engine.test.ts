// Chromium takes the place of Lightpanda here. bench/lightpanda/engine.check.ts runs the real one.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { ensureChromium } from '../../src/browser/chromium/install.ts';
import { launchChromium } from '../../src/browser/chromium/launch.ts';
import { getFallbackReason, requiresChromium } from '../../src/browser/lightpanda/fallback-policy.ts';
import { removeMozillaPrefix } from '../../src/browser/lightpanda/launch.ts';
import { AccountProcessPool } from '../../src/browser/lightpanda/process-pool.ts';
import { LightRenderer } from '../../src/browser/lightpanda/renderer.ts';
import { createFailure } from '../../src/core/failure.ts';
import { startBrowserProxy } from '../../src/net/egress/browser-proxy.ts';
import { AddressGuard } from '../../src/net/egress/guard.ts';
import { buildUserAgent } from '../../src/net/user-agent.ts';
import { buildAppShellHtml } from '../support/site.ts';
import { errorOnlyLogger, insertContentScript, startPool, userAgent } from './fixture.ts';

const { path: chromiumPath } = await ensureChromium(process.env.LEAFMILL_CHROMIUM, errorOnlyLogger);
const proxy = await startBrowserProxy({ guard: new AddressGuard(['127.0.0.0/8']), userAgent });
after(() => proxy.close());

function startProcessPool(overrides) {
  const launchBrowser = () => launchChromium({ chromiumPath, proxyUrl: proxy.url, userAgent });
  return AccountProcessPool.start({ launchBrowser, maxIdleProcesses: 2, maxPagesPerProcess: Infinity, ...overrides });
}

test('only a request without credentials, actions, painting or a selector may use Lightpanda', () => {
  for (const options of [{}, { waitMs: 100 }, { mobile: false, actions: [] }]) {
    assert.equal(requiresChromium({ headers: {}, options }), false);
  }
  for (const options of [{ mobile: true }, { screenshot: {} }, { waitFor: 'p' }, { actions: [{ type: 'scrape' }] }]) {
    assert.equal(requiresChromium({ headers: {}, options }), true);
  }
  assert.equal(requiresChromium({ headers: { cookie: 'a=1' }, options: {} }), true);
});

test("complete pages and the site's own errors are final, and all other results fall back", () => {
  const createPage = (...codes) => ({ ok: true, html: '', warnings: codes.map((code) => ({ code })) });
  const scriptError = { incompatibility: 'script_error' };
  for (const [expectedReason, result, state, hasNetworkError = false] of [
    [undefined, createPage()],
    [undefined, { ok: true, follow: 'http://127.0.0.1/a.pdf' }, { charCount: 0 }],
    [undefined, createPage('request_failed')],
    [undefined, createFailure('fetch_failed', '', { targetStatus: 404 })],
    [undefined, createFailure('target_refused', ''), scriptError],
    [undefined, createFailure('blocked_by_robots', ''), scriptError],
    [undefined, createFailure('fetch_failed', '', { targetStatus: 503, retryAfterMs: 1000 }), scriptError],
    ['script_error', createPage(), scriptError],
    ['script_error', createFailure('fetch_timeout', ''), scriptError],
    ['incomplete', createPage(), { charCount: 149 }],
    ['incomplete', createPage(), { loadingIndicator: 'element' }],
    ['incomplete', createPage(), { hasErrorMessage: true }],
    ['incomplete', createPage('request_pending')],
    ['incomplete', createPage('request_failed'), {}, true],
    ['timeout', createFailure('fetch_timeout', '')],
    ['failure', createFailure('fetch_failed', '')],
  ]) {
    const render = { result, state: { charCount: 150, loadingIndicator: null, ...state }, hasNetworkError };
    assert.equal(getFallbackReason(render), expectedReason, JSON.stringify(render));
  }
});

test('a fallback is remembered for its account and origin', async () => {
  await using processPool = await startProcessPool();
  const reasons = [];
  const policy = { checkNavigation: async () => undefined, getBlockReason: () => undefined };
  const renderer = new LightRenderer({
    processPool,
    policy,
    log: errorOnlyLogger,
    onFallback: (reason) => reasons.push(reason),
  });
  const renderScript = (account, origin, script) => {
    const document = {
      url: `${origin}/`,
      status: 200,
      headers: {},
      cookies: [],
      body: Buffer.from(buildAppShellHtml(script)),
    };
    return renderer.renderPage({ account, document, headers: {}, options: {} }, new AbortController().signal);
  };
  // Each document is fulfilled from memory, so no request is sent to these origins.
  assert.equal(
    await renderScript('a', 'http://127.0.0.1', `app.textContent = 'Only the shell of the application'`),
    undefined,
  );
  assert.equal(await renderScript('a', 'http://127.0.0.1', insertContentScript), undefined);
  assert.deepEqual(reasons, ['incomplete', 'known_site']);
  assert.match((await renderScript('a', 'http://127.0.0.2', insertContentScript)).html, /<h1>The mill/);
  assert.match((await renderScript('b', 'http://127.0.0.1', insertContentScript)).html, /<h1>The mill/);
});

test('a process serves one account, and closes when it is retired or exceeds a limit', async () => {
  await using processPool = await startProcessPool({ maxIdleProcesses: 1, maxPagesPerProcess: 2 });
  const leases = ['a', 'b', 'a', 'a'].map((account) => processPool.acquireProcess(account));
  const [first, otherAccount, second, third] = await Promise.all(leases.map(({ browserPromise }) => browserPromise));
  assert.equal(first, second);
  assert.equal(new Set([first, otherAccount, third]).size, 3);
  leases[0][Symbol.dispose]();
  assert.ok(await first.ping(), 'The process closed while it had a lease.');
  for (const lease of leases.slice(1)) lease[Symbol.dispose]();
  await Promise.all([first.exitPromise, otherAccount.exitPromise]);
  assert.ok(await third.ping());
});

test('a wrong LEAFMILL_LIGHTPANDA fails the start of the pool', async () => {
  await assert.rejects(
    startPool({ lightpandaPath: '/missing/lightpanda' }),
    /from \/missing\/lightpanda \(LEAFMILL_LIGHTPANDA\).*(not found|No such file)/,
  );
});

test("Lightpanda's User-Agent has the product token and the bot page", () => {
  assert.equal(removeMozillaPrefix(buildUserAgent('1.2', undefined)), 'Leafmill/1.2');
  assert.equal(
    removeMozillaPrefix(buildUserAgent('1.2', 'https://a.example/bot')),
    'Leafmill/1.2 (+https://a.example/bot)',
  );
});
