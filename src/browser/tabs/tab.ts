import type { Page } from 'playwright-core';
import type { BrowserEngine } from '../../core/page.ts';
import { NetworkMonitor } from '../cdp/network-monitor.ts';
import type { CdpSession } from '../cdp/connection.ts';
import type { Browser, Target } from '../engine.ts';
import { injectedGlobalName, type InjectedScript, injectedScriptSources } from '../injected/injected-script.ts';
import { PageSessions, sumHeapUsage } from '../memory/page-sessions.ts';
import { CacheRevalidator } from './cache-revalidator.ts';
import { VisibilityController } from './visibility.ts';

const desktopViewport = { width: 1280, height: 800 };
const mobileViewport = { width: 390, height: 844 };
/** The paint scale of a page that needs animation frames but no screenshot. A small scale makes painting cheap. */
const reducedPaintScale = 1 / 80;
const clearStateTimeoutMs = 2000;
/** A tab whose JavaScript objects and buffers exceed this after a render is closed, so that no later page inherits them. */
const maxRetainedBytes = 192 * 2 ** 20;
const maxResultChars = 32 * 1024 * 1024;
/** Matches the errors of `Runtime.evaluate` when the page navigates during the evaluation. */
export const contextDestroyedPattern =
  /context was destroyed|Cannot find (default execution )?context|target navigated|was collected/i;

type RequestPattern = { resourceType: 'Document' | 'Ping' | 'Image' | 'Font' | 'Media' } | { urlPattern: string };

/** The injected script threw, because the page modified a built-in that it depends on. */
export class InjectedScriptError extends Error {}

/** A browser context with one page, used by one render at a time. */
export class Tab {
  readonly engine: BrowserEngine;
  readonly cdp: CdpSession;
  readonly frameId: string;
  readonly networkMonitor: NetworkMonitor;
  readonly sessions: PageSessions;
  readonly visibility: VisibilityController;
  /** The main frame's URL. It comes from CDP events, because the page can tamper with values read from JavaScript. */
  url = 'about:blank';
  cacheRevalidator = new CacheRevalidator();
  /** False once a render has created state that `clearState` cannot remove for a single origin. */
  isReusable = true;
  readonly #target: Target;
  #isMobile = false;
  #interceptPatternsJson = '';

  private constructor(engine: BrowserEngine, target: Target) {
    const { cdp } = target;
    this.engine = engine;
    this.#target = target;
    this.cdp = cdp;
    this.frameId = target.targetId;
    this.sessions = new PageSessions(cdp);
    this.networkMonitor = new NetworkMonitor(this.frameId);
    this.visibility = new VisibilityController(cdp, this.networkMonitor);
    const disableReuse = (): void => {
      this.isReusable = false;
    };
    cdp.onClose(disableReuse);
    cdp.on('Page.windowOpen', disableReuse);
    // Accept dialogs, so that `confirm` and `beforeunload` do not block. This rejects only if the page has closed.
    cdp.on('Page.javascriptDialogOpening', ({ defaultPrompt: promptText }) => {
      cdp.send('Page.handleJavaScriptDialog', { accept: true, promptText }).catch(() => {});
    });
    cdp.on('Page.frameNavigated', ({ frame }) => {
      if (frame.id === this.frameId) this.url = frame.url + (frame.urlFragment ?? '');
    });
    cdp.on('Page.navigatedWithinDocument', ({ frameId, url }) => {
      if (frameId === this.frameId) this.url = url;
    });
  }

  /** Opens a tab in a new browser context. The tab starts hidden unless `usesPlaywright` is true. */
  static async open(browser: Browser, usesPlaywright = false): Promise<Tab> {
    const tab = new Tab(browser.engine, await browser.createTarget(usesPlaywright));
    const { cdp } = tab;
    const setupPromises = [
      cdp.send('Page.enable'),
      cdp.send('Page.addScriptToEvaluateOnNewDocument', { source: injectedScriptSources[browser.engine] }),
      tab.networkMonitor.watchSession(cdp),
    ];
    if (browser.engine === 'chromium' && !usesPlaywright) setupPromises.push(tab.visibility.minimizeWindow());
    try {
      await Promise.all(setupPromises);
    } catch (error) {
      await tab.close();
      throw error;
    }
    return tab;
  }

  get usesPlaywright(): boolean {
    return this.#target.page !== undefined;
  }

  /** The Playwright `Page`. Defined only if `usesPlaywright` is true. */
  get page(): Page {
    return this.#target.page!;
  }

  /** Sets a new tab's screen. Without `paintAtFullScale`, layout is at full size but painting is at `reducedPaintScale`. */
  async configureScreen(isMobile: boolean, paintAtFullScale: boolean): Promise<void> {
    this.#isMobile = isMobile;
    if (isMobile) await this.cdp.send('Emulation.setTouchEmulationEnabled', { enabled: true });
    await this.resizeViewport(isMobile ? mobileViewport : desktopViewport, paintAtFullScale);
  }

