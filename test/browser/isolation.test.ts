import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sampleText, buildAppShellHtml, startSite } from '../support/site.ts';
import { createScriptRoute, insertContentScript, startSharedPool, userAgent } from './fixture.ts';

const { renderHtml } = await startSharedPool();

const storageScript = `
  async function listStoredKeys() {
    const files = await Array.fromAsync((await navigator.storage.getDirectory()).keys());
    return [document.cookie, window.name, ...Object.keys(localStorage), ...Object.keys(sessionStorage), ...files,
      ...(await indexedDB.databases()).map(({ name }) => name), ...await caches.keys(), ...await navigator.storageBuckets.keys(),
      ...(await navigator.serviceWorker.getRegistrations()).map(({ scope }) => scope)].filter(Boolean);
  }
  function writeStorage() {
    document.cookie = 'cookie=1; SameSite=None; Secure'; window.name = 'name'; localStorage.local = sessionStorage.session = 1;
    return Promise.all([new Promise((resolve) => indexedDB.open('database').onsuccess = resolve), caches.open('cache'),
      navigator.storageBuckets.open('bucket'), navigator.storage.getDirectory().then((root) => root.getFileHandle('file', { create: true }))]);
  }
  const writeReport = (report) => app.innerHTML = '<p>${sampleText}</p><pre>' + JSON.stringify(report) + '</pre>';`;
const buildStoragePage = (extraScript = '') =>
  buildAppShellHtml(
    `${storageScript} listStoredKeys().then(async (storedKeys) => { await writeStorage(); ${extraScript}; writeReport({ storedKeys, countAfterWrite: (await listStoredKeys()).length }) })`,
  );
const parseReport = (text) => JSON.parse(/<pre>(.*?)<\/pre>/.exec(text)[1]);
const lastModified = { 'last-modified': 'Tue, 01 Jan 2019 00:00:00 GMT' };

test('sends the configured User-Agent and sets navigator.webdriver', async () => {
  await using site = await startSite({
    '/': buildAppShellHtml(
      `${storageScript} fetch('/a').then(() => writeReport([navigator.userAgent, navigator.webdriver]))`,
    ),
  });
  assert.deepEqual(parseReport(await renderHtml(`${site.origin}/`)), [userAgent, true]);
  assert.equal(site.requests.at(-1).headers['user-agent'], userAgent);
});

describe('a render has no state from a previous page', () => {
  const extraScripts = {
    'that used every storage API': '',
    'that writes continuously and on unload': `setInterval(writeStorage, 1); for (const type of ['pagehide', 'unload', 'beforeunload']) addEventListener(type, writeStorage)`,
    'that received a cookie from the server': `await fetch('/cookie')`,
    'that installed a service worker': `navigator.serviceWorker.register('/worker.js'); await navigator.serviceWorker.ready`,
    'whose worker writes continuously': `new Worker('/writer.js')`,
    'whose shared worker writes continuously': `new SharedWorker('/writer.js')`,
    'that cancels navigations': `navigation.onnavigate = (event) => event.preventDefault()`,
  };
  for (const [name, extraScript] of Object.entries(extraScripts)) {
    test(name, async () => {
      await using site = await startSite({
        '/': buildStoragePage(extraScript),
        '/cookie': { headers: { 'set-cookie': 'server=1; HttpOnly' } },
        '/echo': (request, response) => response.end(request.headers.cookie),
        '/next': buildAppShellHtml(
          `${storageScript} Promise.all([listStoredKeys(), fetch('/echo').then((response) => response.text()), history.length]).then(writeReport)`,
        ),
        '/worker.js': createScriptRoute(''),
        '/writer.js': createScriptRoute(`setInterval(() => caches.open('worker'), 1)`),
      });
      assert.ok(parseReport(await renderHtml(`${site.origin}/`)).countAfterWrite >= 8);
      const [storedKeys, cookies, historyLength] = parseReport(await renderHtml(`${site.origin}/next`));
      assert.deepEqual([storedKeys, cookies], [[], '']);
      assert.ok(historyLength <= 2);
    });
  }

  test('in a third-party frame', async () => {
    await using thirdPartySite = await startSite(
      {
        '/': buildAppShellHtml(
          `${storageScript} listStoredKeys().then(async (storedKeys) => { await writeStorage(); parent.postMessage([storedKeys, localStorage.local], '*') })`,
        ),
      },
      { host: '127.0.0.2' },
    );
    await using site = await startSite({
      '/': buildAppShellHtml(
        `${storageScript} onmessage = ({ data }) => writeReport(data); document.write('<iframe src="${thirdPartySite.origin}/"></iframe>')`,
      ),
    });
    for (let index = 0; index < 3; index++)
      assert.deepEqual(parseReport(await renderHtml(`${site.origin}/`)), [[], '1']);
  });

  test('on an origin that the page navigated to', async () => {
    await using otherSite = await startSite({ '/': buildStoragePage() });
    await using site = await startSite({ '/': buildAppShellHtml(`location.replace('${otherSite.origin}/')`) });
    for (let index = 0; index < 2; index++)
      assert.deepEqual(parseReport(await renderHtml(`${site.origin}/`)).storedKeys, []);
  });
});

