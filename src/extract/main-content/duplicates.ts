import { getClassAttribute, getNormalizedText } from '../html/tree.ts';
import type { BlockLayout, Container } from './blocks.ts';
import { documentTags } from './landmarks.ts';

const variantClassPattern = /hid(?:e|den)|visible|-none|mobile|desktop|tablet|clone|duplicate/i;
/** A shorter single block may be a value that repeats in the cells of a comparison grid. */
const minSingleBlockSize = 100;

function isVariantOf({ node, start, end }: Container, original: Container): boolean {
  const className = getClassAttribute(node);
  const originalClassName = getClassAttribute(original.node);
  return (
    end - start === original.end - original.start &&
    className !== originalClassName &&
    variantClassPattern.test(`${className} ${originalClassName}`)
  );
}

/**
 * Deselects the copies that a page has for other screen widths, or for a carousel's loop. A copy has the text of an
 * earlier sibling and other class names, by which a stylesheet or a script displays only one of them.
 */
export function deselectDuplicates({ containers }: BlockLayout, isSelected: boolean[]): void {
  const candidates = containers.filter(
    ({ node, start, end }) =>
      (end - start > 1 || node.size >= minSingleBlockSize) && (node.tag === 'li' || !documentTags.has(node.tag)),
  );
  for (const siblings of Map.groupBy(candidates, ({ parent }) => parent).values()) {
    if (siblings.length < 2) continue;
    for (const group of Map.groupBy(siblings, ({ node }) => node.size).values()) {
      if (group.length < 2) continue;
      const originalsByText = new Map<string, Container>();
      for (const copy of group) {
        const original = originalsByText.getOrInsert(getNormalizedText(copy.node), copy);
        if (!isVariantOf(copy, original)) continue;
        for (let offset = 0; copy.start + offset < copy.end; offset++) {
          isSelected[original.start + offset] ||= isSelected[copy.start + offset] === true;
          isSelected[copy.start + offset] = false;
        }
      }
    }
  }
}
