import type { PageState } from '../injected/injected-script.ts';
import type { ContentRequestTracker, TrackedRequest } from './content-request-tracker.ts';
import { hasPlaceholder } from './request-warnings.ts';

/** A page with less text than this is treated as empty. */
export const minNonEmptyChars = 20;
/** Less text than this may be only the app shell. */
export const minContentChars = 150;
/** With at least this much text, a loading indicator is assumed to belong to a secondary component. */
const sufficientContentChars = 500;
/** How long a page with content waits for one request, or for timers and messages after the last text growth. */
const idleTimeoutMs = 1500;
/** Replaces `idleTimeoutMs` if the page has less than `minContentChars`, shows a loading indicator or is still parsing. */
const extendedIdleTimeoutMs = 6000;
/** The minimum wait for a data request, or for any request below `sufficientContentChars`. */
const dataRequestTimeoutMs = 3500;
/** How long a page with a placeholder waits for a data request or a same-origin resource. */
const placeholderRequestTimeoutMs = 15_000;
/** How long a page with content waits for a request that is probably a long poll. */
const longPollTimeoutMs = 500;
/** Replaces the timeouts for timers and messages in a frame without text, which may be only an image or a canvas. */
const emptyFrameTimeoutMs = 3000;
/** How long a loading page waits for timers and messages after the last text growth. Requests have until the deadline. */
const emptyPageTimeoutMs = 10_000;
/** How long a loading page waits when no tracked work is pending. */
const untrackedWorkTimeoutMs = 1000;
/** How long a page with content may keep growing from polling or animation. */
export const feedTimeoutMs = 8000;
/** How long a page with content may keep growing without a new data request. */
const growthTimeoutMs = 15_000;
/** How early a loading page's timers may run. React, for example, shows its fallback for at least 300 ms. */
const maxLoadingFastForwardMs = 350;
/** How long open requests may keep the tab hidden if the page is known to need native animation frames. */
const requiredFramesDelayMs = 300;
/** The same limit if the page is only suspected to need them. */
const speculativeFramesDelayMs = 2500;
export const maxFastForwards = 60;

/** The observations of one document. Times are from `performance.now()`. */
export interface DocumentHistory {
  /** Set if the document is that of a cross-origin frame. */
  frameId: string | undefined;
  documentId: number;
  maxCharCount: number;
  /** When `maxCharCount` last increased. */
  lastGrowthAt: number;
  /** When `isLoading` was last true, or a new data request or scrolling last added text. */
  lastLoadingAt: number;
  /** When a request last started or ended. */
  lastNetworkEventAt: number;
  fastForwardCount: number;
}

/** `wait` sleeps before the next poll, `fastForward` runs the next timers before it, and `recheck` polls immediately. */
export type PollStep = 'wait' | 'fastForward' | 'recheck' | 'done';

export function isLoading({ charCount, loadingIndicator, hasUnreadFrame }: PageState): boolean {
  if (hasUnreadFrame && loadingIndicator !== 'text') return false;
  return charCount < minNonEmptyChars || (loadingIndicator !== null && charCount < sufficientContentChars);
}

/** Timers run early only if no request or channel is open, because a timer may be the timeout of one. */
function canFastForward(state: PageState, history: DocumentHistory, tracker: ContentRequestTracker): boolean {
  return (
    state.nextTimerMs !== null && !tracker.isBusy && !state.hasOpenChannel && history.fastForwardCount < maxFastForwards
  );
}

function getTimeSinceActivityMs(history: DocumentHistory, now: number): number {
  return now - Math.max(history.lastGrowthAt, history.lastNetworkEventAt);
}