test('the HTTP cache is not shared between accounts', async () => {
  await using site = await startSite({
    '/': '<div id="app"></div><script src="/app.js"></script>',
    '/app.js': createScriptRoute(insertContentScript, { 'cache-control': 'max-age=3600' }),
  });
  await renderHtml(`${site.origin}/`, { account: 'first' });
  await renderHtml(`${site.origin}/`, { account: 'first' });
  assert.equal(site.countRequests('/app.js'), 1);
  await renderHtml(`${site.origin}/`, { account: 'second' });
  assert.equal(site.countRequests('/app.js'), 2);
});

test('a later render revalidates data, and scripts without an explicit freshness lifetime', async () => {
  await using api = await startSite({}, { host: '127.0.0.2' });
  await using site = await startSite({
    '/': `<div id="app"></div><script src="/app.js"></script>`,
    '/cross-origin': buildAppShellHtml(
      `fetch('${api.origin}/data').then((response) => response.text()).then((text) => { ${insertContentScript} app.append(text) })`,
    ),
  });
  for (const version of ['one', 'two', 'three']) {
    site.routes['/app.js'] = createScriptRoute(
      `Promise.all(['/a.md', '/b.json'].map((url) => fetch(url).then((response) => response.text()))).then((texts) => { ${insertContentScript} app.append('${version} ' + texts) })`,
      lastModified,
    );
    site.routes['/a.md'] = { headers: lastModified, body: version };
    site.routes['/b.json'] = { headers: { 'cache-control': 'max-age=600' }, body: version };
    assert.match(await renderHtml(`${site.origin}/`), new RegExp(`${version} ${version},${version}`));
  }
  for (const version of ['one', 'two']) {
    api.routes['/data'] = { headers: { ...lastModified, 'access-control-allow-origin': '*' }, body: `data ${version}` };
    assert.match(await renderHtml(`${site.origin}/cross-origin`), new RegExp(`data ${version}`));
  }
});

test('caller headers are sent only to headersOrigin, also across redirects, and only in that render', async () => {
  await using otherSite = await startSite({ '*': { headers: { 'access-control-allow-origin': '*' } } });
  await using site = await startSite({
    '/': buildAppShellHtml(
      `Promise.allSettled([fetch('/own'), fetch('/redirect'), fetch('${otherSite.origin}/direct')]).then(() => { ${insertContentScript} })`,
    ),
    '/redirect': { status: 302, headers: { location: `${otherSite.origin}/hop` } },
  });
  const document = {
    cookies: [{ name: 'set', value: '1', domain: '127.0.0.1', path: '/own', secure: false, httpOnly: true }],
  };
  await renderHtml(`${site.origin}/`, {
    headers: { authorization: 'Bearer secret', cookie: 'login=secret' },
    document,
  });
  const getSameOriginHeaders = () => site.requests.findLast(({ url }) => url === '/own').headers;
  assert.equal(getSameOriginHeaders().authorization, 'Bearer secret');
  assert.deepEqual(getSameOriginHeaders().cookie.split('; ').sort(), ['login=secret', 'set=1']);
  assert.deepEqual(otherSite.requests.map(({ url }) => url).sort(), ['/direct', '/hop']);
  assert.doesNotMatch(JSON.stringify(otherSite.requests), /secret/);
  await renderHtml(`${site.origin}/`);
  assert.doesNotMatch(JSON.stringify(getSameOriginHeaders()), /secret/);
});
