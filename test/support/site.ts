import { once } from 'node:events';
import { createServer } from 'node:http';

/** Text that is long enough to be classified as main content. */
export const sampleText =
  'The mill on the east bank grinds rye on weekdays and oats on Saturdays. Its wheel was rebuilt in oak after the ' +
  'flood, and the miller keeps a ledger of every sack, so that each farm gets back the flour of its own grain.';

export function buildArticleHtml(title, body = '') {
  return `<!doctype html><html lang="en"><head><title>${title}</title></head><body><main><article><h1>${title}</h1><p>${sampleText}</p>${body}</article></main></body></html>`;
}

/** Returns the HTML of an empty app shell that runs `script`. In `script`, `app` is the root element. */
export function buildAppShellHtml(script) {
  return `<!doctype html><html><head><title>App</title></head><body><div id="app"></div><script>${script}</script></body></html>`;
}

/**
 * Serves `routes` on loopback. A key is a path, with or without its query, or `*` for all others. A value is HTML,
 * `{ status, headers, body, delayMs }` or a `(req, res)` handler. `requests` is the request log.
 */
export async function startSite(routes = {}, { host = '127.0.0.1' } = {}) {
  const requests = [];
  const server = createServer((req, res) => {
    requests.push({ url: req.url, method: req.method, headers: req.headers, at: performance.now() });
    const route = routes[req.url] ?? routes[req.url.split('?')[0]] ?? routes['*'] ?? { status: 404 };
    if (typeof route === 'function') return void route(req, res);
    const { status = 200, headers, body = '', delayMs = 0 } = typeof route === 'string' ? { body: route } : route;
    const sendResponse = () =>
      res.writeHead(status, headers ?? { 'content-type': 'text/html; charset=utf-8' }).end(body);
    if (delayMs) setTimeout(sendResponse, delayMs).unref();
    else sendResponse();
  });
  await once(server.listen(0, host), 'listening');
  const origin = `http://${host}:${server.address().port}`;
  const close = async () => {
    server.closeAllConnections();
    await once(server.close(), 'close');
  };
  return {
    origin,
    server,
    routes,
    requests,
    countRequests: (url) => requests.filter((request) => request.url === url).length,
    close,
    [Symbol.asyncDispose]: close,
  };
}
