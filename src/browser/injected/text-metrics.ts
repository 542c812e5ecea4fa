import type { namePatterns } from '../../extract/classifier/name-patterns.ts';
import type { TreeAccessors } from './tree.ts';

export interface TextMetrics {
  /** The number of visible characters, excluding navigation, controls and loading messages. */
  charCount: number;
  /** About the first 2,000 characters of the visible text, including boilerplate. */
  textPrefix: string;
  /** A hash of all visible text. */
  textHash: number;
  /** `text` for a loading message; `element` for a spinner, skeleton, `aria-busy` element or empty `main`. */
  loadingIndicator: 'text' | 'element' | null;
  /** An empty list, table body or element with a container's name is outside boilerplate and widgets. */
  hasEmptyContainer: boolean;
  /** A short text says that content could not be loaded. */
  hasErrorMessage: boolean;
}

interface TextDependencies extends TreeAccessors {
  namePatterns: typeof namePatterns;
}

/**
 * Measures the visible text, and starts loading same-origin lazy frames as a side effect.
 * Serialized into the page: must not reference module scope.
 */
export function measureText({ getComposedChildren, getFrameDocument, namePatterns }: TextDependencies): TextMetrics {
  const loadingTextPattern =
    /^\W*((still |now )?(loading|fetching|initiali[sz]ing|connecting|redirecting)|please wait|one moment|just a (moment|sec)|(wird )?geladen|lädt|laden|chargement|cargando|carregando|caricamento|ładowanie|laddar|загрузка|yükleniyor|(正在)?加载|載入|読み込み|로딩|불러오는)|\b(is|are) loading\W*$/iu;
  const loadingNamePattern =
    /(^|[\s_-])(spinner|loader|loading|preloader|skeleton|shimmer)($|[\s_-])|animate-(pulse|spin)/i;
  const boilerplatePattern = /^(nav|footer|aside|button|select|dialog|navigation|banner|contentinfo)$/;
  const errorMessagePattern =
    /(?:failed|unable) to (?:load|fetch)|could(?: not|n.t) (?:be )?(?:load|fetch)|error (?:loading|fetching)|went wrong/i;
  const metrics: TextMetrics = {
    charCount: 0,
    textPrefix: '',
    textHash: 0,
    loadingIndicator: null,
    hasEmptyContainer: false,
    hasErrorMessage: false,
  };
  /** Whether an empty element has only an id to suggest that a script fills it. That suffices on a short page. */
  let hasEmptyElementWithId = false;

  function checkEmptyElement(element: Element): void {
    if (!/^(div|section|article|ul|ol|dl|table|tbody)$/.test(element.localName)) return;
    const getNames = (node: Element | null): string => `${node?.id} ${node?.getAttribute('class')}`;
    const names = getNames(element);
    const isContainer = /^(ul|ol|tbody)$/.test(element.localName) || namePatterns.container.test(names);
    if ((!isContainer && !element.id) || element.closest('form, a, li, td, pre')) return;
    if (namePatterns.widget.test(`${names} ${getNames(element.parentElement)}`)) return;
    if (isContainer) metrics.hasEmptyContainer = true;
    else hasEmptyElementWithId = true;
  }

  function isLoadingMessage(text: string, parent: Element): boolean {
    if (text.length > 80) return false;
    const endsWithEllipsis = /(\.\.\.|…)$/.test(text);
    if (!loadingTextPattern.test(text)) return endsWithEllipsis && /^\p{L}+ing\b/u.test(text) && text.length < 40;
    if (endsWithEllipsis || /please wait/i.test(text)) return true;
    // "Loading data" may be a chapter title, and "Loading" the first word of a sentence.
    return text.split(' ').length <= 4 && !parent.closest('a, code, pre, li, th, h2, h3, h4, h5, h6');
  }

  function addText(node: Text, parent: Element, isBoilerplate: boolean): void {
    const text = node.data.trim();
    if (!text) return;
    for (let i = 0; i < text.length; i++) metrics.textHash = (metrics.textHash * 31 + text.charCodeAt(i)) | 0;
    if (metrics.textPrefix.length < 2000) metrics.textPrefix += ` ${text.slice(0, 200)}`;
    if (isBoilerplate) return;
    if (text.length < 120 && errorMessagePattern.test(text)) metrics.hasErrorMessage = true;
    if (isLoadingMessage(text, parent)) metrics.loadingIndicator = 'text';
    else metrics.charCount += text.length;
  }

  function visitElement(element: Element, isBoilerplate: boolean, depth: number): void {
    const name = element.localName;
    if (depth > 500 || name === 'svg' || typeof name !== 'string') return;
    if (!element.checkVisibility() && getComputedStyle(element).display !== 'contents') return;
    if (name === 'iframe' || name === 'frame') {
      const frame = element as HTMLIFrameElement;
      if (frame.loading === 'lazy' && (frame.srcdoc || frame.src.startsWith(`${origin}/`))) frame.loading = 'eager';
      const body = getFrameDocument(element)?.body;
      if (body) visitElement(body, isBoilerplate, depth + 1);
      return;
    }
    const role = element.getAttribute('role');
    isBoilerplate ||= boilerplatePattern.test(role ?? name) || (name === 'header' && !element.closest('main, article'));
    const charCountBefore = metrics.charCount;
    for (const child of getComposedChildren(element)) {
      if (child.nodeType === 3) addText(child as Text, element, isBoilerplate);
      else if (child.nodeType === 1) visitElement(child as Element, isBoilerplate, depth + 1);
    }
    const isEmpty = metrics.charCount === charCountBefore && !element.firstElementChild && !element.shadowRoot;
    if (isEmpty && !isBoilerplate && !metrics.hasEmptyContainer) checkEmptyElement(element);
    if (isBoilerplate || metrics.loadingIndicator || name === 'img') return;
    const isPlaceholder =
      metrics.charCount - charCountBefore < 40 &&
      (loadingNamePattern.test(`${name} ${element.getAttribute('class')} ${element.getAttribute('id')}`) ||
        (role === 'progressbar' && !element.hasAttribute('aria-valuenow')) ||
        (name === 'progress' && !element.hasAttribute('value')));
    const isEmptyMain = (name === 'main' || role === 'main') && metrics.charCount === charCountBefore;
    const isBusy = isPlaceholder || isEmptyMain || element.getAttribute('aria-busy') === 'true';
    if (isBusy && element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) {
      metrics.loadingIndicator = 'element';
    }
  }

  if (document.body) visitElement(document.body, false, 0);
  metrics.hasEmptyContainer ||= hasEmptyElementWithId && metrics.charCount < 2000;
  return metrics;
}
