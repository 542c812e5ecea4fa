import type { Warning } from '../../core/warning.ts';
import type { DocumentIndex } from '../html/document-index.ts';
import { isHidden } from '../html/hidden.ts';
import {
  collapseWhitespace,
  createNameSet,
  findClosest,
  getClassAttribute,
  getNormalizedText,
  isElement,
  type Node,
  walkElements,
} from '../html/tree.ts';
import type { UrlResolver } from '../html/urls.ts';

const loadMorePattern =
  /^(?:load (?:\d+ )?(?:more|older|next)(?: \p{L}+){0,2}|(?:(?:show|view|see) (?:\d+ )?more|more) (?:results|products|items|posts|articles|stories|jobs|entries|rows|events|news|replies)|(?:mehr|weitere(?: \p{L}+)?) laden|charger plus.{0,20}|cargar más.{0,20}|carregar mais.{0,20}|carica altr.{0,20}|meer laden|загрузить ещ[её]|加载更多|載入更多|さらに読み込む)(?![\p{L} ]*\p{L})/iu;
/** These labels also expand text that is already in the page, so they count only after a list. */
const showMorePattern =
  /^(?:(?:show|view|see) more|mehr anzeigen|(?:voir|afficher) plus|(?:ver|mostrar) m[áa]i?s|показать ещ[её]|もっと見る|더\s?보기)\P{L}*$/iu;
const secondaryNamePattern =
  /comment|(?<!p)review|related|recommend|recirc|suggest|carousel|sidebar|filter|facet|instagram|sbi_|modal|dropdown/i;
const pageParameterPattern = /^(?:[\w-]*[_-])?(?:page|paged|pg|pagenum(?:ber)?|pageno|seite|pagina)$|^p$/i;
const offsetParameterPattern = /^(?:offset|start|skip|from|after|cursor|before|page_?token)$/i;
const pagePathPattern = /[/_-](?:page|seite|pagina)[/_-]?(\d{1,5})(?=\/?$|\.\w+$)/i;
const nextLabelPattern =
  /^\P{L}*(?:(?:next|older)(?: (?:page|posts|entries|results|\d+))?|more|weiter|nächste(?: seite)?|(?:page )?suivante?|siguiente|próxim[ao]|далее|下一[页頁]|次(?:へ|のページ))\P{L}*$|^[›»>→]$/iu;
