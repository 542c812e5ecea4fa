import { createHmac } from 'node:crypto';
import type { Request } from 'express';
import { createFailure, type Result } from '../../core/failure.ts';
import type { Keyring } from '../../core/keyring.ts';
import { parseJobSpec } from '../../jobs/spec.ts';
import { type DeliveryRequestBuilder, type WebhookConfig } from '../../webhooks/subscription.ts';
import { createFileUrlSigner } from '../files.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getBaseUrl } from '../middleware/http.ts';
import { createResultSerializer } from './document.ts';
import { getStopMessage, serializeFailure } from './errors.ts';
import { deriveUuid } from './ids.ts';
import type { WebhookParams } from './job-request.ts';

/** This API's `payloadOptions`, in the storage format. Do not rename its properties. */
interface StoredPayloadOptions {
  metadata: object;
  /** The base URL of the request that registered the webhook. Screenshot URLs start with it. */
  base: string;
}

/** Checks the webhook URL against the address guard, and converts `params` to the configuration to store. */
export function resolveWebhookConfig(
  gateway: GatewayDependencies,
  req: Request,
  params: WebhookParams | undefined,
): Result<{ webhookConfig?: WebhookConfig }> {
  if (!params) return { ok: true };
  const { url, headers, events, metadata } = params;
  const checkResult = gateway.jobService.checkUrl(url, gateway.webhookGuard);
  if (!checkResult.ok) return createFailure('invalid_url', `webhook: ${checkResult.failure.message}`);
  const payloadOptions: StoredPayloadOptions = { metadata, base: getBaseUrl(req, gateway.publicUrl) };
  return { ok: true, webhookConfig: { url: checkResult.url.href, headers, events, payloadOptions } };
}

/** Returns a builder of signed webhook requests in Firecrawl's payload format. */
export function createWebhookRequestBuilder(keyring: Keyring): DeliveryRequestBuilder {
  return ({ job, config, delivery: { event, index }, result, secret }) => {
    const spec = parseJobSpec(job.spec);
    const { metadata, base: publicUrl } = config.payloadOptions as StoredPayloadOptions;
    const document = result && createResultSerializer(job.id, spec, createFileUrlSigner(keyring, publicUrl))(result);
    const failure = result && 'failure' in result ? result.failure : undefined;
    const error = event === 'failed' ? getStopMessage(job) : failure && serializeFailure(failure).error;
    const errorDocument = failure && { metadata: { sourceURL: result?.url, statusCode: failure.targetStatus, error } };
    const body = JSON.stringify({
      success: error === undefined,
      type: `${spec.kind === 'crawl' ? 'crawl' : 'batch_scrape'}.${event}`,
      id: job.id,
      webhookId: deriveUuid(job.id, event, index),
      data: result ? [document ?? errorDocument] : [],
      metadata,
      error,
    });
    const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
    return { body, headers: { 'content-type': 'application/json', 'x-firecrawl-signature': signature } };
  };
}
