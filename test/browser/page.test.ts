import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import express from 'express';
import { createFailure } from '../../src/core/failure.ts';
import { buildApps } from '../support/apps.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../support/site.ts';
import { buildAppendScript, insertContentScript, startSharedPool } from './fixture.ts';

const { renderHtml, renderUrl } = await startSharedPool({
  checkNavigation: async (url) =>
    url.pathname.startsWith('/private') ? createFailure('blocked_by_robots', 'No.') : undefined,
});
const buildRedirectPage = (url) => buildAppShellHtml(`location.assign('${url}')`);

describe('the first document', () => {
  test('is fulfilled from the render request, with its cookies and fragment', async () => {
    await using site = await startSite({
      '/': buildAppShellHtml(`${insertContentScript} app.append(location.hash + ' ' + document.cookie)`),
    });
    const cookie = { name: 'visit', value: '1', domain: '127.0.0.1', path: '/', secure: false, httpOnly: false };
    for (const route of ['#/rye', '#/oats']) {
      const document = { cookies: [{ ...cookie, name: '__Host-invalid' }, cookie] };
      const result = await renderUrl(`${site.origin}/${route}`, { document });
      assert.deepEqual([result.url, result.status], [`${site.origin}/${route}`, 200]);
      assert.ok(result.html.includes(`${route} visit=1`));
    }
    assert.equal(site.requests.length, 2);
  });

  const encodings = {
    'undeclared UTF-8': [{ 'content-type': 'text/html' }, Buffer.from('crème €')],
    'a charset in the header': [
      { 'content-type': 'text/html; charset=iso-8859-1' },
      Buffer.from('cr\xe8me \x80', 'latin1'),
    ],
    'an incorrect content type': [
      { 'content-type': 'text/plain', 'content-disposition': 'attachment' },
      Buffer.from('crème €'),
    ],
  };
  for (const [name, [headers, text]] of Object.entries(encodings)) {
    test(`is decoded with ${name}`, async () => {
      await using site = await startSite({
        '/': { headers, body: Buffer.concat([Buffer.from(`<p>${sampleText}<p>`), text]) },
      });
      assert.match(await renderHtml(`${site.origin}/`), /<p>crème €/);
    });
  }
});

describe('the flattened page', () => {
  test('has nested shadow roots, with slots resolved in order', async () => {
    await using site = await startSite({
      '/': `<mill-card><b slot="day">Monday</b><i slot="none">unslotted</i></mill-card><script>
        const defineElement = (name, html) => customElements.define(name, class extends HTMLElement {
          connectedCallback() { this.attachShadow({ mode: 'open' }).innerHTML = html } });
        defineElement('mill-note', '[<slot></slot>]');
        defineElement('mill-card', '<style>:host { color: red }</style><p>${sampleText}</p>Open <mill-note><slot name="day">never</slot></mill-note> <slot name="hour">at six</slot>');
      </script>`,
    });
    const page = await renderHtml(`${site.origin}/`);
    assert.match(page, /Open <mill-note>\[<b slot="day">Monday<\/b>\]<\/mill-note> at six/);
    assert.doesNotMatch(page, /never|unslotted|:host/);
  });

  test('has same-origin frames with absolute URLs, unless they are disallowed or return 404', async () => {
    await using otherSite = await startSite({ '/': buildArticleHtml('Foreign') });
    const frames = ['/docs/frame', '/private', '/gone', `${otherSite.origin}/`].map(
      (url) => `<iframe src="${url}"></iframe>`,
    );
    await using site = await startSite({
      '/': buildArticleHtml('Outer', frames.join('')),
      '/docs/frame': '<a href="next">Next</a><img srcset="a.png 1x, b.png 2x"><iframe srcdoc="<p>Innermost"></iframe>',
      '/private': buildArticleHtml('Private'),
      '/gone': { status: 404, body: 'No such page' },
    });
    const page = await renderHtml(`${site.origin}/`);
    const docsUrl = `${site.origin}/docs`;
    assert.ok(
      page.includes(`<a href="${docsUrl}/next">Next</a><img srcset="${docsUrl}/a.png 1x, ${docsUrl}/b.png 2x">`),
    );
    assert.match(page, /<p>Innermost/);
    assert.doesNotMatch(page, /Foreign|Private|No such page/);
    assert.equal(site.countRequests('/private'), 0);
  });

  test('has the source of each Mermaid diagram', async () => {
    await using site = await startSite({
      '/': buildArticleHtml(
        'Flow',
        `<pre class="mermaid">graph A</pre><pre class="mermaid">graph B</pre><script>onload = () => {
        const [first, second] = document.querySelectorAll('pre'); first.innerHTML = '<svg></svg>'; second.outerHTML = '<div class="mermaid"></div>' }</script>`,
      ),
    });
    assert.match(await renderHtml(`${site.origin}/`), /<pre [^>]*source="graph A"><svg>.*<div [^>]*source="graph B">/);
  });

  test('marks CSS-hidden elements, escapes text, and omits noscript', async () => {
    await using site = await startSite({
      '/': `<style>.off { display: none }</style><noscript>Turn it on</noscript>${buildAppShellHtml(
        `${insertContentScript} app.innerHTML += '<p class="off">Away</p><p id="t"></p>'; t.textContent = t.title = '<b>"&amp;'`,
      )}`,
    });
    const page = await renderHtml(`${site.origin}/`);
    assert.ok(
      page.includes(
        '<p class="off" hidden="">Away</p><p id="t" title="&lt;b&gt;&quot;&amp;amp;">&lt;b&gt;"&amp;amp;</p>',
      ),
    );
    assert.doesNotMatch(page, /Turn it on/);
  });

  test('fails with unsupported_content above the size limit', async () => {
    await using site = await startSite({
      '/': buildAppShellHtml(
        `${insertContentScript} for (let n = 0; n < 21; n++) app.appendChild(document.createElement('i')).title = 'x'.repeat(1e6)`,
      ),
    });
    assert.equal((await renderUrl(`${site.origin}/`)).failure.code, 'unsupported_content');
  });

  test('is serialized despite a strict CSP and overwritten globals', async () => {
    await using site = await startSite({
      '/': {
        headers: { 'content-security-policy': `script-src 'unsafe-inline'; require-trusted-types-for 'script'` },
        body: buildArticleHtml(
          'Strict',
          `<form><input name="id"><input name="children"><p>In a form</form><script>
          var navigation = [], scheduler = {}, origin = 1; Promise = Map = Set = JSON = URL = performance = null</script>`,
        ),
      },
    });
    assert.match(await renderHtml(`${site.origin}/`), /Strict.*In a form/s);
  });
});

