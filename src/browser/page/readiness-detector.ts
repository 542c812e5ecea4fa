import type { Warning } from '../../core/warning.ts';
import type { PageRequest } from '../cdp/network-monitor.ts';
import type { PageState } from '../injected/injected-script.ts';
import type { Tab } from '../tabs/tab.ts';
import type { ContentRequestTracker } from './content-request-tracker.ts';
import {
  computePollDelayMs,
  type DocumentHistory,
  feedTimeoutMs,
  getContentPageStep,
  getLoadingPageStep,
  isLoading,
  isPlaceholderRequest,
  isPrimaryRequest,
  maxFastForwards,
  minContentChars,
  type PollStep,
  shouldEnableAnimationFrames,
} from './readiness-rules.ts';
import { createFailedRequestWarning, createPendingRequestWarning } from './request-warnings.ts';

/** A tab, or one of its cross-origin frames. */
export type ScriptTarget = Pick<Tab, 'callInjectedScript' | 'visibility' | 'networkMonitor'>;

export interface ReadinessOptions {
  target: ScriptTarget;
  tracker: ContentRequestTracker;
  signal: AbortSignal;
  /** When `signal` aborts, as a `performance.now()` time. */
  deadlineAt: number;
  /** Set if `target` is a cross-origin frame. */
  frameId?: string;
  /** Receives the result of each poll. */
  onState?: (state: PageState) => void;
}

/** The maximum duration of one wait on a page with content, whatever the deadline. */
const maxWaitMs = 60_000;
const maxLazyLoadRounds = 50;
/** Replaces `maxLazyLoadRounds` if timers keep adding text, so that growth does not indicate lazy loading. */
const maxTickerRounds = 4;
const maxVirtualListSteps = 1000;

/** Polls the page's state until its content has loaded. */
export class ReadinessDetector {
  readonly #options: ReadinessOptions;
  #history: DocumentHistory | undefined;
  #lastState: PageState | undefined;
  #waitStartedAt = 0;
  /** When the current wait ends on a page with content, even if the page is still loading. */
  #waitEndsAt = 0;
  /** The value of `getLastDataRequest` when the text last grew. */
  #lastGrowthRequest: PageRequest | undefined;
  #pendingRequestWarning: Warning | undefined;
  #scrollWarning: Warning | undefined;

  constructor(options: ReadinessOptions) {
    this.#options = options;
  }

  get lastState(): PageState | undefined {
    return this.#lastState;
  }

  /** Returns the warnings about content that the page lacked at the end of the last wait. */
  listWarnings(): Warning[] {
    const { tracker, frameId } = this.#options;
    const failedRequestWarning =
      this.#lastState && createFailedRequestWarning(tracker.listFailedRequests(frameId), this.#lastState);
    return [failedRequestWarning, this.#scrollWarning ?? this.#pendingRequestWarning].filter((warning) => !!warning);
  }

  /** Waits for the content, then scrolls while that adds text. `hasLaterSteps` leaves half of the time to the caller. */
  async waitForAllContent(hasLaterSteps = false): Promise<PageState> {
    this.#startWait(hasLaterSteps ? 0.5 : 0.85);
    const initialState = await this.#pollUntilReady();
    const state = await this.#loadLazyContent(initialState);
    if (!state) return initialState;
    const wasScrolled = await this.#options.target.callInjectedScript('restoreScrollPosition');
    const hasTextChanged = state.charCount !== initialState.charCount || state.textHash !== initialState.textHash;
    // A page that shows only the content near the viewport must render its first rows again.
    return wasScrolled && hasTextChanged && !this.#scrollWarning ? this.#pollUntilReady(true) : state;
  }

  /** Restarts the timeouts and waits for the content, without lazy loading. Used after an action or a fixed wait. */
  async waitForStableContent(): Promise<PageState> {
    this.#history = undefined;
    this.#startWait(0.5);
    return this.#pollUntilReady();
  }

  /** Limits the next wait to `fraction` of the time until the deadline. */
  #startWait(fraction: number): void {
    const now = performance.now();
    this.#waitStartedAt = now;
    this.#waitEndsAt = now + Math.min((this.#options.deadlineAt - now) * fraction, maxWaitMs);
  }

