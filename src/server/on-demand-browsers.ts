import type { BrowserPool } from '../browser/pool.ts';
import { finishRendersWith, type RenderSource } from '../browser/render-source.ts';
import { createFailure, unwrapResult } from '../core/failure.ts';
import type { Settings } from '../core/settings.ts';
import { topics } from '../store/pub-sub.ts';
import type { Services } from './services.ts';

/**
 * Returns a pool that calls `startPool` when the first render is queued, so that a process that reads only static pages
 * loads neither Crawlee nor Chromium. If `startPool` rejects, every render fails with the cause. Requires the embedded
 * store, which publishes to `topics.renders` only when it has queued a render, and loses no message.
 */
export function createOnDemandPool(
  { store }: Services,
  { source, maxTabs }: { source: RenderSource; maxTabs: number },
  startPool: () => Promise<BrowserPool>,
): BrowserPool {
  let pool: BrowserPool | undefined;
  let failingConsumer: Disposable | undefined;
  let startPromise: Promise<void> | undefined;
  async function startConsumer(): Promise<void> {
    try {
      pool = await startPool();
    } catch (error) {
      const failure = createFailure('internal_error', (error as Error).message, { permanent: true });
      failingConsumer = finishRendersWith(source, () => failure);
    }
  }
  const subscription = store.pubSub.subscribe(topics.renders, () => {
    startPromise ??= startConsumer();
  });
  return {
    concurrency: maxTabs,
    get activeCount() {
      return pool?.activeCount ?? 0;
    },
    get desiredConcurrency() {
      return pool?.desiredConcurrency ?? maxTabs;
    },
    isReady: () => pool?.isReady() ?? !failingConsumer,
    getMemoryBytes: async () => pool?.getMemoryBytes() ?? 0,
    async close() {
      subscription[Symbol.dispose]();
      await startPromise;
      failingConsumer?.[Symbol.dispose]();
      await pool?.close();
    },
  };
}

/** Installs Chromium if there is none, and launches and closes each configured browser. Rejects if a launch fails. */
export async function verifyBrowserLaunch(settings: Settings, { egress, log }: Services): Promise<void> {
  const [{ ensureChromium }, { launchChromium }, { startBrowserProxy }] = await Promise.all([
    import('../browser/chromium/install.ts'),
    import('../browser/chromium/launch.ts'),
    import('../net/egress/browser-proxy.ts'),
  ]);
  const { path } = unwrapResult(await ensureChromium(settings.LEAFMILL_CHROMIUM, log));
  await using stack = new AsyncDisposableStack();
  const proxy = stack.adopt(await startBrowserProxy(egress), (startedProxy) => startedProxy.close());
  const browser = await launchChromium({
    chromiumPath: path,
    proxyUrl: proxy.url,
    userAgent: egress.userAgent,
    homeDirectory: undefined,
    useBatchScheduling: false,
  });
  await browser.close();
  const lightpandaPath = settings.LEAFMILL_LIGHTPANDA;
  if (!lightpandaPath) return;
  const { launchLightpanda } = await import('../browser/lightpanda/launch.ts');
  await (await launchLightpanda({ lightpandaPath, proxyUrl: proxy.url, egress, maxTabs: 1 })).close();
}
