import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { test } from 'node:test';
import zlib from 'node:zlib';
import { classifyNetworkError } from '../../src/net/http/network-failure.ts';
import { sampleText, startSite } from '../support/site.ts';
import {
  createCertificate,
  listenOnLoopback,
  createTestClient,
  startRawSite,
  startTlsSite,
  getBodyText,
} from './servers.ts';

const pageText = Array.from({ length: 300 }, (_, index) => `${index} ${sampleText}`).join('\n');
const createEncodedRoute = (encoding, body) => ({ headers: { 'content-encoding': encoding }, body });
const compressors = {
  gzip: zlib.gzipSync,
  deflate: zlib.deflateSync,
  br: (bytes) => zlib.brotliCompressSync(bytes, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } }),
  zstd: zlib.zstdCompressSync,
};

test('decodes the content encodings that browsers accept, for any status', async () => {
  const gzip = zlib.gzipSync(pageText);
  const gzipWithFilename = Buffer.concat([
    gzip.subarray(0, 10).with(3, 8),
    Buffer.from('page.html\0'),
    gzip.subarray(10, -8),
  ]);
  await using site = await startSite({
    ...Object.fromEntries(
      Object.entries(compressors).map(([name, compress]) => [`/${name}`, createEncodedRoute(name, compress(pageText))]),
    ),
    '/raw-deflate': createEncodedRoute('deflate', zlib.deflateRawSync(pageText)),
    '/no-trailer': createEncodedRoute('GZIP', gzip.subarray(0, -8)),
    '/partial-trailer': createEncodedRoute('x-gzip', gzip.subarray(0, -3)),
    '/named-no-trailer': createEncodedRoute('gzip', gzipWithFilename),
    '/flushed': createEncodedRoute('gzip', zlib.gzipSync(pageText, { finishFlush: zlib.constants.Z_SYNC_FLUSH })),
    '/trailing-bytes': createEncodedRoute('gzip', Buffer.concat([gzip, Buffer.from('<!-- 12 ms -->')])),
    '/twice': createEncodedRoute('gzip, br', compressors.br(gzip)),
    '/unknown-encoding': createEncodedRoute('UTF-8', pageText),
    '/error': { ...createEncodedRoute('gzip', gzip), status: 500 },
  });
  using client = createTestClient();
  for (const path of Object.keys(site.routes)) {
    const response = await client.get(site.origin + path);
    assert.ok(response.ok && getBodyText(response) === pageText, path);
    assert.deepEqual(Object.keys(response.headers), ['date']);
  }
});

test('a truncated or undecodable body fails with fetch_failed', async () => {
  await using site = await startSite({
    '/truncated': (request, response) =>
      response.writeHead(200, { 'content-length': 999 }).write('half', () => response.destroy()),
    '/truncated-chunks': (request, response) => response.write('half', () => response.destroy()),
    '/not-gzip': createEncodedRoute('gzip', pageText),
  });
  for (const [name, compress] of Object.entries(compressors)) {
    site.routes[`/${name}`] = createEncodedRoute(name, compress(pageText).subarray(0, -100));
  }
  using client = createTestClient();
  for (const path of Object.keys(site.routes)) {
    assert.equal((await client.get(site.origin + path)).failure?.code, 'fetch_failed', path);
  }
});

test('maxBytes applies to the decoded body', async () => {
  await using site = await startSite({ '/plain': { body: Buffer.alloc(2e6) } });
  for (const [name, compress] of Object.entries(compressors))
    site.routes[`/${name}`] = createEncodedRoute(name, compress(Buffer.alloc(2e6)));
  using client = createTestClient();
  for (const path of Object.keys(site.routes)) {
    const url = site.origin + path;
    assert.match((await client.get(url, { maxBytes: 1e6 })).failure.message, /limit of 1 MB/, path);
    assert.equal((await client.get(url, { maxBytes: 2e6 })).body.length, 2e6);
    assert.equal((await client.get(url, { maxBytes: 1e6, truncate: true })).body.length, 1e6);
  }
});

test('rejects an oversized or video body before it ends, but reads text with a video Content-Type', async () => {
  await using site = await startSite({
    '/large': (request, response) => response.writeHead(200, { 'content-length': 50_000_001 }).write('a'),
    '/video': (request, response) => response.writeHead(200, { 'content-type': 'video/mp4' }).write('\0\0\0 ftypisom'),
    '/code.ts': { headers: { 'content-type': 'video/mp2t' }, body: 'let a;' },
  });
  using client = createTestClient();
  assert.equal((await client.get(`${site.origin}/large`)).failure.code, 'unsupported_content');
  assert.match((await client.get(`${site.origin}/video`)).failure.message, /serves video/);
  assert.equal(getBodyText(await client.get(`${site.origin}/code.ts`)), 'let a;');
});

test('sends a POST body with caller headers, but preserves User-Agent and Host', async () => {
  await using site = await startSite({ '/hook': async (request, response) => response.end(await readText(request)) });
  using client = createTestClient();
  const callerHeaders = { 'User-Agent': 'Chrome', host: 'other', 'content-length': '1', accept: 'text/csv' };
  const url = `${site.origin.replace('//', '//ann:p%40ss%C3%A9@')}/hook?#part`;
  assert.equal(getBodyText(await client.get(url, { method: 'POST', headers: callerHeaders, body: 'héllo' })), 'héllo');
  const [{ headers, url: path }] = site.requests;
  assert.equal(path, '/hook?');
  assert.equal(headers['user-agent'], 'Leafmill/test');
  assert.equal(headers.host, new URL(site.origin).host);
  assert.equal(headers.accept, 'text/csv');
  assert.equal(headers.authorization, `Basic ${Buffer.from('ann:p@ssé').toString('base64')}`);
  for (const invalidHeaders of [{ 'a b': 'c' }, { a: 'b\r\nx: y' }, { a: '日本' }]) {
    assert.equal((await client.get(url, { headers: invalidHeaders })).failure.code, 'invalid_parameter');
  }
});

