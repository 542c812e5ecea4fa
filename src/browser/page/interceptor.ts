import { createFailure, type Failed } from '../../core/failure.ts';
import { mergeCookieHeaders } from '../../net/http/cookies.ts';
import { classifyHttpStatus } from '../../net/http/status.ts';
import { getHostAndPort } from '../../net/url.ts';
import type { PageResponse } from '../cdp/network-monitor.ts';
import type { CdpSession } from '../cdp/connection.ts';
import type { CheckNavigation, RenderRequest, RenderResult } from '../render-types.ts';
import type { Tab } from '../tabs/tab.ts';
import { buildFulfillParams, toHeaderEntries } from './fulfill.ts';
import { isTracker, trackerHosts } from './trackers.ts';

/** The fields of CDP's `Fetch.requestPaused` event that the interceptor uses. */
export interface RequestPausedEvent {
  requestId: string;
  frameId: string;
  resourceType: string;
  request: { url: string; urlFragment?: string; headers: Record<string, string> };
  responseStatusCode?: number;
  responseErrorReason?: string;
  responseHeaders?: { name: string; value: string }[];
}

export interface InterceptorOptions {
  tab: Tab;
  request: RenderRequest;
  /** True for a screenshot or PDF: images, fonts, media and trackers are then loaded. */
  loadVisualResources: boolean;
  checkNavigation: CheckNavigation;
  /** Returns the reason why the address guard blocked `hostAndPort`, or undefined if it did not. */
  getBlockReason: (hostAndPort: string) => string | undefined;
  signal: AbortSignal;
  /** Ends the render early with `result`. */
  finishRender: (result: RenderResult) => void;
}

const maxNavigations = 20;
const visualResourceTypes = ['Image', 'Font', 'Media'] as const;

/** A transparent 1x1 GIF for each blocked image, because some pages remove or replace an image that fails to load. */
const blankImageResponse = {
  responseCode: 200,
  responseHeaders: toHeaderEntries({
    'content-type': 'image/gif',
    'cache-control': 'no-store',
    'access-control-allow-origin': '*',
  }),
  body: 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7',
};

/**
 * Continues, fulfills or blocks the requests of one render. It uses CDP because Playwright's `page.route` disables the
 * HTTP cache, misses the later hops of a redirect, and forwards added headers on a cross-origin redirect.
 */
export class Interceptor {
  /** The HTTP status of the main frame's current document. */
  documentStatus: number;
  readonly #options: InterceptorOptions;
  readonly #initialUrl: URL;
  #currentUrl: URL;
  #navigationCount = 0;
  readonly #serviceWorkerChecks: Promise<void>[] = [];

  constructor(options: InterceptorOptions) {
    this.#options = options;
    this.documentStatus = options.request.document.status;
    this.#initialUrl = new URL(options.request.document.url);
    this.#currentUrl = this.#initialUrl;
  }

  /** Sets the patterns of the requests to pause. All other requests go directly to the cache or the proxy. */
  async enableInterception(): Promise<void> {
    const { tab, request, loadVisualResources } = this.#options;
    const resourceTypes = ['Document', 'Ping', ...(loadVisualResources ? [] : visualResourceTypes)] as const;
    const urlPatterns = [
      ...(loadVisualResources ? [] : trackerHosts.map((host) => `*${host}/*`)),
      ...(Object.keys(request.headers).length > 0 ? [`${request.headersOrigin}/*`] : []),
      ...[...tab.cacheRevalidator.urlsToRevalidate].map((url) => url.replaceAll(/[*?\\]/g, '\\$&')),
    ];
    await tab.setInterceptPatterns([
      ...resourceTypes.map((resourceType) => ({ resourceType })),
      ...urlPatterns.map((urlPattern) => ({ urlPattern })),
    ]);
  }

