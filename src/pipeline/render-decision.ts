import type { Content } from '../core/content.ts';
import { createFailure, type Result } from '../core/failure.ts';
import type { Metrics } from '../core/metrics.ts';
import { type ExtractOptions, type ReadOptions, requiresBrowser } from '../core/options.ts';
import type { Extraction } from '../extract/extraction.ts';

export interface RenderPlan {
  shouldRender: boolean;
  reason: string;
  /** For a render that the classifier chose: the static content, which the price is computed against. */
  staticContent?: Content;
}

/** Static Markdown shorter than this is only an app shell. */
const minStaticContentChars = 200;

/** Returns the options for extracting the fetched document. If a render is certain, selectors apply only to its result. */
export function getStaticExtractOptions(options: ReadOptions): ExtractOptions {
  return requiresBrowser(options) ? { ...options.extract, keep: [], remove: [], mayBeEmpty: true } : options.extract;
}

/** Combines the classifier's result with the caller's options. A failed extraction is rendered only to pass a login form. */
export function chooseRenderPlan(
  extraction: Exclude<Extraction, { redirect: string }>,
  options: ReadOptions,
  metrics: Metrics | undefined,
): Result<RenderPlan> {
  if (!extraction.ok) {
    // The caller's actions may submit the login form. A bot challenge is never rendered.
    const canLogIn = Boolean(extraction.failure.loginWall && options.browser.actions?.length);
    return { ok: true, shouldRender: canLogIn, reason: 'requested' };
  }
  const { content, needsBrowser } = extraction;
  if (requiresBrowser(options) && content.mediaType.includes('html')) {
    return { ok: true, shouldRender: true, reason: 'requested' };
  }

  const reason = needsBrowser ?? extraction.staticReason;
  metrics?.recordRenderDecision(needsBrowser ? 'rendered' : 'static', reason);
  if (needsBrowser && options.render === 'auto')
    return { ok: true, shouldRender: true, reason, staticContent: content };
  if (needsBrowser && content.markdown.length < minStaticContentChars) {
    return createFailure(
      'unsupported_content',
      `The page has no content without a browser (${reason}), and render is never.`,
    );
  }
  return { ok: true, shouldRender: false, reason };
}