test('images, fonts, media and beacons are not loaded, and images do not fail', async () => {
  await using site = await startSite({
    '/': `<style>@font-face { font-family: f; src: url(/font) } p { font-family: f }</style><video src="/video"></video>${buildAppShellHtml(
      `${insertContentScript} navigator.sendBeacon('/beacon')`,
    )}<img src="/image" onerror="this.remove()">`,
  });
  assert.match(await renderHtml(`${site.origin}/`), /<img src="\/image"/);
  assert.deepEqual(
    site.requests.map(({ url }) => url),
    ['/'],
  );
});

describe('a later navigation', () => {
  test('returns the final URL, and decodes text without a charset as UTF-8', async () => {
    await using site = await startSite({
      '/': buildRedirectPage('/hop#part'),
      '/hop': { status: 302, headers: { location: '/new' } },
      '/new': { status: 203, headers: { 'content-type': 'text/html' }, body: buildArticleHtml('crème €') },
    });
    const result = await renderUrl(`${site.origin}/`);
    assert.deepEqual([result.url, result.status], [`${site.origin}/new#part`, 203]);
    assert.match(result.html, /crème €/);
  });

  test('obeys robots.txt at each hop', async () => {
    await using site = await startSite({
      '/': buildRedirectPage('/hop'),
      '/hop': { status: 302, headers: { location: '/private' } },
    });
    assert.equal((await renderUrl(`${site.origin}/`)).failure.code, 'blocked_by_robots');
    assert.equal(site.countRequests('/private'), 0);
  });

  for (const [status, code] of [
    [403, 'target_refused'],
    [401, 'target_refused'],
    [404, 'fetch_failed'],
  ]) {
    test(`with status ${status} fails after one request`, async () => {
      await using site = await startSite({
        '/': buildRedirectPage('/next'),
        '/next': { status, headers: { 'www-authenticate': 'Basic realm="mill"' }, body: 'No' },
      });
      const { failure } = await renderUrl(`${site.origin}/`);
      assert.deepEqual([failure.code, failure.targetStatus, site.countRequests('/next')], [code, status, 1]);
    });
  }

  test('to a non-HTML resource returns its URL for a static fetch', async () => {
    for (const headers of [
      { 'content-type': 'application/pdf' },
      { 'content-type': 'text/html', 'content-disposition': 'attachment' },
    ]) {
      await using site = await startSite({ '/': buildRedirectPage('/file'), '/file': { headers, body: '%PDF' } });
      assert.deepEqual(await renderUrl(`${site.origin}/`), { ok: true, follow: `${site.origin}/file` });
    }
  });

  test('with status 204, or to an external protocol, keeps the current document', async () => {
    for (const url of ['/nothing', 'mailto:miller@example.org']) {
      await using site = await startSite({
        '/': buildAppShellHtml(`${insertContentScript} ${buildAppendScript('Still here')} location.assign('${url}')`),
        '/nothing': { status: 204 },
      });
      assert.match(await renderHtml(`${site.origin}/`), /Still here/);
    }
  });

  test('fails on a reload loop or a non-HTTP scheme', async () => {
    await using site = await startSite({
      '/': buildAppShellHtml('location.reload()'),
      '/blank': buildRedirectPage('about:blank'),
    });
    assert.match((await renderUrl(`${site.origin}/`)).failure.message, /redirected more than 20 times/);
    assert.match((await renderUrl(`${site.origin}/blank`)).failure.message, /URL with scheme "about"/);
  });
});

test('a page that breaks the injected script fails with fetch_failed, not internal_error', async () => {
  await using site = await startSite({
    '/': buildAppShellHtml(`${insertContentScript} Element.prototype.getAttribute = null`),
  });
  assert.equal((await renderUrl(`${site.origin}/`)).failure.code, 'fetch_failed');
});

for (const { name, dir, path, expected } of await buildApps()) {
  test(`renders a production ${name} app`, async () => {
    await using site = await startSite({ '*': express().use(express.static(dir)) });
    for (let index = 0; index < 2; index++) assert.ok((await renderHtml(site.origin + path)).includes(expected));
    assert.equal(site.countRequests(path), 2);
  });
}
