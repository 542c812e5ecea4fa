// Runs one long-lived Crawlee browser crawler, configured for speed. The argument is the path of Chromium.
import { Configuration, log, LogLevel, PlaywrightCrawler, playwrightUtils, Request } from '@crawlee/playwright';
import { Readability } from '@mozilla/readability';
import { parseHTML } from 'linkedom';
import { chromium, type Page } from 'playwright-core';
import Turndown from 'turndown';
import { createMemoryQueue } from './memory-queue.ts';
import { writeResult, concurrency, serveWorkloads } from './peer.ts';

const turndown = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced' });

function toMarkdown(html: string): string {
  return turndown.turndown(new Readability(parseHTML(html).document).parse()?.content ?? '');
}

/**
 * Waits for the first animation frame in which the page contains `expected`, and returns its HTML with shadow roots.
 */
async function waitForHtml(page: Page, expected: string): Promise<string> {
  const htmlHandle = await page.waitForFunction((text) => {
    const shadowRoots: ShadowRoot[] = [];
    const collectShadowRoots = (root: ParentNode): void => {
      for (const { shadowRoot } of root.querySelectorAll('*')) {
        if (!shadowRoot) continue;
        shadowRoots.push(shadowRoot);
        collectShadowRoots(shadowRoot);
      }
    };
    collectShadowRoots(document);
    if (![document.body, ...shadowRoots].some((root) => root.textContent.replaceAll(/\s+/g, ' ').includes(text)))
      return;
    return `<html>${document.documentElement.getHTML({ shadowRoots }).replaceAll(/(?<=<\/?)template/g, 'div')}</html>`;
  }, expected);
  return (await htmlHandle.jsonValue())!;
}

log.setLevel(LogLevel.OFF);
const pendingPages = new Map<string, { startedAt?: number; resolve: () => void }>();

function completeRequest({ url }: Request, markdown: string): void {
  const page = pendingPages.get(url);
  if (!page) return;
  pendingPages.delete(url);
  writeResult({ url, markdown, durationMs: performance.now() - page.startedAt! });
  page.resolve();
}

const pendingRequests: Request[] = [];
const requestQueue = createMemoryQueue(pendingRequests, ({ url }) => {
  const page = pendingPages.get(url);
  if (page) page.startedAt ??= performance.now();
});

const crawler = new PlaywrightCrawler(
  {
    requestQueue,
    keepAlive: true,
    minConcurrency: concurrency,
    maxConcurrency: concurrency,
    useSessionPool: false,
    launchContext: { launcher: chromium, launchOptions: { executablePath: process.argv[2], args: ['--disable-gpu'] } },
    // By default Crawlee retires its idle browser while the other candidates run.
    browserPoolOptions: {
      retireInactiveBrowserAfterSecs: 3600,
      useFingerprints: false,
      retireBrowserAfterPageCount: 10_000,
    },
    preNavigationHooks: [
      async ({ page }, navigation) => {
        navigation.waitUntil = 'domcontentloaded';
        await playwrightUtils.blockRequests(page);
      },
    ],
    async requestHandler({ request, page }) {
      completeRequest(request, toMarkdown(await waitForHtml(page, request.userData['expected'])));
    },
    failedRequestHandler: ({ request }) => completeRequest(request, ''),
  },
  new Configuration({ persistStorage: false }),
);

void crawler.run();
await serveWorkloads(async ({ pages }) => {
  const completions = pages.map(({ url }) => new Promise<void>((resolve) => pendingPages.set(url, { resolve })));
  pendingRequests.push(...pages.map(({ url, expected }) => new Request({ url, userData: { expected } })));
  await crawler.autoscaledPool?.notify();
  await Promise.all(completions);
});
// Playwright closes its browsers on process exit.
process.exit();
