import type { Anchor } from '../../core/content.ts';
import { alertAttribute } from '../html/components/admonitions.ts';
import { createNameSet, Node, getRawText } from '../html/tree.ts';
import { loadModule } from '../load-module.ts';
import { escapeLineStarts } from './escape.ts';
import { buildBacktickDelimiter, writeInlineContent } from './write-inline.ts';

/** The blocks that contain no other block. Their rules write their content, which is faster than turndown's traversal. */
const leafBlockTags = createNameSet('p pre tr h1 h2 h3 h4 h5 h6');

/**
 * Adapts a simplified block to the subset of the DOM that turndown reads. The tree already has collapsed whitespace and
 * no blank nodes, so the adapter bypasses both steps, and turndown's quadratic `textContent` call on every node.
 */
class DomAdapter {
  readonly nodeType = 1;
  readonly nodeName = 'DIV';
  readonly textContent = '.';

  readonly node: Node;
  readonly parentNode: DomAdapter | undefined;
  readonly index: number;
  /** The delimiter after an item number. Adjacent ordered lists need different delimiters, or Markdown merges them. */
  delimiter = '.';
  markdown = '';
  /** Text to insert at the start of the given blocks. */
  blockMarkers: Map<Node, string> | undefined;

  constructor(node: Node, parent?: DomAdapter, index = 0) {
    this.node = node;
    this.parentNode = parent;
    this.index = index;
    this.blockMarkers = parent?.blockMarkers;
  }

  get childNodes(): DomAdapter[] {
    const { tag, children } = this.node;
    if (leafBlockTags.has(tag)) return [];
    let previous: DomAdapter | undefined;
    return children.map((child, index) => {
      const adapter = new DomAdapter(child, this, index);
      if (previous?.node.tag === 'ol' && previous.delimiter === '.') adapter.delimiter = ')';
      previous = adapter;
      return adapter;
    });
  }

  getSibling(offset: number): Node | undefined {
    return this.parentNode?.node.children[this.index + offset];
  }
}

type RenderRule = (content: string, adapter: DomAdapter) => string;

const formatBlock = (content: string): string => `\n\n${content}\n\n`;
const addIndent = (content: string, width: number): string => content.replace(/\n(?=.)/g, `\n${' '.repeat(width)}`);
const isList = (node: Node | undefined): boolean => node?.tag === 'ul' || node?.tag === 'ol';

/** Prepends the marker of a GitHub alert, which replaces a title that only repeats `alertType`. */
function addAlertMarker(content: string, alertType = ''): string {
  if (!/^(?:NOTE|TIP|IMPORTANT|WARNING|CAUTION)$/.test(alertType)) return content;
  return `[!${alertType}]\n${content.replace(new RegExp(`^\\*\\*${alertType}:?\\*\\*\\n\\n`, 'i'), '')}`;
}

const renderHeading: RenderRule = (_, { node }) =>
  formatBlock(`${'#'.repeat(Number(node.tag[1]))} ${writeInlineContent(node).replace(/(?<=^| )(?=#+$)/, '\\')}`);
const renderCell = (cell: Node): string => ` ${writeInlineContent(cell, true).replaceAll('|', '\\|')} |`;

const renderList: RenderRule = (content, adapter) => {
  // Only a list that starts at 1 can follow a paragraph without a blank line.
  const isTight =
    adapter.parentNode?.node.tag === 'li' && adapter.getSibling(-1)?.tag === 'p' && !adapter.node.attrs.start;
  return `${isTight ? '\n' : '\n\n'}${content}\n\n`;
};

