import * as z from 'zod';
import { createFailure, type Result } from '../core/failure.ts';
import type { OperatorApi } from './operator-api.ts';

export const searchCategories = ['web', 'news', 'images'] as const;
export const timeRanges = ['day', 'week', 'month', 'year'] as const;

export type SearchCategory = (typeof searchCategories)[number];

export interface SearchQuery {
  query: string;
  /** The maximum number of results per category. */
  limit: number;
  language?: string;
  timeRange?: (typeof timeRanges)[number];
  /** Hosts, each with its subdomains. If there are any, a result must be on one. */
  includeDomains?: string[];
  excludeDomains?: string[];
}

export interface SearchHit {
  category: SearchCategory;
  /** The rank within the category, from 1. */
  position: number;
  url: string;
  title: string;
  description: string;
  published?: string;
  imageUrl?: string;
}

/** SearXNG has no page size parameter, and each page queries every engine again. */
const maxPageCount = 10;
const maxUrlLength = 10_000;

const optionalTextSchema = z.string().optional().catch(undefined);
const responseSchema = z.object({
  results: z.array(
    z.object({
      url: optionalTextSchema,
      title: optionalTextSchema,
      content: optionalTextSchema,
      publishedDate: optionalTextSchema,
      img_src: optionalTextSchema,
    }),
  ),
  /** Pairs of an engine's name and its error. */
  unresponsive_engines: z.array(z.unknown()).default([]),
});

/** A client of SearXNG's search API. */
export class SearxngClient {
  readonly #api: OperatorApi;

  constructor(api: OperatorApi) {
    this.#api = api;
  }

  /**
   * Requests result pages until there are `search.limit` hits or a page has no new URL. If a later page fails, returns
   * the earlier hits with a warning.
   */
  async findHits(
    search: SearchQuery,
    category: SearchCategory,
    signal: AbortSignal,
  ): Promise<Result<{ hits: SearchHit[]; warning?: string }>> {
    const hits: SearchHit[] = [];
    const seenKeys = new Set<string>();
    for (let pageNumber = 1; pageNumber <= maxPageCount && hits.length < search.limit; pageNumber++) {
      const response = await this.#fetchPage(search, category, pageNumber, signal);
      if (!response.ok) {
        if (hits.length === 0) return response;
        return { ok: true, hits, warning: `Result page ${pageNumber} is missing: ${response.failure.message}` };
      }
      const previousKeyCount = seenKeys.size;
      for (const { url = '', title = '', content = '', publishedDate, img_src: imageSource } of response.results) {
        const imageUrl = parseHttpUrl(imageSource ?? '', 'https://invalid')?.href;
        const key = category === 'images' ? `${url} ${imageUrl}` : url;
        if (seenKeys.has(key)) continue;
        seenKeys.add(key);
        const pageUrl = parseHttpUrl(url);
        if (!pageUrl || !isInDomains(pageUrl, search) || hits.length === search.limit) continue;
        const position = hits.length + 1;
        hits.push({ category, position, url, title, description: content, published: publishedDate, imageUrl });
      }
      if (seenKeys.size === previousKeyCount) break;
    }
    return { ok: true, hits };
  }

  async #fetchPage(
    search: SearchQuery,
    category: SearchCategory,
    pageNumber: number,
    signal: AbortSignal,
  ): Promise<Result<Pick<z.output<typeof responseSchema>, 'results'>>> {
    const form = new URLSearchParams({
      q: buildQueryText(search),
      format: 'json',
      categories: category === 'web' ? 'general' : category,
      pageno: String(pageNumber),
      ...(search.language && { language: search.language }),
      ...(search.timeRange && { time_range: search.timeRange }),
    });
    const response = await this.#api.postRequest('/search', {
      headers: { 'Content-Type': 'application/x-www-form-urlencoded', Accept: 'application/json' },
      body: form.toString(),
      signal,
      explainError: (status) => (status === 403 ? "Add json to search.formats in SearXNG's settings.yml." : undefined),
    });
    if (!response.ok) return response;
    const page = responseSchema.safeParse(response.json).data;
    if (!page) {
      const message = 'The response of the server at LEAFMILL_SEARXNG_URL is not a SearXNG result page.';
      return createFailure('search_failed', message, { permanent: true });
    }
    // SearXNG returns status 200 even if every engine failed.
    const failedCount = page.unresponsive_engines.length;
    if (pageNumber === 1 && page.results.length === 0 && failedCount > 0)
      return createFailure('search_failed', `SearXNG found no result, and ${failedCount} of its engines failed.`);
    return { ok: true, results: page.results };
  }
}

/**
 * Quotes the words that SearXNG would interpret as commands: `!engine`, `!!redirect`, `:language` and `<timeout`. Adds
 * `site:` operators, which not every engine supports, so `isInDomains` filters the results too.
 */
function buildQueryText({ query, includeDomains = [], excludeDomains = [] }: SearchQuery): string {
  return [
    query.replace(/(?<![^\s\p{Cc}])[!:<][^\s\p{Cc}]+/gu, '"$&"'),
    includeDomains.map((domain) => `site:${domain}`).join(' OR '),
    ...excludeDomains.map((domain) => `-site:${domain}`),
  ]
    .filter(Boolean)
    .join(' ');
}

/** Returns undefined unless `text` is an http(s) URL without credentials. `base` resolves only a `//host` URL. */
function parseHttpUrl(text: string, base?: string): URL | undefined {
  const url = text.length <= maxUrlLength ? URL.parse(text, text.startsWith('//') ? base : undefined) : null;
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}

function isInDomains({ hostname }: URL, { includeDomains = [], excludeDomains = [] }: SearchQuery): boolean {
  const isMatch = (domain: string): boolean => `.${hostname}`.endsWith(`.${domain}`);
  return (includeDomains.length === 0 || includeDomains.some(isMatch)) && !excludeDomains.some(isMatch);
}
