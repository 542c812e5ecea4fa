import { type Failed, type Result } from '../core/failure.ts';
import type { Logger } from '../core/log.ts';
import type { Metrics } from '../core/metrics.ts';
import { compressJson } from '../core/serialization.ts';
import { listWarnings } from '../core/warning.ts';
import { serializeUpdate } from '../pipeline/baseline.ts';
import { getHostBackoffMs } from '../pipeline/host-limiter.ts';
import { convertErrorToFailure, createStorageFullFailure } from '../queue/task-failures.ts';
import type { JobRow } from '../store/jobs.ts';
import { retryWhileUnavailable } from '../store/outage.ts';
import type { Store } from '../store/store.ts';
import type { ClaimedPage, CompletionState, TaskCompletion } from '../store/tasks.ts';
import type { CrawlRequest } from './crawl-request.ts';
import { isSitemapFailure } from './frontier/sitemap.ts';
import type { HandlerResult } from './handlers/request-handler.ts';
import type { HostThrottle } from './host-throttle.ts';
import type { JobContext } from './job-context-cache.ts';
import type { RowData, RowDetail } from './results.ts';
import { getBusyHostRequeueOptions, getRateLimitRetryDecision, getRetryDecision, isRateLimit } from './retry-policy.ts';
import { getDiscardLimit, getJobBlobPrefix, jobCounters } from './spec.ts';

/** A job's request under the lease `token`. */
export interface LeasedRequest {
  token: string;
  claim: ClaimedPage;
  request: CrawlRequest;
  /** The host of `request.url`. */
  host: string;
  /** Absent if the job is not running. */
  jobContext?: JobContext;
  claimedAt: number;
  sentCredentials: boolean;
}

interface TaskCompletionDependencies {
  store: Store;
  hostThrottle: HostThrottle;
  log: Logger;
  metrics?: Metrics;
}

/** Ends a lease according to `result`: stores and charges a page, records a skip or a failure, or requeues the request. */
export async function completeTask(
  dependencies: TaskCompletionDependencies,
  lease: LeasedRequest,
  result: HandlerResult,
): Promise<void> {
  const { store, hostThrottle, metrics } = dependencies;
  const { token, claim, request } = lease;
  if (!result.ok) {
    if (result.failure) return failOrRetryTask(dependencies, lease, result);
    const requeueOptions =
      'busyUrl' in result
        ? getBusyHostRequeueOptions(result, request, claim.reservedCredits)
        : { delayMs: result.requeueDelayMs, reservedCredits: claim.reservedCredits, data: claim.data };
    return retryWhileUnavailable(() => store.tasks.requeueTask(token, requeueOptions));
  }
  hostThrottle.recordSuccess(claim.job, lease.host);
  if (!('body' in result)) {
    const row = result.cause && buildRow(lease, 'note', { failure: result.cause.failure });
    const counters = result.wasRead ? [jobCounters.discarded] : undefined;
    await sendCompletion(store, lease, { credits: 0, skip: result.skip, row, counters });
    if (result.wasRead) await stopAtDiscardLimit(store, lease);
    return;
  }

  // The body is stored before the charge, so that no charged result lacks one.
  const { body, credits, dedupeKeys } = result;
  // Anchors are only an input of chunks and passages, which have been computed.
  const json = JSON.stringify(
    'page' in body ? { page: { ...body.page, content: { ...body.page.content, anchors: undefined } } } : body,
  );
  const storeResult = await storeBody(dependencies, lease, compressJson(json));
  if (!storeResult.ok) return failOrRetryTask(dependencies, lease, storeResult);
  const urlCount = 'map' in body ? body.map.links.length : undefined;
  const row = buildRow(lease, 'page', { blob: token, bytes: Buffer.byteLength(json), dedupeKeys, urlCount });
  const hasWarnings = 'page' in body && listWarnings(body.page.content).length > 0;
  const counters: string[] = hasWarnings ? [jobCounters.warnings] : [];
  if ('page' in body && body.page.change) counters.push(body.page.change.status);
  const baselineUpdate = result.baselineUpdate && serializeUpdate(result.baselineUpdate);
  const state = await sendCompletion(store, lease, { credits, row, counters, baselineUpdate });
  if (state === 'storage_full') return failOrRetryTask(dependencies, lease, createStorageFullFailure());
  if (state === 'settled') {
    metrics?.recordPage(
      'job',
      { ok: true, credits, page: 'page' in body ? body.page : {} },
      Date.now() - lease.claimedAt,
    );
  } else if (!(await store.jobs.getJob(claim.job))) {
    // The job was deleted during this read, so nothing else would delete the body.
    await store.blobs.deletePrefix(getJobBlobPrefix(claim.job));
  }
}

