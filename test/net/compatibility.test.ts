import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { mkdtempDisposableSync, readFileSync } from 'node:fs';
import http2 from 'node:http2';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import tls from 'node:tls';
import { gzipSync } from 'node:zlib';
import { startSite } from '../support/site.ts';
import {
  createCertificate,
  createTestClient,
  getBodyText,
  listenOnLoopback,
  startRawSite,
  startTlsSite,
} from './servers.ts';

/** Creates certificates with openssl. One without `issuer` is self-signed, and one without `ip` is a CA. */
function createCertificateFactory() {
  const directory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-test-'));
  const runOpenssl = (args) => execFileSync('openssl', args.split(' '), { cwd: directory.path, stdio: 'pipe' });
  function issueCertificate(name, { issuer, issuerUrl, ip } = {}) {
    runOpenssl(
      `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem` +
        ` -addext basicConstraints=critical,CA:${ip ? `FALSE -addext subjectAltName=IP:${ip}` : 'TRUE'}` +
        (issuer ? ` -CA ${issuer}.pem -CAkey ${issuer}.key` : '') +
        (issuerUrl ? ` -addext authorityInfoAccess=caIssuers;URI:${issuerUrl}` : ''),
    );
    const [key, cert] = ['key', 'pem'].map((extension) =>
      readFileSync(join(directory.path, `${name}.${extension}`), 'utf8'),
    );
    return { key, cert, der: new X509Certificate(cert).raw };
  }
  return { issueCertificate, runOpenssl, [Symbol.dispose]: () => directory.remove() };
}

test('missing intermediate certificates are downloaded once, as DER, PEM or PKCS #7', async () => {
  using factory = createCertificateFactory();
  await using authority = await startSite();
  const root = factory.issueCertificate('root');
  const upper = factory.issueCertificate('upper', { issuer: 'root' });
  const lower = factory.issueCertificate('lower', { issuer: 'upper', issuerUrl: `${authority.origin}/upper` });
  const leaf = factory.issueCertificate('leaf', {
    issuer: 'lower',
    issuerUrl: `${authority.origin}/lower`,
    ip: '127.0.0.1',
  });
  const bundle = factory.runOpenssl('crl2pkcs7 -nocrl -certfile root.pem -certfile upper.pem -outform DER');
  authority.routes['/lower'] = { body: lower.der };
  for (const [body, chain] of [
    [upper.der, ''],
    [upper.cert, ''],
    [bundle, ''],
    [upper.der, lower.cert],
  ]) {
    authority.routes['/upper'] = { body };
    authority.requests.length = 0;
    await using site = await startTlsSite({ key: leaf.key, cert: leaf.cert + chain });
    using client = createTestClient({ extraCertificates: root.cert });
    for (let index = 0; index < 2; index++) {
      const response = await client.get(`https://127.0.0.1:${site.port}/`);
      assert.equal(response.status, 200, response.failure?.message);
    }
    assert.deepEqual(
      authority.requests.map(({ url }) => url),
      chain ? ['/upper'] : ['/lower', '/upper'],
    );
  }
});

test('a downloaded certificate adds no trust, and its URL passes the guard', async () => {
  using factory = createCertificateFactory();
  await using authority = await startSite();
  await using blockedAuthority = await startSite({}, { host: '127.0.0.2' });
  const root = factory.issueCertificate('root');
  const intermediate = { body: factory.issueCertificate('intermediate', { issuer: 'root' }).der };
  authority.routes['/intermediate'] = intermediate;
  blockedAuthority.routes['/intermediate'] = intermediate;
  authority.routes['/untrusted'] = { body: factory.issueCertificate('untrusted').der };
  authority.routes['/redirect'] = { status: 302, headers: { location: `${blockedAuthority.origin}/intermediate` } };
  const cases = [
    ['untrusted', `${authority.origin}/untrusted`, '127.0.0.1', /not trusted/],
    ['untrusted', `${authority.origin}/intermediate`, '127.0.0.1', /not trusted/],
    ['intermediate', `${authority.origin}/intermediate`, '127.0.0.3', /for another host/],
    ['intermediate', `${blockedAuthority.origin}/intermediate`, '127.0.0.1', /not trusted/],
    ['intermediate', `${authority.origin}/redirect`, '127.0.0.1', /not trusted/],
  ];
  for (const [issuer, issuerUrl, ip, expectedMessage] of cases) {
    await using site = await startTlsSite(factory.issueCertificate('leaf', { issuer, issuerUrl, ip }));
    using client = createTestClient({ allow: ['127.0.0.1'], extraCertificates: root.cert });
    assert.match((await client.get(`https://127.0.0.1:${site.port}/`)).failure.message, expectedMessage, issuerUrl);
  }
  assert.deepEqual(blockedAuthority.requests, []);
});

