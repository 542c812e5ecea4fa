import type { Node } from '../html/tree.ts';
import { isHidden } from '../html/hidden.ts';

/** Region types, each as the tags and `@roles` that mark it. A type's index is its bit. */
const regionMarkers = [
  'main @main',
  'article @article',
  'nav @navigation @menu @menubar @search',
  'header @banner',
  'footer @contentinfo',
  'aside @complementary',
  'form fieldset @form',
  'dialog @dialog @alertdialog',
  'figure figcaption @figure',
  'a button label @button @link @tab',
  'li dd @listitem',
  'details blockquote @tabpanel @region',
  'section',
];
const regionBitByMarker = new Map(
  regionMarkers.flatMap((markers, bit) => markers.split(' ').map((marker) => [marker, 1 << bit])),
);
export const regionBitCount = regionMarkers.length + 4;

/** Returns a bit mask of the region types that the tag, ARIA role, visibility and microdata of `node` indicate. */
export function getRegionBits(node: Node): number {
  const { role, itemprop, itemtype } = node.attrs;
  let bits = (regionBitByMarker.get(node.tag) ?? 0) | (role ? (regionBitByMarker.get(`@${role}`) ?? 0) : 0);
  if (isHidden(node) || node.attrs['aria-hidden'] === 'true') bits |= 1 << regionMarkers.length;
  if (itemprop && /^(?:articleBody|text|description|mainEntity)/.test(itemprop)) bits |= 2 << regionMarkers.length;
  if (itemtype && /Comment|Review/.test(itemtype)) bits |= 4 << regionMarkers.length;
  if (itemtype && /Product|Offer/.test(itemtype)) bits |= 8 << regionMarkers.length;
  return bits;
}
