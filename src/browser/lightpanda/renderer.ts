import { LRUCache } from 'lru-cache';
import { createFailure, createTimeoutFailure } from '../../core/failure.ts';
import type { Logger } from '../../core/log.ts';
import type { FallbackReason } from '../../core/metrics.ts';
import { raceWithSignal } from '../../net/abort.ts';
import type { Browser } from '../engine.ts';
import type { PageState } from '../injected/injected-script.ts';
import { defaultTimeoutMs, renderInTab, type RenderPolicy } from '../page/render.ts';
import type { RenderRequest, RenderResult } from '../render-types.ts';
import { Tab } from '../tabs/tab.ts';
import { getFallbackReason, type LightRender, requiresChromium } from './fallback-policy.ts';
import type { AccountProcessPool } from './process-pool.ts';

/** The share of a render's time that Lightpanda may use. Chromium has the rest. */
const timeoutRatio = 1 / 3;
const maxTimeoutMs = 10_000;
/** How long a site's pages go directly to Chromium after a fallback. */
const knownSiteTtlMs = 3_600_000;

export interface LightRendererOptions {
  processPool: AccountProcessPool;
  policy: RenderPolicy;
  log: Logger;
  onFallback: ((reason: FallbackReason) => void) | undefined;
}

/** Renders pages in Lightpanda, and decides which ones Chromium must render instead. */
export class LightRenderer {
  readonly #options: LightRendererOptions;
  /** Keyed by account and origin, so that one account cannot observe or change the engine of another. */
  readonly #chromiumSites = new LRUCache<string, true>({ max: 10_000, ttl: knownSiteTtlMs });

  constructor(options: LightRendererOptions) {
    this.#options = options;
  }

  /** Returns undefined if Chromium must render `request`. Never rejects. */
  async renderPage(request: RenderRequest, signal: AbortSignal): Promise<RenderResult | undefined> {
    const siteKey = `${request.account} ${new URL(request.document.url).origin}`;
    if (requiresChromium(request)) return void this.#options.onFallback?.('options');
    if (this.#chromiumSites.has(siteKey)) return void this.#options.onFallback?.('known_site');

    const render = await this.#renderInProcess(request, signal);
    if (signal.aborted) return createTimeoutFailure('rendering the page');
    const reason = getFallbackReason(render);
    if (!reason) return render.result;
    this.#chromiumSites.set(siteKey, true);
    return void this.#options.onFallback?.(reason);
  }

  async #renderInProcess(request: RenderRequest, deadlineSignal: AbortSignal): Promise<LightRender> {
    const { processPool, policy, log } = this.#options;
    const { timeoutMs = defaultTimeoutMs, options } = request;
    const controller = new AbortController();
    const signal = AbortSignal.any([deadlineSignal, controller.signal]);
    const lightTimeoutMs = Math.min(timeoutMs * timeoutRatio, maxTimeoutMs + (options.waitMs ?? 0));
    using _timer = setTimeout(() => controller.abort(), lightTimeoutMs);
    using lease = processPool.acquireProcess(request.account);
    lease.browserPromise.catch((error: unknown) => log.error({ err: error }, 'Lightpanda failed to launch'));

    let state: PageState | undefined;
    let hasNetworkError = false;
    let hasHttpError = false;
    const onState = (newState: PageState): void => {
      state = newState;
      // A script error may result from a refusal, which only the complete render reports.
      if (state.incompatibility && !(hasHttpError && state.incompatibility === 'script_error')) controller.abort();
    };
    const tabPromise = lease.browserPromise.then(openTab);
    let result: RenderResult;
    try {
      const tab = await raceWithSignal(tabPromise, signal);
      tab.networkMonitor.on('requestEnded', ({ errorText, status = 0 }) => {
        hasHttpError ||= status >= 400;
        hasNetworkError ||= errorText !== undefined;
      });
      result = await renderInTab(tab, request, { ...policy, onState }, signal);
    } catch (error) {
      result = signal.aborted
        ? createTimeoutFailure('rendering the page')
        : createFailure('fetch_failed', String(error));
    }
    // After a timeout, the page's script may still be running.
    if (signal.aborted && !state?.incompatibility) lease.retireProcess();
    // Rejects only if the tab was never opened.
    tabPromise.then((tab) => tab.close()).catch(() => {});
    return { result, state, hasNetworkError };
  }
}

async function openTab(browser: Browser): Promise<Tab> {
  const tab = await Tab.open(browser);
  await tab.configureScreen(false, true);
  return tab;
}
