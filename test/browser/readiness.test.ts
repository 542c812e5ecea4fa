import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { WebSocketServer } from 'ws';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../support/site.ts';
import { buildAppendScript, createScriptRoute, insertContentScript, neverRespond, startSharedPool } from './fixture.ts';

const { renderHtml, renderUrl } = await startSharedPool({ maxTabs: 6 });
const createJsonRoute = (delayMs = 0, body = '{}') => ({
  headers: { 'content-type': 'application/json' },
  body,
  delayMs,
});
const lateTextScript = buildAppendScript('Late words');
const spacerScript = `app.insertAdjacentHTML('beforeend', '<div style="height: 5000px"></div><div id="end">&nbsp;</div>');`;
const buildLayoutHtml = (main, code) =>
  `<!doctype html><body><nav>${sampleText}</nav><main id="app">${main}</main><footer>${sampleText}</footer><script>${code}</script>`;

/** Routes of pages that add "Late words" after a delay. The rendered HTML must contain that text. */
const delayedContentRoutes = {
  'a chain of slow requests on an empty page': {
    '/': buildAppShellHtml(
      `fetch('/a').then(() => fetch('/b')).then(() => { ${insertContentScript} ${lateTextScript} })`,
    ),
    '/a': createJsonRoute(1800),
    '/b': createJsonRoute(1800),
  },
  'a slow request behind a loading message between server-rendered navigation and footer': {
    '/': buildLayoutHtml(
      '<h1>Orders of the week</h1><p>Loading…</p>',
      `fetch('/a').then(() => { ${insertContentScript} ${lateTextScript} })`,
    ),
    '/a': createJsonRoute(2500),
  },
  'a slow request behind a skeleton under an introduction': {
    '/': buildLayoutHtml(
      `<p>${sampleText}</p><div class="card-skeleton"></div>`,
      `fetch('/a').then(() => { ${insertContentScript} ${lateTextScript} })`,
    ),
    '/a': createJsonRoute(2500),
  },
  'a slow request on a page with only a heading': {
    '/': buildLayoutHtml('<h1>All the orders of this week</h1>', `fetch('/a').then(() => { ${lateTextScript} })`),
    '/a': createJsonRoute(2500),
  },
  'a slow request under an introduction, at a path that resembles a telemetry endpoint': {
    '/': buildAppShellHtml(`${insertContentScript} fetch('/api/analytics').then(() => { ${lateTextScript} })`),
    '/api/analytics': createJsonRoute(2000),
  },
  'a timer of a few seconds on an empty page': {
    '/': buildAppShellHtml(`setTimeout(() => { ${insertContentScript} ${lateTextScript} }, 3200)`),
  },
  'a timer on a page that has content': {
    '/': buildAppShellHtml(`${insertContentScript} setTimeout(() => { ${lateTextScript} }, 2000)`),
  },
  'a chain of timers that keeps adding content': {
    '/': buildAppShellHtml(
      `${insertContentScript} let n = 0; (function next() { if (++n < 6) { ${buildAppendScript('More')} setTimeout(next, 700) } else ${lateTextScript} })()`,
    ),
  },
  'a chain of slow requests that keeps adding content': {
    '/': buildAppShellHtml(
      `${insertContentScript} (async () => { for (let n = 0; n < 4; n++) { await fetch('/a?part=' + n); ${buildAppendScript('More')} } ${lateTextScript} })()`,
    ),
    '/a': createJsonRoute(900),
  },
  'a chain of long queries to one endpoint': {
    '/': buildAppShellHtml(`${insertContentScript} (async () => { for (let n = 0; n < 5; n++) {
      await fetch('/a', { method: 'POST', body: n + 'query'.repeat(20_000) }); ${buildAppendScript('More')} } ${lateTextScript} })()`),
    '/a': createJsonRoute(200),
  },
  'a polling loop that ends with content': {
    '/': buildAppShellHtml(`app.textContent = 'Please wait'; let n = 0;
      const poll = setInterval(() => fetch('/a').then(() => { if (++n === 5) { clearInterval(poll); ${insertContentScript} ${lateTextScript} } }), 400)`),
    '/a': createJsonRoute(),
  },
  'a module that is imported late': {
    '/': buildAppShellHtml(`${insertContentScript} import('/part.js')`),
    '/part.js': { ...createScriptRoute(lateTextScript), delayMs: 500 },
  },
  'a worker': {
    '/': buildAppShellHtml(`new Worker('/worker.js').onmessage = () => { ${insertContentScript} ${lateTextScript} }`),
    '/worker.js': createScriptRoute('setTimeout(() => postMessage(1), 1800)'),
  },
  'nested animation frames': {
    '/': buildAppShellHtml(
      `${insertContentScript} requestAnimationFrame(() => requestAnimationFrame(() => requestAnimationFrame(() => { ${lateTextScript} })))`,
    ),
  },
  'an idle callback': {
    '/': buildAppShellHtml(
      `${insertContentScript} requestIdleCallback((idle) => { if (idle.timeRemaining() > 0) ${lateTextScript} })`,
    ),
  },
  'a ResizeObserver callback': {
    '/': buildAppShellHtml(`${insertContentScript} new ResizeObserver(([{ contentRect }], observer) => {
      observer.disconnect(); if (contentRect.width > 1000) ${lateTextScript} }).observe(app)`),
  },
  'the end of an initial CSS animation': {
    '/': buildAppShellHtml(`app.innerHTML = '<style>@keyframes in { from { opacity: 0 } }</style><h1 style="animation: in .2s">The mill</h1>';
      app.onanimationend = () => { ${insertContentScript} ${lateTextScript} }`),
  },
  'an empty page that loads when its heading intersects the viewport': {
    '/': buildAppShellHtml(`app.innerHTML = '<h1>Mill</h1>'; new IntersectionObserver((_, observer) => {
      observer.disconnect(); ${insertContentScript} ${lateTextScript} }).observe(app.firstChild)`),
  },
  'a spinner to fade out beside a long poll': {
    '/': buildAppShellHtml(`fetch('/hang'); app.innerHTML = '<p style="transition: opacity .1s">Loading…</p>'; app.offsetTop;
      app.firstChild.style.opacity = 0; app.ontransitionend = () => { ${insertContentScript} ${lateTextScript} }`),
    '/hang': neverRespond,
  },
  'a section under a heading in the viewport': {
    '/': buildAppShellHtml(
      `${insertContentScript} new IntersectionObserver((_, observer) => { observer.disconnect(); ${lateTextScript} }).observe(app.firstChild)`,
    ),
  },
  'a view transition to be ready': {
    '/': buildAppShellHtml(
      `${insertContentScript} document.startViewTransition().ready.then(() => { ${lateTextScript} })`,
    ),
  },
  'a page that loads only while visible and focused, in a wide viewport': {
    '/': buildAppShellHtml(`${insertContentScript} if (document.visibilityState === 'visible' && !document.hidden && document.hasFocus()
      && innerWidth === 1280 && outerWidth === 1280 && matchMedia('(min-width: 1000px)').matches) ${lateTextScript}`),
  },
  'a worker that waits for a slow request': {
    '/': buildAppShellHtml(`${insertContentScript} new Worker('/worker.js').onmessage = () => { ${lateTextScript} }`),
    '/worker.js': createScriptRoute(`fetch('/a').then(() => postMessage(1))`),
    '/a': createJsonRoute(2200),
  },
  'time-sliced work': {
    '/': buildAppShellHtml(`${insertContentScript} const { port1, port2 } = new MessageChannel(); const deadline = Date.now() + 900;
      port1.onmessage = () => { for (const end = Date.now() + 4; Date.now() < end;); if (Date.now() < deadline) port2.postMessage(0); else ${lateTextScript} };
      port2.postMessage(0)`),
  },
  'a delayed script redirect': {
    '/': buildAppShellHtml(
      `app.textContent = 'You will be taken to the new page.'; setTimeout(() => location.assign('/new'), 1000)`,
    ),
    '/new': { body: buildArticleHtml('Late words'), delayMs: 300 },
  },
  'a meta refresh that a script adds': {
    '/': buildAppShellHtml(
      `app.textContent = 'This page has a new address now.'; document.write('<meta http-equiv=refresh content="1; url=/new">')`,
    ),
    '/new': buildArticleHtml('Late words'),
  },
  'a request whose timeout must not be fast-forwarded': {
    '/': buildAppShellHtml(`${insertContentScript} const controller = new AbortController(); setTimeout(() => controller.abort(), 2500);
      fetch('/a', { signal: controller.signal }).then(() => { ${lateTextScript} })`),
    '/a': createJsonRoute(500),
  },
  'content behind an IntersectionObserver': {
    '/': buildAppShellHtml(`${insertContentScript} ${spacerScript} new IntersectionObserver(([entry], observer) => {
      if (entry.isIntersecting) { observer.disconnect(); fetch('/a').then(() => { ${lateTextScript} }) } }).observe(end)`),
    '/a': createJsonRoute(200),
  },
  'content behind a debounced scroll listener': {
    '/': buildAppShellHtml(`${insertContentScript} ${spacerScript} let timer, done; addEventListener('scroll', () => { clearTimeout(timer);
      timer = setTimeout(() => { if (!done && end.getBoundingClientRect().top < innerHeight) { done = true; ${lateTextScript} } }, 150) })`),
  },
  'a lazy frame far down the page': {
    '/': buildAppShellHtml(
      `${insertContentScript} ${spacerScript} ${spacerScript} app.insertAdjacentHTML('beforeend', '<iframe loading="lazy" src="/frame"></iframe>')`,
    ),
    '/frame': buildArticleHtml('Late words'),
  },
};

