import { codeTitleAttribute, isValidCodeTitle } from '../html/components/code-frames.ts';
import {
  blockTags,
  getClassAttribute,
  getStyle,
  findDescendant,
  Node,
  getRawText,
  createTextNode,
} from '../html/tree.ts';

const gutterClassPattern =
  /line-?n(?:o|um)|gutter|blob-num|(?:^|[\s_-])(?:ln|lnt|gl)(?:\s|$)|ln-numbers|nums\b|code-?line-?number/i;
const gutterOrUnselectableClassPattern = new RegExp(`${gutterClassPattern.source}|\\bselect-none\\b`, 'i');
const languageClassPattern =
  /(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush:\s*|sourceCode\s+|hljs\s+(?!lang))([a-z][\w+#-]*)/i;
const ignoredLanguagePattern =
  /^(?:none|default|plain|plaintext|text|nohighlight|undefined|auto|hljs|sourceCode|wrap(?:per)?|container|lines?|numberSource)$/i;
const insertedLinePattern = /(?:^|[\s-])(?:ins|add|added|inserted|addition)(?:[\s-]|$)/;
const deletedLinePattern = /(?:^|[\s-])(?:del|remove|removed|deleted|deletion)(?:[\s-]|$)/;

/** Returns true for a `<pre>` element or the equivalent markup of a syntax highlighter. */
export function isCodeBlock(node: Node): boolean {
  const { tag } = node;
  if (tag === 'pre') return !isDirectoryListing(node);
  if (tag === 'xmp' || tag === 'listing' || tag === 'plaintext') return true;
  if (tag === 'table') return isLineNumberedTable(node);
  if (tag !== 'code' && tag !== 'div') return false;
  const style = getStyle(node);
  const preservesWhitespace = style !== undefined && /white-space:\s*pre/.test(style);
  if (tag === 'div')
    return (
      (preservesWhitespace && /mono|courier|consolas/i.test(style)) ||
      /(?:^|\s)cm-content(?:\s|$)/.test(getClassAttribute(node))
    );
  if (preservesWhitespace && getRawText(node).trim().includes('\n')) return true;
  if (node.parent?.size !== node.size) return false;
  return (
    !!findDescendant(node, (child) => child.tag === 'br' || child.tag === 'div') ||
    (node.parent.tag === 'div' && getRawText(node).trim().includes('\n'))
  );
}

/** Detects a web server's directory listing. Its links are the content, and a code block would drop them. */
function isDirectoryListing({ children, linkSize }: Node): boolean {
  if (linkSize === 0) return false;
  const fileLinks = children.filter(
    (node) => node.size > 0 && /^[^:#]+$/.test(node.attrs.href ?? '') && node.attrs.href === getRawText(node),
  );
  return (
    fileLinks.length > 0 &&
    fileLinks.length * 2 >= children.filter(({ attrs }) => /^[^?/]/.test(attrs.href ?? '')).length
  );
}

function isLineNumberedTable(table: Node): boolean {
  const cells = findDescendant(table, ({ tag }) => tag === 'tr')?.children.filter(({ tag }) => tag === 'td');
  const [gutter, code] = cells ?? [];
  if (cells?.length !== 2 || !gutter || !code || !/^[\d\s]*$/.test(getRawText(gutter))) return false;
  const isPre = ({ tag }: Node): boolean => tag === 'pre';
  return (
    (gutterClassPattern.test(getClassAttribute(gutter)) && /code|line/.test(getClassAttribute(code))) ||
    (!!findDescendant(gutter, isPre) && !!findDescendant(code, isPre))
  );
}

/**
 * Returns a `pre` with the text of `codeBlock`, with indentation and without line numbers, or undefined if it is blank.
 */
export function buildCodeBlock(codeBlock: Node): Node | undefined {
  const parts: string[] = [];
  let atLineStart = true;
  /** The `+` or `-` of each line that only a class marks as changed, by the index of its first part. */
  const diffMarkers = new Map<number, string>();
  const appendText = (text: string): void => {
    parts.push(text);
    if (text) atLineStart = text.endsWith('\n');
  };
  const visitNode = (node: Node, preservesWhitespace: boolean): void => {
    let afterBlock = false;
    let isFirstCell = true;
    for (const child of node.children) {
      const { tag } = child;
      if (tag === '#text' || tag === '#math') {
        // Whitespace between line elements is HTML formatting and not part of the code.
        const isLayoutWhitespace =
          child.size === 0 &&
          (/^t(?:able|body|r)$|^[ou]l$/.test(node.tag) ||
            (child.text.includes('\n') && (afterBlock || !preservesWhitespace)));
        if (!isLayoutWhitespace) appendText(child.text);
      } else if (tag === 'br') appendText('\n');
      else if (tag === 'td' && isFirstCell && /^[\d\s]*$/.test(getRawText(child))) isFirstCell = false;
      else if (tag !== 'button' && !isGutter(child)) {
        if (tag === 'td') isFirstCell = false;
        const isLine = isLineElement(child);
        afterBlock = (blockTags.has(tag) && tag !== 'td') || (isLine && !hasNewlines(node)) || isCodeVariant(child);
        if (afterBlock && !atLineStart) appendText('\n');
        const previousPartCount = parts.length;
        const diffMarker = isLine ? getDiffMarker(child) : undefined;
        if (diffMarker) diffMarkers.set(previousPartCount, diffMarker);
        visitNode(child, preservesWhitespace || tag === 'pre' || tag === 'td' || tag === 'code');
        if (afterBlock && (!atLineStart || (parts.length === previousPartCount && (tag === 'tr' || isLine))))
          appendText('\n');
      }
    }
  };
  const newlineCache = new Map<Node, boolean>();
  const hasNewlines = (parent: Node): boolean =>
    newlineCache.getOrInsertComputed(
      parent,
      () => !!findDescendant(parent, ({ tag, text }) => tag === 'br' || text.includes('\n')),
    );
  visitNode(codeBlock, codeBlock.tag !== 'table' && codeBlock.tag !== 'div');

  const code = (diffMarkers.size > 0 ? joinDiffLines(parts, diffMarkers) : parts.join(''))
    .replace(/\r\n?/g, '\n')
    .replaceAll('\u00a0', ' ')
    .replace(/\0|^\u200b$/gm, '')
    .trimEnd();
  if (!code) return undefined;
  const language = diffMarkers.size > 0 ? 'diff' : detectLanguage(codeBlock);
  const codeElement = new Node('code', language ? { class: `language-${language}` } : undefined);
  codeElement.append(createTextNode(code.slice(code.lastIndexOf('\n', code.search(/\S/)) + 1)));
  const titledPre =
    codeBlock.tag === 'table' ? findDescendant(codeBlock, ({ attrs }) => !!attrs[codeTitleAttribute]) : codeBlock;
  const title = titledPre?.attrs[codeTitleAttribute];
  const pre = new Node('pre', title && isValidCodeTitle(title) ? { title } : undefined);
  pre.append(codeElement);
  return pre;
}

function getDiffMarker(line: Node): string | undefined {
  const className = getClassAttribute(line);
  const marker = (insertedLinePattern.test(className) && '+') || (deletedLinePattern.test(className) && '-');
  return marker && !getRawText(line).startsWith(marker) ? marker : undefined;
}

/** Joins `parts`, and starts each line with its marker or a space. */
function joinDiffLines(parts: string[], diffMarkers: Map<number, string>): string {
  return parts
    .map((part, index) => (diffMarkers.has(index) ? `\0${diffMarkers.get(index)}` : '') + part.replaceAll('\0', ''))
    .join('')
    .replace(/^(?=[^\0\r\n])/gm, ' ');
}

function isGutter(node: Node): boolean {
  const style = getStyle(node);
  const hasGutterStyle =
    gutterOrUnselectableClassPattern.test(getClassAttribute(node)) ||
    (style !== undefined && /user-select:\s*none/.test(style));
  return hasGutterStyle && /^[\d\s]*$/.test(getRawText(node)) && (node.size > 0 || !getRawText(node).includes('\n'));
}

/** Detects one of several complete code blocks in a `pre`, such as the same sample in two languages. */
function isCodeVariant(node: Node): boolean {
  return node.tag === 'code' && node.parent?.tag === 'pre' && languageClassPattern.test(getClassAttribute(node));
}

function isLineElement(node: Node): boolean {
  return /(?:^|[\s-])line(?:\s|$)/.test(getClassAttribute(node)) || node.attrs['data-line'] !== undefined;
}

function detectLanguage(codeBlock: Node): string | undefined {
  const candidates = [
    findDescendant(codeBlock, (node) => node.tag === 'code' && !/^[\d\s]*$/.test(getRawText(node))),
    codeBlock,
  ];
  for (
    let ancestor = codeBlock.parent;
    ancestor && candidates.length < 6 && ancestor.size < codeBlock.size + 40;
    ancestor = ancestor.parent
  )
    candidates.push(ancestor);
  for (const node of candidates) {
    if (!node || node.tag === 'body' || node.tag === 'html') continue;
    const { attrs } = node;
    const name =
      attrs['data-language'] ??
      attrs['data-lang'] ??
      languageClassPattern.exec(getClassAttribute(node))?.[1] ??
      (node.tag === 'div' ? undefined : /^highlight (\w+)$/.exec(getClassAttribute(node))?.[1]) ??
      (node.tag === 'pre' ? attrs.lang : undefined);
    if (name && /^[\w+#.-]{1,30}$/.test(name) && !ignoredLanguagePattern.test(name)) return name.toLowerCase();
  }
  return undefined;
}
