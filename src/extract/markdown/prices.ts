import { Trait } from '../html/traits.ts';
import { getClassAttribute, getNormalizedText, type Node } from '../html/tree.ts';

/**
 * Returns the text of `node` with a leading decimal separator if it is the cents of the amount that ends
 * `precedingText`. Written as they are, `$24` and a raised `95` would read as $2495.
 */
export function formatCents(node: Node, precedingText: string, followsSpace: boolean): string | undefined {
  const [, currency, amount = '', separator] = /(\p{Sc} ?)?(\d+(?:[.,]\d{3})*)([.,])?$/u.exec(precedingText) ?? [];
  const cents = amount && getNormalizedText(node);
  if (!/^\d\d$/.test(cents) || /\d[.,]\d\d?$/.test(precedingText)) return undefined;
  const isInPrice = /price|amount|cost/i.test(
    `${getClassAttribute(node)} ${getClassAttribute(node.parent ?? node).slice(0, 500)}`,
  );
  const isRaised = node.tag === 'sup' || node.tag === 'small' || (node.traits & Trait.cents) !== 0;
  const isCents = isRaised ? currency || isInPrice : currency && !followsSpace && node.attrs.class;
  if (!isCents || node.linkSize > 0) return undefined;
  if (separator) return cents;
  return (amount.includes('.') ? ',' : '.') + cents;
}

/** Returns whether CSS strikes out `node`, or its class names it as a former price. */
export function isStruckOut(node: Node): boolean {
  if (node.traits & Trait.strikethrough) return true;
  return (
    (node.traits & Trait.formerPrice) !== 0 && node.size < 25 && /^\D*\d[\d.,\s]*\D*$/.test(getNormalizedText(node))
  );
}
