import type { Lexicon } from '../../src/extract/main-content/keyword-features.ts';
import { hashNameWords } from '../../src/extract/main-content/keywords.ts';
import { createRangeSum } from '../../src/extract/main-content/blocks.ts';
import type { PageAnalysis } from '../../src/extract/main-content/page-analysis.ts';
import type { BlockLabels } from './labels.ts';

/** By word hash: the total weight of the blocks with that word, and the part of it that is content. */
type WordWeights = Map<number, { weight: number; contentWeight: number }>;
export type PageWordWeights = Record<keyof Lexicon, WordWeights>;

/** A word must occur on this many domains, so that the lexicon has no site-specific entry. */
const minDomainCount = 8;
/** The most weight that one domain contributes to a word. */
const maxDomainWeight = 0.03;
const priorWeight = 0.15;
const minAbsoluteScore = 0.1;

function addWeight(wordWeights: WordWeights, hash: number, weight: number, contentWeight: number): void {
  if (weight < 1e-9) return;
  const entry = wordWeights.getOrInsert(hash, { weight: 0, contentWeight: 0 });
  entry.weight += weight;
  entry.contentWeight += contentWeight;
}

export function collectWordWeights(page: PageAnalysis, { labels, weights }: BlockLabels): PageWordWeights {
  const result: PageWordWeights = { nameScores: new Map(), wordScores: new Map() };
  const sumWeight = createRangeSum(page.blocks, (_, index) => weights[index]!);
  const sumContentWeight = createRangeSum(page.blocks, (_, index) => weights[index]! * labels[index]!);
  for (const { node, start, end } of page.containers) {
    for (const hash of hashNameWords(node))
      addWeight(result.nameScores, hash, sumWeight(start, end), sumContentWeight(start, end));
  }
  page.measures.forEach(({ words, wrappers }, index) => {
    const weight = weights[index]!;
    for (const hash of wrappers.flatMap(hashNameWords))
      addWeight(result.nameScores, hash, weight, weight * labels[index]!);
    // A word says more about a short block than about a long one.
    const wordWeight = (3 * weight) / Math.max(3, page.blocks[index]!.size / 6);
    for (const hash of words) addWeight(result.wordScores, hash, wordWeight, wordWeight * labels[index]!);
  });
  return result;
}

/** Scores each word by the fraction of its weight that is content, shrunk toward 0 for rare words. */
export function trainLexicon(pages: { domain: string; wordWeights: PageWordWeights }[]): Lexicon {
  const pagesByDomain = Map.groupBy(pages, ({ domain }) => domain);
  const computeScores = (kind: keyof Lexicon): Map<number, number> => {
    const totals = new Map<number, { weight: number; balance: number; domainCount: number }>();
    for (const domainPages of pagesByDomain.values()) {
      const domainWeights: WordWeights = new Map();
      for (const { wordWeights } of domainPages)
        for (const [hash, entry] of wordWeights[kind])
          addWeight(domainWeights, hash, entry.weight, entry.contentWeight);
      for (const [hash, { weight, contentWeight }] of domainWeights) {
        const total = totals.getOrInsert(hash, { weight: 0, balance: 0, domainCount: 0 });
        const cappedWeight = Math.min(weight, maxDomainWeight);
        total.weight += cappedWeight;
        total.balance += cappedWeight * ((2 * contentWeight) / weight - 1);
        total.domainCount++;
      }
    }
    const scores = new Map<number, number>();
    for (const [hash, { weight, balance, domainCount }] of totals) {
      const score = Number((balance / (weight + priorWeight)).toFixed(2));
      if (domainCount >= minDomainCount && Math.abs(score) >= minAbsoluteScore) scores.set(hash, score);
    }
    return scores;
  };
  return { nameScores: computeScores('nameScores'), wordScores: computeScores('wordScores') };
}
