import { unescape } from 'node:querystring';
import { createPatternMatcher } from './patterns.ts';
import type { SiteRules } from '../spec.ts';
import { hasRepeatedPathSegments } from './traps.ts';
import { getHashRoute, getHostWithoutWww } from '../../pipeline/url-key.ts';

const assetExtensionPattern =
  /\.(?:a?png|jpe?g|gif|webp|avif|svgz?|ico|bmp|tiff?|heic|wasm|woff2?|ttf|otf|eot|mp[34]|m4[av]|mov|avi|mkv|webm|og[gv]|wav|flac|zip|t?gz|bz2|xz|zst|tar|7z|rar|dmg|iso|exe|msi|deb|rpm|apk|jar|whl)$/i;

/**
 * Detects a script, stylesheet or source map. It also checks `mediaType`, because `/wiki/Node.js` can be an HTML page.
 */
export function isScriptOrStylesheet({ pathname }: URL, mediaType: string): boolean {
  return /\.(?:css|m?js|map)$/i.test(pathname) && !mediaType.includes('html');
}

/**
 * Returns the directory that bounds a crawl, as a URL that ends in `/`. `/docs` is a directory and `/docs/intro.html`
 * is a file in one. `/docs/intro` is also a file if `/docs` redirected to it and none of `links` is below it.
 */
export function resolveScopeRoot(requestUrl: URL, finalUrl: URL, links: URL[]): URL {
  const directoryUrl = new URL(finalUrl.origin + finalUrl.pathname.replace(/\/?$/, '/'));
  if (finalUrl.pathname.endsWith('/')) return directoryUrl;
  const hasChildren = links.some(
    (link) => link.host === finalUrl.host && link.pathname.startsWith(directoryUrl.pathname),
  );
  const isRedirectFromAncestor =
    getHostWithoutWww(requestUrl) === getHostWithoutWww(finalUrl) &&
    finalUrl.pathname.startsWith(requestUrl.pathname.replace(/\/?$/, '/'));
  const isFile = /\.[a-z][a-z\d]{1,4}$/i.test(finalUrl.pathname);
  return !hasChildren && (isFile || isRedirectFromAncestor) ? new URL('.', finalUrl) : directoryUrl;
}

/** Determines which URLs belong to a crawl or map job. */
export class CrawlScope {
  readonly rules: SiteRules;
  readonly #isIncluded: (texts: string[]) => boolean;
  readonly #isExcluded: (texts: string[]) => boolean;

  constructor(rules: SiteRules) {
    this.rules = rules;
    this.#isIncluded = rules.include.length > 0 ? createPatternMatcher(rules.include) : () => true;
    this.#isExcluded = createPatternMatcher(rules.exclude);
  }

  isOnSite(root: URL, url: URL): boolean {
    return (
      getHostWithoutWww(url) === getHostWithoutWww(root) ||
      (this.rules.subdomains && getHostWithoutWww(url).endsWith(`.${getHostWithoutWww(root)}`))
    );
  }

  /** Returns the reason why `url` is outside the scope or excluded by a pattern, or undefined if it is included. */
  getExclusionReason(root: URL, url: URL): 'out_of_scope' | 'excluded' | undefined {
    const { wholeHost, externalLinks, matchFullUrl } = this.rules;
    const isInDirectory =
      wholeHost || getHostWithoutWww(url) !== getHostWithoutWww(root) || `${url.pathname}/`.startsWith(root.pathname);
    const isInScope = this.isOnSite(root, url) ? isInDirectory : externalLinks;
    if (!isInScope) return 'out_of_scope';
    const route = getHashRoute(url);
    const path = route ? url.pathname.replace(/\/$/, '') + route : url.pathname;
    const text = matchFullUrl ? url.href : path;
    const variants = text.includes('%') ? [text, unescape(text)] : [text];
    return this.#isIncluded(variants) && !this.#isExcluded(variants) ? undefined : 'excluded';
  }

  /** Returns the reason not to follow a link to `url` at `depth`, or undefined to follow it. */
  getSkipReason(root: URL, url: URL, depth: number): string | undefined {
    const exclusionReason = this.getExclusionReason(root, url);
    if (exclusionReason) return exclusionReason;
    if (assetExtensionPattern.test(url.pathname)) return 'not_a_page';
    if (hasRepeatedPathSegments(url)) return 'trap';
    return depth > (this.rules.maxDepth ?? Infinity) ? 'too_deep' : undefined;
  }
}
