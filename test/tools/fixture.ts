import { buildArticleHtml, startSite } from '../support/site.ts';

/** Creates a tool API client. Each method resolves to `{ status, headers, body }`. */
export function createToolsClient(origin, key) {
  async function sendRequest(method, path, json, { headers, signal } = {}) {
    const response = await fetch(`${origin}/v1/tools${path}`, {
      method,
      body: json && JSON.stringify(json),
      headers: { authorization: `Bearer ${key}`, ...headers },
      signal,
    });
    return { status: response.status, headers: response.headers, body: await response.json().catch(() => undefined) };
  }
  return {
    call: sendRequest,
    runTool: (tool, args) => sendRequest('POST', `/${tool}`, { arguments: args }, { headers: { prefer: 'wait=60' } }),
    startTool: (tool, args) =>
      sendRequest('POST', `/${tool}`, { arguments: args }, { headers: { prefer: 'respond-async' } }),
    waitForJob: (id) => sendRequest('GET', `/jobs/${id}`, undefined, { headers: { prefer: 'wait=60' } }),
  };
}

export function buildLinkHtml(path, text = path) {
  return `<p><a href="${path}">${text}</a></p>`;
}

export function getPathnames(pages) {
  return pages.map(({ url }) => new URL(url).pathname);
}

/** Starts a site whose root links to 12 irrelevant pages before `/wheel`. `/long` has 300 numbered paragraphs. */
export function startFixtureSite(routes = {}) {
  const irrelevantPaths = Array.from({ length: 12 }, (_, index) => `/news/${index}`);
  const paragraphs = Array.from(
    { length: 300 },
    (_, index) => `<p>Sack ${index} held rye from the farm on the hill.</p>`,
  );
  return startSite({
    '/': buildArticleHtml(
      'Mill',
      irrelevantPaths.map((path) => buildLinkHtml(path, 'Village news')).join('') +
        buildLinkHtml('/wheel', 'The water wheel'),
    ),
    ...Object.fromEntries(irrelevantPaths.map((path) => [path, buildArticleHtml(`News ${path}`)])),
    '/wheel': buildArticleHtml(
      'The water wheel',
      buildLinkHtml('/wheel/paint', 'Paint') + buildLinkHtml('/wheel/bearings', 'Greasing a bearing'),
    ),
    '/wheel/paint': buildArticleHtml('Paint'),
    '/wheel/bearings': buildArticleHtml('Bearings'),
    '/long': buildArticleHtml('Ledger', paragraphs.join('')),
    ...routes,
  });
}

/** Defers the responses for `path` until the returned function is called. */
export function deferResponse(site, path) {
  const { promise, resolve } = Promise.withResolvers();
  const body = site.routes[path];
  site.routes[path] = (_req, res) => promise.then(() => res.writeHead(200, { 'content-type': 'text/html' }).end(body));
  return resolve;
}
