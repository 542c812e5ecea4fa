import { setTimeout as sleep } from 'node:timers/promises';
import { createFailure, type Result } from '../../core/failure.ts';
import type { ScreenshotOptions } from '../../core/options.ts';
import type { Tab } from '../tabs/tab.ts';

const maxHtmlChars = 20_000_000;
/** A full-page screenshot is cropped to this height, in CSS pixels. */
const maxScreenshotHeight = 16_000;
const assetTimeoutMs = 5000;

/** Returns the flattened HTML and the current URL. Retries every 25 ms while the page is between two documents. */
export async function captureHtml(tab: Tab, signal: AbortSignal): Promise<Result<{ url: string; html: string }>> {
  let html = await tab.callInjectedScript('serializeDocument', maxHtmlChars);
  while (html === undefined) {
    await sleep(25, undefined, { signal });
    html = await tab.callInjectedScript('serializeDocument', maxHtmlChars);
  }
  if (typeof html !== 'string') {
    return createFailure('unsupported_content', `The rendered HTML exceeds the limit of ${maxHtmlChars} characters.`);
  }
  return { ok: true, url: tab.url, html };
}

/** Waits at most `assetTimeoutMs` for fonts and images, including lazy images. */
export async function loadAssets(tab: Tab): Promise<void> {
  await tab.callInjectedScript('loadAssets', assetTimeoutMs);
}

export async function captureScreenshot(
  tab: Tab,
  { fullPage, quality, viewport }: ScreenshotOptions,
): Promise<Uint8Array> {
  if (viewport) await tab.resizeViewport(viewport);
  await loadAssets(tab);
  const { cssContentSize, cssVisualViewport } = await tab.cdp.send('Page.getLayoutMetrics');
  const width = Math.ceil(cssVisualViewport.clientWidth);
  const height = Math.min(Math.ceil(cssContentSize.height), maxScreenshotHeight);
  // Uses CDP because Playwright's `page.screenshot` waits indefinitely for a font that never loads.
  const { data } = await tab.cdp.send('Page.captureScreenshot', {
    ...(quality === undefined ? { format: 'png', optimizeForSpeed: true } : { format: 'jpeg', quality }),
    ...(fullPage && {
      captureBeyondViewport: true,
      clip: { x: 0, y: 0, width, height, scale: cssVisualViewport.scale },
    }),
  });
  return Buffer.from(data, 'base64');
}
