import { EventEmitter } from 'node:events';
import type { SharedBrowser } from './engine.ts';
import { RendererTracker } from './memory/renderer-tracker.ts';
import { TabPool, type TabPoolOptions, type TabRequirements } from './tabs/tab-pool.ts';
import type { Tab } from './tabs/tab.ts';

/** A browser and its tabs, with the two methods that Crawlee calls on a Playwright browser: `newPage` and `close`. */
export class PooledBrowser {
  readonly browser: SharedBrowser;
  readonly tabPool: TabPool;
  readonly rendererTracker: RendererTracker;
  /** True once `close` was called, after which an exit is not a crash. */
  isClosing = false;

  constructor(browser: SharedBrowser, tabPoolOptions: TabPoolOptions) {
    this.browser = browser;
    this.tabPool = new TabPool(browser, tabPoolOptions);
    this.rendererTracker = new RendererTracker(browser);
    this.tabPool.prepareSpareTab();
  }

  /** Returns a lease with no tab yet, because Crawlee serializes these calls and does not pass the request. */
  async newPage(): Promise<TabLease> {
    return new TabLease(this);
  }

  async close(): Promise<void> {
    this.isClosing = true;
    this.tabPool.retire();
    await this.browser.close();
  }
}

/** The page of a Crawlee request. Crawlee keeps a retired browser running until all of its leases are closed. */
export class TabLease extends EventEmitter {
  readonly owner: PooledBrowser;

  constructor(owner: PooledBrowser) {
    super();
    this.owner = owner;
  }

  /** Acquires a tab, which `close` releases. */
  async acquireTab(requirements: TabRequirements): Promise<Tab> {
    const { tabPool } = this.owner;
    const tab = await tabPool.acquireTab(requirements);
    this.once('close', () => tabPool.releaseTab(tab, requirements));
    return tab;
  }

  async close(): Promise<void> {
    this.emit('close');
  }
}