/** Excludes most links before their label is computed. */
const pagerHrefPattern = /\?|(?:page|seite|pagina)[/_-]?\d|(?:^|\/)2\/?(?:#|$)/i;
const minListItems = 5;
/** The minimum text around a control that identifies the list which it continues. */
const minContextChars = 200;
/** The share of that text which must be in the extracted content. */
const minRetainedRatio = 0.2;
/** Per warning code. Each continuation costs up to one pass over the document. */
const maxContinuations = 8;
const nonContextTags = createNameSet('head script style template noscript svg nav select button');

/** A "Load more" control or a link to a next page. */
export interface Continuation {
  warning: Warning;
  /** The text nodes of the list or article around the control. Empty for a `<link>`, which applies to the whole page. */
  contextTexts: string[];
}

/** Must run before `removeInvisibleNodes`, which removes controls. */
export function findContinuations(
  root: Node,
  { links }: DocumentIndex,
  url: string | undefined,
  resolveUrl: UrlResolver,
): Continuation[] {
  const pageUrl = URL.parse(url ?? '');
  const controls: Continuation[] = [];
  const nextLinks: Continuation[] = [];
  const addNextLink = (link: Node): void => {
    const nextUrl = pageUrl && URL.parse(resolveUrl(link.attrs.href ?? '') ?? '');
    if (!nextUrl || nextLinks.length === maxContinuations || !isNextPage(pageUrl, nextUrl, link)) return;
    if (link.tag === 'a' && findClosest(link, isSecondary)) return;
    nextLinks.push({
      warning: { code: 'next_page', message: `The content continues at ${nextUrl.href.slice(0, 2000)}` },
      contextTexts: link.tag === 'a' ? collectContextTexts(link) : [],
    });
  };
  const addControl = (control: Node): void => {
    const label = controls.length < maxContinuations && getLoadMoreLabel(control);
    if (!label) return;
    controls.push({
      warning: { code: 'load_more', message: `More content is behind the page's "${label}" control.` },
      contextTexts: collectContextTexts(control),
    });
  };
  for (const link of links) if (hasNextRelation(link)) addNextLink(link);
  walkElements(root, (node) => {
    const { tag, attrs } = node;
    if (tag === 'template' || tag === 'svg' || tag === 'head') return false;
    const isScriptedControl = node.hasUncommonAttribute && (attrs.role === 'button' || attrs.onclick !== undefined);
    if (tag !== 'a' && tag !== 'button' && !isScriptedControl) return true;
    const isLink = tag === 'a' && !/^(?:#|javascript:|$)/.test(attrs.href ?? '');
    if (!isLink) addControl(node);
    else if (pagerHrefPattern.test(attrs.href!) && isPagerCandidate(node)) addNextLink(node);
    return false;
  });
  return [...controls, ...nextLinks];
}

/**
 * Returns at most one warning per code, for the `continuations` of the content in `contentRoot`. The control of a list
 * that extraction removed, such as the teasers below an article, withholds nothing.
 */
export function createContinuationWarnings(continuations: Continuation[], contentRoot: Node): Warning[] {
  if (continuations.length === 0) return [];
  const retainedTexts = new Set(collectTexts(contentRoot));
  const warnings = new Map<string, Warning>();
  for (const { warning, contextTexts } of continuations) {
    const retainedCharCount = countChars(contextTexts.filter((text) => retainedTexts.has(text)));
    if (retainedCharCount >= countChars(contextTexts) * minRetainedRatio) warnings.getOrInsert(warning.code, warning);
  }
  return [...warnings.values()];
}

function countChars(texts: string[]): number {
  return texts.reduce((sum, text) => sum + text.length, 0);
}

/** Appends the visible text nodes of `node` to `texts`, except for navigation and controls. */
function collectTexts(node: Node, texts: string[] = []): string[] {
  if (node.tag === '#text') {
    const text = collapseWhitespace(node.text);
    if (/\p{L}/u.test(text)) texts.push(text);
  } else if (!nonContextTags.has(node.tag) && !isHidden(node)) {
    for (const child of node.children) collectTexts(child, texts);
  }
  return texts;
}

/** Returns the text nodes of the closest ancestor of `control` that has `minContextChars` of other text. */
function collectContextTexts(control: Node): string[] {
  const texts: string[] = [];
  for (let node = control; node.parent && countChars(texts) < minContextChars; node = node.parent) {
    for (const sibling of node.parent.children) if (sibling !== node) collectTexts(sibling, texts);
    if (node.parent.tag === 'main') break;
  }
  return texts;
}

function hasNextRelation({ attrs }: Node): boolean {
  return /(?:^|\s)next(?:\s|$)/i.test(attrs.rel ?? '');
}

function getLabel(node: Node): string {
  return getNormalizedText(node) || (node.attrs['aria-label'] ?? '');
}

function hasNextLabel(link: Node): boolean {
  const label = getLabel(link);
  return label.length < 50 && (nextLabelPattern.test(label) || loadMorePattern.test(label));
}

function isPagerCandidate(link: Node): boolean {
  return hasNextRelation(link) || hasNextLabel(link) || /^(?:page )?\d{1,5}(?: ?[-–] ?\d{1,5})?$/i.test(getLabel(link));
}

function isSecondary(node: Node): boolean {
  const { tag, attrs } = node;
  if (tag === 'body' || tag === 'html' || tag === 'main' || tag === 'article') return false;
  if (tag === 'aside' || isHidden(node)) return true;
  // Names such as `has-sidebar` describe a layout wrapper around the main content.
  const names = `${attrs.id ?? ''} ${getClassAttribute(node)}`.replaceAll(/\b(?:has|with|no)[_-]\S+/g, '');
  return secondaryNamePattern.test(names);
}

function getLoadMoreLabel(control: Node): string | undefined {
  const { attrs } = control;
  const label = getLabel(control);
  if (label.length > 50 || attrs.disabled !== undefined || attrs['aria-disabled'] === 'true') return undefined;
  if (attrs['aria-expanded'] !== undefined || /comment|review|image|photo/i.test(label)) return undefined;
  if (!loadMorePattern.test(label) && !(showMorePattern.test(label) && isAfterList(control))) return undefined;
  if (hasCollapseControl(control)) return undefined;
  const isExcluded = (node: Node): boolean => isSecondary(node) || node.tag === 'footer';
  return findClosest(control, isExcluded) ? undefined : label;
}

/** Returns whether a "Show less" control follows `control`. Such a pair toggles content that is already in the page. */
function hasCollapseControl(control: Node): boolean {
  const siblings = control.parent?.children ?? [];
  const nextElement = siblings.slice(siblings.indexOf(control) + 1).find(isElement);
  return nextElement?.tag === control.tag && /^(?:show|view|see) (?:less|fewer)\b/i.test(getLabel(nextElement));
}

/** Returns whether `control` or its wrapper directly follows an element whose children are all visible and alike. */
function isAfterList(control: Node): boolean {
  const isWrapper = (node: Node): boolean => node.children.filter(isElement).length === 1;
  const wrapper = findClosest(control, ({ parent }) => !parent || !isWrapper(parent))!;
  const siblings = wrapper.parent?.children ?? [];
  const items = siblings.slice(0, siblings.indexOf(wrapper)).findLast(isElement)?.children.filter(isElement) ?? [];
  const isItem = (node: Node): boolean => node.tag === items[0]!.tag && node.tag !== 'p' && !isHidden(node);
  return items.length >= minListItems && items.every(isItem);
}

/** Splits `url` into its page number and the rest. The page number is undefined if the URL has none. */
function parsePagination(url: URL): { resource: string; pageNumber: number | undefined; offset: string | undefined } {
  let pageNumber: number | undefined;
  let offset: string | undefined;
  const path = url.pathname.replace(pagePathPattern, (_, digits: string) => {
    pageNumber = Number(digits);
    return '';
  });
  for (const [name, value] of url.searchParams) {
    if (pageParameterPattern.test(name) && /^\d{1,5}$/.test(value) && !secondaryNamePattern.test(name))
      pageNumber = Number(value);
    else if (offsetParameterPattern.test(name)) offset = value;
  }
  return { resource: url.host + path.replace(/(?:\/index)?(?:\.\w+)?\/*$/, ''), pageNumber, offset };
}

/**
 * Returns whether `nextUrl` is the same resource as `pageUrl` with the next page number or offset. A link to another
 * resource, such as a manual's next chapter, is not a next page even with `rel="next"`.
 */
function isNextPage(pageUrl: URL, nextUrl: URL, link: Node): boolean {
  const current = parsePagination(pageUrl);
  const next = parsePagination(nextUrl);
  const label = getLabel(link);
  if (/chapter|section|lesson/i.test(label)) return false;
  // WordPress appends the bare page number to the path of a post.
  if (next.resource === `${current.resource}/2`)
    return next.pageNumber === undefined && (label === '2' || hasNextRelation(link));
  if (next.resource !== current.resource) return false;
  const isNext = hasNextRelation(link) || hasNextLabel(link);
  if (next.pageNumber === undefined) {
    if (next.offset === undefined || next.offset === (current.offset ?? '0')) return false;
    // A range such as "51-100". The first one past the current offset is the next page.
    if (/^\d+ ?[-–]/.test(label)) return Number(next.offset) > Number(current.offset ?? 0);
    return isNext || (label === '2' && !Number(current.offset));
  }
  // `p` is also the id of a post, whose `rel="next"` link is another post.
  if (pageUrl.searchParams.has('p') && !hasNextLabel(link) && !/^\d+$/.test(label)) return false;
  if (current.pageNumber !== undefined) return next.pageNumber === current.pageNumber + 1;
  return next.pageNumber === 2 || (next.pageNumber === 1 && isNext);
}
