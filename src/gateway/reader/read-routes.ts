import type { Request, RequestHandler, Response } from 'express';
import { createFailure } from '../../core/failure.ts';
import type { ReadResult } from '../../core/page.ts';
import { createRequestFileUrlSigner } from '../files.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getCaller, createDisconnectSignal, sendFailure } from '../middleware/http.ts';
import { validateParams, validateStringParams } from '../../core/validation.ts';
import { serializePage } from './page-serializer.ts';
import { parseRequestSchema, readRequestSchema, buildContentOptions, buildReadOptions } from './read-request.ts';

type PageResponseParams = { url?: string; offset: number; max_chars?: number };

/** Sends the page as JSON, or only its content if the client prefers `text/markdown`. Failures are always JSON. */
function sendPage(
  gateway: GatewayDependencies,
  req: Request,
  res: Response,
  params: PageResponseParams,
  result: ReadResult,
): void {
  if (!result.ok) return sendFailure(res, result);
  const { page, credits } = result;
  const range = { offset: params.offset, maxChars: params.max_chars };
  const body = serializePage(
    params.url ?? page.finalUrl,
    page,
    credits,
    range,
    createRequestFileUrlSigner(gateway, req),
  );
  if (req.accepts('json', 'text/markdown') !== 'text/markdown') {
    res.json(body);
    return;
  }
  res.set({ 'Leafmill-Credits': String(credits), 'Leafmill-Total-Chars': String(body.total_chars) });
  if (body.next_offset !== null) res.set('Leafmill-Next-Offset', String(body.next_offset));
  // Only the codes are sent, since a message may quote text that is not valid in a header.
  const warningCodes = new Set(body.warnings.map(({ code }) => code));
  if (warningCodes.size > 0) res.set('Leafmill-Warnings', [...warningCodes].join(', '));
  res.type('text/markdown').send(body.content);
}

export function createReadHandler(gateway: GatewayDependencies): RequestHandler {
  return async (req, res) => {
    // Express routes HEAD to the GET handler, which would charge for a page that the client never receives.
    if (req.method === 'HEAD')
      return sendFailure(res, createFailure('not_found', 'HEAD is not supported. Use GET or POST.'));
    const params =
      req.method === 'GET'
        ? validateStringParams(readRequestSchema, req.query)
        : validateParams(readRequestSchema, req.body ?? {});
    if (!params.ok) {
      const { message } = params.failure;
      const hasUnencodedUrl =
        req.method === 'GET' && message.includes('Unknown parameter') && /url=[^&]*\?/.test(req.url);
      const hint = hasUnencodedUrl ? ' If it is part of the target URL, percent-encode the value of url.' : '';
      return sendFailure(res, createFailure('invalid_parameter', message + hint));
    }
    const context = { caller: getCaller(res), signal: createDisconnectSignal(res) };
    const result = await gateway.readService.readPage(context, params.value.url, buildReadOptions(params.value));
    sendPage(gateway, req, res, params.value, result);
  };
}

export function createParseHandler(gateway: GatewayDependencies): RequestHandler {
  return async (req, res) => {
    const params = validateStringParams(parseRequestSchema, req.query);
    if (!params.ok) return sendFailure(res, params);
    const body = req.body as Buffer | undefined;
    if (!body?.length) {
      return sendFailure(
        res,
        createFailure('invalid_parameter', 'The request body is empty. Send the file as the body.'),
      );
    }
    if (req.is('multipart')) {
      return sendFailure(
        res,
        createFailure('invalid_parameter', 'Content-Type must not be multipart. Send the file as the body.'),
      );
    }
    const { url } = params.value;
    const context = { caller: getCaller(res), signal: createDisconnectSignal(res) };
    const upload = { url, body, contentType: req.get('content-type') };
    const result = await gateway.readService.readUpload(context, upload, buildContentOptions(params.value));
    sendPage(gateway, req, res, params.value, result);
  };
}
