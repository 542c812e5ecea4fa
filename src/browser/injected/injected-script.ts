import type { BrowserEngine } from '../../core/page.ts';
import { minContentFrameSize, namePatterns } from '../../extract/classifier/name-patterns.ts';
import { createFrameScheduler } from './animation-frames.ts';
import { createChannelMonitor } from './channels.ts';
import { createCompatibilityMonitor, type Incompatibility } from './compatibility.ts';
import { findUnreadFrames, listUnreadableFrames } from './content-frames.ts';
import { flattenDocument } from './flatten.ts';
import { createLazyLoader, type LazyLoadResult } from './lazy-loader.ts';
import { createMermaidRecorder } from './mermaid-recorder.ts';
import { createOpenApiRecorder } from './openapi-recorder.ts';
import { hasIgnoredDisplayRule } from './style-checker.ts';
import { measureText, type TextMetrics } from './text-metrics.ts';
import { createTimerMonitor } from './timers.ts';
import { getComposedChildren, getFrameDocument } from './tree.ts';
import { createVirtualListCollector } from './virtual-list.ts';
import { createVisibilityShim } from './visibility-shim.ts';

/** The page's visible text and its pending work, excluding network requests. */
export interface PageState extends TextMetrics {
  /** Unique for each document. */
  documentId: number;
  isParsing: boolean;
  /** The page's tasks kept the main thread from going idle for 250 ms. */
  isMainThreadBusy: boolean;
  /** A cross-document navigation has just started, or a meta refresh is due. */
  isNavigationImminent: boolean;
  /** The time until the next timer that may add content, or null if there is none. */
  nextTimerMs: number | null;
  /** A timer, animation frame callback or idle callback is pending. */
  hasPendingCallback: boolean;
  /** An animation frame callback or idle callback that may add content is pending. */
  hasContentFrameCallback: boolean;
  /** The tab is hidden, and the page uses an API that works only with native animation frames. */
  needsAnimationFrames: boolean;
  /** A WebSocket, EventSource, Worker or cross-origin frame could deliver content. */
  hasOpenChannel: boolean;
  /** A WebSocket or Worker has not replied to its creation or to the page's last message. */
  isAwaitingReply: boolean;
  /** Timers have used all the time that may be fast-forwarded. */
  isClockExhausted: boolean;
  /** `findUnreadFrames` returns at least one frame. */
  hasUnreadFrame: boolean;
  /** The state of the cross-origin frames that may still grow into content frames, or post content to the page. */
  embeddedFrames: 'none' | 'loading' | 'loaded';
  /** Why Lightpanda's result may differ from Chromium's. Never set in Chromium. */
  incompatibility: Incompatibility | undefined;
}

/** The API that Leafmill installs in the page. `Tab.callInjectedScript` calls its methods by name. */
export interface InjectedScript {
  instrumentWindow(view: typeof window): void;
  /** If `shouldFastForward` is true, first runs the next timers without waiting for their delay. */
  getPageState(shouldFastForward: boolean): Promise<PageState>;
  /** Simulates scrolling to the end. */
  triggerLazyLoading(): Promise<LazyLoadResult>;
  /** Collects a virtualized list's current rows and scrolls to the next ones. Returns false at the list's end. */
  advanceVirtualList(): Promise<boolean>;
  /** Returns the content frames that `serializeDocument` cannot include. */
  findUnreadFrames(): Element[];
  /** Restores the URL and scroll positions from before `triggerLazyLoading`. Returns false if nothing was scrolled. */
  restoreScrollPosition(): boolean;
  /** Waits at most `timeoutMs` for images and fonts. */
  loadAssets(timeoutMs: number): Promise<void>;
  /** Returns the flattened HTML, or null if it exceeds `maxChars`. */
  serializeDocument(maxChars: number): string | null;
  /** Returns the flattened body as a `div` with absolute URLs, or null if it exceeds `maxChars`. */
  serializeBody(maxChars: number): string | null;
  /** Navigates to a same-origin blank document. Returns false instead if a background task would outlive the page. */
  navigateToBlank(): boolean;
}

