import { createFailure, type Failed } from '../../core/failure.ts';
import { classifyHttpStatus } from '../../net/http/status.ts';
import type { PageResponse } from '../cdp/network-monitor.ts';
import type { TextMetrics } from '../injected/text-metrics.ts';

const requiredResourceTypes = new Set(['Script', 'XHR', 'Fetch']);
/** Visible text up to this length may consist of only an error message. */
const maxErrorTextChars = 150;
const errorTextPattern =
  /\b(?:error|failed|failure|went wrong|not found|forbidden|unauthori[sz]ed|denied|unable to|could(?: not|n.t)|too many requests|rate limit(?:ed)?|try again|unavailable)\b/i;

/** Detects an app that shows an error message or no text after an HTTP error for a same-origin script or data request. */
export class AppErrorDetector {
  readonly #origin: string;
  #httpError: Failed | undefined;

  constructor(origin: string) {
    this.#origin = origin;
  }

  recordResponse({ request, status, headers }: PageResponse): void {
    if (status < 400 || !requiredResourceTypes.has(request.type)) return;
    if (!request.url.startsWith(`${this.#origin}/`)) return;
    const failure = classifyHttpStatus(status, headers)?.failure;
    if (!failure) return;
    const path = new URL(request.url).pathname.slice(0, 200);
    const { code, message, ...details } = failure;
    // A rate limit replaces an earlier error, so that its `Retry-After` reaches the caller.
    if (this.#httpError && status !== 429 && details.retryAfterMs === undefined) return;
    this.#httpError = createFailure(
      code,
      `The page has no content because its request for ${path} failed. ${message}`,
      details,
    );
  }

  /**
   * Returns the same-origin HTTP error if the visible text is empty, or has at most `maxErrorTextChars` characters and
   * either matches `errorTextPattern` or is still loading after a rate limit.
   * An HTTP error alone is insufficient: working pages often get 401 from a session endpoint.
   */
  getFailure({ charCount, textPrefix, loadingIndicator }: TextMetrics): Failed | undefined {
    if (!this.#httpError || charCount > maxErrorTextChars) return undefined;
    const { targetStatus, retryAfterMs } = this.#httpError.failure;
    const isRateLimited = targetStatus === 429 || retryAfterMs !== undefined;
    if (isRateLimited && loadingIndicator !== null) return this.#httpError;
    return charCount === 0 || errorTextPattern.test(textPrefix) ? this.#httpError : undefined;
  }
}
