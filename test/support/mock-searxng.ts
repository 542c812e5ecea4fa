import { text } from 'node:stream/consumers';
import { startSite } from './site.ts';

export function buildSearxngResult(url, fields = {}) {
  const { pathname } = URL.parse(url) ?? {};
  const texts = { title: `Title of ${pathname}`, content: `Snippet of ${pathname}` };
  return { url, ...texts, engine: 'mock', score: 1, publishedDate: null, img_src: '', ...fields };
}

/**
 * Starts a server of SearXNG's search API. `calls` has the form of each request. `getPage(form)` returns a list of URLs
 * or results, `{ results, unresponsive_engines }`, or `{ status, headers, body }`. `setHandler` replaces it.
 */
export async function startMockSearxng(getPage = () => []) {
  const calls = [];
  const site = await startSite({
    '/search': async (req, res) => {
      const form = Object.fromEntries(new URLSearchParams(await text(req)));
      calls.push(form);
      if (form.format !== 'json') return void res.writeHead(403).end();
      if (!form.q) return void res.writeHead(400).end('{"error": "No query"}');
      const response = getPage(form);
      if (response.status) return void res.writeHead(response.status, response.headers).end(response.body);
      const page = Array.isArray(response) ? { results: response } : response;
      const results = page.results.map((result) => (typeof result === 'string' ? buildSearxngResult(result) : result));
      const emptyLists = { answers: [], corrections: [], infoboxes: [], suggestions: [], unresponsive_engines: [] };
      res.writeHead(200, { 'content-type': 'application/json' });
      res.end(JSON.stringify({ query: form.q, ...emptyLists, ...page, results }));
    },
  });
  function setHandler(handler) {
    getPage = handler;
    calls.length = 0;
  }
  return { ...site, calls, setHandler, env: { LEAFMILL_SEARXNG_URL: site.origin } };
}