/** The functions that are serialized into the page. Each key must equal its function's `name`. */
const injectedFunctions = {
  createTimerMonitor,
  createFrameScheduler,
  createVisibilityShim,
  createChannelMonitor,
  createCompatibilityMonitor,
  createLazyLoader,
  createMermaidRecorder,
  createOpenApiRecorder,
  createVirtualListCollector,
  findUnreadFrames,
  hasIgnoredDisplayRule,
  listUnreadableFrames,
  measureText,
  flattenDocument,
  getComposedChildren,
  getFrameDocument,
};

type InjectedDependencies = typeof injectedFunctions & {
  engine: BrowserEngine;
  namePatterns: typeof namePatterns;
  minContentFrameSize: typeof minContentFrameSize;
};

/** Serialized into the page: must not reference module scope. */
function createInjectedScript(functions: InjectedDependencies): InjectedScript {
  const callbackTimeoutMs = 250;
  /** Less text than this may be only an introduction. */
  const maxIntroductionChars = 500;
  /** The default width of a frame. */
  const minEmbeddedFrameWidth = 300;
  const isChromium = functions.engine === 'chromium';
  const timerMonitor = functions.createTimerMonitor();
  const frameScheduler = functions.createFrameScheduler(isChromium);
  const visibilityShim = isChromium ? functions.createVisibilityShim() : undefined;
  const compatibilityMonitor = isChromium
    ? undefined
    : functions.createCompatibilityMonitor(functions.hasIgnoredDisplayRule);
  const channelMonitor = functions.createChannelMonitor();
  const listCollector = functions.createVirtualListCollector((root) =>
    functions.flattenDocument(functions, { maxChars: Infinity, root })!,
  );
  const lazyLoader = functions.createLazyLoader(listCollector, isChromium);
  const mermaidRecorder = functions.createMermaidRecorder();
  const openApiRecorder = functions.createOpenApiRecorder();
  // Captured before `instrumentWindow` or the page replaces them.
  const setTimeout = window.setTimeout.bind(window);
  const postTask = scheduler.postTask.bind(scheduler);
  const loadedElements = new WeakSet<EventTarget>();
  let maxCharCount = 0;
  let navigationStartedAt = -Infinity;
  let shouldSuppressUnload = false;
  /** Saved because some pages rewrite their URL while they are scrolled. */
  let urlBeforeScroll: string | undefined;

  /** Resolves to true when `schedule` invokes its callback, or to false after `callbackTimeoutMs`. */
  function waitForCallback(schedule: (callback: () => void) => unknown): Promise<boolean> {
    return new Promise((resolve) => {
      schedule(() => resolve(true));
      setTimeout(resolve, callbackTimeoutMs, false);
    });
  }

  /** A background-priority task runs only after the page's tasks, such as a framework's time-sliced rendering. */
  async function waitForIdle(): Promise<boolean> {
    const timeoutAt = performance.now() + callbackTimeoutMs;
    // Lightpanda ignores the priority, so the messages that schedule those tasks are observed instead.
    do {
      if (!(await waitForCallback((callback) => postTask(callback, { priority: 'background' })))) return false;
      if (!compatibilityMonitor?.hasPostedMessage()) return true;
    } while (performance.now() < timeoutAt);
    return false;
  }

  function waitForFrame(): Promise<boolean> {
    return waitForCallback((callback) => frameScheduler.waitForNextFrame().then(callback));
  }

  function resetRunCounts(): void {
    timerMonitor.resetRunCounts();
    frameScheduler.resetRunCount();
  }

  /** Scroll handlers often defer their work to a timer or the next animation frame. */
  async function runScrollCallbacks(): Promise<void> {
    resetRunCounts();
    timerMonitor.resetClockLimit();
    timerMonitor.fastForwardTimers(300);
    if (frameScheduler.hasContentCallback()) await waitForFrame();
  }

  function serializePage(maxChars: number, root?: Element): string | null {
    mermaidRecorder.annotateDiagrams();
    const replacedChildren = listCollector.getRowsHtml();
    return functions.flattenDocument(functions, {
      maxChars,
      root,
      replacedChildren,
      openApiText: openApiRecorder.getText(),
    });
  }

  function isMetaRefreshDue(charCount: number): boolean {
    const content = document.querySelector('meta[http-equiv=refresh i]')?.getAttribute('content') ?? '';
    const delaySeconds = /^\s*([\d.]+)\s*[;,]\s*\S/.exec(content)?.[1];
    const maxDelaySeconds = charCount < 300 ? 5 : 0;
    return Number(delaySeconds) <= maxDelaySeconds && performance.now() < 7000;
  }

  function hasCrossOriginFrame(): boolean {
    return [...document.querySelectorAll('iframe')].some((element) => !element.contentDocument);
  }

  function getEmbeddedFrameState(): PageState['embeddedFrames'] {
    const frames = functions
      .listUnreadableFrames(functions)
      .filter((frame) => frame.loading !== 'lazy' && frame.offsetWidth >= minEmbeddedFrameWidth);
    if (frames.length === 0) return 'none';
    return frames.every((frame) => loadedElements.has(frame)) ? 'loaded' : 'loading';
  }

  function needsAnimationFrames(): boolean {
    return visibilityShim !== undefined && (visibilityShim.needsAnimationFrames() || hasCrossOriginFrame());
  }

  document.addEventListener('load', ({ target }) => loadedElements.add(target!), true);
  navigation.addEventListener('navigate', ({ destination }) => {
    if (!destination.sameDocument && destination.url.startsWith('http')) navigationStartedAt = performance.now();
  });
  navigation.addEventListener('currententrychange', () => {
    navigationStartedAt = -Infinity;
  });

  return {
    instrumentWindow(view) {
      for (const component of [
        timerMonitor,
        frameScheduler,
        visibilityShim,
        channelMonitor,
        lazyLoader,
        openApiRecorder,
      ]) {
        component?.instrumentWindow(view);
      }
      // Chromium would copy each console message out of the renderer, and nothing reads them.
      for (const level of ['debug', 'log', 'info', 'warn', 'error'] as const) view.console[level] = () => {};
      compatibilityMonitor?.instrumentWindow(view);
      // These listeners are registered first, so they can stop the page's unload handlers from running.
      const suppressUnloadEvent = (event: Event): void => {
        if (shouldSuppressUnload) event.stopImmediatePropagation();
      };
      for (const type of ['beforeunload', 'pagehide', 'unload']) view.addEventListener(type, suppressUnloadEvent, true);
    },
    async getPageState(shouldFastForward) {
      if (shouldFastForward) timerMonitor.fastForwardTimers(Infinity);
      let isIdle = await waitForIdle();
      const hasNativeFrames = frameScheduler.hasNativeFrames();
      if (frameScheduler.hasContentCallback() || (hasNativeFrames && needsAnimationFrames())) {
        await waitForFrame();
        isIdle = await waitForIdle();
      }
      const metrics = functions.measureText(functions);
      if (metrics.charCount > maxCharCount) {
        resetRunCounts();
        maxCharCount = metrics.charCount;
      }
      timerMonitor.setExtendedDelay(
        metrics.hasEmptyContainer || metrics.loadingIndicator !== null || metrics.charCount < maxIntroductionChars,
      );
      return {
        ...metrics,
        incompatibility: compatibilityMonitor?.findIncompatibility(metrics.textHash),
        isClockExhausted: timerMonitor.isClockExhausted(),
        hasUnreadFrame: window === top && functions.findUnreadFrames(functions, metrics.charCount).length > 0,
        embeddedFrames: window === top ? getEmbeddedFrameState() : 'none',
        documentId: performance.timeOrigin,
        isParsing: document.readyState === 'loading',
        isMainThreadBusy: !isIdle,
        isNavigationImminent: performance.now() - navigationStartedAt < 500 || isMetaRefreshDue(metrics.charCount),
        nextTimerMs: timerMonitor.getNextTimerMs(),
        hasPendingCallback: timerMonitor.hasPendingTimer() || frameScheduler.hasPendingCallback(),
        hasContentFrameCallback: frameScheduler.hasContentCallback(),
        needsAnimationFrames: !hasNativeFrames && needsAnimationFrames(),
        hasOpenChannel: channelMonitor.hasOpenChannel() || hasCrossOriginFrame(),
        isAwaitingReply: channelMonitor.isAwaitingReply(),
      };
    },
    async triggerLazyLoading() {
      urlBeforeScroll ??= location.href;
      // `triggered` causes another poll, which reports the incompatibility.
      if (compatibilityMonitor?.checkLoadedPage()) return 'triggered';
      return lazyLoader.triggerLazyLoading(runScrollCallbacks, waitForIdle);
    },
    advanceVirtualList: () => lazyLoader.advanceVirtualList(runScrollCallbacks),
    findUnreadFrames: () => functions.findUnreadFrames(functions, functions.measureText(functions).charCount),
    restoreScrollPosition() {
      if (urlBeforeScroll && urlBeforeScroll !== location.href) {
        history.replaceState(history.state, '', urlBeforeScroll);
      }
      urlBeforeScroll = undefined;
      return lazyLoader.restoreScrollPosition();
    },
    async loadAssets(timeoutMs) {
      const imagePromises = [...document.images].map((image) => {
        image.loading = 'eager';
        return image.decode();
      });
      const assetsPromise = Promise.allSettled([document.fonts.ready, ...imagePromises]);
      await Promise.race([assetsPromise, new Promise((resolve) => setTimeout(resolve, timeoutMs))]);
      await waitForFrame();
    },
    serializeDocument: (maxChars) => serializePage(maxChars),
    serializeBody: (maxChars) => serializePage(maxChars, document.body),
    navigateToBlank() {
      shouldSuppressUnload = true;
      if (channelMonitor.hasBackgroundTask()) return false;
      location.replace('about:blank');
      return true;
    },
  };
}

