import { hidingPattern } from './stylesheet.ts';
import { Trait } from './traits.ts';
import { findClosest, findDescendant, getClassAttribute, getNormalizedText, type Node } from './tree.ts';

const unreadableStylePattern = /(?:^|[\s;])(?:font-size\s*:\s*0[a-z]*\s*(?:[;!]|$)|(?:left|top)\s*:\s*-\d{4,}px)/i;

export function isHidden({ tag, attrs, children, hasUncommonAttribute }: Node): boolean {
  if (!hasUncommonAttribute) return tag === 'dialog';
  if (attrs.hidden !== undefined || (tag === 'dialog' && attrs.open === undefined)) return true;
  if (attrs.style === undefined) return false;
  // `unreadableStylePattern` applies only to a single text child. On a parent element it is a layout technique that the
  // children override.
  return (
    hidingPattern.test(attrs.style) ||
    (unreadableStylePattern.test(attrs.style) && children.length === 1 && children[0]?.tag === '#text')
  );
}

/** Returns whether `node` is an inline element that is marked as an icon or hidden from screen readers. */
export function isPossibleDecoration(node: Node): boolean {
  if (node.tag !== 'span' && node.tag !== 'i') return false;
  return (
    (node.traits & Trait.decoration) !== 0 ||
    (node.hasUncommonAttribute && node.attrs['aria-hidden'] === 'true' && !node.parent?.attrs['aria-label'])
  );
}

/**
 * Returns whether a node that satisfies `isPossibleDecoration` is a symbol, an icon's name, a line number or a copy of
 * the text beside it. Other words are visible content. Requires text sizes.
 */
export function isDecoration(node: Node): boolean {
  if (node.size >= 30 || findDescendant(node, ({ tag }) => tag === 'img' || tag === '#math')) return false;
  if (node.size === 0 || node.traits & Trait.decoration || node.tag === 'i') return true;
  if (node.parent?.tag === 'ruby' || node.parent?.tag === 'rb') return false;
  const text = getNormalizedText(node);
  if (!/[\p{L}\p{N}]/u.test(text) || /^[a-z]+(?:_[a-z]+)+$/.test(text)) return true;
  if (/icon|symbol|avatar/i.test(getClassAttribute(node))) return true;
  if (findClosest(node, ({ tag }) => tag === 'pre' || tag === 'code')) return true;
  // The copy is the first or last sibling if the text is split into many elements.
  const siblings = node.parent?.children ?? [];
  return [...siblings.slice(0, 4), ...siblings.slice(-4)].some(
    (sibling) =>
      sibling.size > 0 &&
      sibling.attrs['aria-hidden'] !== 'true' &&
      (sibling.traits & Trait.screenReaderOnly || (sibling.size === node.size && getNormalizedText(sibling) === text)),
  );
}
