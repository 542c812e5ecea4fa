import { computeTextSizes, findDescendant, getClassAttribute, headingTags, isElement, type Node } from '../tree.ts';
import { type Labels, prependLabel } from './labels.ts';

/** Holds the GitHub alert type of a `blockquote`, such as `WARNING`. */
export const alertAttribute = 'data-alert';

/** In order of precedence, because a container may have a class for its kind and one for its color. */
const alertTypes: [type: string, pattern: RegExp][] = [
  ['WARNING', /[\s_-](?:warning|warn|attention)\s/],
  ['CAUTION', /[\s_-](?:caution|danger|error|failure|bug)\s/],
  ['IMPORTANT', /[\s_-]important\s/],
  ['TIP', /[\s_-](?:tip|hint|success)\s/],
  ['NOTE', /[\s_-](?:note|info|admonition|seealso)\s/],
];
const componentClassPattern = /admonition|alert|callout|starlight-aside|custom-block|notecard/;

/** Converts `node` to a `blockquote` with `alertAttribute` and a bold title, if it is an admonition. */
export function convertAdmonition(node: Node, labels: Labels): void {
  if (node.size === 0 || !/^(?:div|aside|section|details|blockquote)$/.test(node.tag)) return;
  const className = ` ${getClassAttribute(node)} ${node.attrs['data-callout'] ?? node.attrs['data-type'] ?? ''} `;
  const type = alertTypes.find(([, pattern]) => pattern.test(className))?.[0];
  if (!type) return;
  const title = findTitle(node);
  // A class such as `note` alone also names a site's posts and form hints.
  const hasShortTitle = title && title.size < 60 && title.parent === node && title.tag !== 'h1' && title.tag !== 'h2';
  if (!componentClassPattern.test(className) && !hasShortTitle) return;
  node.tag = 'blockquote';
  node.addAttributes({ [alertAttribute]: type });
  // Asciidoctor lays out the title and the text in a table.
  const table = className.includes('admonitionblock') ? node.children.find(({ tag }) => tag === 'table') : undefined;
  if (table) table.attrs = { role: 'presentation' };
  if (!title?.parent || title.size === node.size) return;
  title.parent.children = title.parent.children.filter((child) => child !== title);
  if (title.parent !== node) computeTextSizes(node, true);
  title.tag = 'span';
  prependLabel(node, [title], labels);
}

/** Returns the title element, which contains the first text of `admonition`. */
function findTitle(admonition: Node): Node | undefined {
  let node: Node | undefined = admonition;
  for (let depth = 0; depth < 6; depth++) {
    node = node.children.find(({ size }) => size > 0);
    if (!node || !isElement(node) || node.tag === 'ul' || node.tag === 'ol') return undefined;
    const isTitle =
      node.tag === 'summary' || headingTags.has(node.tag) || /title|head(?:ing|er)/i.test(getClassAttribute(node));
    if (isTitle && node.size < 200 && !findDescendant(node, ({ tag }) => tag === 'pre')) return node;
  }
  return undefined;
}