  /** Pauses every request of the service worker in `session`, and blocks those that robots.txt disallows. */
  interceptServiceWorker(session: CdpSession): void {
    // The commands reject only if the worker has stopped or has canceled the request.
    session.on('Fetch.requestPaused', (event) => void this.#handleServiceWorkerRequest(session, event).catch(() => {}));
    session.send('Fetch.enable').catch(() => {});
  }

  async #handleServiceWorkerRequest(
    session: CdpSession,
    { requestId, request }: Pick<RequestPausedEvent, 'requestId' | 'request'>,
  ): Promise<unknown> {
    const { tab, checkNavigation, signal, finishRender } = this.#options;
    let refusal = await checkNavigation(new URL(request.url), signal);
    const forwardedRequest = tab.networkMonitor.findActiveRequest(
      ({ url, frameId }) => url === request.url && !!frameId,
    );
    // A page's own scripts and data are not subject to robots.txt, with or without a service worker.
    if (forwardedRequest && forwardedRequest.type !== 'Document') refusal = undefined;
    if (forwardedRequest?.isMainFrameNavigation) {
      refusal ??= await this.#options.request.acquireHostSlot?.(new URL(request.url), signal);
      if (refusal) finishRender(refusal);
    }
    return refusal
      ? session.send('Fetch.failRequest', { requestId, errorReason: 'BlockedByClient' })
      : session.send('Fetch.continueRequest', { requestId });
  }

  /** Starts the checks for a document from a service worker. Chromium never pauses such a request. */
  recordResponse(response: PageResponse): void {
    if (!response.fromServiceWorker || response.request.type !== 'Document') return;
    const check = this.#checkServiceWorkerDocument(response);
    // Prevents an unhandled rejection if the render ends before `waitForPendingChecks` is called.
    check.catch(() => {});
    this.#serviceWorkerChecks.push(check);
  }

  /** Resolves when the checks that `recordResponse` has started so far are complete. */
  async waitForPendingChecks(): Promise<void> {
    await Promise.all(this.#serviceWorkerChecks);
  }

  async #checkServiceWorkerDocument({ request, status, headers }: PageResponse): Promise<void> {
    const { tab, checkNavigation, signal, finishRender } = this.#options;
    const url = new URL(request.url);
    if (request.isMainFrameNavigation) {
      const result = (await this.#checkNavigationUrl(url)) ?? this.#checkDocumentResponse(url, status, headers);
      if (result) finishRender(result);
    } else if (url.origin === this.#currentUrl.origin && (await checkNavigation(url, signal))) {
      // Rejects only if the frame is already detached.
      await tab.removeFrame(request.frameId!).catch(() => {});
    }
  }

  async handlePausedRequest(event: RequestPausedEvent): Promise<unknown> {
    const { tab, loadVisualResources, checkNavigation, signal } = this.#options;
    const { requestId, resourceType } = event;
    const url = new URL(event.request.url + (event.request.urlFragment ?? ''));
    if (resourceType === 'Document' && event.frameId === tab.frameId) {
      const isResponseStage = event.responseStatusCode !== undefined || event.responseErrorReason !== undefined;
      return isResponseStage ? this.#handleMainFrameResponse(event, url) : this.#handleMainFrameRequest(event, url);
    }
    if (resourceType === 'Ping') return this.#blockRequest(event);
    if (!loadVisualResources) {
      if (resourceType === 'Image') return tab.cdp.send('Fetch.fulfillRequest', { requestId, ...blankImageResponse });
      if (resourceType === 'Font' || resourceType === 'Media' || isTracker(url, this.#currentUrl)) {
        return this.#blockRequest(event);
      }
    }
    if (resourceType === 'Document') {
      if (url.origin !== this.#currentUrl.origin) tab.isReusable = false;
      if (await checkNavigation(url, signal)) return this.#blockRequest(event);
    }
    return this.#continueRequest(event, url);
  }

  async #handleMainFrameRequest(event: RequestPausedEvent, url: URL): Promise<unknown> {
    const { tab, request } = this.#options;
    if (this.#navigationCount === 0) {
      this.#navigationCount++;
      this.#disableReuseIfSandboxed(request.document.headers);
      return tab.cdp.send('Fetch.fulfillRequest', {
        requestId: event.requestId,
        ...buildFulfillParams(request.document),
      });
    }
    const failure =
      (await this.#checkNavigationUrl(url)) ?? (await request.acquireHostSlot?.(url, this.#options.signal));
    return failure ? this.#blockAndFinishRender(event, failure) : this.#continueRequest(event, url, true);
  }

  async #handleMainFrameResponse(event: RequestPausedEvent, url: URL): Promise<unknown> {
    const { requestId, responseStatusCode: status, responseHeaders = [] } = event;
    if (status === undefined) {
      return this.#blockAndFinishRender(event, this.#createNetworkFailure(url, event.responseErrorReason));
    }
    const headers = Object.fromEntries(responseHeaders.map(({ name, value }) => [name.toLowerCase(), value]));
    const result = this.#checkDocumentResponse(url, status, headers);
    if (result) return this.#blockAndFinishRender(event, result);
    return this.#options.tab.cdp.send('Fetch.continueRequest', { requestId });
  }

  /** Counts a main frame navigation to `url`. Returns a failure if it exceeds `maxNavigations` or `checkNavigation` fails. */
  async #checkNavigationUrl(url: URL): Promise<Failed | undefined> {
    const { tab, checkNavigation, signal } = this.#options;
    if (url.origin !== this.#initialUrl.origin) tab.isReusable = false;
    this.#navigationCount++;
    if (this.#navigationCount <= maxNavigations) return checkNavigation(url, signal);
    return createFailure('fetch_failed', `The page redirected more than ${maxNavigations} times.`, { permanent: true });
  }

  /** Returns the render's result if this main frame response is an error or not HTML. Otherwise records the new document. */
  #checkDocumentResponse(url: URL, status: number, headers: Record<string, string>): RenderResult | undefined {
    const failure = classifyHttpStatus(status, headers);
    if (failure) return failure;
    const isRedirect = status >= 300 && status < 400 && 'location' in headers;
    // After status 204 or 205 the browser keeps its current document.
    if (isRedirect || status === 204 || status === 205) return undefined;
    const isHtml = /^\s*(text\/html|application\/xhtml\+xml)/i.test(headers['content-type'] ?? '');
    const isDownload = /^\s*attachment/i.test(headers['content-disposition'] ?? '');
    if (status !== 304 && (!isHtml || isDownload)) return { ok: true, follow: url.href };
    this.documentStatus = status === 304 ? 200 : status;
    this.#currentUrl = url;
    this.#disableReuseIfSandboxed(headers);
    return undefined;
  }

  /** A CSP `sandbox` directive gives the document an opaque origin, whose storage `Tab.clearState` cannot clear. */
  #disableReuseIfSandboxed(headers: Record<string, string>): void {
    if (/\bsandbox\b/i.test(headers['content-security-policy'] ?? '')) this.#options.tab.isReusable = false;
  }

  #createNetworkFailure(url: URL, errorReason: string | undefined): Failed {
    const blockReason = this.#options.getBlockReason(`${url.hostname}:${getHostAndPort(url).port}`);
    if (blockReason) return createFailure('invalid_url', `The page navigated to a blocked address: ${blockReason}`);
    return createFailure(
      'fetch_failed',
      `The page navigated to ${url.origin}, and the request failed (${errorReason}).`,
    );
  }

