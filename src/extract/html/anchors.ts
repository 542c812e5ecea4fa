import { findClosest, getClassAttribute, getNormalizedText, headingTags, type Node, walkElements } from './tree.ts';

/** Holds the fragment that addresses an element. It is an attribute so that it survives Readability's copy. */
export const anchorAttribute = 'data-leafmill-anchor';

/**
 * Sets `anchorAttribute` on each heading, definition term and summary that a URL fragment addresses. Call it before any
 * node is removed, because the id is often on an empty or hidden element.
 */
export function markAnchors(root: Node): void {
  const seenIds = new Set<string>();
  /** The elements with an id that start after the last text: enclosing sections and empty anchors. */
  let precedingTargets: Node[] = [];
  const visitNode = (node: Node): void => {
    if (node.tag === '#text') {
      if (precedingTargets.length > 0 && node.text.trim()) precedingTargets = [];
      return;
    }
    if (node.tag === 'script' || node.tag === 'style' || node.tag === 'svg' || node.tag === 'head') return;
    if (node.attrs[anchorAttribute] !== undefined) node.attrs[anchorAttribute] = undefined;
    if (isAnchoredBlock(node)) {
      // A browser scrolls to the first element with an id, so a repeated id does not address this block.
      const ownTargets = findOwnTargets(node).filter((target) => !seenIds.has(getTargetId(target) ?? ''));
      const id = selectAnchorId(node, ownTargets, precedingTargets);
      if (id) node.addAttributes({ [anchorAttribute]: id });
      precedingTargets = [];
    }
    const id = getTargetId(node);
    if (id && !seenIds.has(id)) {
      seenIds.add(id);
      precedingTargets.push(node);
    }
    for (const child of node.children) visitNode(child);
  };
  visitNode(root);
}

function isAnchoredBlock({ tag, attrs }: Node): boolean {
  return headingTags.has(tag) || tag === 'dt' || tag === 'summary' || attrs.role === 'heading';
}

function getTargetId({ tag, attrs }: Node): string | undefined {
  return attrs.id || (tag === 'a' ? attrs.name : undefined);
}

/** Returns `block`, the anchors in it and the permalink after it, if they have an id. */
function findOwnTargets(block: Node): Node[] {
  const targets = [block];
  walkElements(block, (node) => {
    if (node.tag === 'sup' || node.tag === 'svg' || isAnchoredBlock(node)) return false;
    if (node.tag === 'a' || node.tag === 'span') targets.push(node);
    return true;
  });
  const siblings = block.parent?.children ?? [];
  const permalink = siblings.length <= 5 ? siblings.slice(siblings.indexOf(block) + 1).find(isElementNode) : undefined;
  if (permalink?.attrs.href?.startsWith('#') && getNormalizedText(permalink).length < 3) targets.push(permalink);
  return targets.filter(getTargetId);
}

function isElementNode({ tag }: Node): boolean {
  return tag !== '#text';
}

/** Prefers the id that the block's permalink references, then its own, then the nearest one before it. */
function selectAnchorId(block: Node, ownTargets: Node[], precedingTargets: Node[]): string | undefined {
  const targets = [
    ...ownTargets,
    ...precedingTargets
      .slice(-16)
      .filter((target) => target.tag === 'a' || target.tag === 'span' || findClosest(block, (node) => node === target))
      .reverse(),
  ];
  const permalinkHrefs = new Set<string | undefined>();
  walkElements(block, (node) => {
    permalinkHrefs.add(node.attrs.href);
    return !isAnchoredBlock(node);
  });
  const target =
    targets.find((candidate) => permalinkHrefs.has(`#${getTargetId(candidate)}`)) ??
    // DocBook numbers its index terms, so their ids change between releases.
    targets.find((candidate) => getClassAttribute(candidate) !== 'indexterm') ??
    targets[0];
  return target && getTargetId(target);
}
