import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { computeMeanScores, scoreTables } from './table-score.ts';

/** Reads each `ID.pdf` in `directory` with its reference tables in `ID.json`. Every third document is held out. */
export function readTableCorpus(directory) {
  return readdirSync(directory)
    .filter((file) => file.endsWith('.pdf'))
    .sort()
    .map((file, index) => ({
      body: readFileSync(join(directory, file)),
      tables: JSON.parse(readFileSync(join(directory, file.replace(/pdf$/, 'json')), 'utf8')),
      split: index % 3 === 2 ? 'held-out' : 'development',
    }));
}

/** Returns a function that converts a PDF to Markdown with pdf-inspector, which is installed on first use. */
export async function loadPdfInspector() {
  if (!existsSync(join(import.meta.dirname, 'node_modules/@firecrawl/pdf-inspector')))
    execFileSync('npm', ['ci', '--ignore-scripts', '--silent'], { cwd: import.meta.dirname, stdio: 'inherit' });
  const { processPdf } = await import('@firecrawl/pdf-inspector');
  return (body) => processPdf(body).markdown ?? '';
}

/** Converts `documents` one at a time with `convertPdf`, and returns their Markdown. */
export async function convertDocuments(documents, convertPdf) {
  const markdowns = [];
  for (const { body } of documents) markdowns.push(await convertPdf(body));
  return markdowns;
}

/** Returns the table F1 of `convertPdf` on all `documents`, and a summary with the F1 of each split. */
export async function measureTableF1(documents, convertPdf) {
  const markdowns = await convertDocuments(documents, convertPdf);
  const scores = documents.map(({ tables, split }, index) => ({ ...scoreTables(markdowns[index], tables), split }));
  const { f1, precision, recall } = computeMeanScores(scores);
  const splits = [...Map.groupBy(scores, (score) => score.split)].map(
    ([split, group]) => `${group.length} ${split} ${computeMeanScores(group).f1.toFixed(3)}`,
  );
  return {
    f1,
    summary: `table F1 ${f1.toFixed(3)} (precision ${precision.toFixed(3)}, recall ${recall.toFixed(3)}); ${splits.join(', ')}`,
  };
}
