import { Trait } from '../html/traits.ts';
import { getClassAttribute, type Node } from '../html/tree.ts';

/**
 * Returns true if adjacent nodes need a space. Links and labels that only CSS separates would otherwise be
 * concatenated.
 */
export function needsSeparator(left: Node, right: Node): boolean {
  if (left.size === 0 || right.size === 0) return false;
  if ((left.traits | right.traits) & (Trait.block | Trait.screenReaderOnly)) return true;
  if (left.parent && isFlexOrGrid(left.parent)) return true;
  if (left.tag === '#text' || right.tag === '#text') return false;
  if ((isInlineBox(left) && isInlineBox(right)) || left.tag === 'label' || right.tag === 'label') return true;
  if (left.size < 2 || right.size < 2 || left.tag !== 'span' || right.tag !== 'span') return false;
  const startPattern = getClassAttribute(left) || getClassAttribute(right) ? /^[\p{Lu}\p{Sc}]/u : /^\p{Sc}/u;
  return (
    /(?:[\p{Ll}\d:]|\d\.)$/u.test(left.children.at(-1)?.text ?? '') && startPattern.test(right.children[0]?.text ?? '')
  );
}

function isInlineBox({ tag }: Node): boolean {
  return tag !== 'span' && (tag === 'a' || tag === 'button' || tag === 'label' || tag === 'time' || tag.includes('-'));
}

/**
 * Detects a flex or grid container, whose children are separate boxes. Excludes one with a single letter per child,
 * which is a word split for animation.
 */
function isFlexOrGrid(node: Node): boolean {
  return (node.traits & Trait.flexContainer) !== 0 && node.size > node.children.length;
}
