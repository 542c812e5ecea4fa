export interface FrameScheduler {
  instrumentWindow(view: typeof window): void;
  /** Resets the count of callbacks run. Called when the text grows, because a callback loop may be producing it. */
  resetRunCount(): void;
  /** Whether an animation frame callback or idle callback is pending. */
  hasPendingCallback(): boolean;
  /** Whether a callback is pending and fewer than `maxRunCount` have run since `resetRunCount`. */
  hasContentCallback(): boolean;
  /** Whether Chromium produces native animation frames, which it does only in a visible tab. */
  hasNativeFrames(): boolean;
  /** Resolves after the next animation frame. In a hidden tab, runs the pending callbacks immediately. */
  waitForNextFrame(): Promise<void>;
}

/**
 * Runs the page's animation frame callbacks and idle callbacks, which Chromium suspends in a hidden tab. Without
 * `canPaint`, the tab is always treated as hidden. Serialized into the page: must not reference module scope.
 */
export function createFrameScheduler(canPaint: boolean): FrameScheduler {
  const frameIntervalMs = 16;
  const nativeFrameTimeoutMs = 100;
  const idlePeriodMs = 50;
  const maxRunCount = 6;
  const setTimeout: Window['setTimeout'] = window.setTimeout.bind(window);
  const clearTimeout = window.clearTimeout.bind(window);
  const cancelNativeFrame = window.cancelAnimationFrame.bind(window);
  const requestNativeFrame = window.requestAnimationFrame.bind(window);
  const getTime = performance.now.bind(performance);
  const isHidden: () => boolean = canPaint
    ? Object.getOwnPropertyDescriptor(Document.prototype, 'hidden')!.get!.bind(document)
    : () => true;
  const pendingCallbacks = new Map<number, () => void>();
  let lastCallbackId = 0;
  let runCount = 0;
  let timerId: number | undefined;
  let nativeFrameId = 0;

  function runCallbacks(): void {
    clearTimeout(timerId);
    cancelNativeFrame(nativeFrameId);
    timerId = undefined;
    const lastIdInFrame = lastCallbackId;
    for (const [id, callback] of pendingCallbacks) {
      if (id > lastIdInFrame) break;
      pendingCallbacks.delete(id);
      runCount++;
      try {
        callback();
      } catch (error) {
        reportError(error);
      }
    }
  }

  /** Returns a timer id. A native frame also gets a fallback timer, because the tab may be hidden before the frame. */
  function scheduleFrame(): number {
    if (isHidden()) return setTimeout(runCallbacks, frameIntervalMs);
    nativeFrameId = requestNativeFrame(runCallbacks);
    return setTimeout(runCallbacks, nativeFrameTimeoutMs);
  }

  function enqueueCallback(callback: () => void): number {
    timerId ??= scheduleFrame();
    lastCallbackId++;
    pendingCallbacks.set(lastCallbackId, callback);
    return lastCallbackId;
  }

  function cancelCallback(id: number): void {
    pendingCallbacks.delete(id);
  }

  return {
    instrumentWindow(view) {
      const getViewTime = view.performance.now.bind(view.performance);
      view.requestAnimationFrame = (callback) => enqueueCallback(() => callback(getViewTime()));
      Object.assign(view, { webkitRequestAnimationFrame: view.requestAnimationFrame });
      view.requestIdleCallback = (callback) =>
        enqueueCallback(() => {
          const deadline = getTime() + idlePeriodMs;
          callback({ didTimeout: false, timeRemaining: () => Math.max(0, deadline - getTime()) });
        });
      view.cancelAnimationFrame = cancelCallback;
      view.cancelIdleCallback = cancelCallback;
    },
    resetRunCount() {
      runCount = 0;
    },
    hasPendingCallback: () => pendingCallbacks.size > 0,
    hasContentCallback: () => pendingCallbacks.size > 0 && runCount < maxRunCount,
    hasNativeFrames: () => !isHidden(),
    async waitForNextFrame() {
      if (isHidden()) runCallbacks();
      else await new Promise(requestNativeFrame);
    },
  };
}
