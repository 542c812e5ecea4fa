import { headingTags } from '../html/tree.ts';
import { type Block, type Container, computeInheritedValues, createRangeSum } from './blocks.ts';
import type { FeatureMatrix } from './feature-matrix.ts';
import {
  type BlockMeasures,
  classifyEnding,
  countImagesAndControls,
  findPrecedingImagesAndRules,
  hasPrice,
} from './measures.ts';
import type { PageAnalysis } from './page-analysis.ts';
import { computePageTypeFeatures } from './page-type.ts';
import { getRegionBits, regionBitCount } from './regions.ts';
import { combineHashes, hashWords } from './words.ts';

const navigationOrFooterMask = 0b10100;
const tagRanks = new Map(
  'div li ul ol dl table pre p h1 h2 h3 h4 h5 h6'.split(' ').map((tag, index) => [tag, index + 1]),
);
const getTagRank = (block: Block | undefined): number => (block ? (tagRanks.get(block.container.node.tag) ?? 0) : -1);

/** Returns the hashes of the adjacent word pairs in `words`. */
const hashWordPairs = (words: number[]): number[] =>
  words.slice(1).map((word, index) => combineHashes(words[index] as number, word));

/** Returns the fraction of `hashes` that are in `set`. */
function computeOverlap(hashes: number[], set: Set<number>): number {
  let count = 0;
  for (const hash of hashes) if (set.has(hash)) count++;
  return count / (hashes.length || 1);
}

/**
 * Appends the features from structure, text density and repetition. `model.json` refers to the features by index, so
 * retrain it after any change.
 */
