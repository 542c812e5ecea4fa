import { deselectArticleBoilerplate, deselectComments, deselectCrossPromotions } from './article-boilerplate.ts';
import { type BlockPositions, computeBlockPositions, findTitleIndex } from './block-positions.ts';
import type { Block, BlockLayout } from './blocks.ts';
import {
  type DocumentBody,
  findDocumentBody,
  isCode,
  isInManual,
  minPlausibleProbability,
  selectDocumentBody,
} from './document-body.ts';
import { deselectDuplicates } from './duplicates.ts';
import { findUnambiguousContent } from './landmarks.ts';
import type { PageContext } from './page-analysis.ts';
import { isDeclaredArticle } from './page-type.ts';
import {
  alignHeadingsWithSections,
  deselectOuterLinkLists,
  isLinkList,
  selectCodeAndTables,
  selectRepeatedPatterns,
  selectSiblingProse,
} from './selection-rules.ts';
import { isStandalonePage } from './standalone.ts';

/** The probability that a block needs, as a fraction of the page's highest. */
const defaultThreshold = 0.38;
/** An article's threshold is higher, because `selectDocumentBody` fills the gaps in its text. */
const articleThreshold = 0.5;
const linkListThreshold = 0.7;

/**
 * Returns, for each block, whether it is main content: the model's selection, extended by structural rules. Calls
 * `computeProbabilities` only if the landmarks are ambiguous, or the page is a declared article.
 */
export function selectContentBlocks(
  layout: BlockLayout,
  { pageContext, isBoilerplate }: { pageContext: PageContext; isBoilerplate: (block: Block) => boolean },
  computeProbabilities: (positions: BlockPositions) => number[],
): boolean[] {
  const { blocks } = layout;
  const titleIndex = findTitleIndex(layout, pageContext.title);
  const certainBlocks = new Set(findUnambiguousContent(layout, titleIndex, isBoilerplate));
  const isTitle = (block: Block, index: number): boolean =>
    index === titleIndex && block.container.node.tag === 'h1' && (block.linkSize === 0 || !isBoilerplate(block));
  const body = findDocumentBody(layout, isBoilerplate);
  const lastCertainIndex = blocks.findLastIndex((block) => certainBlocks.has(block));
  const isTrailingBoilerplate = (block: Block, index: number): boolean =>
    certainBlocks.size > 1 && index > lastCertainIndex && isBoilerplate(block) && block.size <= 500;
  const isCertain = (block: Block, index: number): boolean =>
    certainBlocks.has(block) || (isInManual(body, index) && !isBoilerplate(block));
  // Some pages put their content in a `<header>` or an `<aside>`, so prose in those needs a score.
  const isResolved = (block: Block, index: number): boolean =>
    isCertain(block, index) ||
    (isBoilerplate(block) && block.size - block.linkSize <= 100) ||
    (body?.isManual === true && isTrailingBoilerplate(block, index));
  const isPost = body !== undefined && isDeclaredArticle(pageContext);
  // The landmark of a short post also has its byline, tags and share links.
  const needsScores = isPost && !body.isManual;
  if (
    !needsScores &&
    blocks.some(isCertain) &&
    blocks.every((block, index) => isResolved(block, index) || isTitle(block, index))
  )
    return blocks.map((block, index) => isCertain(block, index) || isTitle(block, index));

  const positions = computeBlockPositions(layout, titleIndex, body);
  const probabilities = computeProbabilities(positions);
  const maxProbability = probabilities.reduce((max, probability) => Math.max(max, probability));
  const isArticlePage = isArticle(blocks, body, probabilities);
  const threshold = maxProbability * (isArticlePage ? articleThreshold : defaultThreshold);
  const getThreshold = (block: Block, index: number): number => {
    if (isTitle(block, index) || (body?.isManual && isCertain(block, index))) return 0;
    if (certainBlocks.has(block) || isCode(block)) return Math.min(threshold, minPlausibleProbability);
    return isLinkList(block) && !body?.isInFlow[index] ? maxProbability * linkListThreshold : threshold;
  };
  const isSelected = blocks.map((block, index) => (probabilities[index] ?? 0) >= getThreshold(block, index));
  selectSiblingProse(layout, positions, isSelected);
  selectRepeatedPatterns(layout, positions, probabilities, isSelected);
  if (body) selectDocumentBody(layout, body, { probabilities, isSelected, isBoilerplate });
  selectCodeAndTables(layout, positions, isSelected, isBoilerplate);
  blocks.forEach((block, index) => {
    isSelected[index] &&= !isTrailingBoilerplate(block, index);
  });
  if (body?.isManual === false) deselectCrossPromotions(layout, isSelected);
  deselectOuterLinkLists(layout, isSelected, isCertain);
  alignHeadingsWithSections(layout, positions, isSelected);
  const unselectedBlocks = blocks.filter((block, index) => !isSelected[index] && !isBoilerplate(block));
  if (isStandalonePage(layout, unselectedBlocks))
    blocks.forEach((block, index) => {
      isSelected[index] ||= !isBoilerplate(block);
    });
  if (isPost) deselectComments(layout, body, isSelected);
  if (!body?.isManual) {
    if (isArticlePage) deselectArticleBoilerplate(layout, titleIndex, isSelected);
    deselectDuplicates(layout, isSelected);
  }
  return isSelected;
}

/** Returns whether the flow of `body` has over half of the expected content. */
function isArticle(blocks: Block[], body: DocumentBody | undefined, probabilities: number[]): boolean {
  const flowExcess = blocks.reduce(
    (sum, { size }, index) => sum + size * (probabilities[index] ?? 0) * (body?.isInFlow[index] ? 1 : -1),
    0,
  );
  return flowExcess > 0;
}
