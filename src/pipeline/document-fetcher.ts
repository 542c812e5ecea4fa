import type { Result } from '../core/failure.ts';
import type { FetchedDocument } from '../core/response.ts';
import type { HttpClient } from '../net/http/client.ts';
import { Navigation } from '../net/http/fetch.ts';
import type { RobotsPolicy } from '../net/robots/policy.ts';
import type { ChangeTracker } from './change-tracker.ts';
import type { HostLimiter } from './host-limiter.ts';
import type { HostBusy, Task } from './task.ts';

export interface DocumentFetcherDependencies {
  httpClient: HttpClient;
  robotsPolicy: RobotsPolicy;
  hostLimiter: HostLimiter;
}

/** Sends one task's requests. Before each request, redirects included, it checks robots.txt and acquires a host slot. */
export class DocumentFetcher<Busy extends HostBusy> {
  readonly #dependencies: DocumentFetcherDependencies;
  readonly #task: Task<Busy>;
  #requestCount = 0;
  /** The start host of the current navigation, if that navigation can be resumed from a redirect target. */
  #resumableHost: string | undefined;

  constructor(dependencies: DocumentFetcherDependencies, task: Task<Busy>) {
    this.#dependencies = dependencies;
    this.#task = task;
  }

  /** Starts a navigation to `url`. The task's first navigation starts at its `resumeUrl`, if it has one. */
  startNavigation(url: URL, headers: Record<string, string>): Navigation {
    const isFirst = this.#requestCount === 0;
    const resumeUrl = isFirst ? this.#task.requeueOptions?.resumeUrl : undefined;
    const startUrl = resumeUrl ? new URL(resumeUrl) : url;
    // Resuming loses the cookies and headers of earlier redirects, so a page with the caller's headers waits instead.
    const isResumable = isFirst && startUrl.host === url.host && Object.keys(headers).length === 0;
    this.#resumableHost = isResumable ? url.host : undefined;
    return new Navigation(this.#dependencies.httpClient, startUrl, startUrl.origin === url.origin ? headers : {});
  }

  /** Follows the HTTP redirects of `navigation` to a document. The task keeps the last host slot. */
  async fetchDocument(
    navigation: Navigation,
    tracker?: Pick<ChangeTracker, 'getConditionalHeaders'>,
  ): Promise<Result<{ document: FetchedDocument }> | Busy> {
    const { robotsPolicy, hostLimiter } = this.#dependencies;
    const { deadline, stageTimer } = this.#task;
    for (;;) {
      const { url } = navigation;
      stageTimer.startStage('robots');
      const rules = await robotsPolicy.checkUrl(url, deadline.signal);
      if (!rules.ok) return rules;

      stageTimer.startStage('host_slot');
      const requestIndex = this.#requestCount++;
      // A job's page is requeued before its first request, or once when it is redirected to another host.
      const requeueIfBusy =
        requestIndex === 0 || (this.#resumableHost !== undefined && url.host !== this.#resumableHost);
      const slot = await hostLimiter.acquireSlot(this.#task, url, {
        requestIndex,
        crawlDelayMs: rules.crawlDelayMs,
        requeueIfBusy,
      });
      if (!slot.ok) return slot;

      stageTimer.startStage('fetch');
      const conditionalHeaders = await tracker?.getConditionalHeaders(url);
      const response = await navigation.sendRequest({ signal: deadline.signal }, conditionalHeaders);
      if (!response.ok) return response;
      if (response.document) return { ok: true, document: response.document };
    }
  }
}
