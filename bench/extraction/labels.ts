import type { Block, Container } from '../../src/extract/main-content/blocks.ts';
import type { PageAnalysis } from '../../src/extract/main-content/page-analysis.ts';
import { getRawText } from '../../src/extract/html/tree.ts';
import { type Sample, tokenizeWords } from './corpus.ts';
import { normalizeWhitespace } from './scores.ts';

/** For each block: its label from 0 (boilerplate) to 1 (content), and its training weight, 0 if the label is unknown. */
export interface BlockLabels {
  labels: number[];
  weights: number[];
}

export function getBlockText({ nodes }: Block): string {
  return normalizeWhitespace(nodes.map((node) => (node.tag === 'br' ? ' ' : getRawText(node))).join(''));
}

/**
 * Returns, for each block, the fraction of its words that occur in `referenceText`. Each reference word matches once:
 * first against long blocks, then against short ones in order of distance from a matched block.
 */
function matchReference(blocks: string[][], referenceText: string): number[] {
  const reference = tokenizeWords(referenceText);
  const positions = Map.groupBy(reference.keys(), (index) => reference[index]);
  const isMatched = new Uint8Array(reference.length);
  const matchBlock = (block: string[], minRunLength: number): number => {
    let matchedCount = 0;
    for (let blockOffset = 0; blockOffset < block.length;) {
      let bestStart = 0;
      let bestLength = 0;
      for (const index of positions.get(block[blockOffset]) ?? []) {
        let runLength = 0;
        while (
          blockOffset + runLength < block.length &&
          !isMatched[index + runLength] &&
          reference[index + runLength] === block[blockOffset + runLength]
        )
          runLength++;
        if (runLength > bestLength) {
          bestStart = index;
          bestLength = runLength;
        }
      }
      if (bestLength >= minRunLength) {
        isMatched.fill(1, bestStart, bestStart + bestLength);
        matchedCount += bestLength;
      }
      blockOffset += bestLength >= minRunLength ? bestLength : 1;
    }
    return matchedCount / (block.length || 1);
  };

  const labels = blocks.map((block) => (block.length > 15 ? matchBlock(block, 5) : 0));
  const indexes = [...blocks.keys()];
  const anchorIndexes = indexes.filter((index) => (labels[index] ?? 0) > 0.5);
  const anchorDistances = indexes.map((index) =>
    anchorIndexes.reduce((min, anchor) => Math.min(min, Math.abs(anchor - index)), 1e6),
  );
  const unresolvedIndexes = indexes
    .filter((index) => (labels[index] ?? 0) < 0.9)
    .sort((left, right) => (anchorDistances[left] ?? 0) - (anchorDistances[right] ?? 0));
  for (const [minWordCount, maxWordCount] of [
    [4, Infinity],
    [1, 4],
  ] as const) {
    for (const index of unresolvedIndexes) {
      const block = blocks[index] ?? [];
      if (block.length < minWordCount || block.length >= maxWordCount) continue;
      labels[index] = Math.min(1, (labels[index] ?? 0) + matchBlock(block, Math.min(3, block.length)));
    }
  }
  return labels;
}

/** Labels the blocks of a WCXB page. A block's weight approximates the F1 that its page loses if it is misclassified. */
export function labelByReference(page: PageAnalysis, texts: string[], reference: string): BlockLabels {
  const wordsByBlock = texts.map(tokenizeWords);
  const labels = matchReference(wordsByBlock, reference);
  const boilerplateWordCount = wordsByBlock.reduce((sum, words, index) => sum + words.length * (1 - labels[index]!), 0);
  const pageWordCount = tokenizeWords(reference).length + 0.2 * boilerplateWordCount + 50;
  const weights = wordsByBlock.map((words) => Math.min(0.3, (words.length + 1) / pageWordCount));
  // Some references omit part of a long text. Those paragraphs get no weight, or the model would learn to truncate.
  const paragraphIndexes = page.blocks
    .keys()
    .filter((index) => page.blocks[index]!.container.node.tag === 'p' && wordsByBlock[index]!.length > 20);
  for (const [container, siblings] of Map.groupBy(paragraphIndexes, (index) => page.ancestors[index]![0]!)) {
    const missingCount = siblings.filter((index) => labels[index]! < 0.3).length;
    if (missingCount < 5 || siblings.length - missingCount < 3) continue;
    for (let index = container.start; index < container.end; index++) if (labels[index]! < 0.5) weights[index] = 0;
  }
  return { labels, weights };
}

