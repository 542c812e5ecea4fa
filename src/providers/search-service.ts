import pLimit from 'p-limit';
import { createFailure, createTimeoutFailure, type Result } from '../core/failure.ts';
import type { Metrics } from '../core/metrics.ts';
import type { ReadOptions } from '../core/options.ts';
import type { ReadResult } from '../core/page.ts';
import type { LlmService } from '../pipeline/llm/llm-service.ts';
import { prices } from '../pipeline/pricing.ts';
import type { ReadContext, ReadService } from '../pipeline/read-service.ts';
import type { SearchCategory, SearchHit, SearchQuery, SearxngClient } from './searxng-client.ts';

export interface SearchServiceDependencies {
  /** Absent if the operator has configured none. */
  searchClient?: SearxngClient;
  readService: ReadService;
  llmService: LlmService;
  metrics?: Metrics;
}

export interface SearchOptions extends SearchQuery {
  categories: SearchCategory[];
  /** The timeout of the search together with its reads. */
  timeoutMs: number;
  /** If present, the page of each web and news hit is read with these options. */
  read?: ReadOptions;
}

export interface SearchResult extends SearchHit {
  read?: ReadResult;
}

export interface SearchOutput {
  results: SearchResult[];
  warnings: string[];
  /** The price of the search and of the pages that were read. */
  credits: number;
}

const readConcurrency = 8;
/** One response has all pages, so no read starts once they have this many characters of JSON. */
const maxTotalChars = 10_000_000;

/** Searches the web through the operator's SearXNG, and reads the results as ordinary pages. */
export class SearchService {
  readonly #dependencies: SearchServiceDependencies;

  constructor(dependencies: SearchServiceDependencies) {
    this.#dependencies = dependencies;
  }

  get isEnabled(): boolean {
    return this.#dependencies.searchClient !== undefined;
  }

  /** The search and each page are charged separately. A page that fails is free, and its result has the failure. */
  async searchWeb(context: ReadContext, options: SearchOptions): Promise<Result<SearchOutput>> {
    const { searchClient, readService, llmService, metrics } = this.#dependencies;
    const { read: readOptions, timeoutMs } = options;
    if (!searchClient)
      return createFailure('invalid_parameter', 'Search is disabled: the operator has not set LEAFMILL_SEARXNG_URL.');
    if (readOptions) {
      const { headers, browser } = readOptions;
      if (Object.keys(headers).some((name) => name !== 'accept-language') || browser.actions?.length) {
        const message = 'A search takes no headers or actions, since they would be sent to the site of every result.';
        return createFailure('invalid_parameter', message);
      }
      const preparation = await llmService.prepareOptions(context.caller.account, readOptions);
      if (!preparation.ok) return preparation;
    }

    const timeoutSignal = AbortSignal.timeout(Math.ceil(timeoutMs));
    const search = await readService.runChargedTask(
      context,
      { reservedCredits: prices.search, timeoutMs },
      ({ deadline }) => findAllHits(searchClient, options, deadline.signal),
    );
    if (!context.signal.aborted) metrics?.recordSearch(search);
    if (!search.ok) return search;

    const signal = AbortSignal.any([context.signal, timeoutSignal]);
    const readContext = { caller: context.caller, signal, waitForSlot: true };
    const results: SearchResult[] = readOptions
      ? await readHits(readService, readContext, search.hits, readOptions)
      : search.hits;
    const credits = results.reduce((sum, { read }) => sum + (read?.ok ? read.credits : 0), search.credits);
    return { ok: true, results, warnings: search.warnings, credits };
  }
}

async function findAllHits(
  searchClient: SearxngClient,
  options: SearchOptions,
  signal: AbortSignal,
): Promise<Result<{ hits: SearchHit[]; warnings: string[]; credits: number }>> {
  const hits: SearchHit[] = [];
  const warnings: string[] = [];
  for (const category of new Set(options.categories)) {
    const result = await searchClient.findHits(options, category, signal);
    if (!result.ok) return result;
    hits.push(...result.hits);
    if (result.warning) warnings.push(result.warning);
  }
  return { ok: true, hits, warnings, credits: prices.search };
}

function readHits(
  readService: ReadService,
  context: ReadContext,
  hits: SearchHit[],
  options: ReadOptions,
): Promise<SearchResult[]> {
  let totalChars = 0;
  return pLimit(readConcurrency).map(hits, async (hit): Promise<SearchResult> => {
    if (hit.category === 'images') return hit;
    if (context.signal.aborted) return { ...hit, read: createTimeoutFailure('reading the earlier results') };
    if (totalChars > maxTotalChars) {
      const message = `The pages of the earlier results exceed ${maxTotalChars} characters. Read this URL separately.`;
      return { ...hit, read: createFailure('unsupported_content', message) };
    }
    const read = await readService.readPage(context, hit.url, options);
    if (read.ok) totalChars += JSON.stringify(read.page).length;
    return { ...hit, read };
  });
}
