import { decodeHTML, decodeHTMLAttribute } from 'entities/decode';
import { Tokenizer } from 'htmlparser2';
import { limits } from '../limits.ts';
import { TreeBuilder } from './builder.ts';
import { createNameSet, type Node } from './tree.ts';

const rawTextTags = createNameSet('script style xmp plaintext iframe noembed noframes');

/** Maps tag and attribute names from their source spelling to lower case. */
const lowerCaseNames = new Map<string, string>();

/** Direct-mapped cache of names, keyed by length and first and last character. A hit avoids allocating a substring. */
const recentNames: string[] = Array(1024).fill('');

function readName(html: string, start: number, end: number): string {
  const slot = (html.charCodeAt(start) * 37 + html.charCodeAt(end - 1) * 7 + (end - start)) & 1023;
  const cachedName = recentNames[slot] as string;
  if (cachedName.length === end - start && html.startsWith(cachedName, start)) return cachedName;
  const name = normalizeName(html.slice(start, end));
  recentNames[slot] = name;
  return name;
}

function normalizeName(sourceName: string): string {
  let name = lowerCaseNames.get(sourceName);
  if (name === undefined) {
    name = internString(sourceName.toLowerCase());
    lowerCaseNames.set(internString(sourceName), name);
  }
  return name;
}

/**
 * Interns `name` by using it as a property key. The result does not retain the source HTML and is compared by pointer.
 */
function internString(name: string): string {
  return Object.keys({ [name]: true })[0] as string;
}

/**
 * Replaces the tokenizer's private loop that skips to a character with `indexOf`, which is vectorized. Most of a page's
 * bytes are scripts and attribute values. Valid for a single `write`.
 */
class SkippingTokenizer extends Tokenizer {}
Object.assign(SkippingTokenizer.prototype, {
  fastForwardTo(this: { buffer: string; index: number }, charCode: number): boolean {
    const index = this.buffer.indexOf(String.fromCharCode(charCode), this.index + 1);
    this.index = index < 0 ? this.buffer.length - 1 : index;
    return index >= 0;
  },
});

/**
 * Parses `html`. Returns undefined if it exceeds `limits.maxNodes`. Uses only htmlparser2's tokenizer, because its tree
 * construction is quadratic in depth and nests the items of `<li><b>one<li>two`.
 */
export function parseHtml(html: string, xhtml = false): Node | undefined {
  const builder = new TreeBuilder();
  let tag = '';
  let attrs: Node['attrs'] | undefined;
  let attributeName = '';
  let attributeValue = '';
  let hasUncommonAttribute = false;
  let ampersandIndex = -1;
  /** Ranges must be in document order, so that all calls together scan `html` once. */
  const hasAmpersand = (start: number, end: number): boolean => {
    if (ampersandIndex < start) ampersandIndex = html.indexOf('&', start);
    if (ampersandIndex < 0) ampersandIndex = html.length;
    return ampersandIndex < end;
  };

  const readNameAt = (start: number, end: number): string => readName(html, start, end);
  const ignoreToken = (): void => {};
  const openElement = (isSelfClosing: boolean): void => {
    builder.openElement(tag, attrs, isSelfClosing, hasUncommonAttribute);
    if (builder.nodeCount > limits.maxNodes) tokenizer.pause();
  };
  const tokenizer = new SkippingTokenizer(
    // Decode entities later, and only in strings that contain `&`, so that the tokenizer can skip over text.
    { decodeEntities: false, recognizeSelfClosing: xhtml },
    {
      onopentagname(start, end) {
        tag = readNameAt(start, end);
        attrs = undefined;
        hasUncommonAttribute = false;
      },
      onattribname(start, end) {
        attributeName = readNameAt(start, end);
        attributeValue = '';
        hasUncommonAttribute ||= attributeName !== 'class' && attributeName !== 'href' && attributeName !== 'id';
      },
      onattribdata(start, end) {
        attributeValue = html.slice(start, end);
        if (hasAmpersand(start, end)) attributeValue = decodeHTMLAttribute(attributeValue);
      },
      onattribend() {
        attrs ??= {};
        // A constant name is faster than a computed one, and most attributes are `class`.
        if (attributeName === 'class') attrs.class ??= attributeValue;
        else attrs[attributeName] ??= attributeValue;
      },
      onopentagend: () => openElement(false),
      onselfclosingtag: () => openElement(xhtml || tag === 'svg' || tag === 'math' || builder.isInForeignContent),
      onclosetag: (start, end) => builder.closeElement(readNameAt(start, end)),
      ontext(start, end) {
        const text = html.slice(start, end);
        builder.appendText(
          hasAmpersand(start, end) && !rawTextTags.has(builder.currentNode.tag) ? decodeHTML(text) : text,
        );
      },
      oncdata: (start, end, offset) => builder.appendText(html.slice(start, end - offset)),
      oncomment(start, end, offset) {
        const text = html.slice(start, end - offset);
        if (text.length < 4 && text.includes('$')) builder.appendComment(text);
      },
      isInForeignContext: () => builder.isInForeignContent,
      onattribentity: ignoreToken,
      ontextentity: ignoreToken,
      ondeclaration: ignoreToken,
      onprocessinginstruction: ignoreToken,
      onend: ignoreToken,
    },
  );
  // In HTML, `<![CDATA[` opens a comment that ends at the next `>`, but the tokenizer would skip to `]]>`.
  tokenizer.write(xhtml || !html.includes('[CDATA[') ? html : html.replaceAll('<![CDATA[', '<!_CDATA['));
  tokenizer.end();
  if (lowerCaseNames.size > 5000 || html.length > 2_000_000) {
    lowerCaseNames.clear();
    recentNames.fill('');
  }
  return builder.nodeCount > limits.maxNodes ? undefined : builder.root;
}
