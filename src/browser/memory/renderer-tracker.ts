import type { Browser } from '../engine.ts';

/**
 * Why a renderer was killed. `page_limit`: it exceeded the memory limit of a page. `preempted`: memory ran out during
 * several renders. `out_of_memory`: memory ran out during a single render.
 */
export type KillReason = 'page_limit' | 'preempted' | 'out_of_memory';

export interface MonitoredBrowser {
  browser: Browser;
  rendererTracker: RendererTracker;
}

/**
 * Lists and kills the renderer processes of one browser. CDP does not report which process runs a tab, so a tab that
 * crashes while a killed process is still listed is taken to have run in that process.
 */
export class RendererTracker {
  /** The process ids at the last `refreshPids`. */
  pids: number[] = [];
  readonly #browser: Browser;
  readonly #killReasons = new Map<number, KillReason>();
  #isRefreshing = false;

  constructor(browser: Browser) {
    this.#browser = browser;
  }

  /** Updates `pids` in the background, because a busy browser responds late. */
  refreshPids(): void {
    if (this.#isRefreshing) return;
    this.#isRefreshing = true;
    void this.#browser
      .listProcesses()
      // Rejects only if the browser has exited.
      .catch(() => [])
      .then((processes) => {
        this.#isRefreshing = false;
        this.pids = processes.filter(({ isRenderer }) => isRenderer).map(({ pid }) => pid);
        for (const pid of this.#killReasons.keys()) {
          if (!this.pids.includes(pid)) this.#killReasons.delete(pid);
        }
      });
  }

  isKilled(pid: number): boolean {
    return this.#killReasons.has(pid);
  }

  killRenderer(pid: number, reason: KillReason): void {
    try {
      process.kill(pid, 'SIGKILL');
      this.#killReasons.set(pid, reason);
    } catch {
      // The process has exited.
    }
  }

  /** Returns the reason for a tab crash that is being reported now. If it is ambiguous, `preempted` causes a retry. */
  getKillReason(): KillReason | undefined {
    const reasons = [...this.#killReasons.values()];
    return reasons.includes('preempted') ? 'preempted' : reasons[0];
  }
}
