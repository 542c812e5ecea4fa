import type { Warning } from '../../core/warning.ts';
import type { PageRequest } from '../cdp/network-monitor.ts';
import type { TextMetrics } from '../injected/text-metrics.ts';
import type { FailedRequest } from './content-request-tracker.ts';

/** Endpoints whose failure leaves a public page complete, such as a session lookup that returns 401 to every guest. */
const ancillaryPathPattern =
  /\b(?:me|whoami|session|user|viewer|o?auth\w*|login|account|profile|token|csrf|cart|flags|config|settings|consent|geo\w*|ads?|notifications|manifest|locales?|i18n)\b/i;

/** Returns whether the page shows a placeholder for content that it does not have yet. */
export function hasPlaceholder({ hasEmptyContainer, loadingIndicator }: TextMetrics): boolean {
  return hasEmptyContainer || loadingIndicator !== null;
}

/** Omits the query, which may contain a token. */
export function formatUrl(url: string): string {
  return url.split('?', 1)[0]!.slice(0, 200);
}

function isContentMissing({ request, isRepeatedEndpoint, isSameOrigin }: FailedRequest, metrics: TextMetrics): boolean {
  const { status = 0, url } = request;
  if (ancillaryPathPattern.test(new URL(url).pathname)) return false;
  // Many APIs return 400, 404 or 416 for the page after the last.
  if (isRepeatedEndpoint) return ![400, 404, 416].includes(status);
  if (hasPlaceholder(metrics) || metrics.hasErrorMessage) return true;
  return isSameOrigin && request.method === 'GET' && (status === 403 || status === 429 || status >= 500);
}

/** Returns a warning for the first of `failedRequests` whose content the page probably lacks. */
export function createFailedRequestWarning(failedRequests: FailedRequest[], metrics: TextMetrics): Warning | undefined {
  const request = failedRequests.find((failedRequest) => isContentMissing(failedRequest, metrics))?.request;
  if (!request) return undefined;
  const cause = (request.status ?? 0) >= 400 ? `HTTP ${request.status}` : request.errorText;
  return { code: 'request_failed', message: `The page's request for ${formatUrl(request.url)} failed (${cause}).` };
}

export function createPendingRequestWarning({ url }: PageRequest, elapsedMs: number): Warning {
  const seconds = Math.round(elapsedMs / 1000);
  return { code: 'request_pending', message: `The page was still loading ${formatUrl(url)} after ${seconds} s.` };
}
