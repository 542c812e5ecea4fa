import { createTimeoutFailure, type Result } from '../core/failure.ts';
import type { DerivedOptions } from '../core/options.ts';
import type { Page } from '../core/page.ts';

/**
 * Adds the outputs that derive from a page's Markdown alone: chunks, passages and tables. It runs after the page cache,
 * so one cached page serves any query. Each implementation is loaded on first use.
 */
export async function enrichPage(
  page: Page,
  options: DerivedOptions | undefined,
  signal: AbortSignal,
): Promise<Result<{ page: Page }>> {
  if (!options) return { ok: true, page };
  const { finalUrl } = page;
  const content = { ...page.content };
  try {
    if (options.chunkTokens) {
      const { createChunks } = await import('../extract/chunks/chunks.ts');
      content.chunks = await createChunks(content, finalUrl, options.chunkTokens, signal);
    }
    const { query, maxChars } = options.passages ?? {};
    if (query && maxChars && (content.markdown.length > maxChars || options.passages?.alwaysSelect)) {
      const { selectPassages } = await import('../extract/relevance/passages.ts');
      content.passages = await selectPassages(content, finalUrl, query, maxChars, signal);
    }
    if (options.tables) {
      const { extractTables } = await import('../extract/structured/tables.ts');
      content.tables = await extractTables(content.markdown, signal);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    return createTimeoutFailure("computing the page's chunks, passages or tables");
  }
  return { ok: true, page: { ...page, content } };
}