test('reuses connections, and retries a GET but not a POST on a stale socket', async () => {
  const requestCounts = new Map();
  await using site = await listenOnLoopback(
    http.createServer(({ socket }, response) => {
      requestCounts.set(socket, (requestCounts.get(socket) ?? 0) + 1);
      if (requestCounts.get(socket) > 2) socket.destroy();
      else response.end('ok');
    }),
  );
  using client = createTestClient();
  for (let count = 0; count < 4; count++) assert.equal(getBodyText(await client.get(site.origin)), 'ok');
  assert.equal(site.sockets.length, 2);
  assert.equal((await client.get(site.origin, { method: 'POST' })).failure.code, 'fetch_failed');
  assert.equal(site.sockets.length, 2);
});

test('accepts nonconforming HTTP responses that browsers accept', async () => {
  using client = createTestClient();
  for (const rawResponse of [
    'HTTP/1.0 200 OK\nContent-Type: text/html\n\nok',
    'HTTP/1.1 200 OK\r\nSet-Cookie: a=\x01b\r\nContent-Length: 2\r\n\r\nok',
    `HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nPolicy: ${'a'.repeat(40_000)}\r\n\r\nok`,
    'HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok and some more',
  ]) {
    await using site = await startRawSite(rawResponse);
    const response = await client.get(site.origin);
    assert.equal(response.failure?.message ?? getBodyText(response), 'ok', rawResponse.slice(0, 50));
  }
});

test('an abort before the headers, during the TLS handshake or during the body fails with fetch_timeout', async () => {
  await using unresponsiveServer = await listenOnLoopback(net.createServer());
  await using stalledBodyServer = await listenOnLoopback(
    net.createServer((socket) => socket.on('data', () => socket.write('HTTP/1.0 200 OK\r\n\r\nhalf'))),
  );
  using client = createTestClient();
  for (const url of [
    unresponsiveServer.origin,
    `https://127.0.0.1:${unresponsiveServer.port}`,
    stalledBodyServer.origin,
  ]) {
    assert.equal((await client.get(url, { signal: AbortSignal.timeout(50) })).failure?.code, 'fetch_timeout', url);
  }
  assert.equal(
    (await client.get(unresponsiveServer.origin, { signal: AbortSignal.abort() })).failure.code,
    'fetch_timeout',
  );
});

test('close aborts an in-flight request', async () => {
  await using unresponsiveServer = await listenOnLoopback(net.createServer());
  const client = createTestClient();
  const responsePromise = client.get(unresponsiveServer.origin);
  await once(unresponsiveServer.server, 'connection');
  client.close();
  assert.equal((await responsePromise).failure.code, 'fetch_failed');
});

test('reports the cause of a network failure and whether it is permanent', async () => {
  const validKeyPair = await createCertificate(['localhost']);
  const expiredKeyPair = await createCertificate(['old.localhost'], {
    notBeforeDate: new Date(1e12),
    notAfterDate: new Date(11e11),
  });
  await using site = await startTlsSite(validKeyPair);
  await using expiredSite = await startTlsSite(expiredKeyPair);
  await using untrustedSite = await startTlsSite(await createCertificate(['new.localhost']));
  await using plaintextSite = await startRawSite('HTTP/1.1 400 Bad Request\r\n\r\n');
  await using nonHttpServer = await startRawSite('SSH-2.0-OpenSSH\r\n');
  const closedServer = await listenOnLoopback(net.createServer());
  await closedServer.close();
  using client = createTestClient({ extraCertificates: validKeyPair.cert + '\n' + expiredKeyPair.cert });
  assert.equal(getBodyText(await client.get(`https://localhost:${site.port}`)), `localhost localhost:${site.port}`);
  for (const [url, expectedMessage, permanent] of [
    [`https://127.0.0.1:${site.port}`, /for another host/, true],
    [`https://old.localhost:${expiredSite.port}`, /has expired/, true],
    [`https://new.localhost:${untrustedSite.port}`, /not trusted/, true],
    [`https://127.0.0.1:${plaintextSite.port}`, /does not use TLS/, true],
    [nonHttpServer.origin, /not valid HTTP/, true],
    [closedServer.origin, /was refused/, undefined],
  ]) {
    const { failure } = await client.get(url);
    assert.match(failure.message, expectedMessage);
    assert.deepEqual([failure.code, failure.permanent], ['fetch_failed', permanent]);
  }
  const isPermanentDnsError = (code) => classifyNetworkError({ code }, new URL('https://a.example')).failure.permanent;
  assert.deepEqual([isPermanentDnsError('ENOTFOUND'), isPermanentDnsError('EAI_AGAIN')], [true, undefined]);
});

test("the client's imports do not load Node's fetch", () => {
  const script = `await import('${import.meta.resolve('../../src/net/robots/policy.ts')}');
    await import('${import.meta.resolve('../../src/net/http/client.ts')}');
    console.log(process.moduleLoadList.join())`;
  const loadedModules = execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' });
  assert.match(loadedModules, /NativeModule https/);
  assert.doesNotMatch(loadedModules, /undici/);
});
