import type { PageResponse } from '../cdp/network-monitor.ts';

const maxRevalidatedUrls = 200;

/**
 * Prevents a tab's HTTP cache from serving stale content to a later render. Same-origin data is always revalidated.
 * Scripts and stylesheets are reused for their explicit freshness lifetime. Same-origin ones are never reused under
 * Chromium's heuristic freshness from `Last-Modified`.
 */
export class CacheRevalidator {
  /** The cached URLs that must be revalidated with the server. */
  readonly urlsToRevalidate = new Set<string>();
  /** Whether the renderer's memory cache, which bypasses request interception, may hold one of `urlsToRevalidate`. */
  needsMemoryCacheClear = false;
  /** Whether the HTTP cache holds a possibly stale response that cannot be revalidated. */
  needsCacheClear = false;

  recordResponse({ request: { type, url }, status, headers }: PageResponse, pageOrigin: string): void {
    const isData = type === 'XHR' || type === 'Fetch' || type === 'Document';
    if (!isData && type !== 'Script' && type !== 'Stylesheet') return;
    const cacheControl = headers['cache-control'] ?? '';
    if (/no-store|no-cache|\bmax-age=0\b/i.test(cacheControl) && !/stale-while-revalidate/i.test(cacheControl)) return;
    const hasExplicitLifetime = /\bmax-age=/i.test(cacheControl) || 'expires' in headers;
    const hasHeuristicLifetime =
      !hasExplicitLifetime && ('last-modified' in headers || [301, 308, 410].includes(status));
    if (!hasHeuristicLifetime && !(hasExplicitLifetime && isData)) return;

    if (!url.startsWith(`${pageOrigin}/`)) {
      // Adding `Cache-Control` to a cross-origin request would trigger a CORS preflight.
      this.needsCacheClear ||= isData && hasHeuristicLifetime;
    } else if (this.urlsToRevalidate.size < maxRevalidatedUrls) {
      this.urlsToRevalidate.add(url);
      this.needsMemoryCacheClear ||= !isData;
    } else {
      this.needsCacheClear = true;
    }
  }
}
