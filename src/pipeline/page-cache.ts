import type { Logger } from '../core/log.ts';
import { hasCredentialsOrActions, type ReadOptions } from '../core/options.ts';
import type { Page } from '../core/page.ts';
import { compressJson, computeShortHash, decompressJson } from '../core/serialization.ts';
import type { CacheStore } from '../store/blobs.ts';
import { logUnexpectedError } from '../store/outage.ts';

export const cacheTtlMs = 2 * 86_400_000;

/** Caches pages per account, URL and options. Reads with credentials, actions or a screenshot bypass it. */
export class PageCache {
  readonly #cache: CacheStore;
  readonly #log: Logger;

  constructor(cache: CacheStore, log: Logger) {
    this.#cache = cache;
    this.#log = log;
  }

  /** Returns a page that is at most `options.maxAgeMs` old. */
  async getPage(account: string, url: URL, options: ReadOptions): Promise<Page | undefined> {
    if (options.maxAgeMs <= 0 || !isCacheable(url, options)) return undefined;
    const bytes = await this.#cache.getEntry(computeCacheKey(account, url, options), options.maxAgeMs);
    return bytes && decompressJson<Page>(bytes);
  }

  /** Stores `page` in a later turn of the event loop, so that compression does not delay the response. */
  storePage(account: string, url: URL, options: ReadOptions, page: Page): void {
    if (!options.storeInCache || !isCacheable(url, options)) return;
    const cachedPage: Page = { ...page, cachedAt: Date.now() };
    setTimeout(() => {
      const bytes = compressJson(JSON.stringify(cachedPage));
      this.#cache.putEntry(computeCacheKey(account, url, options), bytes).catch(logUnexpectedError(this.#log));
    });
  }
}

function isCacheable(url: URL, { headers, browser }: ReadOptions): boolean {
  return !url.username && !url.password && !hasCredentialsOrActions(headers, browser) && !browser.screenshot;
}

function computeCacheKey(account: string, url: URL, { render, extract, browser }: ReadOptions): string {
  return computeShortHash(JSON.stringify([account, url, render, extract, browser]));
}
