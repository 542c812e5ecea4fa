import { ulid } from 'ulid';
import { createFailure, type Result } from '../core/failure.ts';
import type { Keyring } from '../core/keyring.ts';
import type { Logger } from '../core/log.ts';
import { defaultReadOptions } from '../core/options.ts';
import type { JobService } from '../jobs/job-service.ts';
import { defaultSiteRules, maxJobPages, type SiteRules } from '../jobs/spec.ts';
import type { HttpClient } from '../net/http/client.ts';
import type { LlmService } from '../pipeline/llm/llm-service.ts';
import type { ReadService } from '../pipeline/read-service.ts';
import { ProviderCrawlService } from '../providers/crawl-service.ts';
import type { SearchService } from '../providers/search-service.ts';
import type { Caller } from '../store/accounts.ts';
import type { Store } from '../store/store.ts';
import {
  type MapResponseOptions,
  serializeNotes,
  serializeToolJob,
  type ToolResponseOptions,
} from './job-serializer.ts';
import { TruncatedPageCache } from './page-slices.ts';
import type {
  CrawlArguments,
  MapArguments,
  ScrapeArguments,
  SearchArguments,
  ToolJob,
  ToolJobResult,
  ToolResult,
} from './schemas.ts';
import { buildPassageReadOptions, scrapePage } from './scrape.ts';
import { searchWeb } from './search.ts';
import { ToolJobService } from './tool-jobs.ts';

export interface ToolServiceDependencies {
  store: Store;
  readService: ReadService;
  jobService: JobService;
  searchService: SearchService;
  llmService: LlmService;
  keyring: Keyring;
  log: Logger;
  /** Sends requests to the account's provider, through the address guard. */
  client: HttpClient;
  /** The largest `max_pages` that `web_crawl` accepts without a provider key (`LEAFMILL_HOUSE_MAX_PAGES`). */
  maxLocalCrawlPages?: number;
}

/**
 * A crawl with `instructions` gets one concurrency slot per this many of its `max_pages`. Best-first search needs the
 * links of a page before it selects the next one, so it must have few pages in flight.
 */
const pagesPerBestFirstSlot = 10;

const createJobId = (): string => `gen-${ulid()}`;

function buildSiteRules({ include_paths, exclude_paths }: CrawlArguments | MapArguments): SiteRules {
  return { ...defaultSiteRules, include: include_paths, exclude: exclude_paths };
}

/** Implements `web_crawl`, `web_map`, `web_scrape` and `web_search`, independently of the transport (HTTP or MCP). */
export class ToolService {
  readonly providerCrawls: ProviderCrawlService;
  readonly jobs: ToolJobService;
  readonly isSearchEnabled: boolean;
  readonly isLlmEnabled: boolean;
  readonly #searchService: SearchService;
  readonly #readService: ReadService;
  readonly #jobService: JobService;
  readonly #maxLocalCrawlPages: number;
  readonly #truncatedPageCache: TruncatedPageCache;

  constructor(dependencies: ToolServiceDependencies) {
    const { store, log } = dependencies;
    this.isSearchEnabled = dependencies.searchService.isEnabled;
    this.isLlmEnabled = dependencies.llmService.isEnabled;
    this.#searchService = dependencies.searchService;
    this.#readService = dependencies.readService;
    this.#jobService = dependencies.jobService;
    this.#maxLocalCrawlPages = dependencies.maxLocalCrawlPages ?? Infinity;
    this.#truncatedPageCache = new TruncatedPageCache(store.cache, log);
    this.providerCrawls = new ProviderCrawlService(dependencies);
    this.jobs = new ToolJobService(store, this.#jobService, this.providerCrawls, this.#truncatedPageCache);
  }

  /** Starts the crawl at the account's provider if it has stored one, and as a local job otherwise. */
  async startCrawl(caller: Caller, args: CrawlArguments): Promise<Result<{ id: string }>> {
    const { url, instructions, max_pages: maxPages } = args;
    const id = createJobId();
    const rules = buildSiteRules(args);
    const responseOptions: ToolResponseOptions = { maxChars: args.max_chars_per_page };
    const provider = await this.providerCrawls.getProvider(caller);
    if (provider) {
      const result = await this.providerCrawls.startCrawl(caller, id, provider, {
        order: { url, maxPages, include: rules.include, exclude: rules.exclude },
        notes: instructions ? ['instructions: not used. The provider reads pages in its own order.'] : [],
        presentation: responseOptions,
      });
      return result.ok ? { ok: true, id } : result;
    }
    if (maxPages > this.#maxLocalCrawlPages) {
      return createFailure(
        'invalid_parameter',
        `max_pages is ${maxPages}, but must be at most ${this.#maxLocalCrawlPages} (LEAFMILL_HOUSE_MAX_PAGES) ` +
          'unless the account stores a provider key at /v1/tools/provider.',
      );
    }
    return this.#jobService.createJob(caller, {
      id,
      plan: { kind: 'crawl', url, rules, maxPages },
      options: instructions ? buildPassageReadOptions({ maxChars: args.max_chars_per_page }) : defaultReadOptions,
      concurrency: instructions ? Math.ceil(maxPages / pagesPerBestFirstSlot) : undefined,
      responseOptions,
      secrets: { instructions },
    });
  }

  startMap(caller: Caller, args: MapArguments): Promise<Result<{ id: string }>> {
    const { search, max_urls: maxUrls } = args;
    const responseOptions: MapResponseOptions | undefined = search ? { search, maxUrls } : undefined;
    return this.#jobService.createJob(caller, {
      id: createJobId(),
      plan: { kind: 'map', url: args.url, rules: buildSiteRules(args), maxUrls: search ? maxJobPages : maxUrls },
      options: defaultReadOptions,
      responseOptions,
    });
  }

  /** Reads one page and returns it as a completed job. */
  async scrapePage(caller: Caller, args: ScrapeArguments, signal: AbortSignal): Promise<ToolJobResult> {
    const createdAt = Date.now();
    const result = await scrapePage(
      this.#readService,
      this.#truncatedPageCache,
      { caller, signal, waitForSlot: true },
      args,
    );
    if (!result.ok) return result;
    return createCompletedJob('web_scrape', createdAt, result.credits, {
      ...result.page,
      ...serializeNotes(result.notes),
    });
  }

  /** Searches the web and returns the results as a completed job. */
  async searchWeb(caller: Caller, args: SearchArguments, signal: AbortSignal): Promise<ToolJobResult> {
    const createdAt = Date.now();
    const context = { caller, signal, waitForSlot: true };
    const search = await searchWeb(this.#searchService, this.#truncatedPageCache, context, args);
    return search.ok ? createCompletedJob('web_search', createdAt, search.credits, search.result) : search;
  }
}

function createCompletedJob(
  tool: ToolJob['tool'],
  createdAt: number,
  credits: number,
  result: ToolResult,
): ToolJobResult {
  const summary = { status: 'completed', credits, createdAt, endedAt: Date.now() } as const;
  return { ok: true, job: serializeToolJob(createJobId(), tool, summary, { result }) };
}
