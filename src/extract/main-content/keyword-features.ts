import type { Node } from '../html/tree.ts';
import { type Container, computeInheritedValues, createRangeSum } from './blocks.ts';
import type { FeatureMatrix } from './feature-matrix.ts';
import {
  commentsGroup,
  cueBitsByWord,
  cueGroupCount,
  hashNameWords,
  nameBitsByWord,
  nameGroupCount,
} from './keywords.ts';
import type { BlockMeasures } from './measures.ts';
import type { PageAnalysis } from './page-analysis.ts';

/** Learned scores by word hash, from -1 (only in boilerplate) to 1 (only in content). */
export interface Lexicon {
  /** For the words in class names and ids. */
  nameScores: Map<number, number>;
  /** For the words in the text. */
  wordScores: Map<number, number>;
}

/** The indexes of the features that follow the keyword groups in the result of `applyNames`. */
const minScoreIndex = nameGroupCount;
const minScoreRatioIndex = nameGroupCount + 1;
const maxScoreIndex = nameGroupCount + 2;
const nearestScoreIndex = nameGroupCount + 3;
const decayedScoreIndex = nameGroupCount + 4;
const rootNameFeatures = Array.from({ length: nameGroupCount + 5 }, () => 0);

/**
 * Returns `parentFeatures` updated with the names of `node`. For each keyword group, the feature is the fraction of the
 * page's text in the innermost element that matches it, or 0. The rest summarize the learned scores of the names.
 */
function applyNames(node: Node, parentFeatures: number[], totalSize: number, { nameScores }: Lexicon): number[] {
  let bits = 0;
  let minScore = 0;
  let maxScore = 0;
  for (const hash of hashNameWords(node)) {
    bits |= nameBitsByWord.get(hash) ?? 0;
    const score = nameScores.get(hash) ?? 0;
    minScore = Math.min(minScore, score);
    maxScore = Math.max(maxScore, score);
  }
  if (bits === 0 && minScore === maxScore) return parentFeatures;
  const sizeRatio = node.size / totalSize;
  const features = parentFeatures.slice();
  for (let group = 0; bits >> group > 0; group++) if ((bits >> group) & 1) features[group] = sizeRatio;
  // The name of an element with most of the page's text, such as `has-sidebar`, says little about a block.
  if (sizeRatio < 0.7 && minScore < (features[minScoreIndex] as number)) {
    features[minScoreIndex] = minScore;
    features[minScoreRatioIndex] = sizeRatio;
  }
  features[maxScoreIndex] = Math.max(maxScore, features[maxScoreIndex] as number);
  features[nearestScoreIndex] = minScore + maxScore;
  features[decayedScoreIndex] = (features[decayedScoreIndex] as number) * 0.7 + minScore + maxScore;
  return features;
}

interface WordSummary {
  cueBits: number;
  meanScore: number;
  minScore: number;
  firstScore: number;
}

function summarizeWords({ words }: BlockMeasures, { wordScores }: Lexicon): WordSummary {
  let cueBits = 0;
  let scoreSum = 0;
  let minScore = 0;
  for (const hash of words) {
    cueBits |= cueBitsByWord.get(hash) ?? 0;
    const score = wordScores.get(hash) ?? 0;
    scoreSum += score;
    minScore = Math.min(minScore, score);
  }
  return {
    cueBits,
    meanScore: scoreSum / (words.length + 1),
    minScore,
    firstScore: wordScores.get(words[0] ?? 0) ?? 0,
  };
}

/**
 * Appends the features from the class names and ids of each block's containers, and from the words in the block, its
 * heading and its containers. Returns whether each block is in an element that is named as comments.
 */
export function appendKeywordFeatures(page: PageAnalysis, lexicon: Lexicon, matrix: FeatureMatrix): boolean[] {
  const { blocks, containers, measures } = page;
  const totalSize = containers[0]?.node.size ?? 1;
  const getNameFeatures = computeInheritedValues<number[]>(containers, ({ node }, parentValue = rootNameFeatures) =>
    applyNames(node, parentValue, totalSize, lexicon),
  );
  const summaries = measures.map((measure) => summarizeWords(measure, lexicon));
  const getSummary = (index: number): WordSummary => summaries[index] as WordSummary;
  const sumScore = createRangeSum(blocks, (_, index) => getSummary(index).meanScore);
  const countSignupOrLegalBlocks = createRangeSum(blocks, (_, index) =>
    Number((getSummary(index).cueBits & 0b11000) !== 0),
  );
  // The cues in the first line of each container with under half of the page's text, such as "3 comments".
  const getLeadingCueBits = computeInheritedValues<number>(containers, ({ node, start }, parentValue = 0) =>
    node.size < totalSize / 2 && (blocks[start]?.size ?? Infinity) < 50
      ? parentValue | getSummary(start).cueBits
      : parentValue,
  );
  return blocks.map(({ container }, index) => {
    let nameFeatures = getNameFeatures(container);
    for (const wrapper of (measures[index] as BlockMeasures).wrappers)
      nameFeatures = applyNames(wrapper, nameFeatures, totalSize, lexicon);
    const { cueBits, meanScore, minScore, firstScore } = getSummary(index);
    const headingIndex = page.headingIndexes[index] as number;
    const heading = headingIndex < 0 ? undefined : getSummary(headingIndex);
    const ancestors = page.ancestors[index] as Container[];
    const { start, end } = ancestors[0] as Container;
    const { start: outerStart, end: outerEnd } = ancestors[1] as Container;
    matrix.append(index, nameFeatures);
    matrix.appendBits(index, cueBits, cueGroupCount);
    matrix.appendBits(index, heading?.cueBits ?? 0, 4);
    matrix.appendBits(index, getLeadingCueBits(container), 4);
    matrix.append(index, [
      meanScore,
      minScore,
      firstScore,
      heading?.meanScore ?? 0,
      heading?.minScore ?? 0,
      sumScore(index - 2, index + 3),
      sumScore(start, end) / (end - start),
      sumScore(outerStart, outerEnd) / (outerEnd - outerStart),
      countSignupOrLegalBlocks(start, end) / (end - start),
    ]);
    return (nameFeatures[commentsGroup] as number) > 0;
  });
}
