import { randomUUID } from 'node:crypto';
import type { Request, RequestHandler, Response } from 'express';
import { createFailure } from '../../core/failure.ts';
import { requiresBrowser } from '../../core/options.ts';
import type { ReadResult } from '../../core/page.ts';
import { cacheTtlMs } from '../../pipeline/page-cache.ts';
import type { ReadContext } from '../../pipeline/read-service.ts';
import { createRequestFileUrlSigner } from '../files.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getCaller, createDisconnectSignal } from '../middleware/http.ts';
import { validateParams } from '../../core/validation.ts';
import { serializeDocument } from './document.ts';
import { sendError } from './errors.ts';
import {
  type DocumentOptions,
  scrapeOptionsSchema,
  scrapeRequestSchema,
  buildDocumentOptions,
  buildReadOptions,
} from './scrape-request.ts';
import { parseUploadForm } from './upload.ts';

/**
 * Runs `readPage` and sends its document or failure. A request over the account's concurrency limit waits for a slot,
 * because the SDKs throw on a 429.
 */
async function readAndSendDocument(
  gateway: GatewayDependencies,
  req: Request,
  res: Response,
  { url, documentOptions }: { url: string; documentOptions: DocumentOptions },
  readPage: (context: ReadContext) => Promise<ReadResult>,
): Promise<void> {
  let slotWaitMs: number | undefined;
  const result = await readPage({
    caller: getCaller(res),
    signal: createDisconnectSignal(res),
    waitForSlot: true,
    onSlotAcquired: (waitMs) => {
      slotWaitMs = waitMs;
    },
  });
  if (!result.ok) return sendError(res, result);
  const signFileUrl = createRequestFileUrlSigner(gateway, req);
  const data = serializeDocument({ ...result, id: randomUUID(), url, slotWaitMs }, documentOptions, signFileUrl);
  res.json({ success: true, data });
}

export function createScrapeHandler(gateway: GatewayDependencies): RequestHandler {
  return async (req, res) => {
    const params = validateParams(scrapeRequestSchema, req.body ?? {});
    if (!params.ok) return sendError(res, params);
    const { url } = params.value;
    const options = buildReadOptions(params.value, cacheTtlMs);
    const documentOptions = buildDocumentOptions(params.value);
    await readAndSendDocument(gateway, req, res, { url, documentOptions }, (context) =>
      gateway.readService.readPage(context, url, options),
    );
  };
}

export function createParseHandler(gateway: GatewayDependencies): RequestHandler {
  return async (req, res) => {
    const form = await parseUploadForm(req);
    if (!form.ok) return sendError(res, form);
    const params = validateParams(scrapeOptionsSchema, form.options);
    if (!params.ok) return sendError(res, params);
    const options = buildReadOptions(params.value);
    if (requiresBrowser(options)) {
      const message = 'screenshot, actions, waitFor and mobile are not supported: uploads are never rendered.';
      return sendError(res, createFailure('invalid_parameter', message));
    }
    if (options.tracking)
      return sendError(
        res,
        createFailure('invalid_parameter', 'changeTracking is not supported: an upload has no URL.'),
      );
    const { name, ...upload } = form.file;
    const documentOptions = buildDocumentOptions(params.value);
    await readAndSendDocument(gateway, req, res, { url: name, documentOptions }, async (context) => {
      const result = await gateway.readService.readUpload(context, upload, options);
      return result.ok ? { ...result, page: { ...result.page, finalUrl: name } } : result;
    });
  };
}
