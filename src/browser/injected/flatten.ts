import type { TreeAccessors } from './tree.ts';

export interface FlattenOptions {
  maxChars: number;
  /** An OpenAPI document, which is appended to the body as a data block. */
  openApiText?: string;
  /** The element to serialize instead of the document. Its URLs become absolute, and a `body` becomes a `div`. */
  root?: Element;
  /** HTML that replaces the children of an element. */
  replacedChildren?: Map<Element, string>;
}

/**
 * Serializes the page, with its open shadow roots and same-origin frames, as one HTML document. Returns null if the
 * result exceeds `maxChars`. Serialized into the page: must not reference module scope.
 */
export function flattenDocument(
  { getComposedChildren, getFrameDocument }: TreeAccessors,
  { maxChars, openApiText, root, replacedChildren }: FlattenOptions,
): string | null {
  const maxDepth = 500;
  const voidTagPattern = /^(area|base|br|col|embed|frame|hr|img|input|link|meta|source|track|wbr)$/;
  const neverMarkedHiddenPattern =
    /^(html|head|body|title|base|link|meta|script|style|template|source|track|area|option|rp)$/;
  const urlAttributePattern = /^(href|src|poster|data-src)$/;
  const entities: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };
  const escapeText = (text: string): string => text.replace(/[&<>]/g, (character) => entities[character]!);
  const escapeAttribute = (text: string): string => text.replace(/[&<>"]/g, (character) => entities[character]!);
  let html = root ? '' : '<!doctype html>';

  function serializeAttributes(element: Element): string {
    if (!element.hasAttributes()) return '';
    const baseUrl = element.ownerDocument === document && !root ? undefined : element.baseURI;
    const resolveUrl = (url: string): string => URL.parse(url, baseUrl)?.href ?? url;
    let text = '';
    for (const name of element.getAttributeNames()) {
      let value = element.getAttribute(name) ?? '';
      if (baseUrl && urlAttributePattern.test(name)) value = resolveUrl(value);
      else if (baseUrl && name === 'srcset') value = value.replace(/(?<=^\s*|,\s*)[^\s,]\S*[^\s,]/g, resolveUrl);
      text += ` ${name}="${escapeAttribute(value)}"`;
    }
    return text;
  }

  function isHiddenByStyle(element: Element): boolean {
    return (
      !element.checkVisibility() &&
      element.namespaceURI === 'http://www.w3.org/1999/xhtml' &&
      !neverMarkedHiddenPattern.test(element.localName) &&
      getComputedStyle(element).display === 'none'
    );
  }

  /** `isEmbedded` is true inside a shadow tree or a frame, whose styles and templates do not apply to the outer document. */
  function writeChildren(element: Element, isEmbedded: boolean, depth: number): void {
    if (replacedChildren?.has(element)) {
      html += replacedChildren.get(element);
      return;
    }
    isEmbedded ||= element.shadowRoot !== null;
    for (const child of getComposedChildren(element)) {
      if (html.length > maxChars) return;
      if (child.nodeType === 3 || child.nodeType === 4) html += escapeText((child as Text).data);
      else if (child.nodeType === 1) writeElement(child as Element, isEmbedded, depth + 1);
    }
  }

  function writeElement(element: Element, isEmbedded: boolean, depth: number): void {
    let name = element.localName;
    const isRawText = name === 'script' || name === 'style';
    if (name === 'noscript' || (isEmbedded && (name === 'style' || name === 'link' || name === 'template'))) return;
    if (depth > maxDepth) {
      html += escapeText(element.textContent);
      return;
    }
    const hiddenAttribute = isHiddenByStyle(element) && !element.hasAttribute('hidden') ? ' hidden=""' : '';
    if (name === 'slot' && !hiddenAttribute) {
      writeChildren(element, isEmbedded, depth);
      return;
    }

    const frameDocument = name === 'iframe' || name === 'frame' ? getFrameDocument(element) : undefined;
    if (frameDocument) {
      html += `<div${element.checkVisibility() ? '' : ' hidden=""'}>`;
      writeChildren(frameDocument.body, true, depth);
      html += '</div>';
      return;
    }
    if (element === root && element === document.body) name = 'div';
    if (name === 'frameset') name = element === document.body ? 'body' : 'div';
    html += `<${name}${serializeAttributes(element)}${hiddenAttribute}>`;
    if (voidTagPattern.test(name)) return;
    if (isRawText) html += element.textContent.replace(/<(?=\/(script|style))/gi, '<\\');
    else if (name === 'template') html += element.innerHTML;
    else if (name !== 'iframe') writeChildren(element, isEmbedded, depth);
    if (openApiText && element === document.body) {
      const text = openApiText.replace(/[&<]/g, (character) => entities[character]!);
      html += `<script type="application/vnd.oai.openapi">${text}</script>`;
    }
    html += `</${name}>`;
  }

  if (root) writeElement(root, true, 0);
  else if (document.documentElement) writeElement(document.documentElement, false, 0);
  return html.length > maxChars ? null : html.toWellFormed();
}
