import type { SharedBrowser } from './engine.ts';

/** The timeout is counted in timer ticks instead of elapsed time, so that a stall of this process is not taken for a hang. */
const maxMissedTicks = 5;

/** Calls `onHang` if `browser` responds to no ping for `hangTimeoutMs`. Stops when the browser exits. */
export function startWatchdog(browser: SharedBrowser, hangTimeoutMs: number, onHang: () => void): void {
  let missedTicks = 0;
  const timer = setInterval(() => {
    missedTicks++;
    if (missedTicks > maxMissedTicks) {
      clearInterval(timer);
      onHang();
      return;
    }
    void browser.ping().then(() => {
      missedTicks = 0;
    });
  }, hangTimeoutMs / maxMissedTicks).unref();
  void browser.exitPromise.then(() => clearInterval(timer));
}
