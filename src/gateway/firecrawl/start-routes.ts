import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Request, RequestHandler, Response } from 'express';
import { createFailure, type Failed, type Result } from '../../core/failure.ts';
import type { CreateJobOptions } from '../../jobs/job-options.ts';
import type { JobLookupResult } from '../../jobs/job-service.ts';
import { createWebhookSubscriber, type WebhookConfig } from '../../webhooks/subscription.ts';
import { getJobSecrets } from '../../jobs/spec.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getBaseUrl, getCaller } from '../middleware/http.ts';
import { validateParams } from '../../core/validation.ts';
import { sendError } from './errors.ts';
import { batchRequestSchema, crawlRequestSchema, buildCrawlPlan } from './job-request.ts';
import {
  computeOptionsFingerprint,
  computeRequestFingerprint,
  deriveIdempotentJobId,
  type FirecrawlResponseOptions,
  getResponseOptions,
  serializeResponseOptions,
} from './response-options.ts';
import { defaultScrapeOptions, type ScrapeOptions, buildDocumentOptions, buildReadOptions } from './scrape-request.ts';
import { resolveWebhookConfig } from './webhook.ts';

type StartResult = Result<{ id: string }>;

interface StartJobParams {
  plan: CreateJobOptions['plan'];
  concurrency?: number;
  webhookConfig?: WebhookConfig;
}

export function buildJobUrl(gateway: GatewayDependencies, req: Request, kind: string, id: string): string {
  return `${getBaseUrl(req, gateway.publicUrl)}/v2/${kind === 'crawl' ? 'crawl' : 'batch/scrape'}/${id}`;
}

export function createStartCrawlHandler(gateway: GatewayDependencies): RequestHandler {
  return async (req, res) => {
    const params = validateParams(crawlRequestSchema, req.body ?? {});
    if (!params.ok) return sendError(res, params);
    const { webhook, delay, maxConcurrency, scrapeOptions } = params.value;
    const webhookResult = resolveWebhookConfig(gateway, req, webhook);
    if (!webhookResult.ok) return sendError(res, webhookResult);
    const { webhookConfig } = webhookResult;
    const plan = buildCrawlPlan(params.value);
    const concurrency = delay > 0 ? 1 : maxConcurrency;
    const result = await startJob(gateway, req, res, { plan, concurrency, webhookConfig }, scrapeOptions);
    if (!result.ok) return sendError(res, result);
    res.json({ success: true, id: result.id, url: buildJobUrl(gateway, req, 'crawl', result.id) });
  };
}

export function createStartBatchHandler(gateway: GatewayDependencies): RequestHandler {
  return async (req, res) => {
    const params = validateParams(batchRequestSchema, req.body ?? {});
    if (!params.ok) return sendError(res, params);
    const { webhook, appendToId, maxConcurrency: concurrency, ignoreInvalidURLs } = params.value;
    const webhookResult = resolveWebhookConfig(gateway, req, webhook);
    if (!webhookResult.ok) return sendError(res, webhookResult);
    const { webhookConfig } = webhookResult;
    const partition = await partitionUrls(gateway, params.value.urls, ignoreInvalidURLs);
    if (!partition.ok) return sendError(res, partition);
    const { urls, invalidURLs } = partition;
    const result = appendToId
      ? await appendUrls(gateway, req, res, { id: appendToId, urls, webhookConfig }, params.value)
      : await startJob(gateway, req, res, { plan: { kind: 'batch', urls }, concurrency, webhookConfig }, params.value);
    if (!result.ok) return sendError(res, result);
    res.json({ success: true, id: result.id, url: buildJobUrl(gateway, req, 'batch', result.id), invalidURLs });
  };
}

/**
 * Splits `inputUrls` into valid and invalid URLs. Returns the failure of the first invalid URL if `ignoreInvalid` is
 * false or no URL is valid.
 */
async function partitionUrls(
  { jobService }: GatewayDependencies,
  inputUrls: string[],
  ignoreInvalid: boolean,
): Promise<Result<{ urls: string[]; invalidURLs: string[] }>> {
  const urls: string[] = [];
  const invalidURLs: string[] = [];
  let firstFailure: Failed | undefined;
  for (const [index, url] of inputUrls.entries()) {
    const checkResult = jobService.checkUrl(url);
    if (checkResult.ok) {
      urls.push(url);
    } else {
      firstFailure ??= createFailure('invalid_url', `urls[${index}]: ${checkResult.failure.message}`);
      if (!ignoreInvalid) return firstFailure;
      invalidURLs.push(url);
    }
    if (index % 1000 === 999) await yieldToEventLoop();
  }
  if (firstFailure && urls.length === 0) return firstFailure;
  return { ok: true, urls, invalidURLs };
}

