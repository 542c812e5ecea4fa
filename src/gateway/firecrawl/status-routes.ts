import type { RequestHandler, Response } from 'express';
import { createFailure } from '../../core/failure.ts';
import type { JobLookupResult } from '../../jobs/job-service.ts';
import { hasEnded, type RowData } from '../../jobs/results.ts';
import { parseJobSpec } from '../../jobs/spec.ts';
import { createRequestFileUrlSigner } from '../files.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getCaller } from '../middleware/http.ts';
import { validateStringParams } from '../../core/validation.ts';
import { createResultSerializer, formatIsoTime } from './document.ts';
import { getStopMessage, sendError, serializeFailure } from './errors.ts';
import { deriveUuid } from './ids.ts';
import { serializeCrawlOptions, statusRequestSchema } from './job-request.ts';
import { buildJobUrl } from './start-routes.ts';
import { convertSkipToCursor, encodeStatusBody, iterateRows, readDocuments, serializeJobStatus } from './status.ts';

type JobRequestHandler = RequestHandler<{ id: string }>;

/** Finds the caller's batch or crawl. As in Firecrawl, either kind is served on the routes of both. */
export async function findJob(
  { jobService }: GatewayDependencies,
  res: Response,
  id: string,
): Promise<JobLookupResult> {
  const lookup = await jobService.findJob(getCaller(res), id);
  if (lookup.ok && lookup.spec.kind === 'map')
    return createFailure('not_found', `Job ${id} is a map, not a batch or crawl.`);
  return lookup;
}

export function createStatusHandler(gateway: GatewayDependencies): JobRequestHandler {
  return async (req, res) => {
    const params = validateStringParams(statusRequestSchema, req.query);
    if (!params.ok) return sendError(res, params);
    const lookup = await findJob(gateway, res, req.params.id);
    if (!lookup.ok) return sendError(res, lookup);
    const { job, spec } = lookup;
    const { skip, limit } = params.value;
    const startCursor = params.value.cursor ?? (await convertSkipToCursor(gateway.store, job, skip ?? 0));
    const serializeResult = createResultSerializer(job.id, spec, createRequestFileUrlSigner(gateway, req));
    const { documents, cursor } = await readDocuments(gateway.store, job, serializeResult, startCursor, limit);

    // Clients follow `next` without a delay, so omit it from an empty page other than the first to avoid a busy loop.
    const isFirstPage = params.value.cursor === undefined && skip === undefined;
    const hasNextPage = cursor < job.rowCount || (!hasEnded(job) && (isFirstPage || documents.length > 0));
    const query = `?cursor=${cursor}${limit ? `&limit=${limit}` : ''}`;
    const next = hasNextPage ? buildJobUrl(gateway, req, spec.kind, job.id) + query : undefined;
    res.type('json').send(encodeStatusBody({ ...serializeJobStatus(job), next }, documents));
  };
}

/** Returns 409 only for a crawl: the SDKs interpret it as "already ended" for a crawl, but throw for a batch. */
export function createCancelHandler(gateway: GatewayDependencies): JobRequestHandler {
  return async (req, res) => {
    const lookup = await findJob(gateway, res, req.params.id);
    if (!lookup.ok) return sendError(res, lookup);
    const result = await gateway.jobService.cancelJob(getCaller(res), lookup.job.id);
    if (!result.ok) return sendError(res, result);
    const { id, status } = result.job;
    if (status !== 'cancelled' && result.spec.kind === 'crawl') {
      return sendError(
        res,
        createFailure('invalid_parameter', `Cannot cancel crawl ${id}: it has already ${status}.`),
        409,
      );
    }
    res.json({ success: true, status });
  };
}

export function createJobErrorsHandler(gateway: GatewayDependencies): JobRequestHandler {
  return async (req, res) => {
    const lookup = await findJob(gateway, res, req.params.id);
    if (!lookup.ok) return sendError(res, lookup);
    const { job, spec } = lookup;
    const errors: object[] = [];
    const robotsBlocked: string[] = [];
    const rows = job.completed < job.rowCount ? iterateRows(gateway.store, job) : [];
    for await (const [index, { kind, data }] of rows) {
      if (kind === 'page') continue;
      const row = JSON.parse(data) as RowData;
      if (!('failure' in row)) continue;
      const { url, endedAt, failure } = row;
      if (failure.code === 'blocked_by_robots' || failure.code === 'blocked_by_site_policy') robotsBlocked.push(url);
      if (kind === 'note') continue;
      errors.push({
        id: deriveUuid(job.id, index),
        timestamp: formatIsoTime(endedAt),
        url,
        ...serializeFailure(failure),
        statusCode: failure.targetStatus,
      });
    }
    // Also list a failed job's stop reason, because the SDKs drop it from the status response.
    if (job.status === 'failed') {
      const url = spec.kind === 'crawl' ? spec.url : '';
      const timestamp = formatIsoTime(job.endedAt!);
      errors.push({ id: job.id, timestamp, url, code: job.reason, error: getStopMessage(job) });
    }
    res.json({ success: true, errors, robotsBlocked });
  };
}

export function createActiveCrawlsHandler({ store }: GatewayDependencies): RequestHandler {
  return async (_req, res) => {
    const activeJobs = await store.jobs.listActiveJobs(getCaller(res).account);
    const crawls = activeJobs.flatMap((job) => {
      const spec = parseJobSpec(job.spec);
      if (spec.kind !== 'crawl') return [];
      const { id, account: teamId, createdAt } = job;
      const options = serializeCrawlOptions(spec);
      return [{ id, teamId, url: spec.url, created_at: formatIsoTime(createdAt), options }];
    });
    res.json({ success: true, crawls });
  };
}