const snippetWeight = 0.08;

/**
 * Labels the blocks of a page that has only snippets. The blocks with a snippet are certain. With a lower weight, the
 * label extends to paragraphs with the pattern of an expected snippet, to the box around a forbidden snippet, and to the
 * blocks that precede the title or follow the container of all expected snippets.
 */
export function labelBySnippets(
  page: PageAnalysis,
  texts: string[],
  { expected, forbidden }: NonNullable<Sample['snippets']>,
): BlockLabels {
  const { blocks, titleIndex, getPatternId } = page;
  const findBlocks = (snippet: string): number[] => {
    const normalizedSnippet = normalizeWhitespace(snippet);
    return [...texts.keys()].filter((index) => texts[index]!.includes(normalizedSnippet));
  };
  const labels = blocks.map(() => 0);
  const weights = blocks.map(() => 0);
  const contentIndexes = expected.map(findBlocks).flatMap((indexes) => (indexes.length === 1 ? indexes : []));
  if (contentIndexes.length === 0) return { labels, weights };
  const firstIndex = Math.min(...contentIndexes);
  const lastIndex = Math.max(...contentIndexes);
  let body = page.ancestors[firstIndex]![0]!;
  while (body.end <= lastIndex) body = body.parent!;
  const start = titleIndex >= 0 && titleIndex <= firstIndex ? titleIndex : body.start - 5;
  const pageSize = body.node.size + 0.2 * page.containers[0]!.node.size + 250;
  const inferLabel = (index: number, label: number): void => {
    labels[index] = label;
    weights[index] = Math.min(0.1, (0.6 * (blocks[index]!.size + 5)) / pageSize);
  };
  const contentPatternIds = new Set(contentIndexes.map((index) => getPatternId(blocks[index]!.container)));
  const contentParentIds = new Set(contentIndexes.map((index) => getPatternId(page.ancestors[index]![0]!)));
  blocks.forEach(({ container, size, linkSize }, index) => {
    const isInside = index > firstIndex && index < lastIndex;
    const isBodyText = isInside
      ? contentParentIds.has(getPatternId(page.ancestors[index]![0]!)) && /^(?:p|h\d|[ou]l)$/.test(container.node.tag)
      : contentPatternIds.has(getPatternId(container)) && index < firstIndex;
    if (index < start || (index >= body.end && contentIndexes.length > 2)) inferLabel(index, 0);
    else if (isBodyText && linkSize < size / 2) inferLabel(index, 1);
  });
  const isSeparateFromContent = (container: Container): boolean =>
    container.end <= start || container.start > lastIndex;
  const boilerplateIndexes = forbidden
    .map(findBlocks)
    .map((indexes) => indexes.filter((index) => !contentIndexes.includes(index) && index !== titleIndex));
  for (const index of boilerplateIndexes.flat()) {
    let box = blocks[index]!.container;
    while (box.parent && isSeparateFromContent(box.parent)) box = box.parent;
    if (isSeparateFromContent(box)) for (let member = box.start; member < box.end; member++) inferLabel(member, 0);
  }
  for (const indexes of boilerplateIndexes) {
    // A short snippet in a long paragraph of the body is a coincidence.
    for (const index of indexes.filter((candidate) => indexes.length === 1 || blocks[candidate]!.size < 200)) {
      labels[index] = 0;
      weights[index]! += snippetWeight / indexes.length;
    }
  }
  for (const index of contentIndexes) {
    inferLabel(index, 1);
    weights[index]! += snippetWeight;
  }
  return { labels, weights };
}