  async resizeViewport({ width, height }: { width: number; height: number }, paintAtFullScale = true): Promise<void> {
    await this.cdp.send('Emulation.setDeviceMetricsOverride', {
      width,
      height,
      screenWidth: width,
      screenHeight: height,
      deviceScaleFactor: 1,
      mobile: this.#isMobile,
      ...(!paintAtFullScale && { viewport: { x: 0, y: 0, width, height, scale: reducedPaintScale } }),
    });
  }

  /** Sets which requests are paused. Unchanged `patterns` are not sent, because `Fetch.enable` rebuilds the tab's loaders. */
  async setInterceptPatterns(patterns: RequestPattern[]): Promise<void> {
    const patternsJson = JSON.stringify(patterns);
    if (patternsJson !== this.#interceptPatternsJson) await this.cdp.send('Fetch.enable', { patterns });
    this.#interceptPatternsJson = patternsJson;
  }

  async removeFrame(frameId: string): Promise<void> {
    const { backendNodeId } = await this.cdp.send('DOM.getFrameOwner', { frameId });
    const { objectId } = (await this.cdp.send('DOM.resolveNode', { backendNodeId })).object;
    await this.cdp.send('Runtime.callFunctionOn', { objectId, functionDeclaration: 'function () { this.remove() }' });
  }

  /** Calls `methodName` on the page's `InjectedScript`. Returns undefined if the page is between two documents. */
  async callInjectedScript<MethodName extends Exclude<keyof InjectedScript, 'instrumentWindow'>>(
    methodName: MethodName,
    ...args: Parameters<InjectedScript[MethodName]>
  ): Promise<Awaited<ReturnType<InjectedScript[MethodName]>> | undefined> {
    // The size is checked here because the page can tamper with the injected script, but not with `typeof` or `length`.
    const expression = `(async () => {
      const result = await window.${injectedGlobalName}?.${methodName}(...${JSON.stringify(args)});
      return typeof result === 'string' && result.length > ${maxResultChars} ? null : result;
    })()`;
    try {
      const params = { expression, awaitPromise: true, returnByValue: true };
      const { result, exceptionDetails } = await this.cdp.send('Runtime.evaluate', params);
      if (exceptionDetails) throw new InjectedScriptError(result.description?.split('\n', 1)[0]?.slice(0, 200));
      return result.value;
    } catch (error) {
      if (contextDestroyedPattern.test(String(error))) return undefined;
      throw error;
    }
  }

  /**
   * Clears the cookies, storage and history of a render of `origin`, and keeps the HTTP cache. Returns false if that
   * fails or exceeds `clearStateTimeoutMs`, or if the tab retains more than `maxRetainedBytes`.
   */
  async clearState(origin: string): Promise<boolean> {
    const timeout = Promise.withResolvers<boolean>();
    const timer = setTimeout(timeout.resolve, clearStateTimeoutMs, false);
    const isCleared = await Promise.race([this.#unloadAndClearState(origin).catch(() => false), timeout.promise]);
    clearTimeout(timer);
    return isCleared && this.isReusable;
  }

  async #unloadAndClearState(origin: string): Promise<boolean> {
    const { cdp, frameId, cacheRevalidator } = this;
    // Unload the page first, so that it cannot write after the clear. The blank document inherits its origin and process.
    const blankNavigation = new Promise<void>((resolve) => {
      cdp.on('Page.frameNavigated', function handleNavigation({ frame }) {
        if (frame.id !== frameId || frame.url !== 'about:blank') return;
        cdp.off('Page.frameNavigated', handleNavigation);
        resolve();
      });
    });
    if ((await this.callInjectedScript('navigateToBlank')) === false) return false;
    await blankNavigation;
    this.networkMonitor.clearRequests();
    const [{ exceptionDetails }, heapUsage] = await Promise.all([
      cdp.send('Runtime.evaluate', { expression: 'sessionStorage.clear(); localStorage.clear(); window.name = ""' }),
      cdp.send('Runtime.getHeapUsage'),
      cdp.send('Storage.clearDataForOrigin', { origin, storageTypes: 'all' }),
      cdp.send('Network.clearBrowserCookies'),
      cdp.send('Page.resetNavigationHistory'),
      this.visibility.resetVisibility(),
    ]);
    if (sumHeapUsage(heapUsage) > maxRetainedBytes) return false;
    if (cacheRevalidator.needsCacheClear) {
      await cdp.send('Network.clearBrowserCache');
      this.cacheRevalidator = new CacheRevalidator();
    }
    if (cacheRevalidator.needsCacheClear || cacheRevalidator.needsMemoryCacheClear) {
      // Disabling the cache clears the renderer's memory cache, and leaves the HTTP cache unchanged.
      await Promise.all([true, false].map((cacheDisabled) => cdp.send('Network.setCacheDisabled', { cacheDisabled })));
      cacheRevalidator.needsMemoryCacheClear = false;
    }
    return !exceptionDetails;
  }

  /** Closes the browser context. Never rejects: if Chromium has exited, the tab is already closed. */
  async close(): Promise<void> {
    await this.#target.close().catch(() => {});
  }
}