/** Starts a job. With an `x-idempotency-key` header, a retry of the same request returns the existing job's id. */
async function startJob(
  { store, jobService, keyring }: GatewayDependencies,
  req: Request,
  res: Response,
  { plan, concurrency, webhookConfig }: StartJobParams,
  scrapeOptions: ScrapeOptions,
): Promise<StartResult> {
  const caller = getCaller(res);
  const options = buildReadOptions(scrapeOptions);
  const optionsFingerprint = computeOptionsFingerprint(keyring, scrapeOptions);
  const responseOptions: FirecrawlResponseOptions = {
    documentOptions: buildDocumentOptions(scrapeOptions),
    optionsFingerprint,
    hasSecrets:
      Object.keys(options.headers).length + scrapeOptions.actions.length > 0 ||
      Boolean(options.llm?.json ?? options.llm?.question),
  };
  const createJob = (id?: string, requestFingerprint?: string): Promise<StartResult> =>
    jobService.createJob(caller, {
      id,
      plan,
      concurrency,
      options,
      subscribeWebhook: webhookConfig && createWebhookSubscriber(store.webhooks, keyring, webhookConfig),
      responseOptions: serializeResponseOptions({ ...responseOptions, requestFingerprint }),
    });
  const idempotencyKey = req.get('x-idempotency-key');
  if (!idempotencyKey) return createJob();

  const id = deriveIdempotentJobId(keyring, caller.account, idempotencyKey);
  const requestFingerprint = computeRequestFingerprint(keyring, plan, webhookConfig?.url, optionsFingerprint);
  const hasConflict = (lookup: JobLookupResult): boolean =>
    lookup.ok && getResponseOptions(lookup.spec).requestFingerprint !== requestFingerprint;
  let lookup = await jobService.findJob(caller, id);
  if (!lookup.ok || (lookup.job.status === 'open' && !hasConflict(lookup))) {
    const result = await createJob(id, requestFingerprint);
    if (!result.ok) return result;
    lookup = await jobService.findJob(caller, id);
  }
  if (hasConflict(lookup)) {
    return createFailure(
      'invalid_parameter',
      `x-idempotency-key was already used for a different request (job ${id}).`,
    );
  }
  return { ok: true, id };
}

/**
 * Appends `urls` to batch `id`. The request must repeat the batch's scrape options, or omit them if the batch has no
 * headers or actions. Credentials are therefore sent only to URLs that were submitted together with them.
 */
async function appendUrls(
  gateway: GatewayDependencies,
  req: Request,
  res: Response,
  { id, urls, webhookConfig }: { id: string; urls: string[]; webhookConfig?: WebhookConfig },
  scrapeOptions: ScrapeOptions,
): Promise<StartResult> {
  const { jobService, keyring } = gateway;
  const lookup = await jobService.findJob(getCaller(res), id);
  if (!lookup.ok) return lookup;
  const { optionsFingerprint: expectedFingerprint, hasSecrets = true } = getResponseOptions(lookup.spec);
  const fingerprint = computeOptionsFingerprint(keyring, scrapeOptions);
  const isCompatible =
    fingerprint === expectedFingerprint ||
    (!hasSecrets && fingerprint === computeOptionsFingerprint(keyring, defaultScrapeOptions));
  if (!isCompatible) {
    const message = `appendToId requires the original scrape options of batch ${id}, including headers, actions and formats.`;
    return createFailure('invalid_parameter', message);
  }
  const idempotencyKey = req.get('x-idempotency-key');
  const result = await jobService.appendUrls(getCaller(res), id, {
    urls,
    subscribeWebhook: webhookConfig && createWebhookSubscriber(gateway.store.webhooks, keyring, webhookConfig),
    secrets: getJobSecrets(buildReadOptions(scrapeOptions)),
    idempotencyKey: idempotencyKey && `${idempotencyKey} ${urls.join()}`,
  });
  return result.ok ? { ok: true, id } : result;
}
