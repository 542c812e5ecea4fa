import { findDescendant, getClassAttribute, type Node } from '../html/tree.ts';
import { getFootnoteTarget } from '../markdown/footnotes.ts';
import { type Container, computeInheritedValues, segmentBlocks, type BlockLayout, createRangeSum } from './blocks.ts';
import { selectContentBlocks } from './select-blocks.ts';
import { createBoilerplatePredicate } from './landmarks.ts';
import modelJson from './model.json' with { type: 'json' };
import { markPagers } from './pagers.ts';
import { createScorer } from './score.ts';
import { analyzePage, type PageContext } from './page-analysis.ts';

const scoreBlocks = createScorer(modelJson);

/** Above this block count, the page is treated as one long document: it is not scored, and only landmarks apply. */
const maxScoredBlocks = 20_000;

/** Removes everything except the main content. Requires `computeTextSizes` to have run on `root`. */
export function pruneToMainContent(root: Node, pageContext: PageContext): void {
  const nodesToRemove = markPagers(root);
  const layout = segmentBlocks(root);
  const { blocks } = layout;
  const isBoilerplate = createBoilerplatePredicate(layout);
  const isSelected =
    blocks.length > 0 && blocks.length <= maxScoredBlocks
      ? selectContentBlocks(layout, { pageContext, isBoilerplate }, (positions) =>
          scoreBlocks(analyzePage(layout, positions, pageContext)),
        )
      : blocks.map((block) => !isBoilerplate(block));
  const isImageOnlyPage =
    blocks.every(isBoilerplate) &&
    layout.textlessRuns.some(
      (run) => !isBoilerplate(run) && run.nodes.some((node) => isImage(node) || findDescendant(node, isImage)),
    );
  if (isImageOnlyPage) isSelected.fill(false);
  else if (!isSelected.includes(true)) return;
  selectReferencedFootnotes(layout, isSelected);

  const markForRemoval = (nodes: Node[]): void => nodes.forEach((node) => nodesToRemove.add(node));
  blocks.forEach(({ nodes }, index) => {
    if (!isSelected[index]) markForRemoval(nodes);
  });
  // An image or a horizontal rule has no text to score, so it is retained only beside selected text.
  const sumSelectedSize = createRangeSum(blocks, (block, index) => (isSelected[index] ? block.size : 0));
  for (const { nodes, container, nextBlockIndex } of layout.textlessRuns) {
    if (isImageOnlyPage && !isBoilerplate({ container }) && !nodes.some(isBoilerplateTag)) continue;
    const isAdjacentToContent =
      (nextBlockIndex > container.start && isSelected[nextBlockIndex - 1]) ||
      (nextBlockIndex < container.end && isSelected[nextBlockIndex]);
    const isAtEdge = container.node.tag === 'body' && !(isSelected[nextBlockIndex - 1] ?? isSelected[nextBlockIndex]);
    const isInContent =
      isAdjacentToContent && !isAtEdge && sumSelectedSize(container.start, container.end) >= container.node.size / 4;
    const isRetained = isInContent || isInCaptionedFigure(container, isSelected);
    if (!isRetained || isBoilerplate({ container }) || nodes.some(isBoilerplateTag)) markForRemoval(nodes);
  }
  for (const parent of new Set(nodesToRemove.values().map((node) => node.parent ?? root)))
    parent.children = parent.children.filter((child) => !nodesToRemove.has(child));
}

/** Returns whether `container` is a figure between selected blocks. Its image stays even if its credit line does not. */
function isInCaptionedFigure({ node, start, end }: Container, isSelected: boolean[]): boolean {
  const hasCaption = node.tag === 'figure' || (end - start === 1 && /caption/.test(getClassAttribute(node)));
  return hasCaption && node.linkSize <= node.size / 2 && isSelected[start - 1] === true && isSelected[end] === true;
}

function isImage({ tag }: Node): boolean {
  return tag === 'img';
}

function isBoilerplateTag({ tag }: Node): boolean {
  return tag === 'nav' || tag === 'footer' || tag === 'aside';
}

/** Selects the footnotes that selected blocks reference. */
function selectReferencedFootnotes({ blocks, containers }: BlockLayout, isSelected: boolean[]): void {
  const footnoteIds = new Set<string | undefined>();
  const collectReferences = (node: Node): void => {
    if (node.linkSize === 0) return;
    if (node.tag === 'a') footnoteIds.add(getFootnoteTarget(node));
    else for (const child of node.children) collectReferences(child);
  };
  blocks.forEach(({ nodes }, index) => {
    if (isSelected[index]) for (const node of nodes) collectReferences(node);
  });
  footnoteIds.delete(undefined);
  if (footnoteIds.size === 0) return;
  const isInFootnote = computeInheritedValues<boolean>(
    containers,
    ({ node }: Container, parentValue) => parentValue || (node.size < 5000 && footnoteIds.has(node.attrs.id)),
  );
  const isFootnote = ({ attrs }: Node): boolean => footnoteIds.has(attrs.id);
  blocks.forEach(({ nodes, container }, index) => {
    isSelected[index] ||=
      isInFootnote(container) || nodes.some((node) => isFootnote(node) || findDescendant(node, isFootnote));
  });
}
