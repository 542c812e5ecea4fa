import { findDescendant, type Node, createTextNode, getNormalizedText, getRole } from './tree.ts';

const tagByRole = new Map(
  Object.entries({
    table: 'table',
    grid: 'table',
    rowgroup: 'tbody',
    row: 'tr',
    columnheader: 'th',
    rowheader: 'th',
    cell: 'td',
    gridcell: 'td',
  }),
);

/**
 * Rewrites `node` as its basic HTML equivalent: ARIA table roles, icons in cells, `amp-img`, read-only text areas and
 * media players.
 */
export function normalizeElement(node: Node): void {
  const { tag, attrs } = node;
  const role = getRole(node);
  if (role && (tag === 'div' || tag === 'span' || tag.includes('-'))) node.tag = tagByRole.get(role) ?? tag;
  if (node.tag === 'td') replaceIconWithLabel(node);
  else if (tag === 'amp-img') replaceElement(node, 'img', attrs);
  else if (tag === 'textarea' && attrs.readonly !== undefined) node.tag = 'pre';
  else if (isMediaPlayer(node)) {
    const src = attrs['data-src'] ?? attrs.src ?? node.children.find((child) => child.tag === 'source')?.attrs.src;
    replaceElement(node, '#player', {
      ...attrs,
      src,
      title: attrs.title?.trim() || (tag === 'audio' ? 'Audio' : 'Video'),
    });
  }
}

function replaceElement(node: Node, tag: string, attrs: Node['attrs']): void {
  node.tag = tag;
  node.attrs = attrs;
  node.children = [];
}

/** A video without `controls` is a background, and an iframe without `allowfullscreen` or an embed URL is a widget. */
function isMediaPlayer({ tag, attrs }: Node): boolean {
  if (tag === 'iframe') return attrs.allowfullscreen !== undefined || /\/embed\//.test(attrs.src ?? '');
  return (tag === 'video' || tag === 'audio') && attrs.controls !== undefined;
}

/** Replaces the content of `cell` with the label of its only icon, such as a check mark in a comparison table. */
function replaceIconWithLabel(cell: Node): void {
  let icon = cell;
  while (icon.tag !== 'svg' && (icon === cell || !getIconLabel(icon))) {
    const [firstChild, secondChild] = icon.children.filter(({ tag, text }) => tag !== '#text' || text.trim());
    if (!firstChild || secondChild || !/^(?:svg|i|span|div|input)$/.test(firstChild.tag)) return;
    icon = firstChild;
  }
  const label = getIconLabel(icon);
  if (label && (icon.tag === 'svg' || !findDescendant(icon, ({ tag, text }) => tag === 'img' || text.trim() !== '')))
    cell.setChildren([createTextNode(label)]);
}

function getIconLabel({ tag, attrs, children }: Node): string | undefined {
  if (tag === 'input') {
    if (attrs.type !== 'checkbox') return undefined;
    if (attrs.checked !== undefined) return '[x]';
    return attrs.disabled === undefined ? undefined : '[ ]';
  }
  const title = children.find((child) => child.tag === 'title');
  return attrs['aria-label'] ?? attrs.title ?? (title && getNormalizedText(title));
}
