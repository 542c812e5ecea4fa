import { setTimeout as sleep } from 'node:timers/promises';
import { createFailure, createTimeoutFailure } from '../../core/failure.ts';
import { requiresBrowser, type BrowserOptions, defaultReadOptions } from '../../core/options.ts';
import type { AttachedTarget, PageRequest, PageResponse } from '../cdp/network-monitor.ts';
import type { RenderRequest, RenderResult } from '../render-types.ts';
import { InjectedScriptError, type Tab } from '../tabs/tab.ts';
import { runActions, waitForSelector } from './actions.ts';
import { AppErrorDetector } from './app-error-detector.ts';
import { captureHtml, captureScreenshot } from './capture.ts';
import { ContentRequestTracker } from './content-request-tracker.ts';
import { FrameReader } from './frame-reader.ts';
import { Interceptor, type InterceptorOptions, type RequestPausedEvent } from './interceptor.ts';
import { ReadinessDetector, type ReadinessOptions } from './readiness-detector.ts';
import { minNonEmptyChars } from './readiness-rules.ts';

export type RenderPolicy = Pick<InterceptorOptions, 'checkNavigation' | 'getBlockReason'> &
  Pick<ReadinessOptions, 'onState'>;

export const defaultTimeoutMs = 30_000;

interface RenderContext {
  frameReader: FrameReader;
  interceptor: Interceptor;
  readinessDetector: ReadinessDetector;
  appErrorDetector: AppErrorDetector;
  signal: AbortSignal;
}

/** Returns whether the options request a screenshot or a PDF. */
export function needsPainting({ screenshot, actions = [] }: BrowserOptions): boolean {
  return screenshot !== undefined || actions.some(({ type }) => type === 'screenshot' || type === 'pdf');
}

/** Renders `request` in `tab`. Rejects if the browser exits during the render. */
export async function renderInTab(
  tab: Tab,
  request: RenderRequest,
  policy: RenderPolicy,
  deadlineSignal: AbortSignal,
): Promise<RenderResult> {
  const { cdp, networkMonitor } = tab;
  const renderController = new AbortController();
  const { signal } = renderController;
  const earlyResult = Promise.withResolvers<RenderResult>();
  const finishRender = (result: RenderResult): void => {
    tab.isReusable = false;
    earlyResult.resolve(result);
  };
  const loadVisualResources = needsPainting(request.options);
  const interceptor = new Interceptor({ ...policy, tab, request, loadVisualResources, signal, finishRender });
  const tracker = new ContentRequestTracker(networkMonitor);
  const deadlineAt = performance.now() + (request.timeoutMs ?? defaultTimeoutMs);
  const frameReader = new FrameReader({ tab, tracker, checkNavigation: policy.checkNavigation, signal, deadlineAt });
  const { origin } = new URL(request.document.url);
  const appErrorDetector = new AppErrorDetector(origin);

  using listeners = new DisposableStack();
  const addListener = <Event>(source: object, eventName: string, listener: (event: Event) => void): void => {
    const emitter = source as NodeJS.EventEmitter;
    emitter.on(eventName, listener);
    listeners.defer(() => emitter.off(eventName, listener));
  };
  listeners.defer(() => renderController.abort());
  const handleTimeout = (): void => finishRender(createTimeoutFailure('rendering the page'));
  if (deadlineSignal.aborted) handleTimeout();
  deadlineSignal.addEventListener('abort', handleTimeout, { signal });
  listeners.use(
    cdp.onClose((hasCrashed) => {
      if (hasCrashed) {
        finishRender(createFailure('fetch_failed', "The browser's renderer process crashed while rendering the page."));
      } else {
        earlyResult.reject(new Error('The tab was closed during the render.'));
      }
    }),
  );
  addListener<PageRequest>(networkMonitor, 'requestStarted', (pageRequest) => {
    tracker.recordRequestStart(pageRequest);
    frameReader.recordRequestStart(pageRequest);
  });
  addListener<AttachedTarget>(networkMonitor, 'targetAttached', ({ session, type, targetId }) => {
    if (type === 'iframe') frameReader.attachFrame(targetId, session);
    if (type === 'service_worker') interceptor.interceptServiceWorker(session);
  });
  addListener<PageRequest>(networkMonitor, 'requestEnded', (pageRequest) => tracker.recordRequestEnd(pageRequest));
  addListener(networkMonitor, 'documentReplaced', () => tracker.clearHistory());
  addListener<PageResponse>(networkMonitor, 'responseReceived', (response) => {
    tracker.recordResponse(response.request, response.headers);
    appErrorDetector.recordResponse(response);
    interceptor.recordResponse(response);
    tab.cacheRevalidator.recordResponse(response, origin);
  });
  addListener<{ frame: { id: string; url: string } }>(cdp, 'Page.frameNavigated', ({ frame }) => {
    if (frame.id !== tab.frameId || /^https?:/.test(frame.url)) return;
    const scheme = frame.url.split(':', 1)[0];
    const message = `The page navigated to a URL with scheme "${scheme}". Only http and https are supported.`;
    finishRender(createFailure('fetch_failed', message, { permanent: true }));
  });
  addListener<RequestPausedEvent>(cdp, 'Fetch.requestPaused', (event) => {
    interceptor.handlePausedRequest(event).catch((error: unknown) => {
      // "Invalid InterceptionId" means that the page canceled the request while it was paused.
      if (!/Invalid InterceptionId/.test(String(error))) earlyResult.reject(error);
    });
  });

  try {
    const readinessDetector = new ReadinessDetector({
      target: tab,
      tracker,
      signal,
      deadlineAt,
      onState: policy.onState,
    });
    const context = { interceptor, readinessDetector, appErrorDetector, frameReader, signal };
    const resultPromise = loadAndCapturePage(tab, request, context).finally(() => interceptor.waitForPendingChecks());
    return await Promise.race([earlyResult.promise, resultPromise]);
  } catch (error) {
    tab.isReusable = false;
    if (!(error instanceof InjectedScriptError)) throw error;
    const message = `The page's scripts caused an exception in Leafmill's injected script (${error.message}).`;
    return createFailure('fetch_failed', message, { permanent: true });
  }
}

