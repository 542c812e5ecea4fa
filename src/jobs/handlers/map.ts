import { createFailure, isRetryable } from '../../core/failure.ts';
import { prices } from '../../pipeline/pricing.ts';
import { hasSessionHeaders } from '../frontier/logout.ts';
import { resolveScopeRoot } from '../frontier/scope.ts';
import { isSitemapFailure, maxSitemaps, parseSitemap, listSitemapCandidates } from '../frontier/sitemap.ts';
import type { MapPlan } from '../spec.ts';
import { buildSiteReadOptions, type HandlerResult, type RequestContext } from './request-handler.ts';
import { UrlCollector } from './url-collector.ts';

/** The limits of the static crawl of a site whose sitemaps are missing or omit most of the start page's links. */
const fullCrawlLimits = { maxPages: 500, maxMs: 10_000 };
/** The limits of the static crawl of the few pages that a site's sitemaps omit. */
const unlistedCrawlLimits = { maxPages: 20, maxMs: 2000 };

/** Lists a site's URLs from its start page, its sitemaps and a short static crawl of what the sitemaps omit. */
export async function handleMapRequest(plan: MapPlan, context: RequestContext): Promise<HandlerResult> {
  const startUrl = new URL(plan.url);
  const result = await context.pipeline.readPage(startUrl, buildSiteReadOptions(context.options, startUrl, startUrl));
  // The timeout applies to the whole map, so it leaves no time for a retry.
  if (!result.ok && result.failure?.code === 'fetch_timeout')
    return createFailure('fetch_timeout', result.failure.message, { permanent: true });
  if (!result.ok) return result;
  const { page } = result;
  const finalUrl = new URL(page.finalUrl);
  const startLinks = (page.content.links ?? []).map(({ url }) => new URL(url));
  const root = resolveScopeRoot(startUrl, finalUrl, startLinks);
  const collector = new UrlCollector(plan, root, hasSessionHeaders(context.options.headers));
  const startKey = collector.addUrl(finalUrl, 0, page.content.title ?? undefined);

  const { sitemap } = plan.rules;
  if (sitemap !== 'only') collector.addPageLinks(page, 1);
  const linkedKeys = collector.crawlQueue.map(({ key }) => key);
  if (sitemap !== 'skip') await readSitemaps(plan, context, root, collector);
  if (sitemap !== 'only') {
    const { sitemapKeys } = collector;
    const hasUsableSitemap =
      !collector.skipped['sitemap_failed'] &&
      sitemapKeys.values().some((key) => key !== startKey) &&
      linkedKeys.filter((key) => sitemapKeys.has(key)).length * 2 >= linkedKeys.length;
    // The static crawl runs no scripts, so it can miss links on a site that needs them.
    collector.isIncomplete ||= page.rendered && !hasUsableSitemap;
    await crawlStaticLinks(startUrl, context, collector, hasUsableSitemap);
  }
  const { links, skipped } = collector;
  const complete = !collector.isIncomplete && !skipped['page_limit'];
  return { ok: true, body: { map: { finalUrl: page.finalUrl, links, complete, skipped } }, credits: prices.map };
}

/** Adds the URLs of the site's sitemaps to `collector`. */
async function readSitemaps(plan: MapPlan, context: RequestContext, root: URL, collector: UrlCollector): Promise<void> {
  const { signal } = context.task.deadline;
  const robots = await context.robotsPolicy.checkUrl(root, signal);
  const candidates = listSitemapCandidates(root, robots.ok ? robots.sitemaps : []);
  // Iteration of a Map includes the entries that are added during it.
  const queue = new Map(candidates.map(({ url, isDeclared }) => [url.href, isDeclared]));
  let readCount = 0;
  for (const [href, isDeclared] of queue) {
    if (collector.isFull || readCount === maxSitemaps || signal.aborted) break;
    readCount++;
    const url = new URL(href);
    const response = await context.pipeline.fetchDocument(
      url,
      buildSiteReadOptions(context.options, new URL(plan.url), url).headers,
    );
    const sitemap = response.ok ? await parseSitemap(response.document) : response;
    if (sitemap.ok) {
      for (const page of sitemap.pages) collector.addSitemapPage(page);
      for (const child of sitemap.sitemaps) if (queue.size <= maxSitemaps) queue.set(child.href, true);
    } else if (!sitemap.failure || isSitemapFailure(sitemap.failure, isDeclared)) {
      collector.countSkip('sitemap_failed');
      collector.isIncomplete = true;
    }
  }
  collector.isIncomplete ||= readCount < queue.size;
}

/** Reads the collector's queued pages for their links. With `onlyUnlisted`, omits the pages that a sitemap lists. */
async function crawlStaticLinks(
  startUrl: URL,
  context: RequestContext,
  collector: UrlCollector,
  onlyUnlisted: boolean,
): Promise<void> {
  const { deadline } = context.task;
  const { maxPages, maxMs } = onlyUnlisted ? unlistedCrawlLimits : fullCrawlLimits;
  deadline.start(Math.min(deadline.remainingMs, maxMs));
  let readCount = 0;
  let isRateLimited = false;
  for (const { url, key, depth } of collector.crawlQueue) {
    if (onlyUnlisted && collector.sitemapKeys.has(key)) continue;
    if (collector.isFull || readCount === maxPages || isRateLimited || deadline.signal.aborted) {
      collector.isIncomplete = true;
      return;
    }
    readCount++;
    const result = await context.pipeline.readPage(url, {
      ...buildSiteReadOptions(context.options, startUrl, url),
      render: 'never',
    });
    if (result.ok) collector.addPageLinks(result.page, depth + 1, key);
    else {
      isRateLimited = result.failure?.targetStatus === 429;
      collector.isIncomplete ||= !result.failure || isRetryable(result.failure) || isRateLimited;
    }
  }
}
