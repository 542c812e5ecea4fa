import type { Browser as PlaywrightBrowser } from 'playwright-core';
import type { DevToolsPipe } from '../cdp/pipe.ts';
import type { Target } from '../engine.ts';

/** Returns the target that `openPage` creates in a new browser context. Calls `close` on that context if it rejects. */
async function openPageOrClose(
  close: Target['close'],
  openPage: () => Promise<Omit<Target, 'close'>>,
): Promise<Target> {
  try {
    return { ...(await openPage()), close };
  } catch (error) {
    // Rejects only if Chromium has exited.
    await close().catch(() => {});
    throw error;
  }
}

/** Creates a page that is controlled through CDP only, without Playwright. */
export async function createCdpTarget(pipe: DevToolsPipe): Promise<Target> {
  const { browserSession } = pipe;
  const { browserContextId } = await browserSession.send('Target.createBrowserContext', {});
  const close = (): Promise<void> => browserSession.send('Target.disposeBrowserContext', { browserContextId });
  return openPageOrClose(close, async () => {
    const [{ targetId }] = await Promise.all([
      browserSession.send('Target.createTarget', { url: 'about:blank', browserContextId }),
      browserSession.send('Browser.setDownloadBehavior', { behavior: 'deny', browserContextId }),
    ]);
    return { targetId, cdp: await pipe.attachSession(targetId) };
  });
}

/** Creates a page that Playwright controls, for selectors and actions. It is always visible. */
export async function createPlaywrightTarget(pipe: DevToolsPipe, browser: PlaywrightBrowser): Promise<Target> {
  const context = await browser.newContext({ viewport: null, acceptDownloads: false });
  // Disable Playwright's timeouts: the render's abort signal is the only deadline.
  context.setDefaultTimeout(0);
  const close = (): Promise<void> => context.close();
  return openPageOrClose(close, async () => {
    const page = await context.newPage();
    // Without a listener Playwright would dismiss the dialogs that `Tab` accepts.
    page.on('dialog', () => {});
    page.on('popup', (popup) => void popup.close().catch(() => {}));
    const session = await context.newCDPSession(page);
    const { targetId } = (await session.send('Target.getTargetInfo')).targetInfo;
    return { targetId, page, cdp: await pipe.attachSession(targetId) };
  });
}
