// Measures how often a 10-page web_crawl from a manual's index reaches the page that its `instructions` describe.
// Usage: node bench/steering/run.ts [held-out|tuning] [--misses]. Requires Debian's postgresql-doc-15 and
// python3.11-doc.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { parse } from 'csv-parse/sync';
import { startLeafmill } from '../../test/support/leafmill.ts';
import { serveDirectory } from '../../test/support/static-site.ts';

interface SteeringCase {
  site: 'postgresql' | 'python';
  difficulty: 'easy' | 'hard';
  page: string;
  instructions: string;
}

const { values, positionals } = parseArgs({ options: { misses: { type: 'boolean' } }, allowPositionals: true });
const casesPath = join(import.meta.dirname, `${positionals[0] ?? 'held-out'}.tsv`);
const cases = parse<SteeringCase>(readFileSync(casesPath), { delimiter: '\t', columns: true, quote: false });

await using postgresql = await serveDirectory('/usr/share/doc/postgresql-doc-15/html');
await using python = await serveDirectory('/usr/share/doc/python3.11/html');
await using leafmill = await startLeafmill();
const { key } = await leafmill.createUser();

/** Runs web_crawl on `site` and returns the paths of the crawled pages, in order. */
async function crawlSite(site: SteeringCase['site'], instructions?: string): Promise<string[]> {
  const url = `${{ postgresql, python }[site].origin}/index.html`;
  const response = await fetch(`${leafmill.origin}/v1/tools/web_crawl`, {
    method: 'POST',
    headers: { authorization: `Bearer ${key}`, prefer: 'wait=60' },
    body: JSON.stringify({ arguments: { url, instructions, max_pages: 10 } }),
  });
  const { result } = (await response.json()) as { result: { pages: { url: string }[] } };
  return result.pages.map((page) => new URL(page.url).pathname.slice(1));
}

const breadthFirstPaths = { postgresql: await crawlSite('postgresql'), python: await crawlSite('python') };
const counts = { easy: { cases: 0, steered: 0, breadthFirst: 0 }, hard: { cases: 0, steered: 0, breadthFirst: 0 } };
for (const { site, difficulty, page, instructions } of cases) {
  const crawledPaths = await crawlSite(site, instructions);
  counts[difficulty].cases++;
  if (breadthFirstPaths[site].includes(page)) counts[difficulty].breadthFirst++;
  if (crawledPaths.includes(page)) counts[difficulty].steered++;
  else if (values.misses) console.log(`${difficulty} ${page}: ${instructions}\n  ${crawledPaths.join(' ')}`);
}
console.table(counts);