async function loadAndCapturePage(
  tab: Tab,
  { document, options }: RenderRequest,
  { interceptor, readinessDetector, appErrorDetector, frameReader, signal }: RenderContext,
): Promise<RenderResult> {
  const { cdp } = tab;
  const { actions = [], screenshot, waitFor, waitMs } = options;
  const hasBrowserOptions = requiresBrowser({ ...defaultReadOptions, browser: options });

  const setupPromises: Promise<unknown>[] = [interceptor.enableInterception()];
  if (hasBrowserOptions) setupPromises.push(tab.visibility.enableAnimationFrames());
  if (screenshot?.viewport) setupPromises.push(tab.resizeViewport(screenshot.viewport));
  // One command per cookie, because Chromium rejects a whole list if one cookie is invalid.
  for (const cookie of document.cookies) {
    setupPromises.push(cdp.send('Network.setCookies', { cookies: [cookie] }).catch(() => {}));
  }
  await Promise.all(setupPromises);

  const { errorText } = await cdp.send('Page.navigate', { url: document.url });
  if (errorText) {
    tab.isReusable = false;
    return createFailure('fetch_failed', `Browser navigation to the page failed (${errorText}).`, { permanent: true });
  }

  if (waitFor) {
    const selectorFailure = await waitForSelector(tab, waitFor);
    if (selectorFailure) return selectorFailure;
  }
  // With actions, lazy loading is left to the caller's `scroll` actions.
  const hasActions = actions.length > 0;
  const state = await (hasActions
    ? readinessDetector.waitForStableContent()
    : readinessDetector.waitForAllContent(Boolean(waitMs || screenshot)));
  if (waitMs) {
    await sleep(waitMs, undefined, { signal });
    await readinessDetector.waitForStableContent();
  }
  if (!hasBrowserOptions && !state.hasUnreadFrame) {
    const appFailure = appErrorDetector.getFailure(state);
    if (appFailure) return appFailure;
    if (state.loadingIndicator === 'text' && state.charCount < minNonEmptyChars) {
      const message = `The page still shows a loading message, with ${state.charCount} characters of content (minimum: ${minNonEmptyChars}).`;
      return createFailure('fetch_failed', message);
    }
  }
  await interceptor.waitForPendingChecks();
  const actionsResult = hasActions ? await runActions(tab, actions, readinessDetector, signal) : undefined;
  if (actionsResult && !actionsResult.ok) return actionsResult;

  if (readinessDetector.lastState?.hasUnreadFrame) await frameReader.readFrames();
  const htmlResult = await captureHtml(tab, signal);
  if (!htmlResult.ok) return htmlResult;

  const warnings = [...readinessDetector.listWarnings(), ...frameReader.warnings];
  return {
    ...htmlResult,
    html: frameReader.inlineFrames(htmlResult.html),
    ...(warnings.length > 0 && { warnings }),
    status: interceptor.documentStatus,
    engine: tab.engine,
    ...(screenshot && { screenshot: await captureScreenshot(tab, screenshot) }),
    ...(actionsResult && { actions: actionsResult.output }),
  };
}
