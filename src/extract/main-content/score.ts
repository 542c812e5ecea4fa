import { appendContextFeatures } from './context-features.ts';
import { FeatureMatrix, rowCapacity } from './feature-matrix.ts';
import { appendKeywordFeatures, type Lexicon } from './keyword-features.ts';
import type { PageAnalysis } from './page-analysis.ts';
import { appendStructuralFeatures } from './structure.ts';
import { computeSigmoid, createPredictor, type TreeEnsemble } from './tree-ensemble.ts';

/** The contents of `model.json`. */
export interface Model {
  /** The entries of the `Lexicon`'s maps. */
  lexicon: Record<keyof Lexicon, { hashes: number[]; scores: number[] }>;
  /** Scores each block from its own features. */
  firstPass: TreeEnsemble;
  /** Scores the candidates again, with the first pass's result for the rest of the page. */
  secondPass: TreeEnsemble;
}

export interface PageFeatures {
  matrix: FeatureMatrix;
  isComment: boolean[];
}

/** A block with at most this probability after the first pass skips the second. That covers most menu blocks. */
const minCandidateProbability = 0.04;

export function computeFeatures(page: PageAnalysis, lexicon: Lexicon): PageFeatures {
  const matrix = new FeatureMatrix(page.blocks.length);
  appendStructuralFeatures(page, matrix);
  return { matrix, isComment: appendKeywordFeatures(page, lexicon, matrix) };
}

/** Appends the second pass's features for the candidate blocks, and returns their indexes. */
export function prepareSecondPass(
  page: PageAnalysis,
  { matrix, isComment }: PageFeatures,
  probabilities: number[],
): number[] {
  const indexes = [...probabilities.keys()].filter((index) => (probabilities[index] ?? 0) > minCandidateProbability);
  appendContextFeatures(page, { probabilities, isComment, indexes }, matrix);
  return indexes;
}

/** Averages the two passes, which is more accurate than the second alone. */
export function blendPasses(firstPassProbability: number, secondPassLogOdds: number): number {
  return (firstPassProbability + 2 * computeSigmoid(secondPassLogOdds)) / 3;
}

/** Returns a function that computes, for each block of a page, the probability that it is main content. */
export function createScorer(model: Model): (page: PageAnalysis) => number[] {
  const createScoreMap = ({ hashes, scores }: Model['lexicon']['nameScores']): Map<number, number> =>
    new Map(hashes.map((hash, index) => [hash, scores[index] ?? 0]));
  const lexicon = {
    nameScores: createScoreMap(model.lexicon.nameScores),
    wordScores: createScoreMap(model.lexicon.wordScores),
  };
  const predictFirstPass = createPredictor(model.firstPass);
  const predictSecondPass = createPredictor(model.secondPass);
  return (page) => {
    const features = computeFeatures(page, lexicon);
    const { values } = features.matrix;
    const probabilities = page.blocks.map((_, index) => computeSigmoid(predictFirstPass(values, index * rowCapacity)));
    for (const index of prepareSecondPass(page, features, probabilities))
      probabilities[index] = blendPasses(
        probabilities[index] as number,
        predictSecondPass(values, index * rowCapacity),
      );
    return probabilities;
  };
}