const renderRules: Record<string, RenderRule> = {
  // Capture the result here, because turndown's postprocessing is quadratic in the length of a run of spaces.
  '#root'(content, adapter) {
    adapter.markdown = content.trim();
    return '';
  },
  p(_, adapter) {
    const text = escapeLineStarts(writeInlineContent(adapter.node));
    return adapter.parentNode?.node.tag === 'li' && isList(adapter.getSibling(1)) ? `\n\n${text}` : formatBlock(text);
  },
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, renderHeading])),
  hr: () => formatBlock('---'),
  pre(_, { node }) {
    const code = getRawText(node);
    const fence = buildBacktickDelimiter(code, 3);
    const language = node.children[0]?.attrs.class?.replace('language-', '');
    const infoString = node.attrs.title ? `${language ?? 'text'} title="${node.attrs.title}"` : (language ?? '');
    return formatBlock(`${fence}${infoString}\n${code}\n${fence}`);
  },
  blockquote: (content, { node }) =>
    formatBlock(
      addAlertMarker(content.trim(), node.attrs[alertAttribute]).replace(/^(?=(.?))/gm, (_, firstChar) =>
        firstChar ? '> ' : '>',
      ),
    ),
  aside: (content, { node }) => formatBlock(`[^${node.attrs['data-footnote']}]: ${addIndent(content.trim(), 4)}`),
  ul: renderList,
  ol: renderList,
  li(content, { node, parentNode, index }) {
    const parent = parentNode?.node;
    const number = node.attrs.value ?? Number(parent?.attrs.start ?? 1) + index;
    const marker = parent?.tag === 'ol' ? `${number}${parentNode?.delimiter} ` : '- ';
    const checkbox = { true: '[x] ', false: '[ ] ' }[node.attrs['data-checked'] ?? ''] ?? '';
    return `${marker}${checkbox}${addIndent(content.trim().replace(/^---/, '***'), marker.length)}\n`;
  },
  table: formatBlock,
  tr: (_, { node: { children }, index }) =>
    `|${children.map(renderCell).join('')}\n${index === 0 ? `|${' --- |'.repeat(children.length)}\n` : ''}`,
};

const Turndown = loadModule('turndown/lib/turndown.browser.cjs.js');
const turndown = new Turndown().addRule('simplified', {
  filter: () => true,
  replacement(content, element) {
    const adapter = element as unknown as DomAdapter;
    const markdown = renderRules[adapter.node.tag]?.(content, adapter) ?? content;
    const marker = adapter.blockMarkers?.get(adapter.node);
    return marker ? markdown.replace(/(?=[^\n])/, marker) : markdown;
  },
});

/** Serializes a simplified tree as GitHub Flavored Markdown. */
export function toMarkdown(document: Node): string {
  return renderDocument(document);
}

/** Returns the result of `toMarkdown`, and the offset of the first line of each block in `anchorIds`. */
export function toAnchoredMarkdown(
  document: Node,
  anchorIds: Map<Node, string>,
): { markdown: string; anchors: Anchor[] } {
  // The delimiter is random, so that the page's text cannot contain it.
  const delimiter = `\0${crypto.randomUUID()}`;
  const ids = [...anchorIds.values()];
  const markers = new Map(anchorIds.keys().map((block, index) => [block, `${delimiter}${index}${delimiter}`]));
  const textParts: string[] = [];
  const anchors: Anchor[] = [];
  let length = 0;
  let lineOffset = 0;
  renderDocument(document, markers)
    .split(delimiter)
    .forEach((part, index) => {
      if (index % 2 === 1) {
        anchors.push({ offset: lineOffset, id: ids[Number(part)] as string });
        return;
      }
      if (part.includes('\n')) lineOffset = length + part.lastIndexOf('\n') + 1;
      length += part.length;
      textParts.push(part);
    });
  return { markdown: textParts.join(''), anchors };
}

function renderDocument(document: Node, blockMarkers?: Map<Node, string>): string {
  const adapter = new DomAdapter(document, new DomAdapter(new Node('html')));
  adapter.blockMarkers = blockMarkers;
  turndown.turndown({ nodeType: 1, cloneNode: () => ({ childNodes: [adapter] }) } as unknown as HTMLElement);
  return adapter.markdown;
}
