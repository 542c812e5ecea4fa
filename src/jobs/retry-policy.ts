import { type Failure, isRetryable } from '../core/failure.ts';
import type { HostBusy } from '../pipeline/task.ts';
import type { RequeueOptions } from '../store/tasks.ts';
import { type CrawlRequest, serializeCrawlRequest } from './crawl-request.ts';
import { computeBackoffMs, maxRateLimitRetries } from './host-throttle.ts';

/** The delay before each retry of a transient failure. */
const retryDelaysMs = [1000, 3000];
const overloadDelayMs = 2000;
/** A page whose `Retry-After` is longer fails at once. */
const maxRetryAfterMs = 300_000;

/** Returns true for HTTP 429, unless it is a bot challenge or its `Retry-After` exceeds `maxRetryAfterMs`. */
export function isRateLimit({ targetStatus, permanent, retryAfterMs = 0 }: Failure): boolean {
  return targetStatus === 429 && !permanent && retryAfterMs <= maxRetryAfterMs;
}

/** Returns how to requeue a request after a rate limit, or undefined if it has no retry left. */
export function getRateLimitRetryDecision(
  { retryAfterMs = 0 }: Failure,
  request: CrawlRequest,
  reservedCredits: number,
): RequeueOptions | undefined {
  const { rateLimitCount = 0 } = request;
  if (rateLimitCount >= maxRateLimitRetries) return undefined;
  return {
    delayMs: Math.max(retryAfterMs, computeBackoffMs(rateLimitCount)),
    reservedCredits,
    data: serializeCrawlRequest({ ...request, rateLimitCount: rateLimitCount + 1 }),
  };
}

/** Returns how to requeue a request after `failure`, or undefined if the failure is final. */
export function getRetryDecision(
  failure: Failure,
  request: CrawlRequest,
  reservedCredits: number,
  renderReservation: number,
): RequeueOptions | undefined {
  const data = serializeCrawlRequest(request);
  // The next claim reserves the price of a render, or stops the job if the balance is too low.
  if (failure.code === 'insufficient_credits') return { delayMs: 0, reservedCredits: renderReservation, data };
  if (failure.code === 'overloaded') return { delayMs: overloadDelayMs, reservedCredits, data };
  const { retryCount = 0 } = request;
  const delayMs = retryDelaysMs[retryCount];
  if (delayMs === undefined || !isRetryable(failure)) return undefined;
  return { delayMs, reservedCredits, data: serializeCrawlRequest({ ...request, retryCount: retryCount + 1 }) };
}

/** Returns the options that move a request to the queue of its busy host. This does not count as a retry. */
export function getBusyHostRequeueOptions(
  { busyUrl }: HostBusy,
  request: CrawlRequest,
  reservedCredits: number,
): RequeueOptions {
  const resumeUrl = busyUrl === request.url ? undefined : busyUrl;
  return {
    delayMs: 0,
    reservedCredits,
    host: new URL(busyUrl).host,
    data: serializeCrawlRequest({ ...request, resumeUrl }),
  };
}
