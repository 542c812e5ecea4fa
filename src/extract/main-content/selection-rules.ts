// Rules that adjust the model's selection. Each updates `isSelected`, which is indexed by block.
import { headingTags } from '../html/tree.ts';
import type { BlockPositions } from './block-positions.ts';
import { type Block, type BlockLayout, createRangeSum } from './blocks.ts';
import { isCodeOrTable, maxLabelSize, minPlausibleProbability } from './document-body.ts';
import { documentTags } from './landmarks.ts';

export function isLinkList({ container: { node }, size, linkSize }: Block): boolean {
  return (node.tag === 'ul' || node.tag === 'ol') && linkSize > size * 0.9;
}

/**
 * Selects all prose blocks of a container if at least 3 and at least 30% of them are selected, so that a long text is
 * not truncated.
 */
export function selectSiblingProse({ blocks }: BlockLayout, positions: BlockPositions, isSelected: boolean[]): void {
  const isProse = ({ container, size, linkSize }: Block): boolean =>
    documentTags.has(container.node.tag) && size > 60 && linkSize < size / 4;
  const proseEntries = [...blocks.entries()].filter(([, block]) => isProse(block));
  for (const siblings of Map.groupBy(proseEntries, ([index]) => positions.ancestors[index]?.[0]).values()) {
    const selectedCount = siblings.filter(([index]) => isSelected[index]).length;
    if (selectedCount < 3 || selectedCount < siblings.length * 0.3) continue;
    for (const [index] of siblings) isSelected[index] = true;
  }
}

/** Selects the plausible blocks of each pattern that is mostly selected, so that no post or card of a series is lost. */
export function selectRepeatedPatterns(
  { blocks }: BlockLayout,
  { getPatternId, body }: BlockPositions,
  probabilities: number[],
  isSelected: boolean[],
): void {
  const indexesByPattern = Map.groupBy(blocks.keys(), (index) => getPatternId((blocks[index] as Block).container));
  for (const indexes of indexesByPattern.values()) {
    const selectedCount = indexes.filter((index) => isSelected[index]).length;
    if (selectedCount < 3 || selectedCount < indexes.length / 2) continue;
    for (const index of indexes)
      isSelected[index] ||= !body?.isInFlow[index] && (probabilities[index] ?? 0) > minPlausibleProbability;
  }
}

/** Selects the code blocks and tables of each container whose other text is over half selected. */
export function selectCodeAndTables(
  { blocks }: BlockLayout,
  positions: BlockPositions,
  isSelected: boolean[],
  isBoilerplate: (block: Block) => boolean,
): void {
  const sumSize = createRangeSum(blocks, (block) => block.size);
  const sumSelectedSize = createRangeSum(blocks, (block, index) => (isSelected[index] ? block.size : 0));
  blocks.forEach((block, index) => {
    if (isSelected[index] || !isCodeOrTable(block) || isBoilerplate(block)) return;
    // Skip a wrapper that adds only a label, such as the language of a code block.
    const ancestor = positions.ancestors[index]?.find(({ node }) => node.size > block.size + maxLabelSize);
    const { start, end } = ancestor ?? block.container;
    if (sumSelectedSize(start, end) * 2 > sumSize(start, end) - block.size && ancestor) isSelected[index] = true;
  });
}

/**
 * Deselects the link lists outside the smallest container of the other selected text, such as a menu in a sidebar. A
 * list with over half of that container's size stays, because it may be the content.
 */
export function deselectOuterLinkLists(
  { blocks }: BlockLayout,
  isSelected: boolean[],
  isCertain: (block: Block, index: number) => boolean,
): void {
  const isSelectedText = (block: Block, index: number): boolean =>
    isSelected[index] === true && !isLinkList(block) && !headingTags.has(block.container.node.tag);
  const lastIndex = blocks.findLastIndex(isSelectedText);
  let container = blocks.find(isSelectedText)?.container;
  while (container && (container.end <= lastIndex || container.end - container.start < 2)) container = container.parent;
  if (!container) return;
  const { start, end, node } = container;
  blocks.forEach((block, index) => {
    const isOutside = index < start || index >= end;
    if (isOutside && isLinkList(block) && block.size < node.size / 2 && !isCertain(block, index))
      isSelected[index] = false;
  });
}

/** Selects each heading whose section starts with a selected block, and deselects the heading of a removed link list. */
export function alignHeadingsWithSections(
  { blocks }: BlockLayout,
  positions: BlockPositions,
  isSelected: boolean[],
): void {
  for (let index = blocks.length - 2; index >= 0; index--) {
    const { container, linkSize } = blocks[index] as Block;
    const { tag } = container.node;
    const nextBlock = blocks[index + 1] as Block;
    const nextTag = nextBlock.container.node.tag;
    const startsSection =
      headingTags.has(tag) &&
      (!headingTags.has(nextTag) || nextTag > tag) &&
      (positions.ancestors[index]?.[0]?.end ?? 0) > index + 1;
    if (!startsSection) continue;
    const hasMoreContent = isSelected[index + 2] && positions.headingIndexes[index + 2] === index;
    if (isSelected[index + 1]) isSelected[index] = true;
    else if (isLinkList(nextBlock) && !hasMoreContent && linkSize === 0 && index !== positions.titleIndex)
      isSelected[index] = false;
  }
}
