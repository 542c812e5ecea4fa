import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';

export interface HttpServer {
  server: Server;
  port: number;
  /** Starts handling requests, including those that arrived earlier. */
  setRequestListener(listener: RequestListener): void;
  /** Stops accepting connections, and resolves when every request in progress has its response. */
  drain(): Promise<void>;
}

export async function startHttpServer(host: string, port: number): Promise<HttpServer> {
  const { promise: listenerPromise, resolve: setRequestListener } = Promise.withResolvers<RequestListener>();
  // The keep-alive timeout exceeds that of common load balancers, which could otherwise reuse a closing connection.
  const options = { keepAliveTimeout: 75_000, maxHeaderSize: 65_536 };
  const server = createServer(
    options,
    (request, response) => void listenerPromise.then((listener) => listener(request, response)),
  );
  try {
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    throw new Error(`Cannot listen on ${host} port ${port} (${code}). Change PORT or HOST.`, { cause });
  }
  return {
    server,
    port: (server.address() as AddressInfo).port,
    setRequestListener,
    async drain() {
      using _idleTimer = setInterval(() => server.closeIdleConnections(), 50);
      await once(server.close(), 'close');
    },
  };
}