export function getLoadingPageStep(
  state: PageState,
  history: DocumentHistory,
  tracker: ContentRequestTracker,
  now: number,
): PollStep {
  const { frameId } = history;
  const isAwaited = (tracked: TrackedRequest): boolean => !frameId || tracked.crossOriginFrameId === frameId;
  if (state.isParsing || tracker.findPendingRequest(isAwaited)) return 'wait';
  if (canFastForward(state, history, tracker) && state.nextTimerMs! <= maxLoadingFastForwardMs) return 'fastForward';

  const hasPendingWork = state.hasPendingCallback || state.hasOpenChannel || state.isMainThreadBusy || tracker.isBusy;
  if (!hasPendingWork) return getTimeSinceActivityMs(history, now) < untrackedWorkTimeoutMs ? 'wait' : 'done';

  const isContentExpected = state.loadingIndicator !== null || state.charCount === 0;
  const timeoutMs = isContentExpected && state.charCount < minContentChars ? emptyPageTimeoutMs : extendedIdleTimeoutMs;
  const isTextOptional = frameId !== undefined && state.loadingIndicator === null;
  return now - history.lastGrowthAt < (isTextOptional ? emptyFrameTimeoutMs : timeoutMs) ? 'wait' : 'done';
}

/** Returns whether `tracked` is a data request or a same-origin resource of the document, and repeats no earlier request. */
export function isPrimaryRequest(tracked: TrackedRequest, { frameId }: DocumentHistory): boolean {
  const { kind, isSameOrigin, crossOriginFrameId, previousIdenticalAt } = tracked;
  if (crossOriginFrameId !== frameId || previousIdenticalAt > 0) return false;
  return kind === 'data' || (kind === 'resource' && isSameOrigin);
}

/** Returns whether the page shows a placeholder that the response to `tracked` is likely to fill. */
export function isPlaceholderRequest(tracked: TrackedRequest, state: PageState, history: DocumentHistory): boolean {
  // An empty container beside content is also where a long poll's updates would appear.
  const isUpdateTarget = tracked.mayBeLongPoll && state.loadingIndicator === null && state.charCount >= minContentChars;
  return hasPlaceholder(state) && !isUpdateTarget && isPrimaryRequest(tracked, history);
}

/** Returns how long after its start a page with content waits for `tracked`. `defaultTimeoutMs` applies to a resource. */
function getRequestTimeoutMs(
  tracked: TrackedRequest,
  state: PageState,
  history: DocumentHistory,
  defaultTimeoutMs: number,
): number {
  const { kind, previousIdenticalAt, previousCycleAt } = tracked;
  const hasContent = state.charCount >= minContentChars;
  if (tracked.crossOriginFrameId !== history.frameId) {
    if (state.hasUnreadFrame) return 0;
    const mayResizeFrame = state.embeddedFrames !== 'none' && kind === 'data' && !tracked.isRepeatedEndpoint;
    return hasContent && !mayResizeFrame ? 0 : defaultTimeoutMs;
  }
  if (isPlaceholderRequest(tracked, state, history)) {
    // Requests with changing URLs that add no text are a polling loop, once they exceed the timeout together.
    if (tracked.startedAt - history.lastGrowthAt < placeholderRequestTimeoutMs) {
      return Math.max(defaultTimeoutMs, placeholderRequestTimeoutMs);
    }
  }
  const isPollWithoutGrowth = Math.max(previousIdenticalAt, previousCycleAt) > history.lastGrowthAt;
  const isPastFeedTimeout = tracked.isRepeatedEndpoint && tracked.startedAt - history.lastLoadingAt > feedTimeoutMs;
  if (isPollWithoutGrowth || isPastFeedTimeout) return 0;
  if (kind === 'longPoll' && hasContent) return hasPlaceholder(state) ? dataRequestTimeoutMs : longPollTimeoutMs;
  if (tracked.mayBeLongPoll && hasPlaceholder(state)) return Math.max(defaultTimeoutMs, extendedIdleTimeoutMs);
  const isLikelyContent = kind === 'data' || state.charCount < sufficientContentChars;
  return Math.max(defaultTimeoutMs, isLikelyContent ? dataRequestTimeoutMs : 0);
}

