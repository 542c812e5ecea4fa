export interface TimerMonitor {
  /** Wraps the timer functions of the page or of one of its frames. */
  instrumentWindow(view: typeof window): void;
  /** Resets each timer's run count. Called when the text grows, because a timer loop may be producing it. */
  resetRunCounts(): void;
  /** Sets whether `setTimeout` delays of up to `maxExtendedDelayMs` may add content. */
  setExtendedDelay(isExtended: boolean): void;
  /** Whether fast-forwarding has skipped `maxClockOffsetMs` since `resetClockLimit`. */
  isClockExhausted(): boolean;
  resetClockLimit(): void;
  /**
   * Returns the time until the next timer that may add content, or null. Excludes timers longer than
   * `maxContentDelayMs`, and loops that have reached their run limit.
   */
  getNextTimerMs(): number | null;
  /** Whether a timer with a delay of at most `maxTrackedDelayMs` is pending. An empty page waits for these. */
  hasPendingTimer(): boolean;
  /** Runs the next timers immediately if they are due within `maxRemainingMs`. */
  fastForwardTimers(maxRemainingMs: number): void;
}

/** Serialized into the page: must not reference module scope. */
export function createTimerMonitor(): TimerMonitor {
  interface Timer {
    /** Identical for every iteration of a timer loop. */
    loopKey: string;
    delayMs: number;
    dueAt: number;
    isInterval: boolean;
    /** The callback's source mentions `location`, so it may leave the page. */
    mayNavigate: boolean;
    view: Window;
    runEarly(): void;
  }
  const maxContentDelayMs = 3000;
  const maxExtendedDelayMs = 10_000;
  const maxTrackedDelayMs = 15_000;
  const maxClockOffsetMs = 15_000;
  const batchWindowMs = 20;
  const getRealTime = performance.now.bind(performance);
  const timers = new Set<Timer>();
  const runCounts = new Map<string, number>();
  /** The total time that `fastForwardTimers` has skipped. */
  let clockOffsetMs = 0;
  let clockLimitMs = maxClockOffsetMs;
  let isDelayExtended = false;
  const getVirtualTime = (): number => getRealTime() + clockOffsetMs;

  function instrumentWindow(view: typeof window): void {
    const nativeClearTimeout = view.clearTimeout.bind(view);
    const timersById = new Map<unknown, Timer>();
    const removeTimer = (id: unknown): void => {
      timers.delete(timersById.get(id)!);
      timersById.delete(id);
    };
    const wrapTimerFunction = (startNativeTimer: Window['setTimeout'], isInterval: boolean) =>
      function (callback: TimerHandler, delay?: number, ...args: unknown[]): number {
        const delayMs = Number(delay) || 0;
        if (delayMs > maxTrackedDelayMs) return startNativeTimer(callback, delay, ...args);
        const runCallback = (): void => {
          runCounts.set(loopKey, (runCounts.get(loopKey) ?? 0) + 1);
          if (isInterval) timer.dueAt = getVirtualTime() + delayMs;
          else removeTimer(id);
          if (typeof callback === 'function') callback.apply(view, args);
          else view.eval(callback);
        };
        const id = startNativeTimer(runCallback, delay);
        const runEarly = (): void => {
          if (!isInterval) nativeClearTimeout(id);
          runCallback();
        };
        const source = String(callback);
        const loopKey = `${isInterval} ${delayMs} ${source.length}`;
        const mayNavigate = delayMs > maxContentDelayMs && source.includes('location');
        const timer = { loopKey, delayMs, dueAt: getVirtualTime() + delayMs, isInterval, mayNavigate, view, runEarly };
        timers.add(timer);
        timersById.set(id, timer);
        return id;
      };
    const clearTimer = (id?: number): void => {
      removeTimer(id);
      nativeClearTimeout(id);
    };
    Object.assign(view, {
      setTimeout: wrapTimerFunction(view.setTimeout.bind(view), false),
      setInterval: wrapTimerFunction(view.setInterval.bind(view), true),
      clearTimeout: clearTimer,
      clearInterval: clearTimer,
    });
    // Advance `Date.now()` too: debounce functions read it when their timer fires, and restart a timer that fired early.
    const nativeDateNow = view.Date.now;
    view.Date.now = () => nativeDateNow() + Math.ceil(clockOffsetMs);
  }

  /** Returns how often a timer loop may run without text growth before it is ignored. */
  function getMaxRunCount({ isInterval, delayMs }: Timer): number {
    if (isInterval) return 1;
    return delayMs < 20 ? 10 : 2;
  }

  /** Returns the timers that may add content, earliest first. */
  function listContentTimers(): Timer[] {
    return [...timers]
      .filter((timer) => {
        const runCount = runCounts.get(timer.loopKey) ?? 0;
        const isExtended = isDelayExtended && !timer.isInterval && !timer.mayNavigate;
        const maxDelayMs = isExtended ? maxExtendedDelayMs : maxContentDelayMs;
        return !timer.view.closed && timer.delayMs <= maxDelayMs && runCount < getMaxRunCount(timer);
      })
      .sort((a, b) => a.dueAt - b.dueAt);
  }

  return {
    instrumentWindow,
    resetRunCounts: () => runCounts.clear(),
    setExtendedDelay(isExtended) {
      isDelayExtended = isExtended;
    },
    isClockExhausted: () => clockOffsetMs >= clockLimitMs,
    resetClockLimit() {
      clockLimitMs = clockOffsetMs + maxClockOffsetMs;
    },
    getNextTimerMs() {
      const nextTimer = listContentTimers()[0];
      return nextTimer && clockOffsetMs < clockLimitMs ? Math.max(0, nextTimer.dueAt - getVirtualTime()) : null;
    },
    hasPendingTimer: () => timers.size > 0,
    fastForwardTimers(maxRemainingMs) {
      const contentTimers = listContentTimers();
      const firstDueAt = contentTimers[0]?.dueAt ?? Infinity;
      if (firstDueAt - getVirtualTime() > maxRemainingMs) return;
      // Run only the timers within `batchWindowMs` of the first: a later one may be the timeout of a request that it starts.
      for (const timer of contentTimers.filter(({ dueAt }) => dueAt < firstDueAt + batchWindowMs)) {
        clockOffsetMs += Math.max(0, timer.dueAt - getVirtualTime());
        try {
          if (timers.has(timer)) timer.runEarly();
        } catch (error) {
          reportError(error);
        }
      }
    },
  };
}