/** Runs in every frame before the frame's scripts. A frame shares the instance of its outermost same-origin ancestor. */
function installScript(globalName: string, createScript: () => InjectedScript): void {
  let owner: Window = window;
  // `frameElement` is null in the top frame and in a frame with a cross-origin parent.
  while (owner.frameElement) owner = owner.parent;
  if (owner === window) {
    if (location.href === 'about:blank' || globalName in window) return;
    Object.defineProperty(window, globalName, { value: createScript() });
  }
  (Reflect.get(owner, globalName) as InjectedScript | undefined)?.instrumentWindow(window);
}

export const injectedGlobalName = '__leafmill';

const functionSources = Object.values(injectedFunctions).map((value) => `${value.name}: ${value.toString()}`);
const patternSources = Object.entries(namePatterns).map(([name, pattern]) => `${name}: ${pattern.toString()}`);
const dependencySources = [
  ...functionSources,
  `namePatterns: {${patternSources.join(',')}}`,
  `minContentFrameSize: ${JSON.stringify(minContentFrameSize)}`,
];
/** Captured as parameters, because some pages declare their own globals with these names. */
const capturedGlobals =
  'Promise, Map, Set, URL, Event, Reflect, Proxy, performance, origin, getComputedStyle, reportError';

function buildScriptSource(engine: BrowserEngine): string {
  const factorySource = `() => (${createInjectedScript.toString()})({engine: '${engine}', ${dependencySources.join(',')}})`;
  return `((${capturedGlobals}) => (${installScript.toString()})('${injectedGlobalName}', ${factorySource}))(${capturedGlobals})`;
}

export const injectedScriptSources: Record<BrowserEngine, string> = {
  chromium: buildScriptSource('chromium'),
  lightpanda: buildScriptSource('lightpanda'),
};