test('a server that speaks only HTTP/2 is read, and an incomplete body fails', async () => {
  const keyPair = await createCertificate(['127.0.0.1']);
  const largeText = 'mill '.repeat(600_000);
  const handleStream = (stream, headers) => {
    stream.on('error', () => {});
    const path = headers[':path'];
    if (path === '/refused') return stream.close(http2.constants.NGHTTP2_REFUSED_STREAM);
    stream.respond({
      ':status': 200,
      'set-cookie': ['a=1', 'b=2'],
      ...(path === '/gzip' && { 'content-encoding': 'gzip' }),
    });
    if (path === '/gzip') stream.end(gzipSync(`${headers['user-agent']} ${headers['x-token']}`));
    else if (path === '/large') stream.end(largeText);
    else
      stream.write('half', () => (path === '/reset' ? stream.destroy(new Error('reset')) : stream.session.destroy()));
  };
  const servers = [
    http2.createSecureServer(keyPair).on('stream', handleStream),
    // This one ignores an ALPN list without `h2`.
    tls.createServer({ ...keyPair, ALPNCallback: ({ protocols }) => protocols[0] }, (socket) => {
      http2
        .performServerHandshake(socket)
        .on('stream', handleStream)
        .on('error', () => {});
    }),
  ];
  for (const server of servers) {
    await using site = await listenOnLoopback(server);
    using client = createTestClient({ extraCertificates: keyPair.cert });
    const origin = `https://127.0.0.1:${site.port}`;
    const response = await client.get(`${origin}/gzip`, { headers: { 'X-Token': 'oats' } });
    assert.ok(response.ok, response.failure?.message);
    assert.deepEqual([getBodyText(response), response.setCookies], ['Leafmill/test oats', ['a=1', 'b=2']]);
    assert.ok(getBodyText(await client.get(`${origin}/large`)) === largeText);
    for (const path of ['/refused', '/reset', '/closed'])
      assert.equal((await client.get(origin + path)).failure?.code, 'fetch_failed', path);
  }
});

test('malformed header lines are read as in Chromium', async () => {
  const heads = [
    'Content-Length: 4\r\nContent-Length: 4\r\nContent-Type: text/plain',
    'Content-Length: 4, 4\r\nContent-Type: text/plain',
    'Content-Type : text/plain\r\nContent-Length : 4',
    'no colon here\r\nContent-Type: text/plain\r\nContent-Length: 4',
    'Content-Type: text/plain\r\nnocolon\r\nContent-Length: 4',
    'Bad Name: 1\r\n: empty\r\nContent-Type:\r\n text/plain\r\nContent-Length: 4',
  ];
  for (const head of heads) {
    await using site = await startRawSite(`HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n${head}\r\n\r\nmill`);
    using client = createTestClient();
    const response = await client.get(site.origin);
    assert.ok(response.ok, `${head}: ${response.failure?.message}`);
    assert.deepEqual([getBodyText(response), response.headers], ['mill', { 'content-type': 'text/plain' }], head);
    const connectionCount = site.sockets.length;
    await client.get(site.origin);
    assert.equal(site.sockets.length, connectionCount + 1);
  }
});

test('differing Content-Length values, and a short body after a malformed head, fail', async () => {
  for (const head of ['Content-Length: 4\r\nContent-Length: 3', 'Content-Length: 9\r\nContent-Length: 9']) {
    await using site = await startRawSite(`HTTP/1.1 200 OK\r\n${head}\r\n\r\nmill`);
    using client = createTestClient();
    assert.equal((await client.get(site.origin)).failure?.code, 'fetch_failed', head);
  }
});

test('one reset connection does not end keep-alive for its origin, but two in a row do', async () => {
  const keyPair = await createCertificate(['127.0.0.1']);
  let shouldReset = false;
  const server = http2.createSecureServer({ ...keyPair, allowHTTP1: true }, (request, response) => {
    if (shouldReset && request.httpVersion === '1.1') request.socket.destroy();
    else response.end(request.httpVersion);
  });
  await using site = await listenOnLoopback(server);
  using client = createTestClient({ extraCertificates: keyPair.cert });
  const httpVersions = [];
  for (shouldReset of [true, false, true, false, true, true, false])
    httpVersions.push(getBodyText(await client.get(`https://127.0.0.1:${site.port}/`)));
  assert.deepEqual(httpVersions, ['2.0', '1.1', '2.0', '1.1', '2.0', '2.0', '2.0']);
});
