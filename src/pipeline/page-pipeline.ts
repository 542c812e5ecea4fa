import assert from 'node:assert';
import { createFailure, type Result } from '../core/failure.ts';
import type { Metrics } from '../core/metrics.ts';
import type { ReadOptions, TrackingOptions } from '../core/options.ts';
import type { Page } from '../core/page.ts';
import type { FetchedDocument } from '../core/response.ts';
import { addUrlCredentials } from '../net/http/fetch.ts';
import { ChangeTracker, type ChangeTrackerDependencies, type TrackedReadResult } from './change-tracker.ts';
import { DocumentFetcher, type DocumentFetcherDependencies } from './document-fetcher.ts';
import type { Extractor } from './extractor.ts';
import { buildPage } from './page-builder.ts';
import type { PageCache } from './page-cache.ts';
import { enrichPage } from './page-enrichment.ts';
import { calculateRenderCost, prices } from './pricing.ts';
import type { RenderClient } from './render-client.ts';
import { chooseRenderPlan, getStaticExtractOptions } from './render-decision.ts';
import type { HostBusy, Task } from './task.ts';

export interface PagePipelineDependencies extends DocumentFetcherDependencies, ChangeTrackerDependencies {
  extractor: Extractor;
  pageCache: PageCache;
  renderClient: RenderClient;
  metrics?: Metrics;
}

/** `responseHeaders` is present for a static page. `unmodifiedUrl` responded with HTTP 304. */
type SiteResult = Result<
  { page: Page; credits: number; responseHeaders?: Record<string, string> } | { unmodifiedUrl: string }
>;

/** How many renders one read may use when scripts navigate to further documents. */
const maxRenderCount = 3;

/** Reads pages under one task's lease. The task's owner completes the task and charges the returned credits. */
export class PagePipeline<Busy extends HostBusy = never> {
  readonly #dependencies: PagePipelineDependencies;
  readonly #task: Task<Busy>;
  readonly #fetcher: DocumentFetcher<Busy>;
  /** Numbers the renders of all pages of the task. */
  #renderSequence = 0;

  constructor(dependencies: PagePipelineDependencies, task: Task<Busy>) {
    this.#dependencies = dependencies;
    this.#task = task;
    this.#fetcher = new DocumentFetcher(dependencies, task);
  }

  /** Returns the page from the account's cache if `options.maxAgeMs` allows it, and otherwise from the site. */
  async readPage(url: URL, options: ReadOptions): Promise<TrackedReadResult | Busy> {
    if (options.tracking) return this.#readTrackedPage(url, options, options.tracking);
    const { pageCache } = this.#dependencies;
    const { account, deadline } = this.#task;
    const cachedPage = await pageCache.getPage(account, url, options);
    const result = cachedPage
      ? ({ ok: true, page: cachedPage, credits: prices.static } as const)
      : await this.#readFromSite(url, options);
    if (!result.ok) return result;
    assert('page' in result, 'A request without conditional headers cannot return an unmodified page.');
    if (!cachedPage) pageCache.storePage(account, url, options, result.page);
    const enrichment = await enrichPage(result.page, options.derived, deadline.signal);
    return enrichment.ok ? { ...enrichment, credits: result.credits } : enrichment;
  }

  /** Fetches a document, such as a sitemap, without extracting it. */
  fetchDocument(url: URL, headers: Record<string, string>): Promise<Result<{ document: FetchedDocument }> | Busy> {
    return this.#fetcher.fetchDocument(this.#fetcher.startNavigation(url, headers));
  }

  /** Reads the page from the site, never from the cache, and compares it with the baseline. */
  async #readTrackedPage(url: URL, options: ReadOptions, tracking: TrackingOptions): Promise<TrackedReadResult | Busy> {
    const tracker = new ChangeTracker(this.#dependencies, this.#task.account, url, options, tracking);
    const result = await this.#readFromSite(url, options, tracker);
    if (!result.ok) return result.failure ? tracker.compareFailure(result) : result;
    if ('unmodifiedUrl' in result) return tracker.restorePage(result.unmodifiedUrl, prices.static);
    const enrichment = await enrichPage(result.page, options.derived, this.#task.deadline.signal);
    return enrichment.ok ? tracker.comparePage(enrichment.page, result.credits, result.responseHeaders) : enrichment;
  }

  async #readFromSite(requestUrl: URL, options: ReadOptions, tracker?: ChangeTracker): Promise<SiteResult | Busy> {
    const { extractor, renderClient, metrics } = this.#dependencies;
    const { account, deadline, stageTimer, blobPrefix } = this.#task;
    const headers = addUrlCredentials(requestUrl, options.headers);
    let navigation = this.#fetcher.startNavigation(requestUrl, headers);
    let renderCount = 0;

    while (renderCount < maxRenderCount) {
      // 1. Fetch, under robots.txt and the host's limits.
      const response = await this.#fetcher.fetchDocument(navigation, tracker);
      if (!response.ok) return response;
      const { document } = response;
      const { url, status, body } = document;
      if (status === 304) return { ok: true, unmodifiedUrl: url };

      // 2. Extract and classify. A meta refresh returns to step 1 with the same redirect state.
      stageTimer.startStage('extract');
      const contentType = document.headers['content-type'];
      const input = { url, body, contentType, options: getStaticExtractOptions(options), account };
      const extraction = await extractor.extract(input, deadline.signal, deadline.remainingMs);
      if ('redirect' in extraction) {
        const redirect = navigation.followRedirect(extraction.redirect, status);
        if (!redirect.ok) return redirect;
        continue;
      }
      const plan = chooseRenderPlan(extraction, options, metrics);
      if (!plan.ok) return plan;
      if (!plan.shouldRender) {
        const result = buildPage({ url, status, rendered: false, reason: plan.reason }, extraction);
        return result.ok ? { ...result, credits: prices.static, responseHeaders: document.headers } : result;
      }

      // 3. Reserve the second credit, enqueue the render and wait for its response.
      stageTimer.startStage('render');
      renderCount++;
      this.#renderSequence++;
      const renderResponse = await renderClient.requestRender(this.#task, this.#renderSequence, {
        request: { account, document, headers, headersOrigin: requestUrl.origin, options: options.browser },
        extract: options.extract,
        timeoutMs: deadline.remainingMs,
        blobPrefix,
        reason: plan.reason,
      });
      if (!renderResponse.ok) return renderResponse;

      // 4. Price the page. If its scripts navigated to a document that is not HTML, return to step 1.
      if ('page' in renderResponse) {
        const { page } = renderResponse;
        return { ok: true, page, credits: calculateRenderCost(plan.staticContent, page.content) };
      }
      const nextUrl = new URL(renderResponse.follow);
      navigation = this.#fetcher.startNavigation(nextUrl, nextUrl.origin === requestUrl.origin ? headers : {});
    }
    const message = `The site's scripts redirect in a loop: the limit is ${maxRenderCount} renders per read.`;
    return createFailure('fetch_failed', message, { permanent: true });
  }
}
