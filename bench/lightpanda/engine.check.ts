// The behavior that only the real Lightpanda can show. `npm run check:lightpanda` runs this file.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { describe, test } from 'node:test';
import { AddressGuard } from '../../src/net/egress/guard.ts';
import { buildUserAgent } from '../../src/net/user-agent.ts';
import {
  buildAppendScript,
  createScriptRoute,
  insertContentScript,
  startPool,
  startSharedPool,
} from '../../test/browser/fixture.ts';
import { getLedger } from '../../test/store/fixture.ts';
import { startLeafmill } from '../../test/support/leafmill.ts';
import { buildAppShellHtml, startSite } from '../../test/support/site.ts';

const fallbackReasons = [];
const { renderUrl } = await startSharedPool({
  onFallback: (reason) => fallbackReasons.push(reason),
  egressOverrides: {
    guard: new AddressGuard(['127.0.0.1/32']),
    userAgent: buildUserAgent('1.2', 'http://127.0.0.1/bot'),
  },
});
const buildPage = (script = '') => buildAppShellHtml(`${insertContentScript} ${script}`);
const buildStyledPage = (css) => `${buildPage()}<style>${css}</style><p class="note">A note</p>`;

function listLightpandaPids() {
  const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' }).split('\n');
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([, ppid, , command]) => Number(ppid) === process.pid && command === 'serve')
    .map(([pid]) => Number(pid));
}

describe('Chromium renders a page, and then its site, after', () => {
  for (const [name, expectedReason, html] of [
    ['an exception', 'script_error', buildPage('missingFunction()')],
    ['a rejection', 'script_error', buildPage('Promise.reject(1)')],
    [
      'a logged TypeError',
      'script_error',
      buildPage('try { app.missingMethod() } catch (error) { console.error(error) }'),
    ],
    ['a frame', 'unsupported_feature', `${buildPage()}<iframe src="/plain"></iframe>`],
    ['a worker', 'unsupported_feature', buildPage(`new Worker('/empty.js')`)],
    [
      'a range query',
      'unsupported_feature',
      buildStyledPage('.note { display: none } @media (width >= 48rem) { .note { display: block } }'),
    ],
    ['@supports', 'unsupported_feature', buildStyledPage('@supports (display: grid) { .note { display: none } }')],
    ['@import', 'unsupported_feature', buildStyledPage('@import "/a.css";')],
    [
      'a skipped style sheet',
      'unsupported_feature',
      `<link rel="preload stylesheet" as="style" href="/a.css">${buildPage()}`,
    ],
    ['a nested rule', 'unsupported_feature', buildStyledPage('body { .note { display: none } }')],
    [
      'a scroll handler',
      'scroll_dependent',
      buildPage(`addEventListener('scroll', () => { ${buildAppendScript('More')} }, { once: true })`),
    ],
    ['little content', 'incomplete', buildAppShellHtml(`app.textContent = 'Only the shell of the application'`)],
  ]) {
    test(name, async () => {
      await using site = await startSite({ '/': html, '/plain': buildPage(), '/empty.js': createScriptRoute('') });
      fallbackReasons.length = 0;
      const engines = [
        await renderUrl(`${site.origin}/`),
        await renderUrl(`${site.origin}/plain`),
        await renderUrl(`${site.origin}/plain`, { account: 'b' }),
      ].map(({ engine }) => engine);
      assert.deepEqual(engines, ['chromium', 'chromium', 'lightpanda']);
      assert.deepEqual(fallbackReasons, [expectedReason, 'known_site']);
      assert.equal(site.countRequests('/'), 1);
    });
  }
});

test('Lightpanda keeps a page whose unsupported CSS rules change nothing', async () => {
  const css =
    '@media (width < 30rem), print { .note { display: none } } @supports (display: grid) { .note { display: grid } }';
  await using site = await startSite({ '/': buildStyledPage(css) });
  assert.equal((await renderUrl(`${site.origin}/`)).engine, 'lightpanda');
});

test('a print style sheet hides nothing', async () => {
  const css = '.note { display: none }';
  await using site = await startSite({
    '/': `<link rel="stylesheet" media="print" href="/a.css"><style media="print">${css}</style>${buildStyledPage('')}`,
    '/a.css': { headers: { 'content-type': 'text/css' }, body: css },
  });
  assert.match((await renderUrl(`${site.origin}/`)).html, /<p class="note">/);
});

