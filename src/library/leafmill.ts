import pLimit from 'p-limit';
import * as z from 'zod';
import { createFailure } from '../core/failure.ts';
import type { Logger } from '../core/log.ts';
import { readSettings } from '../core/settings.ts';
import { validateParams } from '../core/validation.ts';
import { ExtractPool } from '../extract/pools/thread-pool.ts';
import {
  batchRequestSchema,
  buildBatchJobOptions,
  buildCrawlJobOptions,
  buildMapJobOptions,
  crawlRequestSchema,
  mapRequestSchema,
} from '../gateway/reader/job-request.ts';
import { serializeBaseline } from '../gateway/reader/job-serializer.ts';
import { parseRequestSchema, readRequestSchema } from '../gateway/reader/read-request.ts';
import { searchRequestSchema } from '../gateway/reader/search-request.ts';
import { deleteExpiredData, startCleanupTimer } from '../jobs/cleanup.ts';
import { startJobWorker } from '../jobs/job-worker.ts';
import { createTempDataDirectory, lockDataDirectory } from '../server/data-directory.ts';
import { type EmbeddedOptions, localCaller, startEmbeddedServices } from '../server/embedded.ts';
import { LeafmillError, requireSuccess } from './error.ts';
import { LocalJobRunner } from './local-job-runner.ts';
import { LocalReader } from './local-reader.ts';
import { searchWeb } from './local-search.ts';
import { convertToResponse } from './responses.ts';
import type { FailedPageResponse, Leafmill, LeafmillOptions, MapResponse } from './types.ts';

const optionsSchema = z.strictObject({
  allowNetworks: z.array(z.string()).optional(),
  dataDirectory: z.string().min(1).optional(),
  concurrency: z.int().min(1).max(10_000).default(16),
});

const errorLogger: Logger = { info() {}, warn() {}, error: (fields, message) => console.error(message, fields) };
const defaultLoggers: Pick<EmbeddedOptions, 'log' | 'installLog'> = {
  log: errorLogger,
  installLog: { ...errorLogger, info: (_, message) => console.error(message) },
};

function parseParams<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  return requireSuccess(validateParams(schema, input)).value;
}

/** Converts a `URL` to a string. Any other value is left to the schema. */
function getHref(url: string | URL): string {
  return url instanceof URL ? url.href : url;
}

/** Starts the embedded services and a job worker in this process. */
export async function startLeafmill(options: LeafmillOptions, loggers = defaultLoggers): Promise<Leafmill> {
  const { allowNetworks, dataDirectory, concurrency } = parseParams(optionsSchema, options);
  // Variables such as PORT and REDIS_URL belong to the caller's program.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('LEAFMILL_')));
  const settings = readSettings(env);
  if (allowNetworks) settings.LEAFMILL_ALLOW_NETWORKS = allowNetworks;

  await using stack = new AsyncDisposableStack();
  const directory = stack.use(dataDirectory ? lockDataDirectory(dataDirectory) : createTempDataDirectory()).path;
  // A single read, or a tracked crawl with few changes, needs only one thread.
  const poolOptions = { threads: settings.LEAFMILL_THREADS, minThreads: 1 };
  const htmlExtractor = stack.adopt(new ExtractPool(poolOptions), (pool) => pool.close());
  const services = stack.use(
    await startEmbeddedServices(settings, { htmlExtractor, concurrency, directory, ...loggers }),
  );
  const { store } = services;
  await store.accounts.setConcurrency(localCaller.account, concurrency);
  const closeController = new AbortController();
  const reader = new LocalReader(services);
  const jobRunner = new LocalJobRunner(services, closeController.signal);
  await jobRunner.stopJobs();
  await deleteExpiredData(store);
  stack.use(startCleanupTimer(store, loggers.log));
  stack.adopt(startJobWorker(services, concurrency), (worker) => worker.drain());
  stack.defer(() => jobRunner.stopJobs());
  const pendingReads = new Set<Promise<unknown>>();
  stack.defer(async () => void (await Promise.allSettled(pendingReads)));
  stack.defer(() => closeController.abort(new Error('The Leafmill instance is closed.')));

  const combineSignals = (signal?: AbortSignal): AbortSignal =>
    AbortSignal.any([closeController.signal, ...(signal ? [signal] : [])]);
  // A read waits here, before its timeout starts, so that any number of concurrent calls succeed.
  const limitReads = pLimit(concurrency);
  function runRead<Response>(signal: AbortSignal, read: (signal: AbortSignal) => Promise<Response>): Promise<Response> {
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<Response>();
    const rejectQueuedRead = (): void => reject(signal.reason);
    signal.addEventListener('abort', rejectQueuedRead);
    const pendingRead: Promise<unknown> = limitReads(() => {
      signal.removeEventListener('abort', rejectQueuedRead);
      return read(signal);
    })
      .then(resolve, reject)
      .finally(() => pendingReads.delete(pendingRead));
    pendingReads.add(pendingRead);
    return promise;
  }

  const resources = stack.move();
  let closePromise: Promise<void> | undefined;
  const close = (): Promise<void> => (closePromise ??= resources.disposeAsync());
  return {
    async read(url, { signal, ...input } = {}) {
      const params = parseParams(readRequestSchema, { ...input, url: getHref(url) });
      return runRead(combineSignals(signal), (readSignal) => reader.readPage(params, readSignal));
    },

    async parse(body, { signal, content_type: contentType, ...input } = {}) {
      const params = parseParams(parseRequestSchema, input);
      if (!(body instanceof Uint8Array) || body.length === 0)
        throw new LeafmillError(
          createFailure('invalid_parameter', 'bytes must be a Uint8Array that is not empty.').failure,
        );
      const upload = { url: params.url, body, contentType };
      return runRead(combineSignals(signal), (readSignal) => reader.readUpload(upload, params, readSignal));
    },

    async map(url, { signal, ...input } = {}) {
      const jobOptions = buildMapJobOptions(parseParams(mapRequestSchema, { ...input, url: getHref(url) }));
      const results = jobRunner.runJob<MapResponse | FailedPageResponse>(jobOptions, combineSignals(signal));
      const result = (await Array.fromAsync(results))[0]!;
      if (!('error' in result)) return result;
      const { code, message, target_status: targetStatus } = result.error;
      throw new LeafmillError({ code: code as LeafmillError['code'], message, targetStatus });
    },

    async search(query, { signal, ...input } = {}) {
      const params = parseParams(searchRequestSchema, { ...input, query });
      return runRead(combineSignals(signal), (searchSignal) => searchWeb(services, params, searchSignal));
    },

    async *crawl(url, { signal, onProgress, ...input } = {}) {
      const params = parseParams(crawlRequestSchema, { ...input, url: getHref(url) });
      yield* jobRunner.runJob(buildCrawlJobOptions(params), combineSignals(signal), onProgress);
    },

    async *batch(urls, { signal, onProgress, ...input } = {}) {
      const params = parseParams(batchRequestSchema, {
        ...input,
        urls: Array.isArray(urls) ? urls.map(getHref) : urls,
      });
      yield* jobRunner.runJob(buildBatchJobOptions(params), combineSignals(signal), onProgress);
    },

    async listBaselines() {
      closeController.signal.throwIfAborted();
      return convertToResponse((await store.baselines.listBaselines(localCaller.account)).map(serializeBaseline));
    },

    async deleteBaseline(name) {
      closeController.signal.throwIfAborted();
      await jobRunner.deleteInterruptedJobs(name);
      return store.baselines.deleteBaseline(localCaller.account, name);
    },

    close,
    [Symbol.asyncDispose]: close,
  };
}
