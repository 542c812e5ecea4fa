import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sampleText, startSite } from '../support/site.ts';
import { neverRespond, startSharedPool } from './fixture.ts';

const { renderUrl } = await startSharedPool({ maxTabs: 8 });
const introduction = `<p>${sampleText}</p>`.repeat(3);
const grid = '<div id="grid"></div>';
const helpersScript = `let count = 0;
  const buildRows = (start, end, tag = 'div') => Array.from({ length: end - start }, (_, index) =>
    '<' + tag + ' style="height: 50px">Sack ' + (start + index) + ' of rye</' + tag + '>').join('');
  const addRows = (element, rowCount = 20) => element.insertAdjacentHTML('beforeend', buildRows(count, count += rowCount));`;
const buildHtml = (body, script) =>
  `<!doctype html><main id="main"><h1>Stock</h1>${body}</main><script>${helpersScript} ${script}</script>`;
const respondAfter = (delayMs) => ({ body: '{}', delayMs });
const buildFeedScript = (maxRowCount, load) => `let isLoading; addRows(grid); onscroll = async () => {
  if (isLoading || count >= ${maxRowCount} || scrollY + innerHeight < document.body.scrollHeight - 100) return;
  isLoading = true; if ((await ${load})?.ok !== false) { addRows(grid); isLoading = false } }`;
const viewport =
  '<div id="box" style="height: 400px; overflow: auto"><div id="rows" style="height: 10000px; position: relative"></div></div>';

/** Renders a site with `routes`, and returns the row numbers and the warning codes of its root page. */
async function renderRows(routes, options) {
  await using site = await startSite(routes);
  const result = await renderUrl(`${site.origin}/`, { timeoutMs: 90_000, ...options });
  assert.ok(result.ok, result.failure?.message);
  const rowNumbers = Array.from(result.html.matchAll(/Sack (\d+) of/g), ([, number]) => Number(number));
  return { rowNumbers, warningCodes: result.warnings?.map(({ code }) => code) ?? [] };
}

const completePages: [name: string, rowCount: number, html: string, apiRoute?: unknown][] = [
  [
    'a page with counters that change on scroll',
    20,
    buildHtml(
      `${grid}<div style="height: 3000px"></div>`,
      `addRows(grid);
    const counters = [...grid.children].slice(0, 2).map((row) => row.appendChild(document.createElement('b')));
    (onscroll = () => counters.forEach((counter, index) => (counter.textContent = (scrollY + index) + ' kg')))()`,
    ),
  ],
  [
    '30 pages of an API',
    300,
    buildHtml(
      introduction + grid,
      `(async () => { while (count < 300) { await fetch('/api?page=' + count); addRows(grid, 10) } })()`,
    ),
    respondAfter(400),
  ],
  [
    '30 pages of an API with numeric cursors and pauses',
    300,
    buildHtml(
      introduction + grid,
      `(async () => { while (count < 300) {
    await fetch('/api?cursor=' + (1e9 + count)); addRows(grid, 10); await new Promise((resolve) => setTimeout(resolve, 200)) } })()`,
    ),
    respondAfter(50),
  ],
  [
    'pages of an API that are shown together',
    20,
    buildHtml(
      introduction + grid,
      `(async () => { for (let page = 0; page < 10; page++) await fetch('/api?page=' + page); addRows(grid) })()`,
    ),
    respondAfter(150),
  ],
  [
    'a grid from a slow API',
    20,
    buildHtml(introduction + grid, `fetch('/api').then(() => addRows(grid))`),
    respondAfter(5000),
  ],
  [
    'rows from a slow API without a container',
    20,
    buildHtml(introduction, `fetch('/api').then(() => addRows(main))`),
    respondAfter(2500),
  ],
  ['a grid from a 4 s timer', 20, buildHtml(`<p>${sampleText}</p>${grid}`, 'setTimeout(() => addRows(grid), 4000)')],
  [
    'a list from an 8 s timer',
    20,
    buildHtml(`${introduction}<ul></ul>`, `setTimeout(() => addRows(document.querySelector('ul')), 8000)`),
  ],
  [
    'a grid from a 4 s timer beside a long poll',
    20,
    buildHtml(introduction + grid, `fetch('/poll'); setTimeout(() => addRows(grid), 4000)`),
  ],
  [
    'a feed that loads on scroll',
    200,
    buildHtml(grid, buildFeedScript(200, `fetch('/api?offset=' + count)`)),
    respondAfter(30),
  ],
  [
    'a feed that loads on scroll after a timer',
    400,
    buildHtml(grid, buildFeedScript(400, 'new Promise((resolve) => setTimeout(resolve, 1000))')),
  ],
  [
    'a feed with an observed sentinel',
    200,
    buildHtml(
      `${grid}<div id="sentinel"></div>`,
      `addRows(grid); new IntersectionObserver(([entry]) =>
    entry.isIntersecting && count < 200 && fetch('/api?offset=' + count).then(() => addRows(grid))).observe(sentinel)`,
    ),
    respondAfter(30),
  ],
  [
    'a virtualized list that replaces its rows',
    200,
    buildHtml(
      viewport,
      `(box.onscroll = () => { const start = Math.floor(box.scrollTop / 50);
    rows.innerHTML = '<ul style="position: absolute; margin: 0; top: ' + start * 50 + 'px">' + buildRows(start, Math.min(start + 8, 200), 'li') + '</ul>' })()`,
    ),
  ],
  [
    'a virtualized list that recycles its rows',
    200,
    buildHtml(
      viewport,
      `rows.innerHTML = buildRows(0, 12); const draw = () => {
    const start = Math.min(Math.floor(box.scrollTop / 50), 188);
    for (let index = start; index < start + 12; index++) { const row = rows.children[index % 12];
      row.style.cssText = 'position: absolute; top: ' + index * 50 + 'px'; row.firstChild.data = 'Sack ' + index + ' of rye' } };
    draw(); box.addEventListener('scroll', () => scheduler.postTask(draw))`,
    ),
  ],
  [
    'a virtualized list in the window',
    200,
    buildHtml(
      '<div id="rows" style="height: 10000px; box-sizing: border-box"></div>',
      `(onscroll = () => {
    const start = Math.max(0, Math.floor(scrollY / 50) - 3); rows.style.paddingTop = start * 50 + 'px'; rows.innerHTML = buildRows(start, Math.min(start + 22, 200)) })()`,
    ),
  ],
  [
    'a page with a long poll and a beacon',
    20,
    buildHtml(introduction + grid, `addRows(grid); fetch('/hang'); fetch('/beacon', { method: 'POST' })`),
  ],
  [
    'a page with a long poll and an empty list',
    20,
    buildHtml(`${introduction}${grid}<ul></ul>`, `addRows(grid); fetch('/poll')`),
  ],
  [
    'a page whose session request is refused',
    20,
    buildHtml(`${introduction}${grid}<ul></ul>`, `fetch('/api/me').then(() => addRows(grid))`),
  ],
  [
    'a feed whose API ends with 404',
    40,
    buildHtml(grid, buildFeedScript(Infinity, `fetch('/api?offset=' + count)`)),
    (request, response) => response.writeHead(request.url.endsWith('=20') ? 200 : 404).end(),
  ],
];

