import type { FailureCode } from '../../core/failure.ts';
import type { FallbackReason } from '../../core/metrics.ts';
import { hasCredentialsOrActions } from '../../core/options.ts';
import type { PageState } from '../injected/injected-script.ts';
import { minContentChars } from '../page/readiness-rules.ts';
import type { RenderRequest, RenderResult } from '../render-types.ts';

/** A refusal by the site or the address guard is never retried in another browser. */
const refusalCodes = new Set<FailureCode>([
  'target_refused',
  'blocked_by_robots',
  'blocked_by_site_policy',
  'invalid_url',
]);

/** What a render in Lightpanda produced and observed. */
export interface LightRender {
  result: RenderResult;
  /** The last poll of the page. Undefined if the render ended before the first one. */
  state: PageState | undefined;
  /** Whether a request failed without a response. */
  hasNetworkError: boolean;
}

/** Returns whether `request` needs layout, painting or Playwright, or has credentials, which need Chromium's sandbox. */
export function requiresChromium({ headers, options }: Pick<RenderRequest, 'headers' | 'options'>): boolean {
  return hasCredentialsOrActions(headers, options) || Boolean(options.screenshot || options.mobile || options.waitFor);
}

/** Returns why Chromium must render the page again, or undefined if Lightpanda's result is final. */
export function getFallbackReason({ result, state, hasNetworkError }: LightRender): FallbackReason | undefined {
  if (!result.ok) {
    const { code, retryAfterMs, targetStatus } = result.failure;
    if (refusalCodes.has(code) || retryAfterMs !== undefined) return undefined;
    if (state?.incompatibility) return state.incompatibility;
    if (targetStatus !== undefined) return undefined;
    return code === 'fetch_timeout' ? 'timeout' : 'failure';
  }
  if (state?.incompatibility) return state.incompatibility;
  if ('follow' in result) return undefined;
  if (!state || state.charCount < minContentChars || state.loadingIndicator !== null) return 'incomplete';
  const { warnings = [] } = result;
  // The site would send Chromium the same HTTP error.
  if (!hasNetworkError && warnings.length > 0 && warnings.every(({ code }) => code === 'request_failed'))
    return undefined;
  return warnings.length > 0 || state.hasErrorMessage ? 'incomplete' : undefined;
}
