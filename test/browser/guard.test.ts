import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import https from 'node:https';
import { test } from 'node:test';
import { isTracker } from '../../src/browser/page/trackers.ts';
import { AddressGuard } from '../../src/net/egress/guard.ts';
import { createCertificate, listenOnLoopback } from '../net/servers.ts';
import { buildArticleHtml, buildAppShellHtml, startSite } from '../support/site.ts';
import { createScriptRoute, insertContentScript, startSharedPool } from './fixture.ts';

const trustedKeyPair = await createCertificate(['127.0.0.1']);
const { renderHtml, renderUrl } = await startSharedPool({
  egressOverrides: { guard: new AddressGuard(['127.0.0.1/32']), extraCertificates: trustedKeyPair.cert },
});

/** Starts a site on a loopback address that the guard blocks, and records its connections. */
async function startBlockedSite() {
  const site = await startSite({ '*': buildArticleHtml('Forbidden') }, { host: '127.0.0.2' });
  const connections = [];
  site.server.on('connection', () => connections.push('tcp'));
  return Object.assign(site, { connections, port: site.server.address().port });
}

test('no subresource request connects to a blocked address', async () => {
  await using blockedSite = await startBlockedSite();
  const hosts = ['127.0.0.2', '2130706434', '0x7f.2', '[::ffff:127.0.0.2]'].map(
    (host) => `${host}:${blockedSite.port}`,
  );
  await using site = await startSite({
    '/': buildAppShellHtml(`
      const loadElement = (tag, src) => new Promise((resolve) => document.body.append(Object.assign(document.createElement(tag), { src, onload: resolve, onerror: resolve })));
      const attempts = ${JSON.stringify(hosts)}.flatMap((host) => ['', 's'].flatMap((tlsSuffix) => [
        fetch('http' + tlsSuffix + '://' + host), loadElement('script', 'http' + tlsSuffix + '://' + host), loadElement('img', 'http' + tlsSuffix + '://' + host),
        new Promise((resolve) => new WebSocket('ws' + tlsSuffix + '://' + host).onclose = resolve)]));
      attempts.push(loadElement('iframe', '${blockedSite.origin}'), fetch('/redirect'), new Promise((resolve) => new Worker('/worker.js').onmessage = resolve));
      Promise.allSettled(attempts).then(() => { ${insertContentScript} })`),
    '/redirect': { status: 302, headers: { location: blockedSite.origin } },
    '/worker.js': createScriptRoute(`fetch('${blockedSite.origin}').catch(() => postMessage(1))`),
  });
  assert.match(await renderHtml(`${site.origin}/`, { screenshot: { fullPage: false }, waitFor: 'h1' }), /grinds rye/);
  assert.deepEqual(blockedSite.connections, []);
});

test('WebRTC and WebTransport do not bypass the proxy', async () => {
  await using blockedSite = await startBlockedSite();
  await using udp = createSocket('udp4').on('message', () => blockedSite.connections.push('udp'));
  await once(udp.bind(0, '127.0.0.2'), 'listening');
  const { port } = udp.address();
  await using site = await startSite({
    '/': buildAppShellHtml(`
      const peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:127.0.0.2:${port}' },
        { urls: ['turn:127.0.0.2:${port}', 'turn:127.0.0.2:${blockedSite.port}?transport=tcp'], username: 'a', credential: 'b' }] });
      peer.createDataChannel('a');
      Promise.allSettled([peer.setLocalDescription(), new WebTransport('https://127.0.0.2:${port}').ready]).then(() => { ${insertContentScript} })`),
  });
  assert.match(await renderHtml(`${site.origin}/`, { waitFor: 'h1', waitMs: 1000 }), /grinds rye/);
  assert.deepEqual(blockedSite.connections, []);
});

for (const scheme of ['http', 'https']) {
  test(`a navigation to a blocked ${scheme} address fails with invalid_url`, async () => {
    await using blockedSite = await startBlockedSite();
    await using site = await startSite({
      '/': buildAppShellHtml(`location.assign('${scheme}://127.0.0.2:${blockedSite.port}/')`),
    });
    assert.equal((await renderUrl(`${site.origin}/`)).failure.code, 'invalid_url');
    assert.deepEqual(blockedSite.connections, []);
  });
}

test('the extra CA is trusted only for its hostnames, and other self-signed certificates are rejected', async () => {
  const startHttpsServer = (keyPair) =>
    listenOnLoopback(
      https.createServer(keyPair, (_request, response) =>
        response.setHeader('content-type', 'text/html').end(buildArticleHtml('Secure')),
      ),
    );
  await using trustedServer = await startHttpsServer(trustedKeyPair);
  await using untrustedServer = await startHttpsServer(await createCertificate(['127.0.0.1']));
  await using site = await startSite({ '/': buildAppShellHtml('location.assign(location.search.slice(1))') });
  assert.match(await renderHtml(`${site.origin}/?https://127.0.0.1:${trustedServer.port}/`), /Secure/);
  for (const url of [`https://127.0.0.1:${untrustedServer.port}/`, `https://localhost:${trustedServer.port}/`]) {
    assert.equal((await renderUrl(`${site.origin}/?${url}`)).failure.code, 'fetch_failed');
  }
});

test('isTracker matches by hostname, and exempts pages on the tracker domain', () => {
  const pageUrl = new URL('https://mill.example/');
  assert.ok(isTracker(new URL('https://www.google-analytics.com/collect'), pageUrl));
  assert.ok(!isTracker(new URL('https://mill.example/?from=google-analytics.com/'), pageUrl));
  assert.ok(!isTracker(new URL('https://notclarity.ms/'), pageUrl));
  assert.ok(!isTracker(new URL('https://cdn.criteo.com/app.js'), new URL('https://www.criteo.com/')));
});
