import { type IncomingMessage, type RequestListener, type Server, ServerResponse } from 'node:http';

const watchPathPattern = /^\/v2\/(?:crawl|batch\/scrape)\/[^/]+$/;
const upgradeHeads = new WeakMap<IncomingMessage, Buffer>();

/** Passes watchers' WebSocket handshakes to `app`, so that they are authenticated and routed like other requests. */
export function attachUpgradeHandler(server: Server, app: RequestListener): void {
  // Requests with any other `Upgrade` header, such as the `h2c` that Java's client sends, are served as HTTP/1.1.
  const shouldUpgradeCallback = ({ method, url = '', headers }: IncomingMessage): boolean =>
    method === 'GET' && headers.upgrade?.toLowerCase() === 'websocket' && watchPathPattern.test(url);
  Object.assign(server, { shouldUpgradeCallback }).on('upgrade', (req, _stream, head) => {
    const { socket, headers } = req;
    socket.on('error', () => socket.destroy());
    // A browser's WebSocket cannot set headers, so the JS SDK sends its API key as the subprotocol.
    headers.authorization ??= `Bearer ${headers['sec-websocket-protocol'] ?? ''}`;
    upgradeHeads.set(req, head);
    const res = new ServerResponse(req);
    res.shouldKeepAlive = false;
    res.assignSocket(socket);
    res.once('finish', () => socket.destroySoon());
    app(req, res);
  });
}

/** Returns the bytes received after the WebSocket handshake, or undefined if `req` is not a handshake. */
export function getUpgradeHead(req: IncomingMessage): Buffer | undefined {
  return upgradeHeads.get(req);
}
