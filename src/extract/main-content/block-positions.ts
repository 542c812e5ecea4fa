import { getClassAttribute, getNormalizedText, headingTags, type Node } from '../html/tree.ts';
import { type Container, computeInheritedValues, type BlockLayout } from './blocks.ts';
import type { DocumentBody } from './document-body.ts';
import { combineHashes } from './words.ts';

/** The position of each block in the page structure. Arrays are indexed by block. */
export interface BlockPositions {
  /**
   * Five containers: the four nearest ancestors, each with more text than the previous one, and then the outermost
   * ancestor with under half of the page's text.
   */
  ancestors: Container[][];
  /**
   * Returns an id shared by containers with the same path of tags and class prefixes, such as the posts of a thread.
   */
  getPatternId: (container: Container) => number;

  /** The index of the last heading block at or before the block, or -1. */
  headingIndexes: number[];
  /** The index of the page's title heading, or -1. */
  titleIndex: number;
  body: DocumentBody | undefined;
}

/** Returns the index of the heading block that best matches the page's `title`, or -1. */
export function findTitleIndex({ blocks }: BlockLayout, title: string): number {
  let bestTitle = { index: -1, score: 0.6 };
  const lowerCaseTitle = title.toLowerCase();
  blocks.forEach(({ container: { node }, linkSize }, index) => {
    if (!headingTags.has(node.tag) || node.size >= 300) return;
    const text = getNormalizedText(node);
    let score = 0;
    if (node.tag === 'h1') score = linkSize ? 1.5 : 2;
    if (lowerCaseTitle.includes(text.toLowerCase().slice(0, 60))) score += Math.min(text.length, 60) / 18;
    if (score > bestTitle.score) bestTitle = { index, score };
  });
  return bestTitle.index;
}

/** Hashes the tag of `node` and its first class name, up to the first digit. */
function hashPattern(node: Node, parentHash: number): number {
  let hash = parentHash;
  for (let index = 0; index < node.tag.length; index++) hash = combineHashes(hash, node.tag.charCodeAt(index));
  const className = getClassAttribute(node);
  for (let index = 0; index < className.length && className.charCodeAt(index) >= 45; index++) {
    const code = className.charCodeAt(index);
    if (code >= 48 && code <= 57) break;
    hash = combineHashes(hash, code);
  }
  return hash;
}

export function computeBlockPositions(
  { blocks, containers }: BlockLayout,
  titleIndex: number,
  body: DocumentBody | undefined,
): BlockPositions {
  const root = containers[0] as Container;
  const getLargerAncestor = computeInheritedValues<Container>(containers, (container, parentValue) =>
    container.parent && container.parent.node.size > container.node.size
      ? container.parent
      : (parentValue ?? container),
  );
  const getRegion = computeInheritedValues<Container>(containers, (container, parentValue) =>
    parentValue && parentValue.node.size < root.node.size / 2 ? parentValue : container,
  );
  const patternIds = new Map<number, number>();
  const getPatternId = computeInheritedValues<number>(containers, ({ node }, parentValue) =>
    patternIds.getOrInsert(hashPattern(node, (parentValue ?? -1) + 2), patternIds.size),
  );
  let headingIndex = -1;
  return {
    ancestors: blocks.map(({ container, size }) => {
      const firstAncestor = container.node.size > size ? container : getLargerAncestor(container);
      const secondAncestor = getLargerAncestor(firstAncestor);
      const thirdAncestor = getLargerAncestor(secondAncestor);
      return [firstAncestor, secondAncestor, thirdAncestor, getLargerAncestor(thirdAncestor), getRegion(container)];
    }),
    getPatternId,
    headingIndexes: blocks.map(({ container }, index) => {
      if (headingTags.has(container.node.tag)) headingIndex = index;
      return headingIndex;
    }),
    titleIndex,
    body,
  };
}

/**
 * Returns a lookup from a container to the repeated item that contains it, such as a card or post, and that item's
 * group. A group has at least 3 siblings with the same pattern id.
 */
export function findRepeatedContainers(
  containers: Container[],
  { getPatternId }: BlockPositions,
): (container: Container) => { item: Container; group: Container; rank: number; itemCount: number } {
  const root = containers[0] as Container;
  const siblingsByPattern = Map.groupBy(
    containers.filter(({ start, end }) => end - start > 1),
    (container) => (container.parent?.index ?? 0) * containers.length + getPatternId(container),
  );
  const memberships = new Map<Container, { rank: number; itemCount: number }>();
  for (const group of siblingsByPattern.values()) {
    if (group.length > 2)
      group.forEach((container, rank) => memberships.set(container, { rank, itemCount: group.length }));
  }
  return computeInheritedValues(containers, (container, parentValue) => {
    const membership = memberships.get(container);
    return membership
      ? { item: container, group: container.parent ?? root, ...membership }
      : (parentValue ?? { item: root, group: root, rank: 0, itemCount: 0 });
  });
}
