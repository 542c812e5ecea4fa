import { LRUCache } from 'lru-cache';
import type { Content, Link } from '../../core/content.ts';
import { createFailure } from '../../core/failure.ts';
import type { ReadOptions } from '../../core/options.ts';
import type { Page } from '../../core/page.ts';
import type { SnapshotHeader } from '../../pipeline/baseline.ts';
import { isPageMissing } from '../../pipeline/change-tracker.ts';
import { getInitialReservation } from '../../pipeline/pricing.ts';
import { type FrontierEntry, maxRank } from '../../store/jobs.ts';
import { serializeCrawlRequest } from '../crawl-request.ts';
import { addEntries, computePageKey, computeSitemapKey, createAuxiliaryEntry } from '../frontier/entries.ts';
import { hasSessionHeaders, isLogoutLink } from '../frontier/logout.ts';
import { type LinkOccurrence, LinkRanker } from '../frontier/rank.ts';
import { isScriptOrStylesheet, CrawlScope, resolveScopeRoot } from '../frontier/scope.ts';
import { SessionVariantDetector } from '../frontier/session-variants.ts';
import { maxSitemaps, parseSitemap, listSitemapCandidates, type SitemapReference } from '../frontier/sitemap.ts';
import {
  computeCalendarHash,
  computeDuplicateHash,
  computeRouteContentHash,
  computeSequenceHash,
  computeSequenceKey,
  hasDateInUrl,
  hasPageNumber,
  hasOutOfRangeYear,
  hasSubdirectoryLink,
  computeTextHash,
} from '../frontier/traps.ts';
import { normalizeUrl, stripAnchor } from '../../pipeline/url-key.ts';
import type { CrawlPlan } from '../spec.ts';
import { enqueueBaselineScan, scanBaseline } from './baseline-scan.ts';
import { buildSiteReadOptions, type HandlerResult, type RequestContext } from './request-handler.ts';
import { hasTrackedDuplicate } from './tracked-duplicates.ts';

// Lower ranks are read first: the start page's links (1), sitemap URLs, nested sitemaps, then other links by depth.
const sitemapUrlRank = 2;
const sitemapFileRank = 3;

function getLinkRank(depth: number): number {
  return depth === 1 ? 1 : Math.min(depth + 2, maxRank);
}

/** A crawl with instructions reads sitemaps before any page, since they may list a better one, and so reads only 10. */
const rankedCrawl = { sitemapFileRank: 0, maxSitemaps: 10 };

const sitemapCounterTtlMs = 86_400_000;
/** How many identical pages of a numbered sequence have their links to that sequence followed. */
const maxSequenceRepeats = 2;

interface DiscoveredLink extends LinkOccurrence {
  url: URL;
  depth: number;
  rank: number;
  skip?: string;
  parentTextHash?: string;
}