  #continueRequest(event: RequestPausedEvent, url: URL, interceptResponse = false): Promise<unknown> {
    const { tab, request } = this.#options;
    const { requestId, request: browserRequest } = event;
    const needsRevalidation =
      url.origin === this.#currentUrl.origin && tab.cacheRevalidator.urlsToRevalidate.has(browserRequest.url);
    const extraHeaders: Record<string, string> = {
      ...(needsRevalidation && { 'cache-control': 'max-age=0' }),
      ...(url.origin === request.headersOrigin && request.headers),
    };
    const browserHeaders = Object.entries(browserRequest.headers).filter(
      ([name]) => !(name.toLowerCase() in extraHeaders),
    );
    if (extraHeaders['cookie'] && browserRequest.headers['Cookie']) {
      extraHeaders['cookie'] = mergeCookieHeaders(extraHeaders['cookie'], browserRequest.headers['Cookie']);
    }
    const hasExtraHeaders = Object.keys(extraHeaders).length > 0;
    const headers = hasExtraHeaders
      ? toHeaderEntries({ ...Object.fromEntries(browserHeaders), ...extraHeaders })
      : undefined;
    return tab.cdp.send('Fetch.continueRequest', { requestId, headers, interceptResponse });
  }

  #blockRequest({ requestId, resourceType }: RequestPausedEvent): Promise<unknown> {
    // `Aborted` leaves the frame's document unchanged. Any other reason would load an error page.
    const errorReason = resourceType === 'Document' ? 'Aborted' : 'BlockedByClient';
    return this.#options.tab.cdp.send('Fetch.failRequest', { requestId, errorReason });
  }

  #blockAndFinishRender(event: RequestPausedEvent, result: RenderResult): Promise<unknown> {
    this.#options.finishRender(result);
    return this.#blockRequest(event);
  }
}