  /** Returns the state after scrolling, or undefined if the page has no lazy content. */
  async #loadLazyContent(initialState: PageState): Promise<PageState | undefined> {
    const isTicker = this.#history!.fastForwardCount >= maxFastForwards || initialState.isClockExhausted;
    let state: PageState | undefined;
    let roundCount = 0;
    while (roundCount < (isTicker ? maxTickerRounds : maxLazyLoadRounds) && performance.now() < this.#waitEndsAt) {
      const result = await this.#options.target.callInjectedScript('triggerLazyLoading');
      if (result === 'virtualList') return this.#scrollVirtualList();
      if (result !== 'triggered') return state;
      const previousCharCount = (state ?? initialState).charCount;
      state = await this.#pollUntilReady();
      if (state.charCount <= previousCharCount) return state;
      roundCount++;
      if (!isTicker) this.#restartGrowthTimeouts();
    }
    if (roundCount > 0 && !isTicker) this.#warnOfScrollLimit(roundCount, maxLazyLoadRounds);
    return state;
  }

  async #scrollVirtualList(): Promise<PageState> {
    for (let stepCount = 0; ; stepCount++) {
      this.#restartGrowthTimeouts();
      const state = await this.#pollUntilReady();
      if (!(await this.#options.target.callInjectedScript('advanceVirtualList'))) return state;
      if (stepCount < maxVirtualListSteps && performance.now() < this.#waitEndsAt) continue;
      this.#warnOfScrollLimit(stepCount, maxVirtualListSteps);
      return state;
    }
  }

  #warnOfScrollLimit(scrollCount: number, maxScrollCount: number): void {
    const seconds = Math.round((this.#waitEndsAt - this.#waitStartedAt) / 1000);
    const message = `The page still added content after ${scrollCount} scrolls. The limit is ${maxScrollCount} scrolls or ${seconds} s.`;
    this.#scrollWarning = { code: 'scroll_limit', message };
  }

  #restartGrowthTimeouts(): void {
    Object.assign(this.#history!, { lastLoadingAt: performance.now(), fastForwardCount: 0 });
  }

  /** Sets or clears the warning for a wait that ends in `state`. `isInterrupted` means that it ran out of time. */
  #checkPendingRequests(state: PageState, history: DocumentHistory, isInterrupted: boolean): void {
    const { tracker } = this.#options;
    const now = performance.now();
    const isStillGrowing = isInterrupted && now - history.lastLoadingAt < feedTimeoutMs;
    let request = tracker.findPendingRequest((tracked) =>
      isStillGrowing ? isPrimaryRequest(tracked, history) : isPlaceholderRequest(tracked, state, history),
    );
    if (isStillGrowing) request ??= this.#lastGrowthRequest;
    this.#pendingRequestWarning = request && createPendingRequestWarning(request, now - this.#waitStartedAt);
  }

  async #pollUntilReady(shouldWaitFirst = false): Promise<PageState> {
    const { target, tracker, signal } = this.#options;
    const { visibility, networkMonitor } = target;
    const startedAt = performance.now();
    let step = (shouldWaitFirst || tracker.isBusy ? 'wait' : 'recheck') as PollStep;
    let lastEventCount = tracker.eventCount;
    for (;;) {
      if (step === 'wait') {
        await tracker.waitForIdle(computePollDelayMs(this.#lastState, performance.now() - startedAt, tracker));
      }
      signal.throwIfAborted();
      const eventCountBeforePoll = tracker.eventCount;
      const state: PageState | undefined = await target.callInjectedScript('getPageState', step === 'fastForward');
      if (state) this.#options.onState?.(state);
      if (!state || state.isNavigationImminent || networkMonitor.isNavigating) {
        step = 'wait';
        continue;
      }

      const now = performance.now();
      const history = this.#updateHistory(state, now);
      if (tracker.eventCount !== lastEventCount) history.lastNetworkEventAt = now;
      lastEventCount = tracker.eventCount;
      const getNextStep = isLoading(state) ? getLoadingPageStep : getContentPageStep;
      step = getNextStep(state, history, tracker, now);
      if (!visibility.hasAnimationFrames && shouldEnableAnimationFrames(state, step, tracker, now - startedAt)) {
        await visibility.enableAnimationFrames();
        step = 'recheck';
      }
      if (step === 'fastForward') history.fastForwardCount++;

      const hasChanged = state.textHash !== this.#lastState?.textHash || tracker.eventCount !== eventCountBeforePoll;
      this.#lastState = state;
      // A page without content waits for the deadline instead, and then fails.
      const isOutOfTime = now > this.#waitEndsAt && (!isLoading(state) || state.charCount >= minContentChars);
      if (step !== 'done' && !isOutOfTime) continue;
      // Require an unchanged poll only within 500 ms of text growth: a clock or a polling loop changes continuously.
      const mustBeUnchanged = now - history.lastGrowthAt < 500 && now - history.lastLoadingAt < feedTimeoutMs;
      if (!hasChanged || !mustBeUnchanged || isOutOfTime) {
        this.#checkPendingRequests(state, history, step !== 'done');
        return state;
      }
      step = 'recheck';
    }
  }

  #updateHistory(state: PageState, now: number): DocumentHistory {
    const { tracker, frameId } = this.#options;
    const { documentId } = state;
    if (this.#history?.documentId !== documentId) {
      this.#history = {
        frameId,
        documentId,
        maxCharCount: 0,
        lastGrowthAt: now,
        lastLoadingAt: now,
        lastNetworkEventAt: now,
        fastForwardCount: 0,
      };
    }
    const history = this.#history;
    if (state.charCount > history.maxCharCount) {
      history.maxCharCount = state.charCount;
      history.lastGrowthAt = now;
      const dataRequest = tracker.getLastDataRequest(frameId);
      if (dataRequest !== this.#lastGrowthRequest) this.#restartGrowthTimeouts();
      this.#lastGrowthRequest = dataRequest;
    }
    if (isLoading(state)) history.lastLoadingAt = now;
    return history;
  }
}