/** Scripts for pages that have their content immediately, and never become idle. */
const neverIdleScripts = {
  'a long poll and an image that never load': `fetch('/hang'); new Image().src = '/hang?image'`,
  'a long poll beside a sentence about loading': `app.innerHTML += '<p>Loading starts at six on weekdays.'; fetch('/hang')`,
  'a clock': `const clock = app.appendChild(document.createElement('p')); setInterval(() => clock.textContent = Date.now(), 50)`,
  'an animation': `const p = app.appendChild(document.createElement('p')); (function draw(t) { p.textContent = t; requestAnimationFrame(draw) })()`,
  'a polling loop': `(function poll() { fetch('/a?at=' + Date.now()).then(poll) })()`,
  'a ticker that grows indefinitely': `setInterval(() => { ${buildAppendScript('News')} }, 100)`,
  'an event stream and a beacon': `new EventSource('/hang'); navigator.sendBeacon('/hang?beacon')`,
  'a spinner beside a long article': `app.innerHTML += '<p>${sampleText.repeat(3)}</p><div class="spinner"></div>'; setInterval(() => {}, 100)`,
  'dialogs and popups': `alert(1); confirm(2); prompt(3); open('/a'); onbeforeunload = (event) => event.preventDefault()`,
};

describe('readiness detection', { concurrency: 6 }, () => {
  for (const [name, routes] of Object.entries(delayedContentRoutes)) {
    test(`waits for ${name}`, async () => {
      await using site = await startSite(routes);
      assert.match(await renderHtml(`${site.origin}/`), /Late words/);
    });
  }

  for (const [name, code] of Object.entries(neverIdleScripts)) {
    test(`is not blocked by ${name}`, async () => {
      await using site = await startSite({
        '/': buildAppShellHtml(insertContentScript + code),
        '/hang': neverRespond,
        '/a': createJsonRoute(30),
      });
      assert.match(await renderHtml(`${site.origin}/`), /grinds rye/);
    });
  }

  test("loads more concurrent scripts than Chromium's limit for a hidden page", async () => {
    const pendingResponses = [];
    await using site = await startSite({
      '/': buildAppShellHtml(`Promise.all([1, 2, 3, 4, 5].map((n) => import('/part.js?' + n))).then(() =>
        requestAnimationFrame(() => { ${insertContentScript} ${lateTextScript} }))`),
      '*'(_request, response) {
        pendingResponses.push(response.setHeader('content-type', 'text/javascript'));
        if (pendingResponses.length < 5) return;
        for (const pendingResponse of pendingResponses) pendingResponse.end();
      },
    });
    assert.match(await renderHtml(`${site.origin}/`), /Late words/);
  });

  test('calls an IntersectionObserver once for a target that stays in the viewport', async () => {
    await using site = await startSite({
      '/': buildAppShellHtml(
        `${insertContentScript} new IntersectionObserver(() => { ${lateTextScript} }).observe(app)`,
      ),
    });
    assert.equal((await renderHtml(`${site.origin}/`)).match(/Late words/g).length, 1);
  });

  test('waits for a WebSocket message', async () => {
    await using site = await startSite({
      '/': buildAppShellHtml(
        `new WebSocket('ws://' + location.host).onmessage = () => { ${insertContentScript} ${lateTextScript} }`,
      ),
    });
    new WebSocketServer({ server: site.server }).on('connection', (socket) =>
      setTimeout(() => socket.send('go'), 1800),
    );
    assert.match(await renderHtml(`${site.origin}/`), /Late words/);
  });

  test('follows infinite scroll for a limited number of rounds, and restores the URL', async () => {
    await using site = await startSite({
      '/': buildAppShellHtml(`${insertContentScript} let n = 0; const end = document.body.appendChild(document.createElement('div')); app.style.paddingTop = '3000px';
        new IntersectionObserver(([entry]) => entry.isIntersecting && fetch('/a?page=' + ++n).then(() => {
          app.innerHTML += '<p style="height: 3000px">Batch ' + n; history.replaceState(0, '', '/page/' + n) })).observe(end)`),
      '/a': createJsonRoute(20),
    });
    const result = await renderUrl(`${site.origin}/`);
    assert.match(result.html, /Batch 1.*Batch 2.*Batch 3/s);
    assert.doesNotMatch(result.html, /Batch 60/);
    assert.equal(result.url, `${site.origin}/`);
  });

  test('keeps the first rows of a virtualized list', async () => {
    await using site = await startSite({
      '/': buildAppShellHtml(
        `app.style.height = '9000px'; const draw = () => app.innerHTML = '<p>Row ' + scrollY + ' ${sampleText}'; draw(); onscroll = draw`,
      ),
    });
    assert.match(await renderHtml(`${site.origin}/`), /Row 0 /);
  });

  test('times out on a page with a loading message and a pending request', async () => {
    await using site = await startSite({ '/': buildLayoutHtml('Loading…', `fetch('/hang')`), '/hang': neverRespond });
    const { failure } = await renderUrl(`${site.origin}/`, { timeoutMs: 4000 });
    assert.deepEqual(failure, { code: 'fetch_timeout', message: 'Timed out while rendering the page.' });
  });

  test('fails a page with a loading message and no pending work', async () => {
    await using site = await startSite({ '/': buildLayoutHtml('Loading…', `fetch('/missing')`) });
    assert.equal((await renderUrl(`${site.origin}/`)).failure.code, 'fetch_failed');
  });

  test('returns a page that stays empty', async () => {
    await using site = await startSite({ '/': buildAppShellHtml('') });
    assert.match(await renderHtml(`${site.origin}/`), /<div id="app"><\/div>/);
  });
});
