import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { generate } from 'selfsigned';
import { HttpClient } from '../../src/net/http/client.ts';
import type { EgressConfig } from '../../src/net/egress/dialer.ts';
import { AddressGuard } from '../../src/net/egress/guard.ts';

export const neverAbortedSignal = new AbortController().signal;

/** Returns an egress configuration whose guard allows the networks in `allow`. */
export function createEgressConfig({
  allow = ['127.0.0.0/8'],
  outboundProxy,
  extraCertificates,
}: { allow?: string[]; outboundProxy?: string; extraCertificates?: string } = {}): EgressConfig {
  return { guard: new AddressGuard(allow), userAgent: 'Leafmill/test', outboundProxy, extraCertificates };
}

export function createTestClient(options = {}) {
  const client = new HttpClient(createEgressConfig(options));
  const get = (url, requestOptions = {}) =>
    client.request(new URL(url), { signal: neverAbortedSignal, ...requestOptions });
  return Object.assign(client, { get, [Symbol.dispose]: () => client.close() });
}

export const getBodyText = (response) => Buffer.from(response.body).toString();

/** Generates a self-signed certificate for `names`, which are hostnames or IPv4 addresses. */
export async function createCertificate(names, options = {}) {
  const altNames = names.map((name) => (net.isIP(name) ? { type: 7, ip: name } : { type: 2, value: name }));
  const extensions = [{ name: 'subjectAltName', altNames }];
  const keyPair = await generate([{ name: 'commonName', value: names[0] }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions,
    ...options,
  });
  return { key: keyPair.private, cert: keyPair.cert };
}

/** Starts `server` on a free loopback port. `sockets` records its connections. */
export async function listenOnLoopback(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const close = async () => {
    for (const socket of sockets) socket.destroy();
    await new Promise((resolve) => server.close(resolve));
  };
  return { server, port, origin: `http://127.0.0.1:${port}`, sockets, close, [Symbol.asyncDispose]: close };
}

/** Starts a server that writes `rawResponse` for each request and closes the connection. */
export function startRawSite(rawResponse) {
  return listenOnLoopback(net.createServer((socket) => socket.once('data', () => socket.end(rawResponse, 'latin1'))));
}

/** Starts an HTTPS server that responds with the SNI name and the Host header. */
export function startTlsSite(keyPair) {
  return listenOnLoopback(
    https.createServer(keyPair, (request, response) =>
      response.end(`${request.socket.servername} ${request.headers.host}`),
    ),
  );
}

/** Starts a forward proxy that connects only to 127.0.0.1. `connectTargets` records the CONNECT requests. */
export async function startForwardProxy({ credentials = '', keyPair = null } = {}) {
  const connectTargets = [];
  const server = keyPair ? https.createServer(keyPair) : http.createServer();
  server.on('connect', (request, client) => {
    connectTargets.push(request.url);
    const [host, port] = request.url.split(':');
    const expectedAuthorization = credentials ? `Basic ${Buffer.from(credentials).toString('base64')}` : undefined;
    if (request.headers['proxy-authorization'] !== expectedAuthorization)
      return void client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    if (host !== '127.0.0.1') return void client.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    const upstreamSocket = net.connect(Number(port), host, () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(upstreamSocket).pipe(client);
    });
    upstreamSocket.on('error', () => client.end('HTTP/1.1 503 Service Unavailable\r\n\r\n'));
    client.on('error', () => {}).on('close', () => upstreamSocket.destroy());
  });
  return { ...(await listenOnLoopback(server)), connectTargets };
}
