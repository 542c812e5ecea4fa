import { createFailure, type Failed } from '../../core/failure.ts';

const refusalReasons: Record<number, string> = {
  401: 'authentication is required',
  403: 'access is forbidden',
  429: 'its rate limit was exceeded',
  451: 'the page is unavailable for legal reasons',
};

/** Headers with which bot protection services mark a challenge or block response. */
const challengeHeaders = Object.entries({
  'cf-mitigated': /challenge/i,
  'x-amzn-waf-action': /challenge|captcha|block/i,
  'x-vercel-mitigated': /challenge|deny/i,
  'sg-captcha': /challenge/i,
});

/**
 * Returns the failure for an error `status` or a challenge header, otherwise undefined. Header names must be lowercase.
 */
export function classifyHttpStatus(status: number, headers: Record<string, string>): Failed | undefined {
  const isChallenge = challengeHeaders.some(([name, pattern]) => pattern.test(headers[name] ?? ''));
  if (!isChallenge && status < 400) return undefined;
  const details = { targetStatus: status, ...parseRetryAfter(headers), ...(isChallenge && { permanent: true }) };
  const refusalReason = isChallenge ? 'the response is a bot challenge' : refusalReasons[status];
  if (refusalReason)
    return createFailure('target_refused', `The site refused the request: ${refusalReason} (HTTP ${status}).`, details);
  const isTransient = status === 408 || (status >= 500 && status < 600);
  const cause = status === 404 || status === 410 ? 'reported that the page does not exist' : 'returned an error status';
  return createFailure('fetch_failed', `The site ${cause} (HTTP ${status}).`, {
    ...details,
    ...(!isTransient && { permanent: true }),
  });
}

const maxRetryAfterMs = 24 * 3_600_000;

function parseRetryAfter({ 'retry-after': value = '', date = '' }: Record<string, string>): { retryAfterMs?: number } {
  let delayMs = Number.NaN;
  if (/^\s*\d+(?:\.\d+)?\s*$/.test(value)) delayMs = Number(value) * 1000;
  // Subtract the `Date` header, because the server's clock may be skewed.
  else if (/\d:\d\d/.test(value)) delayMs = Date.parse(value) - (Date.parse(date) || Date.now());
  return Number.isNaN(delayMs) ? {} : { retryAfterMs: Math.min(Math.max(Math.round(delayMs), 0), maxRetryAfterMs) };
}
