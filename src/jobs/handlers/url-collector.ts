import type { Page } from '../../core/page.ts';
import { isLogoutLink } from '../frontier/logout.ts';
import { CrawlScope } from '../frontier/scope.ts';
import { hasSessionToken } from '../frontier/session-variants.ts';
import type { SitemapPage } from '../frontier/sitemap.ts';
import { computeDuplicateHash, hasDateInUrl } from '../frontier/traps.ts';
import { getHashRoute, normalizeUrl, computeUniqueKey } from '../../pipeline/url-key.ts';
import type { SiteMap } from '../results.ts';
import type { MapPlan } from '../spec.ts';

const documentExtension = /\.(?:pdf|docx|xlsx|ods|pptx|odt|epub)$/i;

type MapLink = SiteMap['links'][number];

export interface QueuedPage {
  url: URL;
  key: string;
  depth: number;
}

/** Collects the distinct in-scope URLs of a map. */
export class UrlCollector {
  readonly skipped: SiteMap['skipped'] = {};
  /** The pages that can be read for further links. */
  readonly crawlQueue: QueuedPage[] = [];
  /** The keys of the in-scope URLs that a sitemap lists. */
  readonly sitemapKeys = new Set<string>();
  /** Whether a page or sitemap that may list more URLs was not read. */
  isIncomplete = false;
  readonly #linksByKey = new Map<string, MapLink>();
  readonly #skippedKeys = new Set<string>();
  readonly #contentHashes = new Set<string>();
  readonly #plan: MapPlan;
  readonly #scope: CrawlScope;
  readonly #root: URL;
  readonly #hasSession: boolean;

  constructor(plan: MapPlan, root: URL, hasSession: boolean) {
    this.#plan = plan;
    this.#scope = new CrawlScope(plan.rules);
    this.#root = root;
    this.#hasSession = hasSession;
  }

  get links(): MapLink[] {
    return [...this.#linksByKey.values()];
  }

  get isFull(): boolean {
    return this.#linksByKey.size >= this.#plan.maxUrls;
  }

  countSkip(reason: string): void {
    this.skipped[reason] = (this.skipped[reason] ?? 0) + 1;
  }

  /** Adds `link` unless it is known or skipped. Returns its key if it is in scope. */
  addUrl(link: URL, depth: number, title?: string, shouldCrawl = depth > 0): string | undefined {
    const url = normalizeUrl(link, this.#plan.rules.ignoreQuery);
    const key = computeUniqueKey(url);
    const isLogout = this.#hasSession && depth > 0 && isLogoutLink(link, title);
    const scopeReason = this.#scope.getSkipReason(this.#root, url, depth) ?? (isLogout ? 'logout' : undefined);
    if (!this.#linksByKey.has(key) && !this.#skippedKeys.has(key)) {
      const skipReason = scopeReason ?? (this.isFull ? 'page_limit' : undefined);
      if (skipReason) this.#skipKey(key, skipReason);
      else {
        this.#linksByKey.set(key, { url: url.href, title: title || undefined });
        if (shouldCrawl && !getHashRoute(url) && !documentExtension.test(url.pathname))
          this.crawlQueue.push({ url, key, depth });
      }
    }
    return scopeReason ? undefined : key;
  }

  addSitemapPage({ url, lastmod }: SitemapPage): void {
    const key = this.addUrl(url, this.#plan.rules.sitemapDepth);
    if (!key) return;
    this.sitemapKeys.add(key);
    const link = this.#linksByKey.get(key);
    if (link && lastmod) link.lastmod = lastmod;
  }

  /** Adds the links of `page` at `depth`. If the page at `pageKey` is a known one under another session ID, removes it. */
  addPageLinks({ finalUrl, content }: Page, depth: number, pageKey?: string): void {
    const pageUrl = new URL(finalUrl);
    const links = content.links ?? [];
    const urls = links.map(({ url }) => new URL(url));
    if (hasSessionToken(pageUrl) || urls.some(hasSessionToken)) {
      const contentHash = computeDuplicateHash(pageUrl, content, urls);
      if (pageKey && hasSessionToken(pageUrl) && this.#contentHashes.has(contentHash))
        return this.#skipKey(pageKey, 'duplicate');
      this.#contentHashes.add(contentHash);
    }
    const isCalendarPage = hasDateInUrl(pageUrl);
    for (const [index, url] of urls.entries()) {
      const mayBeTrap = isCalendarPage && hasDateInUrl(url);
      const isInScope = this.addUrl(url, depth, links[index]!.text, !mayBeTrap) !== undefined;
      if (isInScope && mayBeTrap) this.isIncomplete = true;
    }
  }

  #skipKey(key: string, reason: string): void {
    this.#linksByKey.delete(key);
    this.#skippedKeys.add(key);
    this.countSkip(reason);
  }
}
