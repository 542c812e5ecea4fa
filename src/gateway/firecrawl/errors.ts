import type { Response } from 'express';
import { type Failed, type Failure, type FailureCode, failures, isRetryable } from '../../core/failure.ts';
import type { Job } from '../../store/jobs.ts';

const firecrawlCodes: Partial<Record<FailureCode, string>> = {
  invalid_parameter: 'BAD_REQUEST',
  fetch_timeout: 'SCRAPE_TIMEOUT',
};

const stopMessagesByReason: Record<string, string> = {
  insufficient_credits: 'The job stopped because the account ran out of credits.',
  skip_limit: 'The job stopped because it read and skipped 500 + 10 × limit pages, such as duplicates.',
  queue_full: "The job stopped because the account's queue quota is full (LEAFMILL_QUEUE_MB).",
  storage_full: 'The job stopped because result storage is full (LEAFMILL_STORAGE_MB).',
};

const tlsVerificationNote = 'skipTlsVerification has no effect: Leafmill verifies every certificate.';

/**
 * Maps a failure code to an HTTP status. Never returns 502, because the SDKs retry on it. Returns 429 only for the
 * account's own limit.
 */
function getHttpStatus(failure: Failure): number {
  const { code } = failure;
  const { status } = failures[code];
  if (code === 'fetch_timeout') return 408;
  if ([401, 402, 404, 429].includes(status)) return status;
  // Clients retry a 500, so a permanent failure of the site, such as its 404, is a 400.
  return isRetryable(failure) || code === 'internal_error' ? 500 : 400;
}

export function serializeFailure({ code, message }: Failure): { code: string; error: string } {
  // Firecrawl skips TLS verification by default, so add the note even if the request omits `skipTlsVerification`.
  const isCertificateError = code === 'fetch_failed' && message.includes('TLS certificate');
  return {
    code: firecrawlCodes[code] ?? code,
    error: isCertificateError ? `${message} ${tlsVerificationNote}` : message,
  };
}

export function sendError(res: Response, { failure }: Failed, status = getHttpStatus(failure)): void {
  const { code, targetStatus } = failure;
  if (code === 'invalid_api_key') res.set('WWW-Authenticate', 'Bearer');
  res.locals['error'] = code;
  const details = targetStatus && { statusCode: targetStatus };
  res.status(status).json({ success: false, ...serializeFailure(failure), details });
}

/** Returns why a cancelled or failed job stopped, or undefined for any other status. */
export function getStopMessage({ status, reason = '' }: Job): string | undefined {
  if (status === 'cancelled') return 'The job was cancelled.';
  if (status !== 'failed') return undefined;
  return stopMessagesByReason[reason] ?? `The job stopped: ${reason}.`;
}
