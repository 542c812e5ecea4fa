import { getRawText, type Node } from '../html/tree.ts';
import { escapeDestination, escapeInline, escapeLinkText } from './escape.ts';

/** Serializes the inline children of `parent`, a paragraph, heading, table cell or inline element. */
export function writeInlineContent(parent: Node, isInCell = false, isInLink = false): string {
  const { children } = parent;
  let markdown = '';
  for (let index = 0; index < children.length; index++) {
    const nextSibling = index + 1 < children.length ? children[index + 1] : undefined;
    markdown += writeInlineNode(children[index] as Node, nextSibling, isInCell, isInLink);
  }
  return markdown;
}

function writeInlineNode(node: Node, nextSibling: Node | undefined, isInCell: boolean, isInLink: boolean): string {
  const { tag, attrs } = node;
  switch (tag) {
    case '#text':
      return writeText(node.text, nextSibling, isInLink);
    case 'code':
      return writeCodeSpan(getRawText(node));
    case 'br':
      return isInCell ? '<br>' : '  \n';
    case 'img':
      return `![${escapeLinkText(attrs.alt ?? '')}](${escapeDestination(attrs.src ?? '')})`;
    case '#math':
      return writeMath(node);
  }
  const content = writeInlineContent(node, isInCell, isInLink || tag === 'a');
  switch (tag) {
    case 'a':
      return `[${content}](${escapeDestination(attrs.href ?? '')})`;
    case 'strong':
      return `**${content}**`;
    case 'em':
      return `*${content}*`;
    case 'del':
      return `~~${content}~~`;
    case 'sub':
      return `<sub>${content}</sub>`;
    case 'sup':
      return writeSuperscript(content, attrs['data-footnote'], nextSibling);
    default:
      return content;
  }
}

function writeText(source: string, nextSibling: Node | undefined, isInLink: boolean): string {
  const text = isInLink ? escapeLinkText(source) : escapeInline(source);
  const precedesBracket =
    nextSibling?.tag === 'a' || (nextSibling?.tag === 'sup' && nextSibling.attrs['data-footnote']);
  return precedesBracket && text.endsWith('!') ? `${text.slice(0, -1)}\\!` : text;
}

function writeCodeSpan(code: string): string {
  if (!code.includes('`')) return `\`${code}\``;
  const delimiter = buildBacktickDelimiter(code, 1);
  const padding = code.startsWith('`') || code.endsWith('`') ? ' ' : '';
  return `${delimiter}${padding}${code}${padding}${delimiter}`;
}

function writeMath({ text, attrs }: Node): string {
  // TeX ignores a space after `<`, and it prevents the formula from being parsed as an HTML tag.
  const tex = text.replace(/<(?=[a-z/!?])/gi, '< ').replaceAll('](', '] (');
  return attrs.display ? `$$${tex}$$` : `$${tex}$`;
}

function writeSuperscript(content: string, footnoteLabel: string | undefined, nextSibling: Node | undefined): string {
  if (footnoteLabel) return `[^${footnoteLabel}]${/^[(:]/.test(nextSibling?.text ?? '') ? '\\' : ''}`;
  return /^(?:\[.*[\])]|[®™©*†]|st|nd|rd|th)$/.test(content) ? content : `<sup>${content}</sup>`;
}

/** Returns a run of at least `minLength` backticks that is longer than any run in `code`. */
export function buildBacktickDelimiter(code: string, minLength: number): string {
  let length = minLength;
  for (const run of code.match(/`+/g) ?? []) length = Math.max(length, run.length + 1);
  return '`'.repeat(length);
}
