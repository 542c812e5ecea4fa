import { LRUCache } from 'lru-cache';
import type { Browser } from '../engine.ts';
import { Tab } from './tab.ts';

/** A tab is closed this long after its first use, which bounds its memory and the age of its cache. */
const maxAgeMs = 300_000;
/** A tab is closed after it has been idle for this long. */
const maxIdleMs = 60_000;
/** Replaces `maxIdleMs` while a more recently used tab of the same account and origin is idle. */
const maxSurplusIdleMs = 5000;

export interface TabRequirements {
  account: string;
  url: URL;
  /** Requires a new tab, which is closed after the render. */
  isSingleUse: boolean;
  isMobile: boolean;
  /** Requires a tab with a Playwright `Page`. */
  usesPlaywright: boolean;
}

interface IdleTab {
  tab: Tab;
  account: string;
  url: URL;
  idleSince: number;
  /** The result of `Tab.clearState`. */
  clearStatePromise: Promise<boolean>;
}

export interface TabPoolOptions {
  maxIdleTabs: number;
  /** Returns whether to keep a spare tab open, and to reuse tabs. */
  shouldKeepTabs: () => boolean;
}

/** Manages the tabs of one browser. A tab is reused only within one account, preferably for the same origin. */
export class TabPool {
  readonly #browser: Browser;
  readonly #options: TabPoolOptions;
  /** Least recently used first. */
  #idleTabs: IdleTab[] = [];
  readonly #firstUseTimes = new WeakMap<Tab, number>();
  readonly #recentHosts = new LRUCache<string, true>({ max: 100, ttl: maxIdleMs });
  readonly #evictionTimer = setInterval(() => this.#evictIdleTabs(), maxSurplusIdleMs).unref();
  #spareTab: Promise<Tab | undefined> | undefined;
  #isRetired = false;

  constructor(browser: Browser, options: TabPoolOptions) {
    this.#browser = browser;
    this.#options = options;
  }

  get #shouldKeepTabs(): boolean {
    return !this.#isRetired && this.#options.shouldKeepTabs();
  }

  /** Opens a tab in the background. Errors are ignored: the next `acquireTab` retries and reports them. */
  prepareSpareTab(): void {
    if (!this.#shouldKeepTabs) return;
    this.#spareTab ??= this.#openTab().catch(() => {
      this.#spareTab = undefined;
      return undefined;
    });
  }

  async acquireTab(requirements: TabRequirements): Promise<Tab> {
    const { isSingleUse, isMobile, usesPlaywright } = requirements;
    let idleTab = isSingleUse ? undefined : this.#takeIdleTab(requirements);
    while (idleTab) {
      if ((await idleTab.clearStatePromise) && idleTab.tab.isReusable) return idleTab.tab;
      void idleTab.tab.close();
      idleTab = this.#takeIdleTab(requirements);
    }
    const tab = usesPlaywright ? await this.#openTab(true) : await this.#takeSpareTab();
    try {
      await tab.configureScreen(isMobile, isSingleUse);
    } catch (error) {
      await tab.close();
      throw error;
    }
    this.#firstUseTimes.set(tab, performance.now());
    if (isSingleUse) tab.isReusable = false;
    return tab;
  }

  releaseTab(tab: Tab, { account, url }: TabRequirements): void {
    this.#recentHosts.set(`${account} ${url.hostname}`, true);
    this.prepareSpareTab();
    if (!tab.isReusable || !this.#shouldKeepTabs || this.#isExpired(tab)) {
      void tab.close();
      return;
    }
    const clearStatePromise = tab.clearState(url.origin).then((isCleared) => {
      if (!isCleared) this.#discardTab(tab);
      return isCleared;
    });
    this.#idleTabs.push({ tab, account, url, idleSince: performance.now(), clearStatePromise });
    this.#evictIdleTabs();
  }

  /** Closes the idle tabs and the spare tab. */
  closeIdleTabs(): void {
    for (const { tab } of this.#idleTabs) this.#discardTab(tab);
    void this.#spareTab?.then((tab) => tab?.close());
    this.#spareTab = undefined;
  }

  /** Closes the idle tabs, and from now on each tab that is released. `acquireTab` still works. */
  retire(): void {
    this.#isRetired = true;
    clearInterval(this.#evictionTimer);
    this.closeIdleTabs();
  }

  async #takeSpareTab(): Promise<Tab> {
    const tabPromise = this.#spareTab;
    this.#spareTab = undefined;
    const tab = await tabPromise;
    if (tab?.isReusable) return tab;
    // If there is a spare tab, its renderer was killed while it was idle.
    void tab?.close();
    return this.#openTab();
  }

  /** Removes and returns the best idle tab. One from the same host still has a renderer with the site's compiled scripts.
   * The most recently used one is preferred, so that surplus tabs remain idle and are closed. */
  #takeIdleTab({ account, url, usesPlaywright }: TabRequirements): IdleTab | undefined {
    const candidates = this.#idleTabs.filter(
      (entry) =>
        entry.account === account && entry.tab.usesPlaywright === usesPlaywright && !this.#isExpired(entry.tab),
    );
    // Below `maxIdleTabs`, a recurring host gets a new tab instead of replacing another host's renderer process.
    const needsDedicatedTab =
      this.#recentHosts.has(`${account} ${url.hostname}`) && this.#idleTabs.length < this.#options.maxIdleTabs;
    const bestEntry =
      candidates.findLast((entry) => entry.url.origin === url.origin) ??
      candidates.find((entry) => entry.url.hostname === url.hostname) ??
      (needsDedicatedTab ? undefined : candidates[0]);
    this.#idleTabs = this.#idleTabs.filter((entry) => entry !== bestEntry);
    return bestEntry;
  }

  #openTab(usesPlaywright = false): Promise<Tab> {
    return Tab.open(this.#browser, usesPlaywright);
  }

  #isExpired(tab: Tab): boolean {
    return performance.now() - this.#firstUseTimes.get(tab)! > maxAgeMs;
  }

  #discardTab(tab: Tab): void {
    this.#idleTabs = this.#idleTabs.filter((entry) => entry.tab !== tab);
    void tab.close();
  }

  /** Closes the tabs that exceed `maxIdleTabs`, `maxAgeMs` or `maxIdleMs`. */
  #evictIdleTabs(): void {
    const excessCount = this.#idleTabs.length - this.#options.maxIdleTabs;
    const getSiteKey = ({ account, url }: IdleTab): string => `${account} ${url.origin}`;
    const latestBySite = new Map(this.#idleTabs.map((entry) => [getSiteKey(entry), entry]));
    for (const [index, entry] of this.#idleTabs.entries()) {
      const { tab, idleSince } = entry;
      const idleLimitMs = latestBySite.get(getSiteKey(entry)) === entry ? maxIdleMs : maxSurplusIdleMs;
      if (index < excessCount || this.#isExpired(tab) || performance.now() - idleSince > idleLimitMs)
        this.#discardTab(tab);
    }
  }
}
