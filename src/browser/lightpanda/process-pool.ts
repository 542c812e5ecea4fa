import type { Browser, LaunchBrowser } from '../engine.ts';
import { type MonitoredBrowser, RendererTracker } from '../memory/renderer-tracker.ts';

/** A process is closed after it has been idle for this long. */
const maxIdleMs = 60_000;

export interface AccountProcessPoolOptions {
  launchBrowser: LaunchBrowser;
  maxIdleProcesses: number;
  maxPagesPerProcess: number;
}

export interface ProcessLease extends Disposable {
  browserPromise: Promise<Browser>;
  /** Replaces the process, which is closed when its last lease ends. */
  retireProcess(): void;
}

interface AccountProcess {
  account: string;
  browserPromise: Promise<Browser>;
  pageCount: number;
  leaseCount: number;
  idleTimer?: NodeJS.Timeout;
}

/** Runs one browser process per account, for an engine that does not isolate its pages in a sandbox. */
export class AccountProcessPool implements AsyncDisposable {
  /** Includes retired processes that still have leases. */
  readonly runningProcesses = new Set<MonitoredBrowser>();
  readonly #options: AccountProcessPoolOptions;
  /** The process that takes each account's next render, least recently used first. */
  readonly #currentProcesses = new Map<string, AccountProcess>();
  readonly #closePromises = new Set<Promise<void>>();

  private constructor(options: AccountProcessPoolOptions) {
    this.#options = options;
  }

  /** Rejects if the browser cannot be launched. */
  static async start(options: AccountProcessPoolOptions): Promise<AccountProcessPool> {
    await (await options.launchBrowser()).close();
    return new AccountProcessPool(options);
  }

  acquireProcess(account: string): ProcessLease {
    const entry = this.#currentProcesses.get(account) ?? this.#launchProcess(account);
    clearTimeout(entry.idleTimer);
    entry.leaseCount++;
    entry.pageCount++;
    this.#currentProcesses.delete(account);
    if (entry.pageCount < this.#options.maxPagesPerProcess) this.#currentProcesses.set(account, entry);
    return {
      browserPromise: entry.browserPromise,
      retireProcess: () => this.#retireProcess(entry),
      [Symbol.dispose]: () => this.#releaseProcess(entry),
    };
  }

  /** Closes the processes without a lease, except the `keepCount` most recently used. */
  closeIdleProcesses(keepCount = 0): void {
    const idleEntries = [...this.#currentProcesses.values()].filter(({ leaseCount }) => leaseCount === 0);
    for (const entry of idleEntries.toReversed().slice(keepCount)) this.#retireProcess(entry);
  }

  /** All leases must have ended. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.closeIdleProcesses();
    await Promise.all(this.#closePromises);
  }

  #launchProcess(account: string): AccountProcess {
    const entry = { account, browserPromise: this.#options.launchBrowser(), pageCount: 0, leaseCount: 0 };
    void entry.browserPromise
      .then(async (browser) => {
        const runningProcess = { browser, rendererTracker: new RendererTracker(browser) };
        this.runningProcesses.add(runningProcess);
        await browser.exitPromise;
        this.runningProcesses.delete(runningProcess);
      })
      // The holder of the lease receives the launch error.
      .catch(() => {})
      .finally(() => this.#retireProcess(entry));
    return entry;
  }

  #releaseProcess(entry: AccountProcess): void {
    entry.leaseCount--;
    if (entry.leaseCount > 0) return;
    if (this.#currentProcesses.get(entry.account) !== entry) return this.#retireProcess(entry);
    entry.idleTimer = setTimeout(() => this.#retireProcess(entry), maxIdleMs).unref();
    this.closeIdleProcesses(this.#options.maxIdleProcesses);
  }

  #retireProcess(entry: AccountProcess): void {
    if (this.#currentProcesses.get(entry.account) === entry) this.#currentProcesses.delete(entry.account);
    if (entry.leaseCount > 0) return;
    clearTimeout(entry.idleTimer);
    const closePromise: Promise<void> = entry.browserPromise
      .then((browser) => browser.close())
      .catch(() => {})
      .finally(() => this.#closePromises.delete(closePromise));
    this.#closePromises.add(closePromise);
  }
}
