import {
  createNameSet,
  findClosest,
  findDescendant,
  getClassAttribute,
  getNormalizedText,
  isElement,
  type Node,
} from '../html/tree.ts';
import { isContentLandmark } from './content-summary.ts';
import { namePatterns } from './name-patterns.ts';

const appRootIdPattern = /^_{0,2}(?:app|root|next|nuxt)$/;
const mountPointIdPattern =
  /^(?:_{0,2}(?:app|root|next|nuxt|gatsby|svelte|q-app|main|content|application|mount|outlet|view|page)|.*[-_](?:app|root|mount)|(?:app|react|vue)[-_].*|swagger-ui|redoc.*)$/i;
const loadingNamePattern =
  /skeleton|spinner|shimmer|(?:^|[\s_-])(?:loading|loader|placeholder-glow|animate-pulse)(?:$|[\s_-])/i;
const loadingTextPattern =
  /^(?:(?:now |still )?loading|please wait|fetching|one moment|redirecting|forwarding|wird geladen|lädt|laden|chargement|cargando|carregando|caricamento|загрузка|(?:正在)?(?:加载|載入)|読み込み中|로딩|جار.? التحميل|טוען)(?![a-z])/i;
export const placeholderPattern = /\{\{\s*[\w$.][^{}]{0,80}\}\}/;
/** With more prose than this, a placeholder is assumed to belong to a secondary component. */
export const maxIntroductionSize = 3000;
export const anonymousMountPointTextLimit = 80;
const dataSourceAttributePattern = /^(?:hx-get|data-(?:api|endpoint|src|source|url|fetch|feed))$/;
const containerTags = createNameSet('div main section article ul ol tbody table p span');

export function getElementNames(node: Node): string {
  return `${node.attrs.id ?? ''} ${getClassAttribute(node)} ${node.tag.includes('-') ? node.tag : ''}`;
}

/**
 * Returns whether `node` is in a form, chat bubble, comment section or similar widget. A spinner or empty element there
 * does not indicate missing main content.
 */
function isInWidget(node: Node): boolean {
  const isWidget = (ancestor: Node): boolean =>
    ancestor.size < 100 &&
    (ancestor.tag === 'form' || ancestor.tag === 'a' || namePatterns.widget.test(getElementNames(ancestor)));
  const widget = findClosest(
    node,
    (ancestor) => isContentLandmark(ancestor) || ancestor.tag === 'body' || isWidget(ancestor),
  );
  return widget !== undefined && widget.tag !== 'body' && !isContentLandmark(widget);
}

function isReferenced(node: Node, identifiers: Set<string>): boolean {
  return getElementNames(node)
    .split(/\s+/)
    .some((name) => identifiers.has(name));
}

export function isLoadingIndicator(node: Node, proseSize: number): boolean {
  if (proseSize > (node.attrs['aria-busy'] === 'true' ? maxIntroductionSize : 2000)) return false;
  if (node.attrs['aria-busy'] !== 'true') {
    if (node.size > 60 || node.tag === 'img' || node.tag === 'body' || node.tag === 'html') return false;
    const text = node.size > 0 && containerTags.has(node.tag) ? getNormalizedText(node) : '';
    const hasLoadingText =
      loadingTextPattern.test(text) && (text.length < 12 || /(?:\.\.\.|…)$/.test(text) || proseSize < 100);
    if (!hasLoadingText && node.attrs.role !== 'progressbar' && !loadingNamePattern.test(getElementNames(node)))
      return false;
  }
  if (node.attrs['aria-busy'] === 'true' && node.size < 100 && !isInWidget(node)) return true;
  return (
    proseSize < 150 || (!isInWidget(node) && (proseSize < 400 || findClosest(node, isContentLandmark) !== undefined))
  );
}

/**
 * Returns the page text size below which `node` counts as a mount point for client-rendered content, or 0 if it is not
 * a candidate.
 */
