import type { ErrorRequestHandler, Request, RequestHandler, Response } from 'express';
import { createFailure, type Failed, failures } from '../../core/failure.ts';
import { serializeFailure } from '../../core/failure-serializer.ts';
import type { Logger } from '../../core/log.ts';
import { getMemoryScope } from '../../core/memory-scope.ts';
import { convertErrorToFailure } from '../../queue/task-failures.ts';
import type { AccountStore, Caller } from '../../store/accounts.ts';
import { authenticateApiKey } from '../../accounts/api-keys.ts';
import { admitRequestBody, createRequestScope } from './memory.ts';

/** Sends a failure in the error format of one API dialect. */
export type FailureSender = (res: Response, result: Failed) => void;

/** The body limit for batches and uploads: enough for 100,000 long URLs or one document. */
export const maxBodyBytes = 50_000_000;

export const sendFailure: FailureSender = (res, { failure }) => {
  const { code, retryAfterMs } = failure;
  if (retryAfterMs || code === 'overloaded' || code === 'concurrency_limit') {
    res.set('Retry-After', String(Math.ceil((retryAfterMs || 1000) / 1000)));
  }
  if (code === 'invalid_api_key') res.set('WWW-Authenticate', 'Bearer');
  res.locals['error'] = code;
  res.status(failures[code].status).json({ error: serializeFailure(failure) });
};

export function parseBearerToken(authorization = ''): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(authorization)?.[1];
}

/**
 * Authenticates the API key, stores its owner for `getCaller` and starts the request's memory scope. Mount it before any
 * body parser, so that an unauthenticated client cannot make the server read a large body.
 */
export function createAuthMiddleware(accountStore: AccountStore, sendError: FailureSender): RequestHandler {
  return async (req, res, next) => {
    const key = parseBearerToken(req.headers.authorization);
    if (!key)
      return sendError(
        res,
        createFailure('invalid_api_key', 'The API key is missing. Send it in the header "Authorization: Bearer KEY".'),
      );
    res.locals['caller'] = await authenticateApiKey(accountStore, key);
    if (!res.locals['caller'])
      return sendError(res, createFailure('invalid_api_key', 'The API key is invalid or has been revoked.'));
    const scope = createRequestScope(req, res, getCaller(res).account);
    await admitRequestBody(req, scope);
    scope.runInScope(next);
  };
}

/** Waits for the memory of a body of up to `maxBodyBytes`. Mount it between the authentication and the body parser. */
export const admitLargeBody: RequestHandler = async (req, _res, next) => {
  await admitRequestBody(req, getMemoryScope()!, maxBodyBytes);
  next();
};

export function getCaller(res: Response): Caller {
  return res.locals['caller'] as Caller;
}

/** Returns a signal that aborts if the client disconnects before the response is complete. */
export function createDisconnectSignal(res: Response): AbortSignal {
  const controller = new AbortController();
  if (res.closed) controller.abort();
  res.once('close', () => {
    if (!res.writableFinished) controller.abort();
  });
  return controller.signal;
}

/** Returns `publicUrl` if set, or else the base URL from the request and its X-Forwarded-* headers. */
export function getBaseUrl(req: Request, publicUrl: string | undefined): string {
  const prefix = /^\/[\w./-]*$/.exec(req.get('x-forwarded-prefix') ?? '')?.[0].replace(/\/$/, '') ?? '';
  return publicUrl ?? `${req.protocol}://${req.host}${prefix}`;
}

export function createNotFoundHandler(sendError: FailureSender): RequestHandler {
  return (req, res) =>
    sendError(res, createFailure('not_found', `There is no route ${req.method} ${req.baseUrl}${req.path}.`));
}

/** Converts thrown errors to failure responses. Express and its body parsers set a 4xx `status` on client errors. */
export function createErrorHandler(log: Logger, sendError: FailureSender): ErrorRequestHandler {
  return (error: Error & { status?: number; limit?: number }, _req, res, _next) => {
    const isClientError = error.status !== undefined && error.status < 500;
    const cause = error.limit ? `the body is larger than ${error.limit.toLocaleString('en')} bytes` : error.message;
    const result = isClientError
      ? createFailure('invalid_parameter', `The request cannot be read: ${cause}.`)
      : convertErrorToFailure(error, log);
    if (res.headersSent) res.destroy();
    else sendError(res, result);
  };
}
