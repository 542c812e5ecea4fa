import type { Logger } from '../core/log.ts';
import { computeShortHash, compressJson, decompressJson } from '../core/serialization.ts';
import { sliceMarkdown } from '../extract/chunks/slice.ts';
import { normalizeUrl } from '../pipeline/url-key.ts';
import { parseRequestUrl } from '../net/url.ts';
import type { Caller } from '../store/accounts.ts';
import type { CacheStore } from '../store/blobs.ts';
import { logUnexpectedError } from '../store/outage.ts';
import type { ToolPage } from './schemas.ts';

/** A page before truncation. Stored as JSON in the cache. */
export interface FullPage {
  url: string;
  title: string | null;
  markdown: string;
  /** Returned in place of a slice. Never cached. */
  passages?: string;
}

/** Identifies one extraction of a page. `variant` distinguishes non-default extraction options. */
export interface PageKey {
  caller: Caller;
  url: string;
  variant?: string;
}

const cacheTtlMs = 3_600_000;

/** Returns about `maxChars` characters of the page from `offset`, ending at a Markdown boundary. */
export function slicePage({ url, title, markdown, passages }: FullPage, offset: number, maxChars: number): ToolPage {
  if (passages !== undefined)
    return {
      url,
      title,
      content: passages,
      truncated: true,
      passages: true,
      next_offset: 0,
      total_chars: markdown.length,
    };
  const { content, nextOffset } = sliceMarkdown(markdown, offset, maxChars);
  if (nextOffset === undefined) return { url, title, content, truncated: false };
  return { url, title, content, truncated: true, next_offset: nextOffset, total_chars: markdown.length };
}

/**
 * Caches the full text of each truncated page per account, so that `next_offset` refers to the same text in a later call.
 *
 * The page cache cannot do this: it lacks the pages of `web_crawl`, is keyed by the request URL only, is written after
 * the response, is overwritten by any later read with the same options, and charges for a hit.
 */
export class TruncatedPageCache {
  readonly #cache: CacheStore;
  readonly #log: Logger;

  constructor(cache: CacheStore, log: Logger) {
    this.#cache = cache;
    this.#log = log;
  }

  /** Returns a slice of `page`. If it is truncated, caches the full page under `pageKey` and under `page.url`. */
  async sliceAndCachePage(pageKey: PageKey, page: FullPage, offset: number, maxChars: number): Promise<ToolPage> {
    const slice = slicePage(page, offset, maxChars);
    if (!slice.truncated && offset === 0) return slice;
    const requestKey = computeCacheKey(pageKey);
    if (!requestKey) return slice;
    const bytes = compressJson(JSON.stringify({ ...page, passages: undefined }));
    for (const key of new Set([requestKey, computeCacheKey({ ...pageKey, url: page.url })])) {
      // Ignore a failed write: the page has been charged, so it must be returned.
      if (key) await this.#cache.putEntry(key, bytes).catch(logUnexpectedError(this.#log));
    }
    return slice;
  }

  async getPage(pageKey: PageKey): Promise<FullPage | undefined> {
    const key = computeCacheKey(pageKey);
    if (!key) return undefined;
    const bytes = await this.#cache.getEntry(key, cacheTtlMs);
    return bytes ? decompressJson<FullPage>(bytes) : undefined;
  }
}

/** Returns undefined if `url` is invalid or has credentials. Such a page is never cached. */
function computeCacheKey({ caller, url, variant }: PageKey): string | undefined {
  const target = parseRequestUrl(url);
  if (!target.ok || target.url.username || target.url.password) return undefined;
  return computeShortHash(JSON.stringify(['cut', caller.account, normalizeUrl(target.url)]) + (variant ?? ''));
}
