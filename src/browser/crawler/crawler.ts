import type * as Crawlee from '@crawlee/playwright';
import type { BrowserType } from 'playwright-core';
import type { MemoryMonitor } from '../memory/monitor.ts';
import type { PooledBrowser, TabLease } from '../pooled-browser.ts';
import type { ReleaseReason, RenderSource, RenderTask } from '../render-source.ts';
import type { RenderResult } from '../render-types.ts';
import { BrowserLifecycle, type LifecycleOptions } from './lifecycle.ts';
import { loadCrawlee } from './load-crawlee.ts';
import { createMemorySignal } from './memory-signal.ts';
import { RenderRequestManager } from './request-manager.ts';

/** Disables Crawlee's timeouts: longer than any render, and within the range of a timer. Renders use their abort signal. */
const maxTimeoutSecs = 1_000_000;

export interface CrawlerOptions extends Omit<LifecycleOptions, 'onAvailabilityChange'> {
  source: RenderSource;
  maxConcurrency: number;
  maxPagesPerBrowser: number;
  memoryMonitor: MemoryMonitor;
  launchBrowser: () => Promise<PooledBrowser>;
  /** Returns the result of `task`, or the reason to return it to the queue. */
  renderTask(task: RenderTask, lease: TabLease): Promise<RenderResult | ReleaseReason>;
}

export interface Crawler {
  readonly browsers: ReadonlySet<PooledBrowser>;
  readonly activeCount: number;
  readonly desiredConcurrency: number;
  isRunning(): boolean;
  /** Stops claiming, waits for the active renders and closes the browsers. */
  stop(): Promise<void>;
}

function createAutoscalingOptions({ maxConcurrency, memoryMonitor }: CrawlerOptions): Crawlee.AutoscaledPoolOptions {
  return {
    maxConcurrency,
    desiredConcurrency: maxConcurrency,
    autoscaleIntervalSecs: 1,
    scaleDownStepRatio: 0.25,
    // By default the concurrency rises only while it is in use, and would stay low in an idle worker.
    desiredConcurrencyRatio: Number.EPSILON,
    systemStatusOptions: {
      loadSignals: [createMemorySignal(memoryMonitor)],
      // A ratio of 1 disables a built-in signal. They report any busy worker as overloaded.
      maxMemoryOverloadedRatio: 1,
      maxCpuOverloadedRatio: 1,
      maxEventLoopOverloadedRatio: 1,
      maxClientOverloadedRatio: 1,
    },
  };
}

/** Runs `crawler` without the SIGINT listener that `run` adds, which would abort a drain. Resolves once it has started. */
async function runWithoutSigintListener(crawler: Crawlee.PlaywrightCrawler): Promise<{ runPromise: Promise<unknown> }> {
  const startup = Promise.withResolvers<void>();
  const removeListener = (event: string | symbol, listener: () => void): void => {
    if (event !== 'SIGINT' || listener.name !== 'sigintHandler') return;
    queueMicrotask(() => process.off(event, listener));
    startup.resolve();
  };
  process.on('newListener', removeListener);
  const runPromise = crawler.run();
  await Promise.race([startup.promise, runPromise]).finally(() => process.off('newListener', removeListener));
  return { runPromise };
}

/** Launches a browser, and starts a `PlaywrightCrawler` that consumes `source`. Rejects if the launch fails. */
export async function startCrawler(options: CrawlerOptions): Promise<Crawler> {
  const { log, memoryMonitor } = options;
  const { Configuration, Log, LogLevel, PlaywrightCrawler, Request } = await loadCrawlee();
  const notifyCrawler = (): void => void crawler.autoscaledPool?.notify();
  const requestManager: RenderRequestManager = new RenderRequestManager(
    options.source,
    Request,
    () => crawler.autoscaledPool,
  );

  class RenderCrawler extends PlaywrightCrawler {
    // The `requestManager` option is typed, but rejected at run time.
    protected override requestManager = requestManager as unknown as Crawlee.IRequestManager;

    /** Converts a failed launch, which would stop the crawler, to an error that only reclaims the request. */
    protected override async _runRequestHandler(context: Crawlee.PlaywrightCrawlingContext): Promise<void> {
      await super._runRequestHandler(context).catch((cause: unknown) => {
        if (!context.page) lifecycle.replaceBrowser();
        throw new Error('The render was interrupted.', { cause });
      });
    }
  }

  const crawler: RenderCrawler = new RenderCrawler(
    {
      autoscaledPoolOptions: createAutoscalingOptions(options),
      useSessionPool: false,
      requestHandlerTimeoutSecs: maxTimeoutSecs,
      launchContext: {
        // Crawlee's launch options are ignored: they hide `navigator.webdriver` and set a false User-Agent.
        launcher: { name: () => 'chromium', launch: options.launchBrowser } as unknown as BrowserType,
        useIncognitoPages: true,
      },
      browserPoolOptions: {
        useFingerprints: false,
        maxOpenPagesPerBrowser: Infinity,
        retireBrowserAfterPageCount: options.maxPagesPerBrowser,
        retireInactiveBrowserAfterSecs: maxTimeoutSecs,
        closeInactiveBrowserAfterSecs: maxTimeoutSecs,
      },
      log: new Log({ level: LogLevel.OFF }),
      async requestHandler({ request, page }) {
        const render = requestManager.getActiveRender(request);
        const outcome = await options.renderTask(render.task, page as unknown as TabLease);
        if (typeof outcome !== 'string') {
          render.result = outcome;
          return;
        }
        render.releaseReason = outcome;
        throw new Error(outcome);
      },
      // Each claim is a new request, so every error reclaims it. The store counts the attempts.
      maxRequestRetries: 1,
    },
    new Configuration({ persistStorage: false, purgeOnStart: false, systemInfoIntervalMillis: 60_000 }),
  );
  const lifecycle = new BrowserLifecycle(crawler.browserPool, {
    ...options,
    onAvailabilityChange(isAvailable) {
      requestManager.isPaused = !isAvailable;
      notifyCrawler();
    },
  });
  memoryMonitor.on('preempted', (rendererCount) => {
    // Lower the concurrency now instead of at the next scaling interval, or the same renders would start again.
    const pool = crawler.autoscaledPool;
    if (pool)
      pool.desiredConcurrency = Math.max(
        Math.min(pool.desiredConcurrency, requestManager.activeCount) - rendererCount,
        1,
      );
  });

  await using startupResources = new AsyncDisposableStack();
  startupResources.use(requestManager);
  startupResources.defer(async () => {
    await lifecycle.stop();
    await Promise.all([...lifecycle.browsers].map((browser) => browser.close()));
    await crawler.browserPool.destroy();
  });
  await lifecycle.ensureBrowser();
  const { runPromise } = await runWithoutSigintListener(crawler);
  const resources = startupResources.move();
  let isRunning = true;
  const stopPromise = runPromise.catch((error: unknown) => {
    isRunning = false;
    log.error({ err: error }, 'The crawler stopped with an unexpected error');
  });

  return {
    browsers: lifecycle.browsers,
    get activeCount() {
      return requestManager.activeCount;
    },
    get desiredConcurrency() {
      return crawler.autoscaledPool!.desiredConcurrency;
    },
    isRunning: () => isRunning && !requestManager.isPaused,
    async stop() {
      isRunning = false;
      await lifecycle.stop();
      crawler.stop();
      notifyCrawler();
      await stopPromise;
      await resources.disposeAsync();
    },
  };
}
