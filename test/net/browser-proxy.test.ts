import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { test } from 'node:test';
import { WebSocket, WebSocketServer } from 'ws';
import { startBrowserProxy } from '../../src/net/egress/browser-proxy.ts';
import { createEgressConfig, listenOnLoopback, startForwardProxy, startRawSite } from './servers.ts';

async function startProxy(options = {}) {
  const proxy = await startBrowserProxy(createEgressConfig(options));
  const proxyAddress = { host: '127.0.0.1', port: Number(new URL(proxy.url).port), agent: false };
  const sendRequest = async (url, { body = '', headers = {}, ...requestOptions } = {}) => {
    const request = http.request({
      ...proxyAddress,
      path: url,
      headers: { host: new URL(url).host, ...headers },
      ...requestOptions,
    });
    return (await once(request.end(body), 'response'))[0];
  };
  const openTunnel = async (path) => {
    const [response, socket] = await once(http.request({ ...proxyAddress, method: 'CONNECT', path }).end(), 'connect');
    return { status: response.statusCode, socket };
  };
  return { ...proxy, proxyAddress, sendRequest, openTunnel, [Symbol.asyncDispose]: () => proxy.close() };
}

function startEchoServer() {
  return listenOnLoopback(
    http.createServer((request, response) => {
      let body = '';
      request
        .on('data', (chunk) => (body += chunk))
        .on('end', () => {
          const echoedRequest = { url: request.url, headers: request.headers, body };
          response.writeHead(403, { 'set-cookie': ['a=1', 'b=2'] }).end(JSON.stringify(echoedRequest));
        });
    }),
  );
}

test('forwards plain HTTP unchanged over a keep-alive connection', async () => {
  await using site = await startEchoServer();
  await using proxy = await startProxy();
  for (const [method, body] of [
    ['POST', 'sacks'],
    ['POST', ''],
    ['GET', ''],
  ]) {
    const headers = { 'proxy-connection': 'keep-alive', 'x-mine': '1' };
    const response = await proxy.sendRequest(`${site.origin}/a?`, { method, body, headers });
    assert.deepEqual([response.statusCode, response.headers['set-cookie']], [403, ['a=1', 'b=2']]);
    const echoedRequest = JSON.parse(await readText(response));
    assert.deepEqual([echoedRequest.url, echoedRequest.body, echoedRequest.headers['x-mine']], ['/a?', body, '1']);
    assert.equal(echoedRequest.headers['proxy-connection'], undefined);
  }
  assert.equal(site.sockets.length, 1);
});

test('tunnels a WebSocket connection', async () => {
  await using site = await listenOnLoopback(http.createServer());
  new WebSocketServer({ server: site.server }).on('connection', (peer) =>
    peer.on('message', (data) => peer.send(data)),
  );
  await using proxy = await startProxy();
  const { socket } = await proxy.openTunnel(`127.0.0.1:${site.port}`);
  const ws = new WebSocket(`ws://127.0.0.1:${site.port}`, { createConnection: () => socket });
  await once(ws, 'open');
  ws.send('rye');
  assert.equal(String((await once(ws, 'message'))[0]), 'rye');
  ws.terminate();
});

test('a blocked address causes a network error, records the block reason and opens no connection', async () => {
  await using site = await startEchoServer();
  for (const host of ['127.0.0.1', 'localhost', '[::ffff:7f00:1]', '2130706433']) {
    const authority = `${host}:${site.port}`;
    await using httpProxy = await startProxy({ allow: [] });
    await using tunnelProxy = await startProxy({ allow: [] });
    await assert.rejects(httpProxy.sendRequest(`http://${authority}/`), { code: 'ECONNRESET' });
    assert.equal((await tunnelProxy.openTunnel(authority)).status, 502);
    for (const proxy of [httpProxy, tunnelProxy])
      assert.match(proxy.getBlockReason(new URL(`http://${authority}`).host), /loopback/);
  }
  assert.equal(site.sockets.length, 0);
});

test('a connection error or truncated response causes a network error and records no block reason', async () => {
  const closedServer = await listenOnLoopback(net.createServer());
  await closedServer.close();
  await using truncatingServer = await startRawSite(
    'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n',
  );
  await using proxy = await startProxy();
  await assert.rejects(proxy.sendRequest(closedServer.origin), { code: 'ECONNRESET' });
  assert.equal((await proxy.openTunnel(`127.0.0.1:${closedServer.port}`)).status, 502);
  assert.equal(proxy.getBlockReason(`127.0.0.1:${closedServer.port}`), undefined);
  await assert.rejects(proxy.sendRequest(truncatingServer.origin).then(readText), { code: 'ECONNRESET' });
});

test('flushes the headers of a stream, and closes the upstream connection when the client disconnects', async () => {
  await using site = await listenOnLoopback(http.createServer((request, response) => response.flushHeaders()));
  await using proxy = await startProxy();
  const response = await proxy.sendRequest(site.origin);
  assert.equal(response.statusCode, 200);
  response.destroy();
  await once(site.sockets[0], 'close');
});

test('remains available after malformed requests, connection resets and nonconforming responses', async () => {
  await using site = await startRawSite('HTTP/1.0 200 O\x01K\nSet-Cookie: a=\x01b\n\nok');
  await using proxy = await startProxy();
  for (const input of [
    '\x16\x03\x01 junk',
    'GET / HTTP/1.1\r\nHost: x\r\n\r\n',
    'GET http://[ HTTP/1.1\r\nHost: x\r\n\r\n',
    'CONNECT :99999 HTTP/1.1\r\n\r\n',
    `CONNECT 127.0.0.1:${site.port} HTTP/1.1\r\n\r\n`,
    `POST ${site.origin}/ HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\nhalf`,
  ]) {
    for (const closeMethod of ['end', 'resetAndDestroy']) {
      const socket = net.connect(proxy.proxyAddress).on('error', () => {});
      socket.resume().write(input, () => socket[closeMethod]());
      await new Promise((resolve) => socket.on('close', resolve));
    }
  }
  assert.equal(await readText(await proxy.sendRequest(site.origin)), 'ok');
});

test('connects through the outbound proxy', async () => {
  await using site = await startEchoServer();
  await using outboundProxy = await startForwardProxy();
  await using proxy = await startProxy({ outboundProxy: outboundProxy.origin });
  assert.equal((await proxy.sendRequest(`http://localhost:${site.port}/`)).statusCode, 403);
  const { socket } = await proxy.openTunnel(`localhost:${site.port}`);
  socket.write('GET /tunnelled HTTP/1.0\r\n\r\n');
  assert.match(await readText(socket), /"url":"\/tunnelled"/);
  assert.deepEqual(outboundProxy.connectTargets, [`127.0.0.1:${site.port}`, `127.0.0.1:${site.port}`]);
});