export function appendStructuralFeatures(page: PageAnalysis, matrix: FeatureMatrix): void {
  const { blocks, containers, measures, pageContext, titleIndex, body } = page;
  const blockCount = blocks.length;
  const getMeasures = (index: number): BlockMeasures => measures[index] as BlockMeasures;
  const getRegionMask = computeInheritedValues<number>(
    containers,
    ({ node }, parentValue = 0) => parentValue | getRegionBits(node),
  );
  const isInLink = computeInheritedValues<boolean>(
    containers,
    ({ node }, parentValue) => parentValue || node.linkSize === node.size,
  );
  const getDepth = computeInheritedValues<number>(
    containers,
    (container, parentValue = 0) => parentValue + Number(container.parent?.node.size !== container.node.size),
  );
  const getLinkSize = (block: Block): number => (isInLink(block.container) ? block.size : block.linkSize);
  const getProseSize = (block: Block): number =>
    block.size > 80 && !(getRegionMask(block.container) & navigationOrFooterMask) ? block.size - getLinkSize(block) : 0;
  const sumSize = createRangeSum(blocks, (block) => block.size);
  const sumLinkSize = createRangeSum(blocks, getLinkSize);
  const sumProseSize = createRangeSum(blocks, getProseSize);
  const countPrices = createRangeSum(blocks, (_, index) => Number(hasPrice(getMeasures(index))));
  const countHeadings = createRangeSum(blocks, ({ container }) => Number(headingTags.has(container.node.tag)));
  const countLinkedHeadings = createRangeSum(blocks, (block) =>
    Number(headingTags.has(block.container.node.tag) && getLinkSize(block) > block.size / 2),
  );
  const sumFlowSize = createRangeSum(blocks, (block, index) => (body?.isInFlow[index] ? block.size : 0));
  const totalSize = sumSize(0, blockCount);
  const totalProseSize = sumProseSize(0, blockCount) + 1;
  const getRegionRatio = (bit: number): number =>
    blocks.reduce((sum, block) => sum + ((getRegionMask(block.container) >> bit) & 1) * block.size, 0) / totalSize;

  const measuresByText = Map.groupBy(measures, ({ textHash }) => textHash);
  const patternSizes = new Int32Array(containers.length);
  const patternCounts = new Int32Array(containers.length);
  const proseSizeByContainer = new Int32Array(containers.length);
  const patternRanks = blocks.map((block, index) => {
    const patternId = page.getPatternId(block.container);
    patternSizes[patternId] = (patternSizes[patternId] as number) + block.size;
    const containerIndex = page.ancestors[index]?.[0]?.index ?? 0;
    proseSizeByContainer[containerIndex] = (proseSizeByContainer[containerIndex] as number) + getProseSize(block);
    patternCounts[patternId] = (patternCounts[patternId] as number) + 1;
    return patternCounts[patternId];
  });
  const densestContainer = containers[
    proseSizeByContainer.indexOf(proseSizeByContainer.reduce((max, value) => Math.max(max, value)))
  ] as Container;
  const getCommonAncestorWithTitle = computeInheritedValues<Container>(containers, (container, parentValue) =>
    !parentValue || (container.start <= titleIndex && titleIndex < container.end) ? container : parentValue,
  );
  const getCommonAncestorWithDensest = computeInheritedValues<Container>(containers, (container, parentValue) =>
    !parentValue || (container.start <= densestContainer.start && densestContainer.end <= container.end)
      ? container
      : parentValue,
  );
  const getArticleRatio = computeInheritedValues<number>(containers, ({ node }, parentValue = 0) =>
    node.tag === 'article' ? node.size / totalSize : parentValue,
  );

  const pageFeatures = [
    totalSize,
    totalProseSize,
    totalProseSize / totalSize,
    sumLinkSize(0, blockCount) / totalSize,
    countPrices(0, blockCount),
    getRegionRatio(0),
    getRegionRatio(1),
    (proseSizeByContainer[densestContainer.index] ?? 0) / totalProseSize,
    sumFlowSize(0, blockCount) / totalProseSize,
    Number(body?.isManual ?? -1),
    ...computePageTypeFeatures(pageContext),
  ];

  const description = pageContext.metadata.description ?? '';
  const declaredTexts = pageContext.jsonLdNodes.flatMap((node) => [node.description, node.articleBody, node.text]);
  const declaredPairs = new Set(
    hashWordPairs(
      hashWords([description, ...declaredTexts.filter((text) => typeof text === 'string')].join(' '), 1500),
    ),
  );
  const titleWords = new Set([...hashWords(pageContext.title), ...(measures[titleIndex]?.words ?? [])]);
  const topicWords = new Set([...titleWords, ...hashWords(description)]);
  const sumTopicalSize = createRangeSum(
    blocks,
    (block, index) => block.size * computeOverlap(getMeasures(index).words, topicWords),
  );
  const sumDuplicateSize = createRangeSum(blocks, (block, index) =>
    measuresByText.get(getMeasures(index).textHash)?.[0] === measures[index] ? 0 : block.size,
  );
  const { imageCounts, controlCounts } = countImagesAndControls(page, measures);
  const precedingTags = findPrecedingImagesAndRules(page);
  const countRules = createRangeSum(blocks, (_, index) => Number(precedingTags[index] === 'hr'));
  const containerFeatures: (number[] | undefined)[] = Array.from({ length: containers.length });
  const computeContainerFeatures = ({ start, end, node, index }: Container): number[] => {
    const size = node.size || 1;
    return [
      size / totalSize,
      sumLinkSize(start, end) / size,
      sumProseSize(start, end) / totalProseSize,
      size / (end - start),
      countHeadings(start, end),
      countLinkedHeadings(start, end) / (end - start),
      countPrices(start, end) / (end - start),
      sumTopicalSize(start, end) / size,
      sumDuplicateSize(start, end) / size,
      (imageCounts[index] as number) / size,
      (controlCounts[index] as number) / size,
    ];
  };

  blocks.forEach((block, index) => {
    const { container, size } = block;
    const measure = getMeasures(index);
    const { item, group, rank, itemCount } = page.getRepeatedItem(container);
    const patternId = page.getPatternId(container);
    const headingIndex = page.headingIndexes[index] as number;
    const heading = headingIndex < 0 ? undefined : blocks[headingIndex];
    const titleAncestor = getCommonAncestorWithTitle(container);
    const densestAncestor = getCommonAncestorWithDensest(container);
    const scannedCount = measure.scannedCount || 1;
    matrix.append(index, [
      size,
      size / totalSize,
      getLinkSize(block) / size,
      getTagRank(block),
      measure.digitCount / scannedCount,
      measure.uppercaseCount / scannedCount,
      measure.punctuationCount,
      measure.linkCount,
      measure.fragmentLinkCount / (measure.linkCount || 1),
      measure.externalLinkCount / (measure.linkCount || 1),
      Number(measure.startsWithLink) + 2 * Number(measure.endsWithLink),
      measure.hasLabeledLink ? block.linkSize / size : 0,
      size / (measure.itemCount + measure.lineBreakCount || 1),
      measure.imageCount,
      measure.boldSize / size,
      measure.italicSize / size,
      measure.controlCount + measure.timeCount,
      classifyEnding(measure),
      countPrices(index, index + 1),
      measuresByText.get(measure.textHash)?.length ?? 0,
      sumDuplicateSize(index, index + 1) / size,
      measure.words.length > 4 ? computeOverlap(hashWordPairs(measure.words), declaredPairs) : 0,
      computeOverlap(measure.words, titleWords),
      sumTopicalSize(index, index + 1) / size,
      sumSize(0, index) / totalSize,
      sumProseSize(0, index) / totalProseSize,
      sumProseSize(index + 1, blockCount) / totalProseSize,
      blockCount - index,
      getDepth(container),
      titleIndex < 0 ? -1000 : index - titleIndex,
      titleIndex < 0 ? -1 : sumProseSize(titleIndex, index),
      getDepth(container) - getDepth(titleAncestor),
      titleAncestor.node.size / totalSize,
      index < densestContainer.start ? index - densestContainer.start : Math.max(0, index + 1 - densestContainer.end),
      getDepth(container) - getDepth(densestAncestor),
      getDepth(densestContainer) - getDepth(densestAncestor),
      getArticleRatio(container),
      patternCounts[patternId] as number,
      (patternSizes[patternId] as number) / totalSize,
      patternRanks[index] as number,
      heading ? index - headingIndex : -1,
      getTagRank(heading),
      heading ? getLinkSize(heading) / heading.size : -1,
      sumSize(index - 1, index),
      sumSize(index + 1, index + 2),
      sumProseSize(index - 4, index),
      sumProseSize(index + 1, index + 5),
      sumLinkSize(index - 3, index + 4) / sumSize(index - 3, index + 4),
      getTagRank(index > 0 ? blocks[index - 1] : undefined),
      getTagRank(blocks[index + 1]),
      itemCount,
      rank,
      item.node.size,
      group.node.size / totalSize,
      size / item.node.size,
      index - item.start,
      item.end - index,
      sumLinkSize(group.start, group.end) / group.node.size,
      titleIndex < 0 ? -1 : sumProseSize(titleIndex, group.start),
      countHeadings(titleIndex, index),
      Number(precedingTags[index] === 'img'),
      countRules(index - 2, index + 1),
      Number(body?.isInFlow[index] ?? -1),
      body ? Number(index >= body.container.start) + Number(index >= body.container.end) : -1,
      sumFlowSize(0, index),
      sumFlowSize(index + 1, blockCount),
    ]);
    matrix.append(index, pageFeatures);
    matrix.appendBits(index, getRegionMask(container), regionBitCount);
    for (const ancestor of page.ancestors[index] as Container[])
      matrix.append(index, (containerFeatures[ancestor.index] ??= computeContainerFeatures(ancestor)));
  });
}
