// The site and requests of the format 1 fixtures, shared by their generator and their test.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';

/** The origin in the stored URLs. Nothing listens there: `startFixtureNetwork` tunnels it to a free port. */
export const siteOrigin = 'http://127.0.0.1:8001';
export const crawlPaths = ['/site/', '/site/a', '/site/b', '/site/late-1', '/site/late-2'];
export const scrapeOptions = { formats: ['markdown', 'links'], headers: { 'x-token': 'stored-header' } };
export const batchParams = { urls: [`${siteOrigin}/batch/1`], ...scrapeOptions };
export const idempotencyHeaders = { 'x-idempotency-key': 'stored-key' };

const paragraph = 'This paragraph has enough words to be taken for the main content of its page. '.repeat(4);

/** Starts the site and a forward proxy to it. With `failLatePages`, the crawl's last two pages respond with 500. */
export async function startFixtureNetwork(failLatePages) {
  const requests = [];
  const handleRequest = async (request, response) => {
    const { url, headers } = request;
    requests.push({ url, headers, body: await buffer(request) });
    if (url.includes('.') || url.startsWith('/provider')) return void response.writeHead(404).end();
    if (failLatePages && url.includes('late')) return void response.writeHead(500).end();
    const links = crawlPaths.map((path) => `<a href="${path}">${path}</a>`).join(' ');
    response.writeHead(200, { 'content-type': 'text/html' });
    response.end(`<title>Page ${url}</title><main><h1>Page ${url}</h1><p>${paragraph}</p>${links}</main>`);
  };
  const site = createServer((request, response) => void handleRequest(request, response));
  const proxy = createServer().on('connect', (_request, client) => {
    const upstream = connect(site.address().port, '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(upstream).pipe(client);
    });
    upstream.on('error', () => client.destroy());
    client.on('error', () => {}).on('close', () => upstream.destroy());
  });
  await Promise.all([site, proxy].map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  return {
    requests,
    env: {
      PORT: '0',
      LEAFMILL_SECRET: 'the secret of the format 1 fixtures',
      LEAFMILL_ADMIN_TOKEN: 'admin-token-of-the-format-1-fixtures',
      LEAFMILL_ALLOW_NETWORKS: '127.0.0.1/32',
      LEAFMILL_WEBHOOK_ALLOW_NETWORKS: '127.0.0.1/32',
      LEAFMILL_OUTBOUND_PROXY: `http://127.0.0.1:${proxy.address().port}`,
    },
    [Symbol.dispose]() {
      for (const server of [site, proxy]) server.close().closeAllConnections();
    },
  };
}

/** Returns a function that sends a JSON request with `key`, and returns the parsed response body. */
export function createJsonClient(origin, key) {
  return async (method, path, params?, headers = {}) => {
    const body = params && JSON.stringify(params);
    const response = await fetch(origin + path, {
      method,
      body,
      headers: { authorization: `Bearer ${key}`, ...headers },
    });
    return response.json();
  };
}
