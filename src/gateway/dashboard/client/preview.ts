import type { Token } from 'markdown-it';
import { createElement } from './dom.ts';

type Tag = keyof HTMLElementTagNameMap;

const libraryUrl = new URL('markdown-it.js', import.meta.url).href;
const { default: MarkdownIt } = (await import(libraryUrl)) as typeof import('markdown-it');
// `html: true` makes the parser emit tokens for <br>, <sub> and <sup>. Any other HTML tag is displayed as text.
const parser = new MarkdownIt({ html: true }).disable('html_block');

/** Deeper elements are flattened, because browsers crash on a DOM that is thousands of levels deep. */
const maxDepth = 40;

function createContainerElement(token: Token, baseUrl: string): HTMLElement {
  if (token.hidden) return createElement('span', '');
  const element = createElement(token.tag as Tag, '');
  const url = token.type === 'link_open' && URL.parse(String(token.attrGet('href')), baseUrl);
  if (url && /^(?:https?|mailto):$/.test(url.protocol)) {
    Object.assign(element, { href: url.href, target: '_blank', rel: 'noopener noreferrer' });
  }
  if (token.type === 'ordered_list_open') Object.assign(element, { start: token.attrGet('start') ?? 1 });
  return element;
}

function createLeafNode({ type, content }: Token): Node | string {
  if (type === 'fence' || type === 'code_block') return createElement('pre', '', content);
  if (type === 'code_inline') return createElement('code', '', content);
  if (type === 'image') return createElement('span', 'image', content ? `Image: ${content}` : 'Image');
  if (type === 'hr') return createElement('hr', '');
  if (type === 'hardbreak' || (type === 'html_inline' && content === '<br>')) return createElement('br', '');
  return type === 'softbreak' ? ' ' : content;
}

function appendTokens(tokens: Token[], root: ParentNode, baseUrl: string): void {
  const openNodes = [root];
  for (const token of tokens) {
    const parent = openNodes.at(-1)!;
    const tagMatch = token.type === 'html_inline' ? /^<(\/?)(su[bp])>$/.exec(token.content) : null;
    const [, closingSlash, inlineTag] = tagMatch ?? [];
    if (token.type === 'inline') {
      appendTokens(token.children ?? [], parent, baseUrl);
    } else if (token.nesting < 0 || closingSlash) {
      if (openNodes.length > 1) openNodes.pop();
    } else if (token.nesting === 0 && !inlineTag) {
      parent.append(createLeafNode(token));
    } else if (openNodes.length > maxDepth) {
      openNodes.push(parent);
    } else {
      const child = inlineTag ? createElement(inlineTag as Tag, '') : createContainerElement(token, baseUrl);
      parent.append(child);
      openNodes.push(child);
    }
  }
}

/**
 * Builds a DOM fragment from the tokens of `markdown`. Tag names come from the parser, the only URL attribute is an
 * http, https or mailto `href`, and no resource is loaded.
 */
export function renderPreview(markdown: string, baseUrl: string): DocumentFragment {
  const root = document.createDocumentFragment();
  appendTokens(parser.parse(markdown, {}), root, baseUrl);
  return root;
}
