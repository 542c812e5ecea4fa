// F1, precision and recall per page type, and CPU per page, compared with other extractors.
// Usage: npm run bench:extraction -- CORPUS_DIR... [--all] [--only leafmill,readability]
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { Piscina } from 'piscina';
import { loadCorpus } from './corpus.ts';
import { extractors } from './extractors.ts';
import { computeScoresByType, countMatches, formatScore } from './scores.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { all: { type: 'boolean' }, only: { type: 'string' } },
});
if (!positionals[0]) {
  console.error('Usage: npm run bench:extraction -- CORPUS_DIR... [--all] [--only NAME,NAME]');
  process.exit(2);
}

const corpus = positionals.flatMap((directory) => loadCorpus(resolve(process.env.INIT_CWD ?? '', directory)));
const samples = corpus.filter((sample) => values.all || sample.isHeldOut);
console.log(
  values.all ? `All ${samples.length} pages.` : `${samples.length} of ${corpus.length} pages, from held-out domains.`,
);

// Each extractor has its own thread and heap, so that its CPU time excludes garbage collection for the others.
const filename = import.meta.resolve('./extractors.ts');
const results = Object.keys(extractors)
  .filter((name) => values.only?.split(',').includes(name) ?? true)
  .map((name) => ({
    name,
    thread: new Piscina({ filename, minThreads: 1, maxThreads: 1 }),
    texts: [] as string[],
    cpuMs: 0,
  }));
// Interleave the extractors in batches of 25 pages, so that load on the machine affects them equally.
for (let batchStart = 0; batchStart < samples.length; batchStart += 25) {
  const pages = samples
    .slice(batchStart, batchStart + 25)
    .map((sample) => ({ html: sample.readHtml(), url: sample.url }));
  for (const result of results) {
    const { texts, cpuMs } = await result.thread.run({ name: result.name, pages });
    result.texts.push(...texts);
    result.cpuMs += cpuMs;
  }
}
const table: Record<string, Record<string, number | string>> = {};
for (const { name, texts, cpuMs } of results) {
  const pageResults = samples.map((sample, index) => ({
    type: sample.type,
    counts: countMatches(texts[index] ?? '', sample),
  }));
  for (const [type, score] of computeScoresByType(pageResults))
    table[type] = { pages: score.pageCount, ...table[type], [name]: formatScore(score) };
  table['CPU ms per page'] = { ...table['CPU ms per page'], [name]: Number((cpuMs / samples.length).toFixed(1)) };
}
console.log('F1 (precision, recall)');
console.table(table);
await Promise.all(results.map(({ thread }) => thread.destroy()));
