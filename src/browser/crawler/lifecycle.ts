import { randomUUID } from 'node:crypto';
import type { EventEmitter } from 'node:events';
import type * as Crawlee from '@crawlee/playwright';
import pRetry from 'p-retry';
import type { Logger } from '../../core/log.ts';
import type { RetirementReason } from '../../core/metrics.ts';
import type { PooledBrowser } from '../pooled-browser.ts';
import { startWatchdog } from '../watchdog.ts';

type CrawleePool = Crawlee.PlaywrightCrawler['browserPool'];
type Controller = Parameters<CrawleePool['retireBrowserController']>[0];

/** The id prefix of a lease that only makes Crawlee launch a browser. */
const launchLeasePrefix = 'launch:';

export interface LifecycleOptions {
  log: Logger;
  /** How long a browser may be unresponsive before it is killed. */
  hangTimeoutMs: number;
  onRetire: ((reason: RetirementReason) => void) | undefined;
  /** Called with false after a failed launch, and with true when a browser is running. */
  onAvailabilityChange(isAvailable: boolean): void;
}

/** Returns the launcher's error, which Crawlee wraps in its own installation advice. */
function unwrapLaunchError(error: unknown): unknown {
  return error instanceof Error && error.name === 'BrowserLaunchError' ? error.cause : error;
}

/** Adds what Crawlee's `BrowserPool` lacks: it retires a browser that exits or hangs, and launches ahead of requests. */
export class BrowserLifecycle {
  /** The running browsers, including retired ones with active renders. */
  readonly browsers = new Set<PooledBrowser>();
  readonly #pool: CrawleePool;
  readonly #options: LifecycleOptions;
  readonly #failureReasons = new WeakMap<Controller, RetirementReason>();
  readonly #stopController = new AbortController();
  #launchPromise: Promise<void> | undefined;

  constructor(pool: CrawleePool, options: LifecycleOptions) {
    this.#pool = pool;
    this.#options = options;
    pool.prePageCreateHooks.push((pageId, controller) => {
      // A launch lease renders nothing, so it must not count toward `retireBrowserAfterPageCount`.
      if (pageId.startsWith(launchLeasePrefix)) controller.totalPages--;
    });
    // The event names are an enum that `@crawlee/playwright` does not export.
    const emitter = pool as unknown as EventEmitter;
    emitter.on('browserLaunched', (controller: Controller) => this.#monitorBrowser(controller));
    emitter.on('browserRetired', (controller: Controller) => this.#handleRetirement(controller));
  }

  /** Launches a browser unless an active one is running. */
  async ensureBrowser(): Promise<void> {
    try {
      const lease = await this.#pool.newPage({ id: launchLeasePrefix + randomUUID() });
      await lease.close();
      this.#options.onAvailabilityChange(true);
    } catch (error) {
      this.#options.onAvailabilityChange(false);
      throw unwrapLaunchError(error);
    }
  }

  /** Calls `ensureBrowser` in the background, with exponential backoff, until it succeeds. */
  replaceBrowser(): void {
    this.#launchPromise ??= pRetry(() => this.ensureBrowser(), {
      retries: Infinity,
      minTimeout: 250,
      maxTimeout: 15_000,
      signal: this.#stopController.signal,
      onFailedAttempt: ({ error }) => this.#options.log.error({ err: error }, 'The browser failed to launch; retrying'),
    })
      // Rejects only after `stop`.
      .catch(() => {})
      .finally(() => {
        this.#launchPromise = undefined;
      });
  }

  /** Stops replacing browsers, and waits for a launch in progress. */
  async stop(): Promise<void> {
    this.#stopController.abort();
    await this.#launchPromise;
  }

  #monitorBrowser(controller: Controller): void {
    const pooledBrowser = controller.browser as unknown as PooledBrowser;
    const { browser } = pooledBrowser;
    const retireAfterFailure = (reason: RetirementReason): void => {
      this.#failureReasons.set(controller, reason);
      this.#pool.retireBrowserController(controller);
      browser.kill();
    };
    this.browsers.add(pooledBrowser);
    startWatchdog(browser, this.#options.hangTimeoutMs, () => retireAfterFailure('hang'));
    void browser.exitPromise.then(async () => {
      if (!pooledBrowser.isClosing) retireAfterFailure('crash');
      await pooledBrowser.close();
      this.browsers.delete(pooledBrowser);
    });
  }

  #handleRetirement(controller: Controller): void {
    const reason = this.#failureReasons.get(controller) ?? 'max_pages';
    if (reason !== 'max_pages')
      this.#options.log.warn({ reason }, 'The browser exited or was unresponsive; replacing it');
    (controller.browser as unknown as PooledBrowser).tabPool.retire();
    this.#options.onRetire?.(reason);
    this.replaceBrowser();
  }
}