/** Reads one crawl's pages and sitemaps, and enqueues their links. All state that must persist is in the store. */
export class CrawlHandler {
  readonly #plan: CrawlPlan;
  readonly #startUrl: URL;
  readonly #scope: CrawlScope;
  readonly #ranker: LinkRanker | undefined;
  readonly #sessionVariants = new SessionVariantDetector();
  /** The keys of logout URLs. Another link to one of them can have a label that does not identify it. */
  readonly #logoutKeys = new LRUCache<string, true>({ max: 1000 });
  /** The lowest rank at which this process enqueued each URL. It saves store calls for navigation links. */
  readonly #bestRankByUrl = new LRUCache<string, number>({
    maxSize: 2_000_000,
    sizeCalculation: (_, url) => url.length + 50,
  });

  constructor(plan: CrawlPlan, instructions?: string) {
    this.#plan = plan;
    this.#startUrl = new URL(plan.url);
    this.#scope = new CrawlScope(plan.rules);
    this.#ranker = instructions ? new LinkRanker(instructions) : undefined;
  }

  async handleRequest(context: RequestContext): Promise<HandlerResult> {
    const { isSitemap, url, baselineCursor } = context.request;
    if (baselineCursor !== undefined)
      return scanBaseline(context, baselineCursor, (header) => this.#createUnlinkedEntry(context, header));
    if (isSitemap) return this.#readSitemap(context);
    if (this.#sessionVariants.isKnownDuplicate(new URL(url))) return { ok: true, skip: 'duplicate' };
    const result = await this.#readPage(context);
    return result.ok && !('body' in result) && !result.cause ? { ...result, wasRead: true } : result;
  }

  async #readPage(context: RequestContext): Promise<HandlerResult> {
    const { jobId, key, request, options, jobStore } = context;
    const { rules } = this.#plan;
    const isStartPage = request.root === undefined;
    const url = new URL(request.url);
    const result = await context.pipeline.readPage(url, this.#buildReadOptions(context, url));
    // If the start page does not exist, the other tracked pages of its directory may have been removed too.
    const isMissing = result.ok
      ? result.page.change?.status === 'removed'
      : result.failure && isPageMissing(result.failure);
    if (isMissing && isStartPage) await enqueueBaselineScan(context, resolveScopeRoot(url, url, []));
    if (!result.ok) {
      if (!result.failure || isStartPage) return result;
      const isDisallowed =
        result.failure.code === 'blocked_by_robots' || result.failure.code === 'blocked_by_site_policy';
      return isDisallowed ? { ok: true, skip: 'robots', cause: result } : result;
    }

    const { page, credits, baselineUpdate, wasTracked, restoredHeader } = result;
    if (page.change) page.change.isUnlinked = request.isUnlinked;
    if (isMissing) return { ok: true, body: { page }, credits, baselineUpdate };
    const finalUrl = new URL(page.finalUrl);
    // Ranking and logout detection use the text of every link.
    const needsLinkText = this.#ranker || hasSessionHeaders(options.headers);
    const pageLinks = needsLinkText ? (page.content.links ?? []) : removeAnchorVariants(page.content.links ?? []);
    const links = pageLinks.map((link) => new URL(link.url));
    const root = request.root ? new URL(request.root) : resolveScopeRoot(url, finalUrl, links);
    // The links of a start page are followed even if the patterns exclude the page itself.
    const exclusionReason = this.#scope.getExclusionReason(root, finalUrl);
    if (exclusionReason && !isStartPage) return { ok: true, skip: exclusionReason };
    if (!isStartPage && isScriptOrStylesheet(finalUrl, page.content.mediaType)) return { ok: true, skip: 'not_a_page' };
    const isCopyOfParent =
      request.parentTextHash &&
      hasSubdirectoryLink(finalUrl, links) &&
      request.parentTextHash === computeTextHash(page.content);
    if (isCopyOfParent) return { ok: true, skip: 'trap' };
    const contentHash = restoredHeader?.crawl?.duplicateHash ?? computeDuplicateHash(finalUrl, page.content, links);
    this.#sessionVariants.recordPage(url, contentHash);
    const routeContentHash = computeRouteContentHash(finalUrl, page.content, links);
    const dedupeKeys = [this.#computeKey(finalUrl), contentHash, ...(routeContentHash ? [routeContentHash] : [])];
    if (baselineUpdate?.snapshot)
      baselineUpdate.snapshot.header.crawl = { jobId, depth: request.depth ?? 0, duplicateHash: contentHash };
    const content = options.extract.extras.includes('links') ? page.content : { ...page.content, links: undefined };
    const pageResult = { ok: true, body: { page: { ...page, content } }, credits, dedupeKeys, baselineUpdate } as const;
    // A tracked page is a duplicate only by its URL, since its consumer would otherwise retain stale content.
    const isUnique =
      (await jobStore.claimDedupeKeys(jobId, key, dedupeKeys)) ||
      (wasTracked && (await jobStore.claimDedupeKeys(jobId, key, [this.#computeKey(finalUrl)])));
    // The move of a tracked page is reported even if its target was already returned, and is then free.
    if (!isUnique) return page.change?.previousUrl ? { ...pageResult, credits: 0 } : { ok: true, skip: 'duplicate' };
    const isSequenceEnd = await isRepeatedSequencePage(context, computeSequenceHash(finalUrl, page.content, links));
    if (isSequenceEnd && hasPageNumber(finalUrl)) return { ok: true, skip: 'trap' };

    if (isStartPage) await enqueueBaselineScan(context, root);
    if (rules.sitemap !== 'only' && !request.isUnlinked && this.#scope.isOnSite(root, finalUrl))
      await this.#followLinks(
        context,
        root,
        { ...page, content: { ...page.content, links: pageLinks } },
        links,
        isSequenceEnd,
      );
    if (isStartPage && rules.sitemap !== 'skip' && rules.sitemapDepth <= (rules.maxDepth ?? Infinity)) {
      const robots = await context.robotsPolicy.checkUrl(finalUrl, context.task.deadline.signal);
      await this.#enqueueSitemaps(context, root, listSitemapCandidates(root, robots.ok ? robots.sitemaps : []));
    }
    if (exclusionReason) return { ok: true, skip: exclusionReason };
    if (!page.content.markdown && !page.screenshot && !page.actions) {
      if (options.extract.keep.length > 0) return { ok: true, skip: 'no_match' };
      return createFailure('unsupported_content', 'The page has no content.');
    }
    const isDuplicate =
      page.change?.status === 'new' &&
      (await hasTrackedDuplicate(context, finalUrl, contentHash, (header) =>
        this.#isInScope(context, root, header) ? this.#buildReadOptions(context, new URL(header.url)) : undefined,
      ));
    return isDuplicate ? { ok: true, skip: 'duplicate' } : pageResult;
  }

  #buildReadOptions({ options }: RequestContext, url: URL): ReadOptions {
    return buildSiteReadOptions(options, this.#startUrl, url, this.#ranker && 'linkContext');
  }

  /** Returns true if the crawl checks a page of its baseline, which other sites and scopes may share. */
  #isInScope(context: RequestContext, root: URL, header: SnapshotHeader): boolean {
    const url = new URL(header.url);
    const skip = this.#scope.getSkipReason(root, url, header.crawl?.depth ?? 0) ?? this.#getLogoutReason(context, url);
    return !skip && this.#scope.isOnSite(root, url);
  }

  /** Returns the entry that checks a page of the baseline. The frontier ignores it if a link led to the page. */
  #createUnlinkedEntry(context: RequestContext, header: SnapshotHeader): FrontierEntry | undefined {
    const { root } = context.request;
    if (!this.#isInScope(context, new URL(root!), header)) return undefined;
    const url = new URL(header.url);
    const request = { url: header.url, addedAt: Date.now(), root, depth: header.crawl?.depth, isUnlinked: true };
    return {
      key: this.#computeKey(url),
      host: url.host,
      rank: maxRank,
      reservedCredits: getInitialReservation(context.options),
      data: serializeCrawlRequest(request),
    };
  }

  async #followLinks(
    context: RequestContext,
    root: URL,
    page: Page,
    links: URL[],
    isSequenceEnd: boolean,
  ): Promise<void> {
    const { jobId, key, request, jobStore } = context;
    const finalUrl = new URL(page.finalUrl);
    const isCalendarPage = hasDateInUrl(finalUrl);
    const isRepeatedCalendarPage =
      isCalendarPage && !(await jobStore.claimDedupeKeys(jobId, key, [computeCalendarHash(finalUrl, page.content)]));
    const depth = (request.depth ?? 0) + 1;
    const textHash = hasSubdirectoryLink(finalUrl, links) ? computeTextHash(page.content) : undefined;
    const discoveredLinks = links.map((url, index): DiscoveredLink => {
      const isTrap =
        (isCalendarPage && hasDateInUrl(url) && (isRepeatedCalendarPage || hasOutOfRangeYear(url))) ||
        (isSequenceEnd && computeSequenceKey(url) === computeSequenceKey(finalUrl));
      const link = page.content.links![index]!;
      const parentTextHash = textHash && hasSubdirectoryLink(finalUrl, [url]) ? textHash : undefined;
      return {
        ...link,
        url,
        depth,
        parentTextHash,
        rank: getLinkRank(depth),
        skip: this.#getLogoutReason(context, url, link.text) ?? (isTrap ? 'trap' : undefined),
      };
    });
    await this.#enqueueLinks(context, root, this.#prioritizeLinks(root, discoveredLinks, page.content), page.finalUrl);
  }

  /** Returns `logout` if a request to `url` would end the session of the job's headers. */
  #getLogoutReason({ options }: RequestContext, url: URL, text?: string): 'logout' | undefined {
    if (url.origin !== this.#startUrl.origin || !hasSessionHeaders(options.headers)) return undefined;
    const key = this.#computeKey(url);
    if (isLogoutLink(url, text)) this.#logoutKeys.set(key, true);
    return this.#logoutKeys.has(key) ? 'logout' : undefined;
  }

  async #readSitemap(context: RequestContext): Promise<HandlerResult> {
    const url = new URL(context.request.url);
    const root = new URL(context.request.root!);
    const response = await context.pipeline.fetchDocument(
      url,
      buildSiteReadOptions(context.options, this.#startUrl, url).headers,
    );
    if (!response.ok) return response;
    const sitemap = await parseSitemap(response.document);
    if (!sitemap.ok) return sitemap;
    const discoveredLinks = sitemap.pages.map(({ url: link }) => ({
      url: link,
      depth: this.#plan.rules.sitemapDepth,
      rank: sitemapUrlRank,
      skip: this.#scope.isOnSite(root, link) ? this.#getLogoutReason(context, link) : 'out_of_scope',
    }));
    const state = await this.#enqueueLinks(context, root, this.#prioritizeLinks(root, discoveredLinks), url.href);
    const children = sitemap.sitemaps.map((child) => ({ url: child, isDeclared: true }));
    if (state === 'added') await this.#enqueueSitemaps(context, root, children);
    return { ok: true };
  }

  /** With instructions, ranks the linked pages and returns the best `2 * maxPages + 20`. Otherwise returns `links`. */
  #prioritizeLinks(root: URL, links: DiscoveredLink[], parentContent?: Content): DiscoveredLink[] {
    if (!this.#ranker) return links;
    const candidates = Map.groupBy(links, ({ url }) => stripAnchor(url))
      .values()
      .map((occurrences) => ({ ...occurrences[0]!, occurrences }))
      .filter(({ url, depth, skip }) => !skip && !this.#scope.getSkipReason(root, url, depth))
      .toArray();
    const ranks = this.#ranker.rankCandidates(candidates, links[0]?.depth ?? 1, parentContent);
    return candidates
      .map(({ url, depth }, index) => ({ url, depth, rank: ranks[index]! }))
      .toSorted((left, right) => left.rank - right.rank)
      .slice(0, this.#plan.maxPages * 2 + 20);
  }

  async #enqueueLinks(
    context: RequestContext,
    root: URL,
    links: DiscoveredLink[],
    linkedFrom: string,
  ): ReturnType<typeof addEntries> {
    const reservedCredits = getInitialReservation(context.options);
    const newLinks = new Map<string, DiscoveredLink>();
    for (const link of links) {
      const href = stripAnchor(link.url);
      const bestRank = newLinks.get(href)?.rank ?? this.#bestRankByUrl.get(href) ?? Infinity;
      if (link.rank < bestRank) newLinks.set(href, link);
    }
    const entries = newLinks.values().map((link): FrontierEntry => {
      const { depth, rank, parentTextHash } = link;
      const url = normalizeUrl(link.url, this.#plan.rules.ignoreQuery);
      const key = this.#computeKey(url);
      const skip =
        this.#scope.getSkipReason(root, url, depth) ??
        link.skip ??
        this.#getLogoutReason(context, url) ??
        (this.#sessionVariants.isKnownDuplicate(url) ? 'duplicate' : undefined);
      if (skip) return { key, skip };
      const data = serializeCrawlRequest({
        url: url.href,
        addedAt: Date.now(),
        root: root.href,
        depth,
        parentTextHash,
        linkedFrom,
      });
      return { key, host: url.host, rank, reservedCredits, data };
    });
    const state = await addEntries(context.jobStore, context.jobId, entries);
    if (state === 'added') {
      for (const [href, { rank, skip }] of newLinks) if (!skip) this.#bestRankByUrl.set(href, rank);
    }
    return state;
  }

  /** Enqueues `sitemaps` until the job has reached its limit of sitemap files, which a counter in the store enforces. */
  async #enqueueSitemaps(context: RequestContext, root: URL, sitemaps: SitemapReference[]): Promise<void> {
    const { sitemapFileRank: rank, maxSitemaps: limit } = this.#ranker ? rankedCrawl : { sitemapFileRank, maxSitemaps };
    const counter = { key: `sitemaps-${context.jobId}`, amount: 1, limit, ttlMs: sitemapCounterTtlMs };
    const entries: FrontierEntry[] = [];
    let isWithinLimit = true;
    for (const { url, isDeclared } of sitemaps) {
      const key = computeSitemapKey(url);
      isWithinLimit &&= await context.counterStore.incrementCounter({ ...counter, token: key });
      const request = { url: url.href, addedAt: Date.now(), root: root.href, isSitemap: true, isDeclared };
      entries.push(isWithinLimit ? createAuxiliaryEntry(request, key, rank) : { key, skip: 'sitemap_limit' });
    }
    await addEntries(context.jobStore, context.jobId, entries.values());
  }

  #computeKey(url: URL): string {
    return computePageKey(url, this.#plan.rules.ignoreQuery);
  }
}

/** Returns the first link to each page. A manual's index has thousands of links that differ only in their anchor. */
function removeAnchorVariants(links: Link[]): Link[] {
  const groups = Map.groupBy(links, ({ url }) => url.replace(/#(?![/!]).*/, ''));
  return Array.from(groups.values(), (group) => group[0]!);
}

/** Returns true if `maxSequenceRepeats` other pages of the job have the same `sequenceHash`. */
async function isRepeatedSequencePage(
  { jobStore, jobId, key }: RequestContext,
  sequenceHash?: string,
): Promise<boolean> {
  if (!sequenceHash) return false;
  for (let index = 0; index < maxSequenceRepeats; index++) {
    if (await jobStore.claimDedupeKeys(jobId, key, [`${sequenceHash}-${index}`])) return false;
  }
  return true;
}
