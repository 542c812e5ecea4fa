import assert from 'node:assert/strict';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createLeafmill } from '../../src/index.ts';
import { editFixture } from '../../test/extract/office-fixture.ts';
import { makePdf } from '../../test/extract/pdf-maker.ts';
import { createReaderClient } from '../../test/support/leafmill.ts';
import { runCli } from '../../test/support/processes.ts';
import { buildArticleHtml, sampleText, startSite } from '../../test/support/site.ts';
import { computeMedian, measureDurationMs } from '../support/statistics.ts';
import { startLeafmill } from './leafmill.ts';
import { hasText, type BenchmarkOptions } from './workload.ts';

/** Prepares an input of `size` units and returns the call to measure. The call validates its response. */
type PrepareCall = (size: number) => Promise<() => Promise<void>>;

const createArray = <T>(count: number, createItem: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => createItem(index));
const buildParagraphs = (count: number): string =>
  createArray(count, (index) => `<p>${index}. ${sampleText}</p>`).join('');

/** Measures the remaining API operations on a small and a large input, to detect superlinear growth. */
export async function measureApiCalls({ pages: rounds = 3, concurrency }: BenchmarkOptions): Promise<void> {
  await using leafmill = await startLeafmill('sqlite', { concurrency });
  await using site = await startSite({});
  const api = createReaderClient(leafmill.origin, leafmill.key);
  await using library = await createLeafmill({ allowNetworks: ['127.0.0.0/8'] });
  const mcp = new Client({ name: 'bench', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${leafmill.key}` } };
  await mcp.connect(new StreamableHTTPClientTransport(new URL('/mcp', leafmill.origin), { requestInit }));
  const addRoute = (path: string, body: string | Buffer): string => {
    site.routes[path] = { body };
    return site.origin + path;
  };

  const preparePdf: PrepareCall = async (size) => {
    const pages = createArray(
      size,
      (page) => (pdfDocument) => createArray(10, (index) => pdfDocument.text(`${page}.${index} ${sampleText}\n\n`)),
    );
    const url = addRoute(`/${size}.pdf`, await makePdf(pages));
    return async () => assert.ok(hasText(await leafmill.read(url), sampleText));
  };
  const prepareScreenshot: PrepareCall = async (size) => {
    const url = addRoute(`/picture-${size}`, buildArticleHtml('The mill', buildParagraphs(size)));
    return async () => assert.ok((await api.read(url, { screenshot: 'full_page' })).body.screenshot);
  };
  const prepareMap: PrepareCall = async (size) => {
    const entries = createArray(size, (index) => `<url><loc>${site.origin}/map-${size}/${index}</loc></url>`);
    addRoute(`/map-${size}/sitemap.xml`, `<urlset>${entries.join('')}</urlset>`);
    const url = addRoute(`/map-${size}/`, buildArticleHtml('The mill'));
    return async () => {
      const { results } = await api.runJob('map', { url, max_urls: size, sitemap: 'only' });
      assert.equal(results[0].links.length, size);
    };
  };
  const prepareScrape: PrepareCall = async (size) => {
    const url = addRoute(`/long-${size}`, buildArticleHtml('The mill', buildParagraphs(size)));
    const call = { name: 'web_scrape', arguments: { url, max_chars: 1_000_000 } };
    return async () => assert.ok(hasText(JSON.stringify(await mcp.callTool(call)), sampleText));
  };
  const preparePagination: PrepareCall = async (size) => {
    const { id } = await api.runJob('batch', {
      urls: createArray(size, (index) => addRoute(`/${index}`, buildArticleHtml(`${index}`))),
    });
    return async () => assert.equal((await api.waitForJob(id)).results.length, size);
  };

  const addManual = (sectionCount: number): string => {
    const sections = createArray(
      sectionCount,
      (index) => `<h2 id="s${index}">option_${index}</h2>${buildParagraphs(3)}`,
    );
    return addRoute(`/manual-${sectionCount}`, buildArticleHtml('The manual', sections.join('')));
  };
  const query = 'option_7';
  /** Returns a case that reads a manual of `size` sections with `readOutput`, whose result must name `query`. */
  const createManualCase =
    (readOutput: (url: string) => Promise<unknown>): PrepareCall =>
    async (size) => {
      const url = addManual(size);
      return async () => assert.match(JSON.stringify(await readOutput(url)), /option.{0,2}_7\b/);
    };
  const postScrape = async (params: object): Promise<unknown> => {
    const response = await fetch(`${leafmill.origin}/v2/scrape`, {
      ...requestInit,
      method: 'POST',
      body: JSON.stringify({ maxAge: 0, ...params }),
    });
    return response.json();
  };
  const prepareTracking: PrepareCall = async (size) => {
    const params = { url: addManual(size), track_changes: `manual-${size}` };
    await api.call('POST', '/read', params);
    return async () => assert.equal((await api.call('POST', '/read', params)).body.change, 'unchanged');
  };
  const prepareSpreadsheet: PrepareCall = async (size) => {
    const buildCells = (row: number): string =>
      createArray(10, (column) => `<c><v>${row * 10 + column}</v></c>`).join('');
    const rows = createArray(size, (row) => `<row>${buildCells(row)}</row>`).join('');
    const file = editFixture('ledger.xlsx', {
      'xl/worksheets/sheet1.xml': () => `<worksheet><sheetData>${rows}</sheetData></worksheet>`,
    });
    const url = addRoute(`/${size}.xlsx`, file);
    return async () => assert.ok((await leafmill.read(url)).includes(` ${size * 10 - 5} `));
  };
  const prepareWord: PrepareCall = async (size) => {
    const paragraphs = createArray(size, (index) => `<w:p><w:r><w:t>${index}. ${sampleText}</w:t></w:r></w:p>`).join(
      '',
    );
    const file = editFixture('lease.docx', {
      'word/document.xml': (xml: string) => xml.replace('<w:body>', `<w:body>${paragraphs}`),
    });
    const url = addRoute(`/${size}.docx`, file);
    return async () => assert.ok(hasText(await leafmill.read(url), sampleText));
  };
  const sectionCounts = [10, 1000];

  const cases: [name: string, unit: string, prepare: PrepareCall, sizes: number[]][] = [
    ['PDF', 'pages', preparePdf, [2, 100]],
    ['full-page screenshot', 'paragraphs', prepareScreenshot, [3, 300]],
    ['map', 'URLs', prepareMap, [100, 10_000]],
    ['MCP web_scrape', 'paragraphs', prepareScrape, [3, 3000]],
    ['all results of a job', 'results', preparePagination, [10, 1000]],
    ['plain read, API', 'sections', createManualCase((url) => leafmill.read(url)), sectionCounts],
    ['plain read, library', 'sections', createManualCase((url) => library.read(url)), sectionCounts],
    [
      'chunks, API',
      'sections',
      createManualCase(async (url) => (await api.read(url, { extras: 'chunks' })).body.chunks),
      sectionCounts,
    ],
    [
      'chunks, library',
      'sections',
      createManualCase(async (url) => (await library.read(url, { extras: ['chunks'] })).chunks),
      sectionCounts,
    ],
    [
      'query, API',
      'sections',
      createManualCase(async (url) => (await api.read(url, { query })).body.content),
      sectionCounts,
    ],
    [
      'query, Firecrawl',
      'sections',
      createManualCase((url) => postScrape({ url, formats: [{ type: 'highlights', query }] })),
      sectionCounts,
    ],
    [
      'query, MCP',
      'sections',
      createManualCase((url) => mcp.callTool({ name: 'web_scrape', arguments: { url, query, max_chars: 3000 } })),
      sectionCounts,
    ],
    ['query, CLI', 'sections', createManualCase((url) => runCli(['read', url, '--query', query])), sectionCounts],
    ['track_changes, API', 'sections', prepareTracking, sectionCounts],
    ['XLSX', 'rows', prepareSpreadsheet, [100, 10_000]],
    ['DOCX', 'paragraphs', prepareWord, [30, 3000]],
  ];
  console.log(`\ncalls: median of ${rounds} runs`);
  for (const [name, unit, prepare, sizes] of cases) {
    const cells = await Array.fromAsync(sizes, async (size) => {
      const call = await prepare(size);
      const [, ...warmDurationsMs] = await Array.fromAsync({ length: rounds + 1 }, () => measureDurationMs(call));
      return `${size} ${unit}: ${computeMedian(warmDurationsMs).toFixed(0)} ms`.padEnd(28);
    });
    console.log(`  ${name.padEnd(24)}${cells.join('').trimEnd()}`);
  }
  await mcp.close();
}
