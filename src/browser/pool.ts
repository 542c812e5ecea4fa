import type { Logger } from '../core/log.ts';
import type { FallbackReason, RetirementReason } from '../core/metrics.ts';
import { startBrowserProxy } from '../net/egress/browser-proxy.ts';
import type { EgressConfig } from '../net/egress/dialer.ts';
import { isSandboxSupported, launchChromium } from './chromium/launch.ts';
import { createNssHomeDirectory } from './chromium/nss-home.ts';
import { type Crawler, startCrawler } from './crawler/crawler.ts';
import type { SharedBrowser } from './engine.ts';
import { launchLightpanda } from './lightpanda/launch.ts';
import { AccountProcessPool } from './lightpanda/process-pool.ts';
import { LightRenderer } from './lightpanda/renderer.ts';
import { MemoryMonitor } from './memory/monitor.ts';
import type { MonitoredBrowser } from './memory/renderer-tracker.ts';
import { getResidentBytes, getSystemMemory, type SystemMemory } from './memory/usage.ts';
import { defaultTimeoutMs, type RenderPolicy } from './page/render.ts';
import { PooledBrowser } from './pooled-browser.ts';
import type { RenderSource } from './render-source.ts';
import { runRenderTask } from './render-task.ts';
import type { CheckNavigation } from './render-types.ts';

export interface BrowserPoolSettings {
  source: RenderSource;
  chromiumPath: string;
  /** If set, pages are rendered with this Lightpanda first. */
  lightpandaPath?: string;
  /** The maximum number of concurrent renders. */
  maxTabs: number;
  /** The number of renders after which a browser is replaced. */
  maxPagesPerBrowser?: number;
  /** The memory limit of a page. */
  maxPageBytes?: number;
  systemMemory?: SystemMemory;
  egress: EgressConfig;
  log: Logger;
  /** Called for each main frame navigation after the first, including redirect hops, and for same-origin frames. */
  checkNavigation: CheckNavigation;
  /** How long a browser may be unresponsive before it is killed. */
  hangTimeoutMs?: number;
  /** Called when a browser stops taking renders, before it is replaced. */
  onRetire?: (reason: RetirementReason) => void;
  /** Called when Chromium renders a page that Lightpanda was not used for or could not render. */
  onFallback?: (reason: FallbackReason) => void;
  /** False for a process that renders one page and exits: no spare tab is opened and no tab is reused. */
  warm?: boolean;
}

export interface BrowserPool {
  readonly activeCount: number;
  /** The maximum number of concurrent renders. */
  readonly concurrency: number;
  /** The current limit of concurrent renders, which is below `concurrency` while memory is low. */
  readonly desiredConcurrency: number;
  isReady(): boolean;
  /** Returns the resident memory of the browsers' processes. */
  getMemoryBytes(): Promise<number>;
  /** Stops claiming renders, waits for the active ones, then stops all processes and timers. */
  close(): Promise<void>;
}

/** Starts the proxy and Chromium, and consumes `settings.source`. Rejects if a browser cannot be launched. */
export async function startBrowserPool(settings: BrowserPoolSettings): Promise<BrowserPool> {
  const { chromiumPath, egress, log, maxTabs, checkNavigation, maxPageBytes = 2 ** 30, warm = true } = settings;
  await using startupResources = new AsyncDisposableStack();
  const proxy = await startBrowserProxy(egress);
  startupResources.defer(() => proxy.close());
  const nssHome = egress.extraCertificates
    ? startupResources.use(await createNssHomeDirectory(egress.extraCertificates, log))
    : undefined;
  if (!isSandboxSupported) {
    log.warn({}, "Chromium's sandbox is off, because it cannot run as root. Run Leafmill as another user.");
  }
  const launchBrowser = (): Promise<SharedBrowser> =>
    launchChromium({
      chromiumPath,
      proxyUrl: proxy.url,
      userAgent: egress.userAgent,
      homeDirectory: nssHome?.path,
      useBatchScheduling: warm,
    });

  const { lightpandaPath } = settings;
  const lightProcessPool = lightpandaPath
    ? startupResources.use(
        await AccountProcessPool.start({
          launchBrowser: () => launchLightpanda({ lightpandaPath, proxyUrl: proxy.url, egress, maxTabs }),
          maxIdleProcesses: maxTabs,
          maxPagesPerProcess: settings.maxPagesPerBrowser ?? Infinity,
        }),
      )
    : undefined;

  let startedCrawler: Crawler | undefined = undefined;
  const listBrowsers = (): PooledBrowser[] => [...(startedCrawler?.browsers ?? [])];
  const listAllBrowsers = (): MonitoredBrowser[] => [...listBrowsers(), ...(lightProcessPool?.runningProcesses ?? [])];
  const memoryMonitor = startupResources.use(
    new MemoryMonitor({
      systemMemory: settings.systemMemory ?? getSystemMemory(),
      maxPageBytes,
      listTrackers: () => listAllBrowsers().map(({ rendererTracker }) => rendererTracker),
      getActiveRenderCount: () => startedCrawler?.activeCount ?? 0,
    }),
  );
  memoryMonitor.on('sampled', () => {
    if (!memoryMonitor.isLow) return;
    for (const { tabPool } of listBrowsers()) tabPool.closeIdleTabs();
    lightProcessPool?.closeIdleProcesses();
  });

  const policy: RenderPolicy = { checkNavigation, getBlockReason: (hostAndPort) => proxy.getBlockReason(hostAndPort) };
  const tabPoolOptions = { maxIdleTabs: maxTabs * 2 + 2, shouldKeepTabs: (): boolean => warm && !memoryMonitor.isLow };
  const lightRenderer =
    lightProcessPool &&
    new LightRenderer({ processPool: lightProcessPool, policy, log, onFallback: settings.onFallback });
  const crawler = await startCrawler({
    source: settings.source,
    log,
    memoryMonitor,
    maxConcurrency: maxTabs,
    maxPagesPerBrowser: settings.maxPagesPerBrowser ?? Infinity,
    hangTimeoutMs: settings.hangTimeoutMs ?? 15_000,
    onRetire: settings.onRetire,
    launchBrowser: async () => new PooledBrowser(await launchBrowser(), tabPoolOptions),
    async renderTask(task, lease) {
      const deadlineAt = performance.now() + (task.request.timeoutMs ?? defaultTimeoutMs);
      const lightResult = await lightRenderer?.renderPage(task.request, task.signal);
      const request = { ...task.request, timeoutMs: deadlineAt - performance.now() };
      return lightResult ?? runRenderTask({ ...task, request }, lease, { policy, memoryMonitor, maxPageBytes, log });
    },
  });
  startedCrawler = crawler;
  startupResources.defer(() => crawler.stop());
  const resources = startupResources.move();
  let closePromise: Promise<void> | undefined;

  return {
    concurrency: maxTabs,
    get activeCount() {
      return crawler.activeCount;
    },
    get desiredConcurrency() {
      return crawler.desiredConcurrency;
    },
    isReady: () => crawler.isRunning(),
    async getMemoryBytes() {
      // A browser that has just exited has no processes to measure.
      const processLists = await Promise.all(
        listAllBrowsers().map(({ browser }) => browser.listProcesses().catch(() => [])),
      );
      const bytesByPid = await getResidentBytes(processLists.flat().map(({ pid }) => pid));
      return bytesByPid.values().reduce((sum, bytes) => sum + bytes, 0);
    },
    close() {
      closePromise ??= resources.disposeAsync();
      return closePromise;
    },
  };
}
