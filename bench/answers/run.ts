// Measures passages and chunks on Debian's PostgreSQL 15 and Python 3.11 manuals. bench/README.md describes the method.
// Usage: node bench/answers/run.ts [scrape] [crawl] [anchors] [--tuning]
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unescape } from 'node:querystring';
import { parseArgs } from 'node:util';
import { startLeafmill } from '../../test/support/leafmill.ts';
import { serveDirectory } from '../../test/support/static-site.ts';
import { createToolsClient } from '../../test/tools/fixture.ts';

const directories = { postgres: '/usr/share/doc/postgresql-doc-15/html', python: '/usr/share/doc/python3.11/html' };
type SiteName = keyof typeof directories;

const { values, positionals } = parseArgs({ options: { tuning: { type: 'boolean' } }, allowPositionals: true });
const measurements = positionals.length > 0 ? positionals : ['scrape', 'crawl', 'anchors'];
const questions = readFileSync(join(import.meta.dirname, values.tuning ? 'tuning.tsv' : 'held-out.tsv'), 'utf8')
  .trimEnd()
  .split('\n')
  .map((line) => line.split('\t') as [site: SiteName, path: string, question: string, answer: string]);

await using postgres = await serveDirectory(directories.postgres);
await using python = await serveDirectory(directories.python);
const origins = { postgres: postgres.origin, python: python.origin };
await using leafmill = await startLeafmill();
const user = await leafmill.createUser({ credits: 100_000 });
const tools = createToolsClient(leafmill.origin, user.key);

/** Compares letters and digits only, without link targets, so that Markdown markup does not matter. */
function containsAnswer(markdown: string, answer: string): boolean {
  const normalizeText = (text: string): string =>
    text.replace(/\]\((?:http|#)[^\s)]*\)/g, '').replace(/[^\p{L}\p{N}]/gu, '');
  return normalizeText(markdown).includes(normalizeText(answer));
}

async function measureAnswers(
  label: string,
  readText: (site: SiteName, path: string, question: string) => Promise<string>,
): Promise<void> {
  let answerCount = 0;
  let totalChars = 0;
  for (const [site, path, question, answer] of questions) {
    const text = await readText(site, path, question);
    totalChars += text.length;
    if (containsAnswer(text, answer)) answerCount++;
    else console.log(`  missed: ${question}`);
  }
  console.log(
    `${label}: ${answerCount} of ${questions.length}, in ${Math.round(totalChars / questions.length)} characters on average`,
  );
}

if (measurements.includes('scrape')) {
  await measureAnswers('whole page', async (site, path) => (await user.read(`${origins[site]}/${path}`)).body.content);
  await measureAnswers('web_scrape', async (site, path, query) => {
    const { body } = await tools.runTool('web_scrape', { url: `${origins[site]}/${path}`, query, max_chars: 3000 });
    return body.result.content;
  });
}
if (measurements.includes('crawl')) {
  await measureAnswers('web_crawl', async (site, _path, instructions) => {
    const { body } = await tools.runTool('web_crawl', { url: `${origins[site]}/index.html`, instructions });
    return body.result.pages.map((page: { content: string }) => page.content).join('\n');
  });
}
for (const site of measurements.includes('anchors') ? (['postgres', 'python'] as const) : []) {
  const counts = { chunks: 0, withAnchor: 0, withExistingAnchor: 0, overLimit: 0 };
  for (const path of globSync('**/*.html', { cwd: directories[site] }).filter((name) => !name.startsWith('genindex'))) {
    const html = readFileSync(join(directories[site], path), 'utf8');
    const ids = new Set(Array.from(html.matchAll(/ (?:id|name)="([^"]*)"/g), (match) => match[1]));
    const { body } = await user.read(`${origins[site]}/${path}`, { extras: 'chunks', render: 'never' });
    for (const { url, token_count: tokenCount } of body.chunks ?? []) {
      const id = unescape(new URL(url).hash.slice(1));
      counts.chunks++;
      if (id) counts.withAnchor++;
      if (ids.has(id)) counts.withExistingAnchor++;
      if (tokenCount > 512) counts.overLimit++;
    }
  }
  console.log(site, counts);
}
