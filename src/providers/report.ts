import { unescape } from 'node:querystring';
import type { Failure } from '../core/failure.ts';
import { createPatternMatcher } from '../jobs/frontier/patterns.ts';
import type { ProviderCrawlParams, ProviderDocument } from './firecrawl-client.ts';

/** The result of a provider crawl that has ended. It is stored as JSON. */
export interface ProviderReport {
  pages: { url: string; title: string | null; markdown: string }[];
  notes: string[];
  failure?: Failure;
}

/** Filters `documents` by the path patterns and the page limit in `params`, and adds a note for each kind of omission. */
export function buildProviderReport(params: ProviderCrawlParams, documents: ProviderDocument[]): ProviderReport {
  const isIncluded = createPatternMatcher(params.include);
  const isExcluded = createPatternMatcher(params.exclude);
  const pages: ProviderReport['pages'] = [];
  const notes = new Set<string>();
  for (const { markdown, warning, metadata } of documents) {
    const { url = metadata.sourceURL ?? params.url, title = null, error, statusCode = 200 } = metadata;
    const path = URL.parse(url)?.pathname ?? url;
    const pathVariants = [path, unescape(path)];
    if (params.include.length > 0 && !isIncluded(pathVariants)) {
      notes.add('include_paths: the provider returned pages that match no pattern. They are omitted.');
    } else if (isExcluded(pathVariants)) {
      notes.add('exclude_paths: the provider returned pages that match a pattern. They are omitted.');
    } else if (statusCode >= 400 || !markdown) {
      const defaultCause = statusCode >= 400 ? `the site returned HTTP ${statusCode}.` : 'it has no content.';
      notes.add(`${url} failed: ${error ?? defaultCause}`);
    } else if (pages.length === params.maxPages) {
      notes.add(`max_pages: the provider returned more than ${params.maxPages} pages. The rest are omitted.`);
    } else {
      pages.push({ url, title, markdown });
      if (warning) notes.add(`${url}: ${warning}`);
    }
  }
  return { pages, notes: [...notes] };
}
