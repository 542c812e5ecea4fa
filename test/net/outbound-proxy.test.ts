import assert from 'node:assert/strict';
import net from 'node:net';
import { test } from 'node:test';
import { startSite } from '../support/site.ts';
import {
  createCertificate,
  listenOnLoopback,
  createTestClient,
  startForwardProxy,
  startTlsSite,
  getBodyText,
} from './servers.ts';

const siteKeyPair = await createCertificate(['localhost']);
const proxyKeyPair = await createCertificate(['127.0.0.1']);

for (const scheme of ['http', 'https']) {
  test(`an ${scheme} proxy receives the checked IP address, and the site receives its hostname`, async () => {
    await using proxy = await startForwardProxy({
      credentials: 'op:p@ss',
      keyPair: scheme === 'https' && proxyKeyPair,
    });
    await using httpSite = await startSite({ '/': 'home' });
    await using httpsSite = await startTlsSite(siteKeyPair);
    using client = createTestClient({
      outboundProxy: `${scheme}://op:p%40ss@127.0.0.1:${proxy.port}`,
      extraCertificates: `${siteKeyPair.cert}\n${proxyKeyPair.cert}`,
    });
    const { port } = new URL(httpSite.origin);
    for (let iteration = 0; iteration < 2; iteration++) {
      assert.equal(getBodyText(await client.get(`http://localhost:${port}`)), 'home');
      assert.equal(
        getBodyText(await client.get(`https://localhost:${httpsSite.port}`)),
        `localhost localhost:${httpsSite.port}`,
      );
    }
    assert.deepEqual(proxy.connectTargets, [`127.0.0.1:${port}`, `127.0.0.1:${httpsSite.port}`]);
    assert.equal(httpSite.requests[0].headers.host, `localhost:${port}`);
    assert.equal(httpSite.requests[0].headers['proxy-authorization'], undefined);
    assert.match((await client.get(`https://127.0.0.1:${httpsSite.port}`)).failure.message, /for another host/);
  });
}

test('the guard blocks an address before any connection to the proxy', async () => {
  await using proxy = await startForwardProxy();
  await using site = await listenOnLoopback(net.createServer());
  using client = createTestClient({ allow: [], outboundProxy: proxy.origin });
  for (const url of [site.origin, `https://localhost:${site.port}`]) {
    assert.equal((await client.get(url)).failure.code, 'invalid_url');
  }
  assert.equal(proxy.sockets.length + site.sockets.length, 0);
});

test('proxy errors are attributed to the proxy, and no request bypasses it', async () => {
  await using proxy = await startForwardProxy({ credentials: 'op:right' });
  await using untrustedProxy = await startForwardProxy({ keyPair: proxyKeyPair });
  await using unresponsiveProxy = await listenOnLoopback(net.createServer());
  await using site = await listenOnLoopback(net.createServer());
  for (const [outboundProxy, expectedMessage] of [
    [`http://op:secret@127.0.0.1:${proxy.port}`, /outbound proxy requires valid credentials/],
    [`https://op:secret@127.0.0.1:${untrustedProxy.port}`, /outbound proxy is unreachable .*CERT/],
  ]) {
    using client = createTestClient({ outboundProxy });
    const { failure } = await client.get(site.origin);
    assert.match(failure.message, expectedMessage);
    assert.doesNotMatch(failure.message, /secret/);
  }
  using client = createTestClient({ outboundProxy: unresponsiveProxy.origin });
  assert.equal((await client.get(site.origin, { signal: AbortSignal.timeout(50) })).failure.code, 'fetch_timeout');
  assert.equal(site.sockets.length, 0);
});