/** Stops a crawl that has read and skipped too many pages, since `max_pages` and the balance do not bound those. */
async function stopAtDiscardLimit(store: Store, { claim, jobContext }: LeasedRequest): Promise<void> {
  if (jobContext?.plan.kind !== 'crawl') return;
  const job = await retryWhileUnavailable(() => store.jobs.getJob(claim.job));
  if ((job?.counters[jobCounters.discarded] ?? 0) < getDiscardLimit(jobContext.plan)) return;
  await retryWhileUnavailable(() => store.jobs.stopJob(claim.job, 'failed', 'skip_limit'));
}

async function storeBody(
  { store, log }: TaskCompletionDependencies,
  { token, claim }: LeasedRequest,
  bytes: Uint8Array,
): Promise<Result> {
  try {
    const isStored = await retryWhileUnavailable(() =>
      store.blobs.putBlob(getJobBlobPrefix(claim.job), token, bytes, claim.account),
    );
    return isStored ? { ok: true } : createStorageFullFailure();
  } catch (error) {
    return convertErrorToFailure(error, log);
  }
}

async function failOrRetryTask(
  { store, hostThrottle, metrics }: TaskCompletionDependencies,
  lease: LeasedRequest,
  result: Failed,
): Promise<void> {
  const { token, claim, request } = lease;
  const { failure } = result;
  if (failure.storageFull) {
    await retryWhileUnavailable(() => store.jobs.stopJob(claim.job, 'failed', 'storage_full'));
    return;
  }
  let pauseHostMs = getHostBackoffMs(failure, lease.sentCredentials);
  let requeueOptions = getRetryDecision(
    failure,
    request,
    claim.reservedCredits,
    lease.jobContext?.renderReservation ?? claim.reservedCredits,
  );
  const backoffMs = isRateLimit(failure)
    ? hostThrottle.recordRateLimit(claim.job, lease.host, lease.claimedAt)
    : undefined;
  if (backoffMs !== undefined) {
    pauseHostMs = Math.max(backoffMs, failure.retryAfterMs ?? 0);
    requeueOptions = getRateLimitRetryDecision(failure, request, claim.reservedCredits);
  }
  if (requeueOptions) {
    const options = { ...requeueOptions, pauseHostMs, pauseJobMs: getJobDelayMs(lease) };
    return retryWhileUnavailable(() => store.tasks.requeueTask(token, options));
  }

  const { isSitemap, isDeclared, encryptedUrl, linkedFrom, root, depth, isUnlinked, baselineCursor } = request;
  if (isSitemap) {
    // A sitemap is not a page of the job, so its failure is a note, which only a retry uses.
    const completion = isSitemapFailure(failure, isDeclared)
      ? { skip: 'sitemap_failed', row: buildRow(lease, 'note', { failure, root, isSitemap, isDeclared }) }
      : {};
    await sendCompletion(store, lease, { credits: 0, pauseHostMs, ...completion });
    return;
  }
  const detail = { failure, encryptedUrl, linkedFrom, root, depth, isUnlinked, baselineCursor };
  const state = await sendCompletion(store, lease, {
    credits: 0,
    row: buildRow(lease, 'failure', detail),
    pauseHostMs,
  });
  if (state === 'settled') metrics?.recordPage('job', result, 0);
}

function getJobDelayMs({ jobContext }: LeasedRequest): number | undefined {
  return jobContext?.plan.kind === 'crawl' ? jobContext.plan.delayMs : undefined;
}

function sendCompletion(store: Store, lease: LeasedRequest, completion: TaskCompletion): Promise<CompletionState> {
  const { isSitemap, baselineCursor } = lease.request;
  const counters = isSitemap || baselineCursor !== undefined ? [jobCounters.auxiliaryFinished] : completion.counters;
  const options = { ...completion, counters, pauseJobMs: getJobDelayMs(lease), expectedHost: lease.host };
  return retryWhileUnavailable(() => store.tasks.completeTask(lease.token, options));
}

function buildRow(
  { request, claim, claimedAt }: LeasedRequest,
  kind: JobRow['kind'],
  detail: RowDetail,
): TaskCompletion['row'] {
  const waitedForAccountSlot = claim.accountSaturatedAt >= request.addedAt;
  const slotWaitMs = waitedForAccountSlot ? Math.max(0, claimedAt - request.addedAt) : undefined;
  const data: RowData = { url: request.url, endedAt: Date.now(), slotWaitMs, ...detail };
  return { kind, data: JSON.stringify(data) };
}
