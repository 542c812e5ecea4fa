import { createFailure, type Result } from '../core/failure.ts';
import type { JobService } from '../jobs/job-service.ts';
import { hasEnded, countTotalPages } from '../jobs/results.ts';
import type { JobSpec } from '../jobs/spec.ts';
import type { ProviderCrawl, ProviderCrawlService } from '../providers/crawl-service.ts';
import type { Caller } from '../store/accounts.ts';
import type { Job } from '../store/jobs.ts';
import { TopicWaiter, topics } from '../store/pub-sub.ts';
import type { Store } from '../store/store.ts';
import {
  type MapResponseOptions,
  type PageSerializer,
  readCrawlOutput,
  readMapOutput,
  serializeNotes,
  serializeToolJob,
  type ToolResponseOptions,
} from './job-serializer.ts';
import type { TruncatedPageCache } from './page-slices.ts';
import type { ToolJob, ToolJobResult } from './schemas.ts';

export interface WaitOptions {
  /** Stops the wait without cancelling the job. If it is already aborted, the job's current state is returned. */
  signal: AbortSignal;
  onProgress?: (pageCount: number, totalPageCount: number) => void;
}

/** The state of a local job or a provider crawl at the time of a lookup. */
type JobSnapshot = { job: Job; spec: JobSpec } | { crawl: ProviderCrawl };

const initialPollIntervalMs = 100;
const pollBackoffFactor = 1.5;

/** Finds, waits for and cancels the jobs of `web_crawl` and `web_map`, both local and at a provider. */
export class ToolJobService {
  readonly #store: Store;
  readonly #jobService: JobService;
  readonly #providerCrawls: ProviderCrawlService;
  readonly #truncatedPageCache: TruncatedPageCache;

  constructor(
    store: Store,
    jobService: JobService,
    providerCrawls: ProviderCrawlService,
    truncatedPageCache: TruncatedPageCache,
  ) {
    this.#store = store;
    this.#jobService = jobService;
    this.#providerCrawls = providerCrawls;
    this.#truncatedPageCache = truncatedPageCache;
  }

  /** Returns the job when it ends or when `signal` aborts. */
  async waitForJob(caller: Caller, id: string, { signal, onProgress }: WaitOptions): Promise<ToolJobResult> {
    using waiter = new TopicWaiter(this.#store.pubSub, topics.job(id));
    // A local job publishes its updates to the topic. A provider must be polled, with exponential backoff.
    for (let pollIntervalMs = initialPollIntervalMs; ; pollIntervalMs *= pollBackoffFactor) {
      const snapshot = await this.#findJob(caller, id);
      if (!snapshot.ok) return snapshot;
      if ('crawl' in snapshot) {
        const crawl = await this.#providerCrawls.refreshCrawl(snapshot.crawl);
        if (crawl.status) onProgress?.(crawl.status.completed, crawl.status.total);
        if (hasEnded(crawl.job) || signal.aborted) return this.#serializeSnapshot(caller, id, { crawl });
      } else {
        const { job } = snapshot;
        onProgress?.(job.completed + job.failed, countTotalPages(job));
        if (hasEnded(job) || signal.aborted) return this.#serializeSnapshot(caller, id, snapshot);
      }
      await waiter.waitForNotification(signal, pollIntervalMs);
    }
  }

  async cancelJob(caller: Caller, id: string): Promise<ToolJobResult> {
    const snapshot = await this.#findJob(caller, id);
    if (!snapshot.ok) return snapshot;
    const result =
      'crawl' in snapshot
        ? await this.#providerCrawls.cancelCrawl(snapshot.crawl)
        : await this.#jobService.cancelJob(caller, id);
    if (!result.ok) return result;
    return this.#serializeSnapshot(caller, id, result);
  }

  async #findJob(caller: Caller, id: string): Promise<Result<JobSnapshot>> {
    if (!/^gen-[\dA-Z]{26}$/.test(id)) {
      return createFailure(
        'not_found',
        `There is no tool job ${JSON.stringify(id.slice(0, 100))}: id must be "gen-" and a ULID.`,
      );
    }
    const localResult = await this.#jobService.findJob(caller, id);
    if (localResult.ok) return localResult;
    const crawl = await this.#providerCrawls.findCrawl(caller, id);
    return crawl ? { ok: true, crawl } : localResult;
  }

  async #serializeSnapshot(caller: Caller, id: string, snapshot: JobSnapshot): Promise<ToolJobResult> {
    const responseOptions = 'crawl' in snapshot ? snapshot.crawl.spec.presentation : snapshot.spec.responseOptions;
    const serializePage: PageSerializer = (requestUrl, page) => {
      const { maxChars } = responseOptions as ToolResponseOptions;
      return this.#truncatedPageCache.sliceAndCachePage({ caller, url: requestUrl }, page, 0, maxChars);
    };
    if ('crawl' in snapshot) {
      return { ok: true, job: await this.#serializeProviderCrawl(id, snapshot.crawl, serializePage) };
    }

    const { job, spec } = snapshot;
    const tool = spec.kind === 'map' ? 'web_map' : 'web_crawl';
    if (!hasEnded(job) || !('url' in spec)) return { ok: true, job: serializeToolJob(id, tool, job) };
    const output =
      tool === 'web_map'
        ? await readMapOutput(this.#store, job, spec.url, responseOptions as MapResponseOptions | undefined)
        : await readCrawlOutput(this.#store, job, spec.url, serializePage);
    return { ok: true, job: serializeToolJob(id, tool, job, output) };
  }

  async #serializeProviderCrawl(id: string, crawl: ProviderCrawl, serializePage: PageSerializer): Promise<ToolJob> {
    const { job, spec } = crawl;
    if (!hasEnded(job)) return serializeToolJob(id, 'web_crawl', job, undefined, spec.provider);
    const report = await this.#providerCrawls.getReport(crawl);
    const pages = await Array.fromAsync(report.pages, (page) => serializePage(page.url, page));
    const result = { url: spec.order.url, pages, ...serializeNotes([...spec.notes, ...report.notes]) };
    return serializeToolJob(id, 'web_crawl', job, { result, failure: report.failure }, spec.provider);
  }
}
