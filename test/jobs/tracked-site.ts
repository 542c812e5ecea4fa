import { hash } from 'node:crypto';
import { startSite } from '../support/site.ts';
import { buildLinkPage, createList } from './fixture.ts';

/**
 * Serves `pages`, a mutable map from path to HTML or to `{ status, headers }`, with ETags. `responses` logs each path
 * with its status. A response waits for the promise under its path in `gates`.
 */
export async function startTrackedSite(pages) {
  const responses = [];
  const gates = {};
  const site = await startSite({
    '*': async (req, res) => {
      const page = pages[req.url] ?? { status: 404 };
      const etag = `"${hash('sha256', JSON.stringify(page))}"`;
      await gates[req.url];
      const status = page.status ?? (req.headers['if-none-match'] === etag ? 304 : 200);
      responses.push({ path: req.url, status });
      res.writeHead(status, page.headers ?? { 'content-type': 'text/html', etag });
      res.end(status === 200 ? (page.body ?? page) : undefined);
    },
  });
  return { ...site, pages, responses, gates };
}

/** Returns a home page that links to `/1`, and a chain of pages from `/1` to `/PAGE_COUNT`. */
export function buildPageChain(pageCount) {
  const chain = createList(pageCount, (index) => [
    `/${index}`,
    buildLinkPage(`Sack ${'I'.repeat(index)}`, ...(index < pageCount ? [`/${index + 1}`] : [])),
  ]);
  return { '/': buildLinkPage('Home', '/1'), ...Object.fromEntries(chain) };
}

/** Returns the sorted paths of `results`, grouped by `change`. A failure is under `failed`. */
export function groupPathsByChange(results) {
  const groups = Object.groupBy(results, ({ change, error }) => (error ? 'failed' : change));
  const getPaths = (group) => group.map(({ final_url, url }) => new URL(final_url ?? url).pathname).sort();
  return Object.fromEntries(Object.entries(groups).map(([change, group]) => [change, getPaths(group)]));
}