export function getMountPointTextLimit(node: Node, quotedIdentifiers: Set<string>): number {
  const { tag, attrs } = node;
  const isCustomElement = tag.includes('-');
  // Slotted children require a shadow root, which only a script can attach.
  if (isCustomElement && node.children.some((child) => child.attrs.slot !== undefined) && !isInWidget(node)) return 300;
  if (node.size > 0 || (!isCustomElement && !containerTags.has(tag)) || tag === 'span' || tag === 'p') return 0;
  if (isInWidget(node) || findDescendant(node, (child) => child.tag === 'img')) return 0;
  if (tag === 'main' || attrs.role === 'main' || tag === 'app-root') return 1500;
  if (appRootIdPattern.test(attrs.id ?? '')) return 1000;
  const isInContent = findClosest(node, isContentLandmark) !== undefined;
  if (tag === 'tbody' || (attrs.id && (mountPointIdPattern.test(attrs.id) || quotedIdentifiers.has(attrs.id))))
    return isInContent ? 800 : 400;
  // An app root that already has text was rendered on the server, so its empty elements are decorative.
  const renderedAppRoot = findClosest(
    node.parent,
    (ancestor) => ancestor.size > 60 && (appRootIdPattern.test(ancestor.attrs.id ?? '') || ancestor.tag.includes('-')),
  );
  if (renderedAppRoot) return 0;
  if (isCustomElement || attrs.id || tag === 'article') return isInContent ? 600 : 200;
  return anonymousMountPointTextLimit;
}

/** Returns whether a text child of `node` has a `{{ placeholder }}` that is neither code nor quoted in a sentence. */
export function hasTemplatePlaceholder(node: Node): boolean {
  const isPlaceholder = ({ tag, text }: Node): boolean =>
    tag === '#text' && placeholderPattern.test(text) && text.replaceAll(/\{\{[^{}]*\}\}/g, '').trim().length < 80;
  return (
    node.children.some(isPlaceholder) &&
    !findClosest(node, ({ tag }) => /^(?:code|pre|kbd|samp|tt)$/.test(tag)) &&
    !isInWidget(node.parent ?? node)
  );
}

/** Returns whether `node` is an empty element that an inline script writes to, or that is named as a container of content. */
export function isEmptyContainer(
  node: Node,
  proseSize: number,
  hasLandmark: boolean,
  writtenIdentifiers: Set<string>,
): boolean {
  const { tag, attrs } = node;
  if (node.size > 0 || !(containerTags.has(tag) || tag.includes('-')) || tag === 'span' || tag === 'p') return false;
  if (findDescendant(node, (child) => child.tag === 'img') || isInWidget(node)) return false;
  if (isReferenced(node, writtenIdentifiers)) return true;
  if (proseSize > 2000 || node.controlCount > 0 || node.children.some(isElement)) return false;
  const { id = '' } = attrs;
  if (tag === 'tbody' || namePatterns.container.test(id) || mountPointIdPattern.test(id)) return true;
  const landmark = findClosest(node, isContentLandmark);
  if (hasLandmark && !landmark) return false;
  // Utility classes such as `grid` and `justify-content` are on many decorative elements, which have several classes.
  const className = getClassAttribute(node).trim();
  if (namePatterns.container.test(className.split(/\s+/).length <= 2 ? `${tag} ${className}` : tag)) return true;
  if (Object.keys(attrs).some((name) => dataSourceAttributePattern.test(name))) return true;
  // An element with an id that follows all the text is not a link target.
  return id !== '' && (tag === 'ul' || tag === 'ol' || isAfterAllText(node, landmark));
}

/** Returns whether `node` is one of the last elements of a parent that has most of the text of `landmark`. */
function isAfterAllText(node: Node, landmark: Node | undefined): boolean {
  const { parent } = node;
  if (!parent || parent.size < (landmark?.size ?? 0) * 0.9 || (!landmark && parent.tag !== 'body')) return false;
  const lastChildren = parent.children.slice(-8);
  const index = lastChildren.indexOf(node);
  return index >= 0 && lastChildren.slice(index).every(({ size, tag }) => size === 0 || tag === 'footer');
}

export function isScriptedList(node: Node, writtenIdentifiers: Set<string>): boolean {
  return (
    node.children.length >= 5 &&
    node.size > 100 &&
    containerTags.has(node.tag) &&
    !isContentLandmark(node) &&
    isReferenced(node, writtenIdentifiers)
  );
}