export function getContentPageStep(
  state: PageState,
  history: DocumentHistory,
  tracker: ContentRequestTracker,
  now: number,
): PollStep {
  const sinceLoadingMs = now - history.lastLoadingAt;
  const sinceGrowthMs = now - history.lastGrowthAt;
  const mayBeIncomplete = state.charCount < minContentChars || state.loadingIndicator !== null || state.isParsing;
  const timeoutMs = mayBeIncomplete ? extendedIdleTimeoutMs : idleTimeoutMs;
  // Scales with the slowest completed request, because a slow server is likely to be slow again.
  const requestTimeoutMs = Math.max(timeoutMs, tracker.maxDurationMs * 1.5);
  const isAwaited = (tracked: TrackedRequest): boolean =>
    now - tracked.startedAt < getRequestTimeoutMs(tracked, state, history, requestTimeoutMs);
  if (tracker.findPendingRequest(isAwaited)) return 'wait';
  if (sinceLoadingMs > growthTimeoutMs) return 'done';

  const isWithinFeedTimeout = sinceLoadingMs < feedTimeoutMs;
  // No request is open between a frame's response and the start of its renderer process.
  const isFrameLoading = state.embeddedFrames === 'loading' && !state.hasUnreadFrame;
  if (isFrameLoading && tracker.hasFrameDocumentSince(now - dataRequestTimeoutMs)) return 'wait';
  if (state.isParsing && sinceGrowthMs < requestTimeoutMs) return 'wait';
  if (state.isMainThreadBusy && sinceGrowthMs < timeoutMs && isWithinFeedTimeout) return 'recheck';
  if ((state.hasContentFrameCallback || state.needsAnimationFrames) && isWithinFeedTimeout) return 'recheck';

  const isRecentlyLoaded = sinceLoadingMs < timeoutMs * 2;
  if (isRecentlyLoaded && state.isAwaitingReply && sinceGrowthMs < timeoutMs) return 'wait';
  if (canFastForward(state, history, tracker)) return 'fastForward';
  // An open request or channel prevents fast-forwarding, so the timer that may fill a placeholder runs in real time.
  const isTimerDue = state.nextTimerMs !== null && sinceGrowthMs + state.nextTimerMs < extendedIdleTimeoutMs;
  if (isTimerDue && state.hasEmptyContainer && history.fastForwardCount < maxFastForwards) return 'wait';
  if (!isRecentlyLoaded) return 'done';
  if (state.nextTimerMs !== null && sinceGrowthMs + state.nextTimerMs < timeoutMs) return 'wait';
  if (state.hasOpenChannel && sinceGrowthMs < (mayBeIncomplete ? idleTimeoutMs : 300)) return 'wait';
  return state.charCount < minContentChars && getTimeSinceActivityMs(history, now) < 200 ? 'wait' : 'done';
}

/** Native animation frames are deferred while requests are open, because each DOM change would be laid out and painted. */
export function shouldEnableAnimationFrames(
  state: PageState,
  step: PollStep,
  tracker: ContentRequestTracker,
  elapsedMs: number,
): boolean {
  const isWaitingForNetwork = step === 'wait' && tracker.isBusy;
  if (state.needsAnimationFrames) return !isWaitingForNetwork || elapsedMs > requiredFramesDelayMs;
  if (!isLoading(state) && state.charCount >= minContentChars) return false;
  // A page with little text and no imminent request or timer may depend on animation frames through an undetected API.
  const isChangeExpected = isWaitingForNetwork || (state.nextTimerMs !== null && state.nextTimerMs < 1000);
  return step === 'done' || (step === 'wait' && (!isChangeExpected || elapsedMs > speculativeFramesDelayMs));
}

/** Returns the delay before the next poll, from 25 to 200 ms. The end of the last open request interrupts it. */
export function computePollDelayMs(
  lastState: PageState | undefined,
  elapsedMs: number,
  tracker: ContentRequestTracker,
): number {
  const untilFastForwardMs =
    lastState && !lastState.hasOpenChannel ? (lastState.nextTimerMs ?? 0) - maxLoadingFastForwardMs : 0;
  const minDelayMs = tracker.isBusy ? 100 : 25;
  return Math.min(Math.max(elapsedMs / 10, untilFastForwardMs, minDelayMs), 200);
}
