import type { Result } from '../core/failure.ts';
import { listWarnings } from '../core/warning.ts';
import type { ReadContext } from '../pipeline/read-service.ts';
import type { SearchService } from '../providers/search-service.ts';
import { serializeNotes } from './job-serializer.ts';
import type { TruncatedPageCache } from './page-slices.ts';
import type { SearchArguments, SearchToolResult } from './schemas.ts';
import { buildPassageReadOptions } from './scrape.ts';

/** Below the 60 seconds after which MCP clients time out. */
const searchTimeoutMs = 50_000;

/** Implements `web_search`. */
export async function searchWeb(
  searchService: SearchService,
  truncatedPageCache: TruncatedPageCache,
  context: ReadContext,
  args: SearchArguments,
): Promise<Result<{ result: SearchToolResult; credits: number }>> {
  const { query, max_chars_per_page: maxChars } = args;
  const search = await searchService.searchWeb(context, {
    query,
    categories: ['web'],
    limit: args.max_results,
    timeRange: args.time_range,
    includeDomains: args.include_domains,
    timeoutMs: searchTimeoutMs,
    read: args.read_pages ? buildPassageReadOptions({ query, maxChars }) : undefined,
  });
  if (!search.ok) return search;

  const notes = [...search.warnings];
  const results: SearchToolResult['results'] = [];
  for (const { url, title, description, read } of search.results) {
    if (!read?.ok) {
      if (read) notes.push(`${url} failed (${read.failure.code}): ${read.failure.message}`);
      results.push({ url, title, description });
      continue;
    }
    const { finalUrl, content } = read.page;
    notes.push(...listWarnings(content).map(({ message }) => `${finalUrl} is incomplete: ${message}`));
    const fullPage = { url: finalUrl, title: content.title, markdown: content.markdown, passages: content.passages };
    const page = await truncatedPageCache.sliceAndCachePage({ caller: context.caller, url }, fullPage, 0, maxChars);
    results.push({ url, title, description, page });
  }
  return { ok: true, result: { results, ...serializeNotes(notes) }, credits: search.credits };
}
