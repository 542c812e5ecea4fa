// Trains src/extract/main-content/model.json on the pages that are not held out. Run it after changing any feature.
// Usage: node bench/extraction/train.ts WCXB_DIR MULTILINGUAL_DIR [--cross-validate]
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createBoilerplatePredicate } from '../../src/extract/main-content/landmarks.ts';
import { selectContentBlocks } from '../../src/extract/main-content/select-blocks.ts';
import { loadCorpus } from './corpus.ts';
import { computeScoresByType, countMatches, formatScore } from './scores.ts';
import { computeOutOfFoldFeatures, crossValidate, labelPage, parseSample, trainModel } from './training.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { 'cross-validate': { type: 'boolean' } },
});
if (positionals.length !== 2)
  throw new Error('Usage: node bench/extraction/train.ts WCXB_DIR MULTILINGUAL_DIR [--cross-validate]');

const pages = computeOutOfFoldFeatures(
  positionals
    .flatMap(loadCorpus)
    .filter((sample) => !sample.isHeldOut && (sample.snippets || sample.reference.trim()))
    .flatMap((sample) => labelPage(parseSample(sample))),
);

if (values['cross-validate']) {
  const results = crossValidate(pages).map((probabilities, pageIndex) => {
    const page = pages[pageIndex]!;
    const { analysis } = page;
    const context = { pageContext: analysis.pageContext, isBoilerplate: createBoilerplatePredicate(analysis) };
    const isSelected = selectContentBlocks(analysis, context, () => probabilities);
    return {
      type: page.type,
      counts: countMatches(page.texts.filter((_, index) => isSelected[index]).join(' '), page),
    };
  });
  for (const [type, score] of computeScoresByType(results)) console.log(type.padEnd(14), formatScore(score));
} else {
  const modelPath = join(import.meta.dirname, '../../src/extract/main-content/model.json');
  writeFileSync(modelPath, JSON.stringify(trainModel(pages)));
  execFileSync('npx', ['oxfmt', modelPath]);
  console.log(`Trained on ${pages.length} pages.`);
}