test('a refused data request is not repeated in Chromium', async () => {
  await using site = await startSite({
    '/': buildAppShellHtml(`fetch('/data').then((response) => response.json())`),
    '/data': { status: 429 },
  });
  assert.equal((await renderUrl(`${site.origin}/`)).failure.code, 'target_refused');
  assert.equal(site.countRequests('/data'), 1);
});

test("every request has Leafmill's User-Agent, and none reaches a blocked address", async () => {
  await using blockedSite = await startSite({}, { host: '127.0.0.2' });
  let connectionCount = 0;
  blockedSite.server.on('connection', () => connectionCount++);
  await using site = await startSite({
    '/': buildAppShellHtml(`
      const load = (tag, properties) => new Promise((resolve) => document.head.append(Object.assign(document.createElement(tag), { onload: resolve, onerror: resolve }, properties)));
      const connect = (channel) => new Promise((resolve) => channel.onerror = channel.onclose = () => resolve(channel.close()));
      const urls = ['${blockedSite.origin}/', '${blockedSite.origin.replace('http', 'https')}/', location.origin + '/missing', location.origin + '/redirect'];
      Promise.allSettled(urls.flatMap((url) => [fetch(url), load('script', { src: url }), load('link', { rel: 'stylesheet', href: url }),
        connect(new WebSocket(url.replace('http', 'ws'))), connect(new EventSource(url))])).then(() => { document.head.replaceChildren(); ${insertContentScript} })`),
    '/redirect': { status: 302, headers: { location: blockedSite.origin } },
  });
  assert.equal((await renderUrl(`${site.origin}/`)).engine, 'lightpanda');
  assert.equal(connectionCount, 0);
  const userAgents = site.requests.slice(1).map(({ headers }) => headers['user-agent']);
  assert.deepEqual(new Set(userAgents), new Set(['Leafmill/1.2 (+http://127.0.0.1/bot)']));
});

test('each account has its own process, which is replaced after it exits or hangs', async () => {
  const otherPids = new Set(listLightpandaPids());
  const listPids = () => listLightpandaPids().filter((pid) => !otherPids.has(pid));
  await using fixture = await startPool();
  await using site = await startSite({ '/': buildPage() });
  for (const account of ['a', 'b', 'a']) await fixture.renderUrl(`${site.origin}/`, { account });
  assert.equal(listPids().length, 2);

  await using crashingSite = await startSite({
    '/': buildAppShellHtml(`fetch('/crash').then(() => { ${insertContentScript} })`),
    '/crash'(_request, response) {
      for (const pid of listPids()) process.kill(pid, 'SIGKILL');
      response.end();
    },
  });
  await using hangingSite = await startSite({ '/': buildPage('while (!window.RTCPeerConnection);') });
  for (const { origin } of [crashingSite, hangingSite]) {
    assert.equal((await fixture.renderUrl(`${origin}/`)).engine, 'chromium');
    assert.equal((await fixture.renderUrl(`${site.origin}/`)).engine, 'lightpanda');
  }
  await fixture.pool.close();
  assert.deepEqual(listPids(), []);
});

test('the result and the metrics name the engine, and a fallback is charged once', async () => {
  const env = { LEAFMILL_LIGHTPANDA: process.env['LEAFMILL_LIGHTPANDA'] };
  await using leafmill = await startLeafmill({ browser: true, env });
  await using site = await startSite({ '/': buildPage(), '/error': buildPage('missingFunction()') });
  const user = await leafmill.createUser({ credits: 10 });
  for (const [path, engine] of [
    ['/', 'lightpanda'],
    ['/error', 'chromium'],
  ]) {
    const { results } = await user.runJob('batch', { urls: [site.origin + path] });
    assert.partialDeepStrictEqual(results, [{ engine, credits: 2 }]);
  }
  assert.partialDeepStrictEqual(await getLedger(leafmill.store, user.name), { spent: 4, held: 0 });
  const metricsText = await (await fetch(`${leafmill.origin}/metrics`)).text();
  assert.match(metricsText, /^leafmill_renders_total\{engine="lightpanda"\} 1$/m);
  assert.match(metricsText, /^leafmill_engine_fallbacks_total\{reason="script_error"\} 1$/m);
});
