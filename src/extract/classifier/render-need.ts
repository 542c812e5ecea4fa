import type { RenderDecision } from '../extraction.ts';
import type { DocumentIndex } from '../html/document-index.ts';
import { findDescendant, getRawText, getRole, type Node } from '../html/tree.ts';
import type { UrlResolver } from '../html/urls.ts';
import { isContentLandmark, type ContentSummary } from './content-summary.ts';
import { isContentFrame } from './frames.ts';
import { hasUnrenderedBody } from './hydration.ts';
import {
  anonymousMountPointTextLimit,
  getMountPointTextLimit,
  hasTemplatePlaceholder,
  isEmptyContainer,
  isLoadingIndicator,
  isScriptedList,
  maxIntroductionSize,
  placeholderPattern,
} from './placeholders.ts';

const executableTypePattern =
  /^(?:|module|importmap|(?:text|application)\/(?:x-)?(?:java|ecma)script|text\/babel|[\da-f]+-(?:text\/javascript|module))$/i;
const analyticsPattern =
  /analytics|googletagmanager|gtag|\bga\(|_gaq|_paq|plausible|matomo|umami|fathom|cloudflareinsights|hotjar|adsbygoogle|fbq\(|goatcounter/i;
const navigationPattern = /\blocation(?:\.href)?\s*=[^=]|\blocation\.(?:replace|assign)\s*\(|\bforms\[0\]\.submit\(/;
const immediateNavigationPattern =
  /^\s*(?:<!--\s*)?(?:(?:window\.)?setTimeout\([^;]{0,30}?)?(?:\w+\.)?location(?:(?:\.href)?\s*=[^=]|\.(?:replace|assign)\s*\()/;
const userEventPattern = /click|submit['"]|change['"]|key(?:up|down|press)/i;
const javascriptRequiredPattern =
  /(?:enable|turn on|requires?|needs?|activate)[^.]{0,30}javascript|javascript (?:is )?(?:required|disabled|must)/i;
const domWritePattern =
  /\.(?:innerHTML|textContent|innerText)\s*\+?=|\.(?:append(?:Child)?|insertAdjacentHTML|replaceChildren|html|insertRow|render|mount)\(/;
const scrollLoadPattern = /IntersectionObserver|onscroll|['"]scroll['"]/;

/** Returns the scripts that can modify the page. Excludes data blocks and analytics snippets. */
export function getActiveScripts({ scripts }: DocumentIndex): Node[] {
  return scripts.filter((script) => {
    if (script.tag !== 'script' || !executableTypePattern.test(script.attrs.type?.trim() ?? '')) return false;
    const source = script.attrs.src ?? getRawText(script);
    return (
      source.trim() !== '' &&
      !(source.length < 1500 && analyticsPattern.test(source) && !navigationPattern.test(source))
    );
  });
}

/**
 * Decides whether a browser would show main content that the static HTML does not contain. Each indicator applies only
 * below its own text size threshold: the more text the page has, the stronger the indicator must be.
 */
export function classifyRenderNeed(
  documentIndex: DocumentIndex,
  summary: ContentSummary,
  url: string | undefined,
  resolveUrl: UrlResolver,
): RenderDecision {
  const { size, proseSize, elements } = summary;
  if (proseSize < 2000 && documentIndex.frames.some((frame) => isContentFrame(frame, proseSize, url, resolveUrl)))
    return { needsBrowser: 'framed_content' };
  const onload = elements.find(({ tag }) => tag === 'body')?.attrs.onload;
  const scriptSources = getActiveScripts(documentIndex)
    .map(getRawText)
    .concat(onload ?? []);
  if (scriptSources.length === 0) return { staticReason: 'no_scripts' };
  if (/^#(?:!\/?|\/)[^/]/.test(URL.parse(url ?? '')?.hash ?? '')) return { needsBrowser: 'hash_route' };
  if (documentIndex.noscripts.length > 0 && elements.some((node) => node.tag === 'noscript' && node.size > size / 2))
    return { staticReason: 'content_in_noscript' };
  const main = proseSize < 5000 && elements.find((node) => node.tag === 'main' || getRole(node) === 'main');
  if (main && main.size < 60 && findDescendant(main, (node) => isLoadingIndicator(node, main.size)))
    return { needsBrowser: 'loading_skeleton' };
  if (proseSize > maxIntroductionSize) return { staticReason: 'content_in_html' };

  const isRedirectScript = (script: string): boolean =>
    immediateNavigationPattern.test(script) ||
    (size < 250 && script.length < 5000 && navigationPattern.test(script) && !userEventPattern.test(script));
  if (proseSize <= 1500 && scriptSources.some(isRedirectScript)) return { needsBrowser: 'script_redirect' };
  if (elements.some((node) => isLoadingIndicator(node, proseSize))) return { needsBrowser: 'loading_skeleton' };
  if (placeholderPattern.test(summary.text) && elements.some(hasTemplatePlaceholder))
    return { needsBrowser: 'unfilled_template' };
  if (size < 300 && javascriptRequiredPattern.test(summary.text)) return { needsBrowser: 'asks_for_javascript' };
  const quotedIdentifiers = collectIdentifiers(scriptSources, /(?<=['"`#])[\w-]+(?=['"`])/g);
  const isNearlyEmpty = size < 25 && summary.imageCount < 3;
  // A page with a heading and text in its content landmark is short, and its anonymous empty elements are decorative.
  const hasLandmarkContent = elements.some(
    (node) => isContentLandmark(node) && node.size > 0 && hasHeadingAndBody(node),
  );
  const isMountPoint = (node: Node): boolean => {
    const textLimit = getMountPointTextLimit(node, quotedIdentifiers);
    return size < textLimit && (!hasLandmarkContent || textLimit > anonymousMountPointTextLimit);
  };
  if ((isNearlyEmpty && !hasLandmarkContent) || elements.some(isMountPoint)) return { needsBrowser: 'empty_shell' };

  const writingScripts = scriptSources.filter((source) => source.length < 20_000 && domWritePattern.test(source));
  const writtenIdentifiers = collectIdentifiers(
    writingScripts,
    /(?<=['"`#]|['"` ]\.)[\w-]+(?=['"` ])|(?<![\w$.])\w+(?=\.(?:inner|append|insert|replaceC))/g,
  );
  const hasLandmark = elements.some(isContentLandmark);
  if (elements.some((node) => isEmptyContainer(node, proseSize, hasLandmark, writtenIdentifiers)))
    return { needsBrowser: 'empty_container' };
  if (
    writingScripts.some((source) => scrollLoadPattern.test(source)) &&
    elements.some((node) => isScriptedList(node, writtenIdentifiers))
  )
    return { needsBrowser: 'infinite_scroll' };
  if (proseSize < 1000 && hasUnrenderedBody(documentIndex, summary)) return { needsBrowser: 'hydration_data' };
  return { staticReason: size < 500 ? 'short_page' : 'content_in_html' };
}

function collectIdentifiers(scriptSources: string[], pattern: RegExp): Set<string> {
  return new Set(scriptSources.join('\n').slice(0, 200_000).match(pattern));
}

function hasHeadingAndBody(landmark: Node): boolean {
  const heading = findDescendant(landmark, ({ tag }) => tag === 'h1');
  const isBody = (node: Node): boolean => node.size > 0 && /^(?:p|pre|li|dt|td)$/.test(node.tag);
  return heading !== undefined && findDescendant(landmark, isBody) !== undefined;
}
