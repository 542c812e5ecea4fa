import type { NetworkMonitor } from '../cdp/network-monitor.ts';
import type { CdpSession } from '../cdp/connection.ts';

/** Chromium's limit on concurrent script and stylesheet loads in a hidden page. No switch changes it. */
const maxHiddenLoads = 3;

/**
 * Keeps a tab hidden, so that Chromium runs layout only on demand and never paints. Makes it visible when the page needs
 * native animation frames, and from when its loads exceed `maxHiddenLoads` until they have all ended.
 */
export class VisibilityController {
  readonly #cdp: CdpSession;
  readonly #networkMonitor: NetworkMonitor;
  #hasAnimationFrames = false;
  #exceedsHiddenLoadLimit = false;
  #isVisible = false;

  constructor(cdp: CdpSession, networkMonitor: NetworkMonitor) {
    this.#cdp = cdp;
    this.#networkMonitor = networkMonitor;
    networkMonitor.on('requestStarted', () => this.#checkLoadCount());
    networkMonitor.on('requestEnded', () => this.#checkLoadCount());
  }

  /** Whether `enableAnimationFrames` was called during the current render. */
  get hasAnimationFrames(): boolean {
    return this.#hasAnimationFrames;
  }

  async minimizeWindow(): Promise<void> {
    const { windowId } = await this.#cdp.send('Browser.getWindowForTarget');
    await this.#cdp.send('Browser.setWindowBounds', { windowId, bounds: { windowState: 'minimized' } });
  }

  /** Makes the tab visible until `resetVisibility`. */
  enableAnimationFrames(): Promise<void> {
    this.#hasAnimationFrames = true;
    return this.#applyVisibility();
  }

  /** Hides the tab for the next render. */
  resetVisibility(): Promise<void> {
    this.#hasAnimationFrames = false;
    this.#exceedsHiddenLoadLimit = false;
    return this.#applyVisibility();
  }

  #checkLoadCount(): void {
    const loadCount =
      this.#networkMonitor.getOpenRequestCount('Script') + this.#networkMonitor.getOpenRequestCount('Stylesheet');
    const threshold = this.#exceedsHiddenLoadLimit ? 0 : maxHiddenLoads;
    this.#exceedsHiddenLoadLimit = loadCount > threshold;
    // Rejects only if the tab has closed.
    this.#applyVisibility().catch(() => {});
  }

  async #applyVisibility(): Promise<void> {
    const shouldBeVisible = this.#hasAnimationFrames || this.#exceedsHiddenLoadLimit;
    if (shouldBeVisible === this.#isVisible) return;
    this.#isVisible = shouldBeVisible;
    await this.#cdp.send('Emulation.setFocusEmulationEnabled', { enabled: shouldBeVisible });
  }
}
