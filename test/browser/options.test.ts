import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildArticleHtml, buildAppShellHtml, startSite } from '../support/site.ts';
import { buildAppendScript, insertContentScript, neverRespond, startSharedPool, userAgent } from './fixture.ts';

const { renderHtml, renderUrl } = await startSharedPool();
const getPngSize = (png) => [16, 20].map((offset) => Buffer.from(png).readUInt32BE(offset));

test('a screenshot captures the viewport or the full page, and loads images', async () => {
  await using site = await startSite({
    '/': buildArticleHtml(
      'Tall',
      '<style>body { margin: 0; height: 3000px } h1 { margin: 0 }</style><img src="/image">',
    ),
    '/endless': buildArticleHtml('Endless', '<style>body { height: 900000px }</style>'),
  });
  const takeScreenshot = async (screenshot, path = '/') =>
    (await renderUrl(site.origin + path, { screenshot })).screenshot;
  assert.deepEqual(getPngSize(await takeScreenshot({ fullPage: false })), [1280, 800]);
  assert.equal(site.countRequests('/image'), 1);
  assert.deepEqual(
    getPngSize(await takeScreenshot({ fullPage: true, viewport: { width: 600, height: 400 } })),
    [600, 3000],
  );
  assert.deepEqual(getPngSize(await takeScreenshot({ fullPage: true }, '/endless')), [1280, 16_000]);
  assert.equal(Buffer.from(await takeScreenshot({ fullPage: false, quality: 50 })).toString('hex', 0, 2), 'ffd8');
});

test('a font that never loads does not block a screenshot', async () => {
  await using site = await startSite({
    '/': buildArticleHtml('Font', '<style>@font-face { font-family: f; src: url(/hang) } p { font-family: f }</style>'),
    '/hang': neverRespond,
  });
  assert.ok((await renderUrl(`${site.origin}/`, { screenshot: { fullPage: false } })).screenshot.length > 1000);
});

test('mobile sets a mobile viewport and touch input, and keeps the User-Agent', async () => {
  await using site = await startSite({
    '/': `<meta name="viewport" content="width=device-width">${buildAppShellHtml(`${insertContentScript} app.append([innerWidth, navigator.maxTouchPoints > 0, navigator.userAgent])`)}`,
  });
  assert.ok((await renderHtml(`${site.origin}/`, { mobile: true })).includes(`390,true,${userAgent}`));
  assert.ok((await renderHtml(`${site.origin}/`)).includes(`1280,false,${userAgent}`));
  const { screenshot } = await renderUrl(`${site.origin}/`, { mobile: true, screenshot: { fullPage: true } });
  assert.deepEqual(getPngSize(screenshot), [390, 844]);
});

test('waitFor waits for a selector, and waitMs for a duration', async () => {
  await using site = await startSite({
    '/': buildAppShellHtml(
      `${insertContentScript} fetch('/slow').then(() => { ${buildAppendScript('Late words')} app.className = 'done' })`,
    ),
    '/slow': { delayMs: 2500 },
  });
  const pages = await Promise.all(
    [{ waitFor: '.done' }, { waitMs: 2500 }].map((options) => renderHtml(`${site.origin}/`, options)),
  );
  for (const page of pages) assert.match(page, /Late words/);
  assert.equal(
    (await renderUrl(`${site.origin}/`, { waitFor: '.never', timeoutMs: 1000 })).failure.code,
    'fetch_timeout',
  );
  for (const waitFor of ['p[', 'p:nonsense']) {
    const { failure } = await renderUrl(`${site.origin}/`, { waitFor });
    assert.equal(failure.code, 'invalid_parameter');
    assert.ok(failure.message.includes(waitFor));
  }
});

test('actions run in order, each after the effects of the previous one', async () => {
  await using site = await startSite({
    '/': buildArticleHtml(
      'Search',
      `<button onclick="fetch('/slow').then(() => this.outerHTML = 'Opened')">a</button><button onclick="this.outerHTML = 'Opened'">b</button>
      <form action="/found"><input name="q"></form><div style="height: 3000px"></div>`,
    ),
    '/slow': { delayMs: 300 },
    '/found': { body: buildArticleHtml('Found'), delayMs: 300 },
  });
  const result = await renderUrl(`${site.origin}/`, {
    actions: [
      { type: 'click', selector: 'button', all: true },
      { type: 'scrape' },
      { type: 'scroll', direction: 'down' },
      { type: 'executeJavascript', script: 'scrollY' },
      { type: 'executeJavascript', script: 'const title = await document.title; return { title }' },
      { type: 'click', selector: 'input' },
      { type: 'write', text: 'rye flour' },
      { type: 'press', key: 'Enter' },
      { type: 'wait', milliseconds: 10 },
      { type: 'wait', selector: 'h1' },
      { type: 'screenshot', fullPage: false },
      { type: 'pdf', format: 'A4' },
    ],
  });
  assert.equal(result.url, `${site.origin}/found?q=rye+flour`);
  assert.match(result.html, /Found/);
  const { scrapes, javascriptReturns, screenshots, pdfs } = result.actions;
  assert.match(scrapes[0].html, /OpenedOpened/);
  assert.deepEqual(javascriptReturns, [
    { type: 'number', value: 800 },
    { type: 'object', value: { title: 'Search' } },
  ]);
  assert.deepEqual(getPngSize(screenshots[0]), [1280, 800]);
  assert.equal(Buffer.from(pdfs[0]).toString('latin1', 0, 4), '%PDF');
});

test('an executeJavascript action can navigate', async () => {
  await using site = await startSite({ '/': buildArticleHtml('First'), '/next': buildArticleHtml('Second') });
  const actions = [{ type: 'executeJavascript', script: `location.assign('/next'); await new Promise(() => {})` }];
  assert.match(await renderHtml(`${site.origin}/`, { actions }), /Second/);
});

test('the failure of an action contains its index, type and selector', async () => {
  await using site = await startSite({ '/': buildArticleHtml('Plain') });
  const failureCases = [
    [{ type: 'click', selector: '#missing' }, /^Action 2 \(click "#missing"\) failed: no visible element matches/],
    [{ type: 'click', selector: 'p[' }, /^Action 2 \(click "p\["\) failed/],
    [{ type: 'press', key: 'Nonsense' }, /^Action 2 \(press\) failed: Unknown key/],
    [{ type: 'executeJavascript', script: 'throw new Error("broken")' }, /failed: Error: broken/],
  ];
  const assertActionFails = async ([action, expectedMessage]) => {
    const { failure } = await renderUrl(`${site.origin}/`, { actions: [{ type: 'scrape' }, action] });
    assert.equal(failure.code, 'invalid_parameter');
    assert.match(failure.message, expectedMessage);
  };
  await Promise.all(failureCases.map(assertActionFails));
});
