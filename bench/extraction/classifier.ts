// Counts the WCXB pages with content that are classified as static, and those misclassified as block pages.
// Usage: node bench/extraction/classifier.ts WCXB_DIR
import { extract, type Page } from '../../src/index.ts';
import { loadCorpus } from './corpus.ts';

const directory = process.argv[2];
if (!directory) throw new Error('Usage: node bench/extraction/classifier.ts WCXB_DIR');

function getOutcome({ failure, redirect, needsBrowser, reason }: Page): string {
  if (failure) return failure.code;
  if (redirect) return 'redirect';
  return needsBrowser ? `browser: ${reason}` : 'static';
}

const samples = loadCorpus(directory).filter((sample) => sample.reference.trim());
const outcomes = samples.map((sample) => {
  const outcome = getOutcome(extract(sample.readHtml(), { url: sample.url }));
  return { id: sample.id, outcome };
});
console.log(`${samples.length} pages with content`);
for (const [outcome, pages] of Map.groupBy(outcomes, (page) => page.outcome)) {
  const percentage = ((100 * pages.length) / samples.length).toFixed(1);
  console.log(
    `${outcome}: ${pages.length} (${percentage}%)`,
    outcome === 'static' ? '' : pages.map(({ id }) => id).join(' '),
  );
}
const getOutcomeRatio = (expectedOutcome: string): number =>
  outcomes.filter(({ outcome }) => outcome === expectedOutcome).length / samples.length;
if (getOutcomeRatio('static') < 0.96 || getOutcomeRatio('target_refused') > 0) process.exitCode = 1;
