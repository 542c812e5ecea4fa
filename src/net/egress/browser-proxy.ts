import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { LRUCache } from 'lru-cache';
import { ConnectionPool } from '../http/connection-pool.ts';
import { maxHeaderSize } from '../http/outgoing-request.ts';
import { BlockedAddressError, connectSocket, type EgressConfig } from './dialer.ts';
import { sanitizeHeaderValue, isHeaderName } from '../http/header-syntax.ts';
import { http } from '../http/node-http.ts';
import { getHostAndPort } from '../url.ts';

export interface BrowserProxy {
  url: string;
  /** Returns the reason if the guard blocked `hostAndPort` in the last 60 s. The port is required: `[::1]:443`. */
  getBlockReason(hostAndPort: string): string | undefined;
  close(): Promise<void>;
}

const hopByHopHeaders = new Set([
  'connection',
  'keep-alive',
  'proxy-connection',
  'proxy-authorization',
  'trailer',
  'upgrade',
]);

/**
 * Starts the loopback proxy for all Chromium traffic. HTTP requests are forwarded; HTTPS and WebSockets use CONNECT.
 * The proxy never generates an error page: a failed request reaches Chromium as a network error.
 */
export async function startBrowserProxy(egress: EgressConfig): Promise<BrowserProxy> {
  const connectionPool = new ConnectionPool(egress);
  const blockReasons = new LRUCache<string, string>({ max: 10_000, ttl: 60_000 });
  /** Maps each Chromium socket to a signal that aborts when the socket closes. */
  const closeSignals = new Map<Socket, AbortSignal>();

  function recordBlockReason(url: URL, error: unknown): void {
    if (error instanceof BlockedAddressError)
      blockReasons.set(`${url.hostname}:${getHostAndPort(url).port}`, error.message);
  }

  async function forwardRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = URL.parse(request.url ?? '');
    const signal = closeSignals.get(request.socket);
    if (url?.protocol !== 'http:' || !signal) {
      response.destroy();
      return;
    }
    const hasBody = 'transfer-encoding' in request.headers || Number(request.headers['content-length']) > 0;
    try {
      const outgoingRequest = {
        method: request.method ?? 'GET',
        headers: getEndToEndHeaders(request),
        body: hasBody ? request : undefined,
        signal,
      };
      const upstreamResponse = await connectionPool.sendRequest(url, outgoingRequest);
      upstreamResponse.on('error', () => response.destroy());
      response.sendDate = false;
      response.writeHead(
        upstreamResponse.statusCode ?? 0,
        sanitizeHeaderValue(upstreamResponse.statusMessage ?? ''),
        getEndToEndHeaders(upstreamResponse),
      );
      // Flush now, so that the headers of an event stream are not buffered until its first event.
      if (!upstreamResponse.complete && upstreamResponse.readableLength === 0) response.flushHeaders();
      upstreamResponse.pipe(response);
    } catch (error) {
      recordBlockReason(url, error);
      response.destroy();
    }
  }

  async function openTunnel(request: IncomingMessage, clientSocket: Socket, head: Buffer): Promise<void> {
    const url = URL.parse(`https://${request.url}`);
    const signal = closeSignals.get(clientSocket);
    if (!url || !signal) {
      clientSocket.destroy();
      return;
    }
    try {
      const { host, port } = getHostAndPort(url);
      const upstreamSocket = await connectSocket(egress, host, port, signal);
      upstreamSocket.on('error', () => clientSocket.destroy());
      if (signal.aborted) {
        upstreamSocket.destroy();
        return;
      }
      clientSocket.on('close', () => upstreamSocket.destroy());
      clientSocket.write('HTTP/1.1 200 Connection established\r\n\r\n');
      if (head.length > 0) upstreamSocket.write(head);
      clientSocket.pipe(upstreamSocket).pipe(clientSocket);
    } catch (error) {
      recordBlockReason(url, error);
      clientSocket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n', () => clientSocket.destroy());
    }
  }

  // Disable timeouts: Chromium manages connection lifetime, and a server timeout would race with its next request.
  const server = http.createServer({ maxHeaderSize, keepAliveTimeout: 0, requestTimeout: 0 });
  server.on('request', (request, response) => void forwardRequest(request, response));
  server.on('connect', (request, clientSocket, head) => void openTunnel(request, clientSocket as Socket, head));
  server.on('clientError', (_error, clientSocket) => clientSocket.destroy());
  server.on('connection', (clientSocket) => {
    const closeController = new AbortController();
    closeSignals.set(clientSocket, closeController.signal);
    // Chromium never half-closes, so `end` means that it has disconnected.
    clientSocket.on('error', () => clientSocket.destroy()).on('end', () => clientSocket.destroySoon());
    clientSocket.on('close', () => {
      closeSignals.delete(clientSocket);
      closeController.abort();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    getBlockReason: (hostAndPort) => blockReasons.get(hostAndPort),
    async close() {
      for (const clientSocket of closeSignals.keys()) clientSocket.destroy();
      connectionPool.close();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

/** Returns alternating header names and values, without hop-by-hop headers and names that Node rejects. */
function getEndToEndHeaders({ rawHeaders }: Pick<IncomingMessage, 'rawHeaders'>): string[] {
  const headers: string[] = [];
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index] ?? '';
    if (hopByHopHeaders.has(name.toLowerCase()) || !isHeaderName(name)) continue;
    headers.push(name, sanitizeHeaderValue(rawHeaders[index + 1] ?? ''));
  }
  return headers;
}
