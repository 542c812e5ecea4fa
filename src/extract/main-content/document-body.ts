import { alertAttribute } from '../html/components/admonitions.ts';
import { findClosest, getClassAttribute, headingTags, type Node } from '../html/tree.ts';
import { isCodeBlock } from '../markdown/code.ts';
import { type Block, type BlockLayout, type Container, createRangeSum, isMostlyLinks, listTags } from './blocks.ts';
import { documentTags } from './landmarks.ts';

/**
 * The container with the most text in its flow. A container's flow is its own paragraphs, headings, lists, tables and
 * code blocks, and the flow of its sections. It excludes nested boxes, such as a share bar or a comment.
 */
export interface DocumentBody {
  container: Container;
  /** For each block of the page, whether it is in the flow of `container`. */
  isInFlow: boolean[];
  /** The indexes of the first and last blocks of the flow. Permalinks extend the last to the end of `container`. */
  firstIndex: number;
  lastIndex: number;
  /** Whether the body has code blocks, or headings with permalinks as documentation generators write them. */
  isManual: boolean;
}

/** The largest text that counts as the label of a code block, such as its language or file name. */
export const maxLabelSize = 40;
/** The probability that suffices for a block that the structure marks as content. */
export const minPlausibleProbability = 0.15;

export const isCode = ({ container }: Block): boolean => isCodeBlock(container.node);

export function isCodeOrTable(block: Block): boolean {
  return isCode(block) || (block.container.node.tag === 'table' && !isMostlyLinks(block));
}

function isInAdmonition({ container }: Block, body: Container): boolean {
  return (
    findClosest(container.node, (node) => node === body.node || node.attrs[alertAttribute] !== undefined) !== body.node
  );
}

function isSection({ node, start }: Container, blocks: Block[]): boolean {
  if (!headingTags.has(blocks[start]?.container.node.tag ?? '')) return false;
  const className = getClassAttribute(node);
  return (node.tag === 'section' && !className) || /(?:^|\s)(?:ref)?sect(?:ion|\d)(?:\s|$)/.test(className);
}

/** Returns whether `heading`, or a small wrapper around it, has a link to the id of the heading or of its section. */
function hasPermalink({ attrs, children, parent }: Node): boolean {
  const id = attrs.id ?? parent?.attrs.id;
  if (!id || !parent) return false;
  const isPermalink = ({ attrs: { href } }: Node): boolean =>
    href === `#${id}` || href === `#${encodeURI(id.toWellFormed())}`;
  return children.some(isPermalink) || (parent.children.length < 6 && parent.children.some(isPermalink));
}

/** Returns the container whose flow includes `block`, or undefined if `block` is not in any flow. */
function findFlowContainer(block: Block, blocks: Block[]): Container | undefined {
  let { container } = block;
  const isCodeText = isCode(block);
  // Some pages separate paragraphs with `<br>`, or write each as a `<div>`, so a long block counts with any tag.
  if (!documentTags.has(container.node.tag) && !isCodeText && block.size < 100) return undefined;
  const maxWrapperSize = block.size + (isCodeText ? maxLabelSize : 0);
  while (container.parent && (container.node.size <= maxWrapperSize || documentTags.has(container.node.tag)))
    container = container.parent;
  while (container.parent && isSection(container, blocks)) container = container.parent;
  return container;
}

/** Returns the page's body, or undefined if it would have under a third of the text outside links and boilerplate. */
export function findDocumentBody(
  { blocks, containers }: BlockLayout,
  isBoilerplate: (block: Block) => boolean,
): DocumentBody | undefined {
  const sumTextSize = createRangeSum(blocks, (block) => (isBoilerplate(block) ? 0 : block.size - block.linkSize));
  const flowContainers = blocks.map((block) => (isBoilerplate(block) ? undefined : findFlowContainer(block, blocks)));
  const flowSizes = new Int32Array(containers.length);
  flowContainers.forEach((candidate, index) => {
    if (candidate) flowSizes[candidate.index] = (flowSizes[candidate.index] as number) + sumTextSize(index, index + 1);
  });
  const container = containers[flowSizes.indexOf(flowSizes.reduce((max, size) => Math.max(max, size)))] as Container;
  if (sumTextSize(container.start, container.end) * 3 < sumTextSize(0, blocks.length)) return undefined;
  const isInFlow = flowContainers.map((candidate) => candidate === container);
  const hasPermalinks = blocks.some(
    ({ container: { node } }, index) => isInFlow[index] && headingTags.has(node.tag) && hasPermalink(node),
  );
  const isManual = hasPermalinks || blocks.some((block, index) => isInFlow[index] && isCode(block));
  const lastIndex = hasPermalinks ? container.end - 1 : isInFlow.lastIndexOf(true);
  return { container, isInFlow, firstIndex: isInFlow.indexOf(true), lastIndex, isManual };
}

/** Returns whether the block at `index` is in the body of a manual, where every block is content. */
export function isInManual(body: DocumentBody | undefined, index: number): boolean {
  return body !== undefined && body.isManual && index >= body.firstIndex && index <= body.lastIndex;
}

/**
 * Updates `isSelected` so that `body` has no gap. It keeps its code blocks, tables and admonitions, and the lists and
 * paragraphs of its flow that lie between selected ones.
 */
export function selectDocumentBody(
  { blocks }: BlockLayout,
  { container, isInFlow, isManual }: DocumentBody,
  selection: { probabilities: number[]; isSelected: boolean[]; isBoilerplate: (block: Block) => boolean },
): void {
  const { probabilities, isSelected, isBoilerplate } = selection;
  const isAnchor = (isBlockSelected: boolean, index: number): boolean => isInFlow[index] === true && isBlockSelected;
  const firstIndex = isSelected.findIndex(isAnchor);
  const lastIndex = isSelected.findLastIndex(isAnchor);
  if (firstIndex < 0) return;
  const belongsToBody = (block: Block, index: number): boolean => {
    const { tag } = block.container.node;
    const isInterior = index >= firstIndex && index <= lastIndex;
    const isPlausible = (probabilities[index] ?? 0) > minPlausibleProbability;
    if (isManual && index > lastIndex && isPlausible) return true;
    if ((isInterior || isManual || isInFlow[index]) && (isCodeOrTable(block) || isInAdmonition(block, container)))
      return true;
    if (!isInFlow[index]) return false;
    // A table or a long list is content even if it consists of links, as in a wiki's list article.
    const isList = listTags.has(tag);
    if (tag === 'table' || (isList && block.size > container.node.size / 5)) return true;
    const isText = block.linkSize === 0 && (isList || block.size >= maxLabelSize);
    return isInterior && (isText || (isPlausible && !isMostlyLinks(block)));
  };
  for (let index = container.start; index < container.end; index++) {
    const block = blocks[index] as Block;
    isSelected[index] ||= !isBoilerplate(block) && belongsToBody(block, index);
  }
}
