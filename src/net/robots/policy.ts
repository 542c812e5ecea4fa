import { LRUCache } from 'lru-cache';
import { createFailure, createTimeoutFailure, type Result } from '../../core/failure.ts';
import { raceWithSignal } from '../abort.ts';
import type { HttpClient } from '../http/client.ts';
import { Navigation } from '../http/fetch.ts';
import { productToken } from '../user-agent.ts';
import { maxRobotsBytes, parseRobotsFile, type RobotsFile } from './file.ts';
import { matchRobotsRules } from './rules.ts';

type LoadResult = Result<{ file: RobotsFile }>;

const fetchTimeoutMs = 20_000;
const cacheTtlMs = 3_600_000;
/** For a temporary refusal (401, 403, 408, 429), since the site may have rules. */
const refusalTtlMs = 60_000;
/** Long enough that queued pages share one failed request, and shorter than any retry delay. */
const failureTtlMs = 250;
const emptyRobotsFile: RobotsFile = { access: [], aiInput: [], crawlDelayMs: 0, sitemaps: [] };

/** Fetches and caches each origin's robots.txt (RFC 9309), and checks URLs against it. */
export class RobotsPolicy {
  readonly #client: HttpClient;
  readonly #pendingLoads = new Map<string, Promise<LoadResult>>();
  /** Sizes are estimated bytes of memory. */
  readonly #cache = new LRUCache<string, LoadResult>({ maxSize: 64_000_000 });

  constructor(client: HttpClient) {
    this.#client = client;
  }

  async checkUrl(url: URL, signal: AbortSignal): Promise<Result<{ crawlDelayMs: number; sitemaps: string[] }>> {
    if (url.pathname === '/robots.txt' && !url.search) return { ok: true, crawlDelayMs: 0, sitemaps: [] };
    const result = this.#cache.get(url.origin) ?? (await this.#waitForLoad(url.origin, signal));
    if (!result.ok) return result;
    const { access, aiInput, crawlDelayMs, sitemaps } = result.file;
    const robotsUrl = `${url.origin}/robots.txt`;
    const accessMatch = matchRobotsRules(access, url);
    const aiInputMatch = matchRobotsRules(aiInput, url);
    if (accessMatch === 'disallowed') {
      return createFailure('blocked_by_robots', `${robotsUrl} disallows this page for ${productToken}.`);
    }
    if (aiInputMatch === 'disallowed') {
      return createFailure('blocked_by_site_policy', `${robotsUrl} has Content-Signal: ai-input=no for this page.`);
    }
    if (accessMatch === 'too_complex' || aiInputMatch === 'too_complex') {
      const message = `${robotsUrl} has too many wildcard rules to check against a URL of ${url.href.length} characters.`;
      return createFailure('blocked_by_robots', message);
    }
    return { ok: true, crawlDelayMs, sitemaps };
  }

  /** Concurrent callers share one fetch. It has its own timeout, and `signal` ends only this caller's wait. */
  async #waitForLoad(origin: string, signal: AbortSignal): Promise<LoadResult> {
    try {
      signal.throwIfAborted();
      const pendingLoad = this.#pendingLoads.getOrInsertComputed(origin, () =>
        this.#loadFile(origin).finally(() => this.#pendingLoads.delete(origin)),
      );
      return await raceWithSignal(pendingLoad, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
      return createTimeoutFailure(`fetching ${origin}/robots.txt`);
    }
  }

  async #loadFile(origin: string): Promise<LoadResult> {
    const url = new URL('/robots.txt', origin);
    const response = await this.#fetchBody(url);
    if (response.ok) {
      const file = parseRobotsFile(response.body, url);
      const entryCount = file.access.length + file.aiInput.length + file.sitemaps.length;
      return this.#cacheResult(origin, { ok: true, file }, cacheTtlMs, response.body.length + 250 * entryCount);
    }

    const { code, message, ...details } = response.failure;
    const status = details.targetStatus;
    // After a 4xx, a challenge or a broken redirect the file is "unavailable" in RFC 9309, which allows every URL.
    if ((status !== undefined && status < 500) || code === 'unsupported_content') {
      const isTemporary = status === 408 || code === 'target_refused';
      return this.#cacheResult(origin, { ok: true, file: emptyRobotsFile }, isTemporary ? refusalTtlMs : cacheTtlMs);
    }
    if (code === 'invalid_url') return response;
    const cause =
      code === 'fetch_timeout' ? `The site did not respond within ${fetchTimeoutMs / 1000} seconds.` : message;
    const result = createFailure(
      'fetch_failed',
      `${cause} The request was for robots.txt, which is read before any page.`,
      details,
    );
    return this.#cacheResult(origin, result, failureTtlMs);
  }

  async #fetchBody(url: URL): Promise<Result<{ body: Uint8Array }>> {
    const navigation = new Navigation(this.#client, url, { accept: 'text/plain,*/*;q=0.8' });
    const limits = { signal: AbortSignal.timeout(fetchTimeoutMs), maxBytes: maxRobotsBytes, truncate: true };
    for (;;) {
      const response = await navigation.sendRequest(limits);
      if (!response.ok) return response;
      if (response.document) return { ok: true, body: response.document.body };
    }
  }

  #cacheResult(origin: string, result: LoadResult, ttl: number, sizeBytes = 0): LoadResult {
    this.#cache.set(origin, result, { ttl, size: sizeBytes + 1000 });
    return result;
  }
}
