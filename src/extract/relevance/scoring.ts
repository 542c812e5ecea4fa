import { mapInSteps, type Steps } from '../../core/iteration.ts';
import type { Block } from './blocks.ts';
import type { Term, TermMatches } from './terms.ts';

export interface MatchedBlock {
  block: Block;
  body: TermMatches;
  /** The matches in the name of the block's definition or, outside a definition, in its heading. */
  title: TermMatches;
}

/** BM25's term frequency saturation and length normalization. */
const k1 = 0.8;
const b = 0.4;
const weights = {
  /** An identifier, relative to a word. */
  identifier: 1.5,
  /** A term in the block's title, relative to one occurrence in its body. */
  title: 1,
  /** Each pair of consecutive query terms that is consecutive in the block, relative to the mean of their weights. */
  phrase: 0.7,
  /** Examples repeat names without explaining them. */
  code: 0.6,
  /** The share of a block's score that the next block under the same title receives at least. */
  continuation: 0.75,
};

/** Returns the BM25 score of each block, with the blocks of the page as the corpus. Headings and terms score 0. */
export function* scoreBlocks(blocks: MatchedBlock[], terms: Term[]): Steps<number[]> {
  const averageWordCount = blocks.reduce((sum, { body }) => sum + body.wordCount, 0) / blocks.length || 1;
  const termWeights = yield* mapInSteps(terms, ({ isIdentifier }, termIndex) => {
    const matchCount = blocks.reduce((sum, { body }) => sum + body.strengths[termIndex]!, 0);
    return (
      (isIdentifier ? weights.identifier : 1) * Math.log(1 + (blocks.length - matchCount + 0.5) / (matchCount + 0.5))
    );
  });

  const ownScores = yield* mapInSteps(blocks, ({ block, body, title }) => {
    if (block.kind === 'heading' || block.kind === 'term') return 0;
    const lengthFactor = k1 * (1 - b + (b * body.wordCount) / averageWordCount);
    let score = 0;
    for (const [termIndex, termWeight] of termWeights.entries()) {
      const bodyCount = body.strengths[termIndex]! * body.counts[termIndex]!;
      const bodyScore = (bodyCount * (k1 + 1)) / (bodyCount + lengthFactor);
      const titleScore = weights.title * title.strengths[termIndex]!;
      // A body that repeats its title says little more about the term.
      score +=
        termWeight * (Math.max(bodyScore, titleScore) + 0.3 * Math.min(bodyScore, titleScore) + 0.2 * titleScore);
      if (body.followsPrevious[termIndex] || title.followsPrevious[termIndex]) {
        score += (weights.phrase * (termWeight + termWeights[termIndex - 1]!)) / 2;
      }
    }
    // The first block of a definition states what the term means.
    const leadFactor = block.term?.end === block.start ? 1.15 : 1;
    return score * leadFactor * (block.kind === 'code' ? weights.code : 1);
  });

  return yield* mapInSteps(ownScores, (score, index) => {
    const { block } = blocks[index]!;
    const previous = blocks[index - 1]?.block;
    const continuesPrevious =
      block.kind !== 'term' &&
      block.kind !== 'heading' &&
      previous?.headingPath === block.headingPath &&
      !/^[ >]*\|/.test(block.content);
    if (!continuesPrevious) return score;
    const isIntroduced = /:\s*$/.test(previous.content);
    return Math.max(score, (isIntroduced ? 1 : 0.7) * weights.continuation * ownScores[index - 1]!);
  });
}