const partialPages: [name: string, code: string, html: string, apiRoute?: unknown, options?: object][] = [
  ['a refused request for a grid', 'request_failed', buildHtml(introduction + grid, `fetch('/api')`), { status: 401 }],
  [
    'a reset connection with an error message',
    'request_failed',
    buildHtml(introduction, `fetch('/api').catch(() => main.append('Could not load the stock.'))`),
    (request) => request.socket.destroy(),
  ],
  [
    'a feed whose third page is refused',
    'request_failed',
    buildHtml(grid, buildFeedScript(200, `fetch('/api?offset=' + count)`)),
    (request, response) => response.writeHead(request.url.endsWith('=20') ? 200 : 429).end(),
  ],
  [
    'a request for a grid that never ends',
    'request_pending',
    buildHtml(introduction + grid, `fetch('/api')`),
    neverRespond,
  ],
  [
    'an endless sequence of API pages',
    'request_pending',
    buildHtml(
      introduction + grid,
      `(async () => { for (;;) { await fetch('/api?page=' + count); addRows(grid, 1) } })()`,
    ),
    respondAfter(200),
    { timeoutMs: 20_000 },
  ],
  [
    'an endless feed',
    'scroll_limit',
    buildHtml(grid, buildFeedScript(Infinity, `fetch('/api?offset=' + count)`)),
    respondAfter(0),
  ],
  ['an endless feed without requests', 'scroll_limit', buildHtml(grid, buildFeedScript(Infinity, 'undefined'))],
];

describe('completeness', { concurrency: 8 }, () => {
  const commonRoutes = {
    '/poll': neverRespond,
    '/hang': neverRespond,
    '/beacon': { status: 500 },
    '/api/me': { status: 401 },
  };

  for (const [name, expectedCode, html, apiRoute, options] of partialPages) {
    test(`warns of ${name}`, async () => {
      assert.deepEqual((await renderRows({ '/': html, '/api': apiRoute }, options)).warningCodes, [expectedCode]);
    });
  }

  for (const [name, rowCount, html, apiRoute] of completePages) {
    test(`reads all of ${name}, without a warning`, async () => {
      assert.deepEqual(await renderRows({ ...commonRoutes, '/': html, '/api': apiRoute }), {
        rowNumbers: Array.from({ length: rowCount }, (_, index) => index),
        warningCodes: [],
      });
    });
  }
});
