import { type Block, type Container, computeInheritedValues, createRangeSum } from './blocks.ts';
import type { FeatureMatrix } from './feature-matrix.ts';
import type { PageAnalysis } from './page-analysis.ts';

/** Returns the container with the highest expected F1 if all of its text were returned. */
function findBestContainer(containers: Container[], sumContent: (start: number, end: number) => number): Container {
  const totalContent = sumContent(0, Infinity);
  let bestContainer = containers[0] as Container;
  let bestScore = 0;
  for (const container of containers) {
    const score = sumContent(container.start, container.end) / (container.node.size + totalContent);
    if (score < bestScore) continue;
    bestContainer = container;
    bestScore = score;
  }
  return bestContainer;
}

const wordTableSize = 1 << 13;

/**
 * Returns a function that computes the fraction of a block's words that also occur in another likely block. It is low
 * for text on a different topic, such as a promotion.
 */
function createCohesionScorer({ measures }: PageAnalysis, probabilities: number[]): (index: number) => number {
  const wordWeights = new Float32Array(wordTableSize);
  measures.forEach(({ words }, index) => {
    for (const hash of words)
      wordWeights[hash % wordTableSize] =
        (wordWeights[hash % wordTableSize] as number) + (probabilities[index] as number);
  });
  return (index) => {
    const words = measures[index]?.words ?? [];
    let sharedCount = 0;
    for (const hash of words)
      sharedCount += Math.min(1, (wordWeights[hash % wordTableSize] as number) - (probabilities[index] as number));
    return sharedCount / (words.length || 1);
  };
}

/**
 * Appends, for the blocks at `indexes`, the features that depend on the first pass's `probabilities`: those of the
 * block's neighbors and containers, and its position relative to the best container and to the body's paragraphs.
 */
export function appendContextFeatures(
  page: PageAnalysis,
  { probabilities, isComment, indexes }: { probabilities: number[]; isComment: boolean[]; indexes: number[] },
  matrix: FeatureMatrix,
): void {
  const { blocks, containers } = page;
  const getProbability = (index: number): number => (index < 0 ? 0 : (probabilities[index] ?? 0));
  const sumSize = createRangeSum(blocks, ({ size }) => size);
  // "Content" is the expected size of the main content: each block's size times its probability.
  const sumContent = createRangeSum(blocks, ({ size }, index) => size * getProbability(index));
  const sumNonCommentContent = createRangeSum(blocks, ({ size }, index) =>
    isComment[index] ? 0 : size * getProbability(index),
  );
  const getMeanProbability = (start: number, end: number): number =>
    sumContent(start, end) / (sumSize(start, end) || 1);
  const totalContent = sumContent(0, blocks.length) + 1;
  const bestContainer = findBestContainer(containers, sumContent);

  // The body's paragraphs have the pattern with the most content.
  const patternContents = new Float64Array(containers.length);
  const patternSizes = new Float64Array(containers.length);
  blocks.forEach(({ container, size }, index) => {
    const patternId = page.getPatternId(container);
    patternContents[patternId] = (patternContents[patternId] as number) + size * getProbability(index);
    patternSizes[patternId] = (patternSizes[patternId] as number) + size;
  });
  const bodyContent = patternContents.reduce((max, value) => Math.max(max, value));
  const bodyPatternId = patternContents.indexOf(bodyContent);
  const isBodyParagraph = ({ container }: Block): boolean => page.getPatternId(container) === bodyPatternId;
  const countBodyParagraphs = createRangeSum(blocks, (block) => Number(isBodyParagraph(block)));
  const bodyStart = blocks.findIndex(isBodyParagraph);
  const bodyEnd = blocks.findLastIndex(isBodyParagraph) + 1;
  // The outermost container without a body paragraph, such as a figure, a share box or the comment section.
  const getBranch = computeInheritedValues<Container | undefined>(containers, (container, parentValue) =>
    countBodyParagraphs(container.start, container.end) > 0 ? undefined : (parentValue ?? container),
  );
  const getDistance = (index: number, start: number, end: number): number =>
    index < start ? index - start : Math.max(0, index + 1 - end);
  const sectionEnds = new Int32Array(blocks.length + 1);
  page.headingIndexes.forEach((headingIndex, index) => {
    sectionEnds[headingIndex + 1] = index + 1;
  });

  const computeCohesion = createCohesionScorer(page, probabilities);
  const maxProbability = probabilities.reduce((max, probability) => Math.max(max, probability));
  const pageFeatures = [
    maxProbability,
    totalContent,
    bodyContent / totalContent,
    sumNonCommentContent(0, blocks.length) / totalContent,
    getMeanProbability(bestContainer.start, bestContainer.end),
    sumContent(bestContainer.start, bestContainer.end) / totalContent,
  ];
  for (const index of indexes) {
    const { container } = blocks[index] as Block;
    const patternId = page.getPatternId(container);
    const headingIndex = page.headingIndexes[index] as number;
    const branch = getBranch(container) ?? container;
    const { group } = page.getRepeatedItem(container);
    matrix.append(index, pageFeatures);
    matrix.append(index, [
      getProbability(index),
      getProbability(index) / maxProbability,
      computeCohesion(index),
      getProbability(index - 1),
      getProbability(index + 1),
      getMeanProbability(index - 4, index),
      getMeanProbability(index + 1, index + 5),
      sumContent(0, index) / totalContent,
      sumContent(index + 1, blocks.length) / totalContent,
      getProbability(headingIndex),
      getMeanProbability(headingIndex, sectionEnds[headingIndex + 1] as number),
      (patternContents[patternId] as number) / (patternSizes[patternId] as number),
      (patternContents[patternId] as number) / (bodyContent + 1),
      getDistance(index, bestContainer.start, bestContainer.end),
      getDistance(index, bodyStart, bodyEnd),
      sumSize(bodyEnd, index) - sumContent(bodyEnd, index),
      getMeanProbability(branch.start, branch.end),
      branch.node.size / totalContent,
      branch.end - branch.start,
      getMeanProbability(group.start, group.end),
      sumNonCommentContent(0, group.start),
    ]);
    for (const { start, end } of (page.ancestors[index] as Container[]).slice(0, 3))
      matrix.append(index, [getMeanProbability(start, end), sumContent(start, end) / totalContent]);
  }
}
