import { LRUCache } from 'lru-cache';

const initialBackoffMs = 1000;
/** The backoffs add up to 63 s, which covers a rate limit window of one minute. */
export const maxRateLimitRetries = 6;
const minIntervalMs = 100;
const maxIntervalMs = 10_000;
/** Each response that is not rate-limited multiplies the interval by this factor. */
const intervalDecay = 0.98;

interface HostState {
  /** The minimum time between two requests. */
  intervalMs: number;
  nextRequestAt: number;
  /** The number of backoffs since the last response that was not rate-limited. */
  backoffCount: number;
  lastBackoffAt: number;
}

export function computeBackoffMs(retryCount: number): number {
  return initialBackoffMs * 2 ** retryCount;
}

/**
 * Paces a job's requests to each host that responded with HTTP 429. The state is local to the process: the pauses that
 * it returns reach other processes through the store.
 */
export class HostThrottle {
  readonly #states = new LRUCache<string, HostState>({ max: 10_000 });

  /** Returns 0 and counts a request, or returns how long the job must wait before its next request to `host`. */
  reserveRequest(jobId: string, host: string, now = Date.now()): number {
    const state = this.#states.get(`${jobId} ${host}`);
    if (!state) return 0;
    if (state.nextRequestAt > now) return Math.ceil(state.nextRequestAt - now);
    state.nextRequestAt = now + state.intervalMs;
    return 0;
  }

  recordSuccess(jobId: string, host: string): void {
    const state = this.#states.get(`${jobId} ${host}`);
    if (!state) return;
    state.backoffCount = 0;
    state.intervalMs *= intervalDecay;
  }

  /**
   * Records HTTP 429 for a request that started at `startedAt`. Returns how long to pause the host, or undefined if it
   * has refused every request through `maxRateLimitRetries` backoffs.
   */
  recordRateLimit(jobId: string, host: string, startedAt: number, now = Date.now()): number | undefined {
    const key = `${jobId} ${host}`;
    const state = this.#states.get(key) ?? { intervalMs: 0, nextRequestAt: 0, backoffCount: 0, lastBackoffAt: -1 };
    this.#states.set(key, state);
    // Concurrent requests are refused together, and count as one.
    if (startedAt <= state.lastBackoffAt) return Math.max(0, Math.ceil(state.nextRequestAt - now));
    if (state.backoffCount === maxRateLimitRetries) return undefined;
    if (state.backoffCount === 0)
      state.intervalMs = Math.min(Math.max(state.intervalMs * 2, minIntervalMs), maxIntervalMs);
    const backoffMs = computeBackoffMs(state.backoffCount++);
    state.lastBackoffAt = now;
    state.nextRequestAt = now + backoffMs;
    return backoffMs;
  }
}
