import { isBoilerplateLandmark, isContentLandmark } from '../classifier/content-summary.ts';
import { getClassAttribute, headingTags, createNameSet } from '../html/tree.ts';
import {
  type Block,
  type Container,
  computeInheritedValues,
  type BlockLayout,
  createRangeSum,
  isMostlyLinks,
} from './blocks.ts';

export const documentTags = createNameSet(
  'p ul ol dl dt dd li pre table blockquote figcaption caption summary h1 h2 h3 h4 h5 h6',
);

/**
 * Returns the blocks that are content without scoring: those of a small page (text size under 1,500, at most 20
 * blocks), or of a page that satisfies `hasDocumentStructure`.
 */
export function findUnambiguousContent(
  layout: BlockLayout,
  titleIndex: number,
  isBoilerplate: (block: Block) => boolean,
): Block[] {
  const main = findMainContainer(layout, titleIndex, isBoilerplate);
  // The title heading and the lead paragraph often directly precede the landmark.
  const start = titleIndex >= 0 && titleIndex < main.start && main.start - titleIndex < 4 ? titleIndex : main.start;
  // Links beside the `<article>` that has the title, such as a table of contents, are ambiguous.
  const article = layout.containers.find(
    (container) => container.node.tag === 'article' && container.start <= titleIndex && titleIndex < container.end,
  );
  const isLinkOutsideArticle = (block: Block, index: number): boolean =>
    article !== undefined && (index < article.start || index >= article.end) && isMostlyLinks(block);
  const mainBlocks = layout.blocks.filter(
    (block, index) =>
      index >= start && index < main.end && !isBoilerplate(block) && !isLinkOutsideArticle(block, index),
  );
  const totalSize = mainBlocks.reduce((sum, block) => sum + block.size, 0);
  // If no container delimits the content, leave link blocks to the model, because they may be navigation.
  if (totalSize < 1500 && mainBlocks.length <= 20)
    return mainBlocks.filter((block) => main.parent || !isMostlyLinks(block));
  if (!main.parent || !hasDocumentStructure(mainBlocks)) return [];

  // Include link blocks only within `textContainer`, which excludes a menu above the text and a tag list below it.
  const documentBlocks = mainBlocks.filter(({ container }) => documentTags.has(container.node.tag));
  const textBlocks = documentBlocks.filter(
    (block) => !headingTags.has(block.container.node.tag) && (!isMostlyLinks(block) || block.size > totalSize / 10),
  );
  let textContainer = textBlocks[0]?.container.parent ?? main;
  while (textContainer.parent && textContainer.end < (textBlocks.at(-1)?.container.end ?? 0))
    textContainer = textContainer.parent;
  return documentBlocks.filter(
    (block) =>
      !isMostlyLinks(block) ||
      (block.container.start >= textContainer.start && block.container.end <= textContainer.end),
  );
}

/** Returns a predicate for blocks in navigation, or in the page-level header, footer or sidebar. */
export function createBoilerplatePredicate({ containers }: BlockLayout): (block: Pick<Block, 'container'>) => boolean {
  const getContentLandmark = computeInheritedValues<Container | undefined>(containers, (container, parentValue) =>
    isContentLandmark(container.node) ? container : parentValue,
  );
  const main = containers.find(({ node }) => isContentLandmark(node) && node.tag !== 'article');
  const isBoilerplate = computeInheritedValues<boolean>(containers, (container, parentValue) => {
    const { node } = container;
    if (isContentLandmark(node) && node.tag !== 'article') return false;
    // On a table-of-contents page, navigation with at least 70% of the landmark's text is the content.
    const landmark = getContentLandmark(container);
    const isFooter =
      main &&
      container.start >= main.end &&
      /(?:^|\s)footer(?:\s|$)/.test(`${node.attrs.id} ${getClassAttribute(node)}`);
    const isLinkSidebar = node.tag === 'aside' && node.linkSize > 0 && node.size - node.linkSize < 25;
    const hasBoilerplateMarkup = isFooter || isLinkSidebar || isBoilerplateLandmark(node, landmark !== undefined);
    return parentValue || (hasBoilerplateMarkup && node.size < (landmark?.node.size ?? Infinity) * 0.7);
  });
  return ({ container }) => isBoilerplate(container);
}

/**
 * Returns the landmark that contains the title heading or most of the text. Falls back to a container that starts with
 * a heading and has most of the text, and then to the root.
 */
function findMainContainer(
  { blocks, containers }: BlockLayout,
  titleIndex: number,
  isBoilerplate: (block: Block) => boolean,
): Container {
  const sumSize = createRangeSum(blocks, (block) => (isBoilerplate(block) ? 0 : block.size));
  const landmarks = containers.filter(({ node }) => isContentLandmark(node));
  const containsMostText = ({ start, end }: Container): boolean => sumSize(start, end) > sumSize(0, blocks.length) / 2;
  const isMainWithTitle = (container: Container): boolean =>
    container.node.tag !== 'article' && container.start <= titleIndex && titleIndex < container.end;
  const isTitledContainer = (container: Container): boolean =>
    headingTags.has(blocks[container.start]?.container.node.tag ?? '') &&
    container.end - container.start < blocks.length &&
    containsMostText(container);
  const titledContainers = containers.filter(isTitledContainer);
  const landmark = landmarks.find((container) => containsMostText(container) || isMainWithTitle(container));
  return (
    landmark ??
    titledContainers.findLast(({ start }) => start === titledContainers[0]?.start) ??
    (containers[0] as Container)
  );
}

/**
 * Returns whether at least 99% of `blocks` have one of `documentTags`, or 90% for a manual (a page with `pre` or `dl`).
 */
function hasDocumentStructure(blocks: Block[]): boolean {
  const nonDocumentBlocks = blocks.filter(({ container }) => !documentTags.has(container.node.tag));
  const isManual = blocks.some(({ container }) => container.node.tag === 'pre' || container.node.tag === 'dl');
  return nonDocumentBlocks.length <= blocks.length * (isManual ? 0.1 : 0.01);
}
