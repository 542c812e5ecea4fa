import { findDescendant, type Node, walkElements } from '../html/tree.ts';
import type { Block, BlockLayout, Container } from './blocks.ts';

const minUnselectedBlocks = 8;
const minBlocksPerOutlink = 5;
const maxOutlinks = 15;

function countOutlinks(node: Node): number {
  let outlinkCount = 0;
  const countNode = ({ tag, attrs }: Node): void => {
    if (tag === 'a' && attrs.href && !attrs.href.startsWith('#')) outlinkCount++;
  };
  countNode(node);
  walkElements(node, countNode);
  return outlinkCount;
}

/**
 * Returns whether the page is not part of a site, such as an API explorer or a report. Its `unselectedBlocks` are then
 * content that resembles a menu. Site boilerplate links to other pages, and the training set has no page without
 * boilerplate.
 */
export function isStandalonePage({ containers }: BlockLayout, unselectedBlocks: Block[]): boolean {
  const root = (containers[0] as Container).node;
  const isSiteLandmark = ({ tag, size }: Node): boolean =>
    tag === 'nav' || tag === 'footer' || (tag === 'article' && size > root.size / 4);
  if (unselectedBlocks.length < minUnselectedBlocks || findDescendant(root, isSiteLandmark)) return false;
  const outlinkCount = unselectedBlocks
    .flatMap(({ nodes }) => nodes)
    .reduce((sum, node) => sum + countOutlinks(node), 0);
  return outlinkCount <= Math.min(unselectedBlocks.length / minBlocksPerOutlink, maxOutlinks);
}
