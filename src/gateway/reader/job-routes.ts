import { pipeline } from 'node:stream/promises';
import type { Request, RequestHandler, Response } from 'express';
import { MIMEType } from 'whatwg-mimetype';
import type * as z from 'zod';
import { formatJsonLine } from '../../core/json-line.ts';
import { createFailure, type Result } from '../../core/failure.ts';
import type { CreateJobOptions } from '../../jobs/job-options.ts';
import { defaultPaging, followResults, readResults, type ResultPage } from '../../jobs/results.ts';
import type { JobSpec } from '../../jobs/spec.ts';
import { parseUrlList } from '../../jobs/frontier/url-list.ts';
import type { Store } from '../../store/store.ts';
import { type FileUrlSigner, createRequestFileUrlSigner } from '../files.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getCaller, createDisconnectSignal, sendFailure } from '../middleware/http.ts';
import { validateParams, validateStringParams } from '../../core/validation.ts';
import { cancelRequestSchema, listJobsRequestSchema, retryRequestSchema, statusRequestSchema } from './job-request.ts';
import { serializeJob, serializeJobResult } from './job-serializer.ts';

type JobIdHandler = RequestHandler<{ id: string }>;

const ndjsonMediaType = 'application/x-ndjson';
const heartbeatIntervalMs = 15_000;

export function createStartJobHandler<Schema extends z.ZodType>(
  gateway: GatewayDependencies,
  schema: Schema,
  buildJobOptions: (fields: z.output<Schema>) => CreateJobOptions,
): RequestHandler {
  return async (req, res) => {
    const params = Buffer.isBuffer(req.body) ? parseRawBody(schema, req) : validateParams(schema, req.body ?? {});
    if (!params.ok) return sendFailure(res, params);
    const result = await gateway.jobService.createJob(getCaller(res), buildJobOptions(params.value));
    if (!result.ok) return sendFailure(res, result);
    res.status(202).json({ id: result.id });
  };
}

/**
 * Parses the body of a batch request: JSON, or a URL list with the options in the query string. Detects the format from
 * the first 1,000 bytes, because clients send a wrong default Content-Type for both.
 */
function parseRawBody<Schema extends z.ZodType>(schema: Schema, req: Request): Result<{ value: z.output<Schema> }> {
  const body = req.body as Buffer;
  if (/^\s*(?:\{|\[\s*["{\]])/.test(body.toString('utf8', 0, 1000))) {
    try {
      return validateParams(schema, JSON.parse(body.toString().trim()));
    } catch (error) {
      return createFailure('invalid_parameter', `The request cannot be read: ${(error as Error).message}.`);
    }
  }
  const charset = MIMEType.parse(req.get('content-type') ?? '')?.parameters.get('charset');
  const urlList = parseUrlList(body, charset);
  if (!urlList.ok) return urlList;
  return validateStringParams(schema, { ...req.query, urls: urlList.urls });
}

/** Responds with the job's status and one page of results, or streams all results if the client prefers NDJSON. */
export function createJobStatusHandler(gateway: GatewayDependencies): JobIdHandler {
  return async (req, res) => {
    const params = validateStringParams(statusRequestSchema, req.query);
    if (!params.ok) return sendFailure(res, params);
    const lookup = await gateway.jobService.findJob(getCaller(res), req.params.id);
    if (!lookup.ok) return sendFailure(res, lookup);
    const { job, spec } = lookup;
    const { cursor, limit, filter } = params.value;
    const paging = { ...defaultPaging, cursor, onlyFailures: filter === 'failed' };
    const signFileUrl = createRequestFileUrlSigner(gateway, req);
    if (req.accepts('json', ndjsonMediaType) === ndjsonMediaType) {
      const signal = AbortSignal.any([createDisconnectSignal(res), gateway.shutdownSignal]);
      const pages = followResults(gateway.store, job.id, paging, signal);
      return streamNdjson(res, generateNdjsonLines(gateway.store, pages, spec, signFileUrl));
    }
    const page = await readResults(gateway.store, job, { ...paging, maxCount: limit });
    const results = page.results.map((result) => serializeJobResult(result, spec, signFileUrl));
    res.json({ ...(await serializeJob(gateway.store, job, spec)), results, cursor: serializeCursor(page) });
  };
}

export function createListJobsHandler({ store, jobService }: GatewayDependencies): RequestHandler {
  return async (req, res) => {
    const params = validateStringParams(listJobsRequestSchema, req.query);
    if (!params.ok) return sendFailure(res, params);
    const { status, cursor, limit } = params.value;
    const caller = getCaller(res);
    const { jobs, nextCursor = null } = status
      ? await jobService.listJobs(caller, {
          status: status === 'all' ? undefined : status,
          cursor: cursor || undefined,
          limit,
        })
      : await jobService.listActiveJobs(caller);
    res.json({
      jobs: await Promise.all(jobs.map(({ job, spec }) => serializeJob(store, job, spec))),
      cursor: status && nextCursor,
    });
  };
}

export function createRetryJobHandler({ jobService }: GatewayDependencies): JobIdHandler {
  return async (req, res) => {
    const params = validateParams(retryRequestSchema, req.body ?? {});
    if (!params.ok) return sendFailure(res, params);
    const result = await jobService.retryJob(getCaller(res), req.params.id, params.value);
    if (!result.ok) return sendFailure(res, result);
    res.status(202).json({ id: result.id });
  };
}

export function createCancelJobHandler(gateway: GatewayDependencies): JobIdHandler {
  return async (req, res) => {
    const params = validateStringParams(cancelRequestSchema, req.query);
    if (!params.ok) return sendFailure(res, params);
    const result = params.value.erase
      ? await gateway.jobService.deleteJob(getCaller(res), req.params.id)
      : await gateway.jobService.cancelJob(getCaller(res), req.params.id);
    if (!result.ok) return sendFailure(res, result);
    res.json(await serializeJob(gateway.store, result.job, result.spec));
  };
}

function serializeCursor({ next }: ResultPage): string | null {
  return next === null ? null : String(next);
}

/**
 * Yields one line per result, with the cursor that resumes after it. Yields a job status line after
 * `heartbeatIntervalMs` without output, and at the end.
 */
async function* generateNdjsonLines(
  store: Store,
  pages: AsyncIterable<ResultPage>,
  spec: JobSpec,
  signFileUrl: FileUrlSigner,
): AsyncGenerator<string> {
  const formatStatusLine = async (page: ResultPage): Promise<string> =>
    formatJsonLine({ ...(await serializeJob(store, page.job, spec)), cursor: serializeCursor(page) });
  let lastPage: ResultPage | undefined;
  let lastOutputAt = performance.now();
  for await (const page of pages) {
    lastPage = page;
    const results = page.results.map((result) => ({
      ...serializeJobResult(result, spec, signFileUrl),
      cursor: String(result.index + 1),
    }));
    if (results.length > 0) {
      yield results.map((result) => formatJsonLine(result)).join('');
      lastOutputAt = performance.now();
    } else if (performance.now() - lastOutputAt > heartbeatIntervalMs && page.next !== null) {
      yield await formatStatusLine(page);
      lastOutputAt = performance.now();
    }
  }
  if (lastPage) yield await formatStatusLine(lastPage);
}

async function streamNdjson(res: Response, chunks: AsyncIterable<string>): Promise<void> {
  res.type(ndjsonMediaType).set('X-Accel-Buffering', 'no').flushHeaders();
  await pipeline(chunks, res).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error;
  });
}
