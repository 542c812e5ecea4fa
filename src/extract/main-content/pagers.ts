import {
  createNameSet,
  findClosest,
  findDescendant,
  headingTags,
  type Node,
  getRawText,
  walkElements,
} from '../html/tree.ts';

const prevNextLabelPattern =
  /^[\s<«‹←[]*(?:Prev(?:ious)?|Next|Zurück|Weiter|Précédent|Suivant|Anterior|Siguiente|Назад|Далее|[上下]一[页頁章节]|[前次]へ)(?: [Pp]age)?[\s>»›→\]]*$/;
const parentLabelPattern = /^(?:Up|Home|Contents|Index)$/;
const prevNextRelations = createNameSet('prev previous next');
const maxPagerSize = 350;

/**
 * Finds the Prev/Up/Next bars that manuals build from plain tables and paragraphs, sets `role="navigation"` on them,
 * and returns them.
 */
export function markPagers(root: Node): Set<Node> {
  const prevNextLinks: Node[] = [];
  const linkScores = new Map<Node, number>();
  walkElements(root, (link) => {
    if (link.tag !== 'a') return link.tag !== 'pre' && (link.linkSize > 0 || link.size < maxPagerSize);
    const { href = '#', rel = '', accesskey = '' } = link.attrs;
    if (href.startsWith('#')) return false;
    const label = link.size < 16 ? getRawText(link).trim() : '';
    const hasPrevNextLabel = prevNextLabelPattern.test(label);
    const hasPrevNextAttribute = prevNextRelations.has(rel) || accesskey === 'p' || accesskey === 'n';
    if (hasPrevNextLabel || hasPrevNextAttribute) prevNextLinks.push(link);
    else if (rel !== 'up' && !parentLabelPattern.test(label)) return false;
    const isOutsideText = link.parent?.size === link.parent?.linkSize;
    const score = hasPrevNextAttribute && (hasPrevNextLabel || isOutsideText) ? 2 : 1;
    for (let ancestor = link.parent; ancestor && ancestor.size < maxPagerSize; ancestor = ancestor.parent)
      linkScores.set(ancestor, (linkScores.get(ancestor) ?? 0) + score);
    return false;
  });

  const candidates = new Set(
    prevNextLinks.map((link) => findClosest(link, (ancestor) => (linkScores.get(ancestor) ?? 0) > 1)),
  );
  const pagers = new Set<Node>();
  for (let candidate of candidates) {
    if (!candidate) continue;
    if (/^t(?:d|h|r|body)$/.test(candidate.tag)) {
      const table = findClosest(candidate, ({ tag }) => tag === 'table');
      if (table && table.size < maxPagerSize && !findDescendant(table, isContentNode)) candidate = table;
    }
    while (candidate.parent?.size === candidate.size) candidate = candidate.parent;
    if (candidate !== root && !isContentNode(candidate) && !findDescendant(candidate, isContentNode))
      pagers.add(candidate);
  }
  for (const pager of pagers) pager.addAttributes({ role: 'navigation' });
  return pagers;
}

/** Returns true for a heading, a code block or the end of a sentence. A pager contains only page titles. */
function isContentNode({ tag, text, parent }: Node): boolean {
  return headingTags.has(tag) || tag === 'pre' || (parent?.tag !== 'a' && /(?:^|[\p{Ll}\p{Lo}])[.。]\s*$/u.test(text));
}
