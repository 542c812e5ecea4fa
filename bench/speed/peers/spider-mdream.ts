// Fetches with spider-rs and converts with mdream. Both are native modules.
import { setTimeout as sleep } from 'node:timers/promises';
import { Website } from '@spider-rs/spider-rs';
import { htmlToMarkdown } from 'mdream';
import { readPages, type TargetPage, type Workload } from '../workload.ts';
import { concurrency, serveWorkloads, writeResult } from './peer.ts';

const callbackTimeoutMs = 5000;

function toMarkdown(html: string, url: string): string {
  return htmlToMarkdown(html, { origin: new URL(url).origin, minimal: true });
}

/** Reads a crawl of one page, because the library's `Page.fetch` does not return for some pages. */
async function readPage({ url }: TargetPage): Promise<string> {
  const website = new Website(url).withBudget({ '*': 1 }).build();
  await website.scrape();
  return toMarkdown(website.getPages()[0]?.content ?? '', url);
}

async function crawlSite({ start, limit }: NonNullable<Workload['crawl']>, pageCount: number): Promise<void> {
  const website = new Website(start).withRespectRobotsTxt(true).withWhitelistUrl([new URL('.', start).href]);
  if (limit < pageCount) website.withBudget({ '*': limit });
  let resultCount = 0;
  await website.build().crawl((_error, { url, content }) => {
    writeResult({ url, markdown: toMarkdown(content, url) });
    resultCount++;
  });
  // `crawl` resolves before the callbacks of its last pages have run.
  const deadline = Date.now() + callbackTimeoutMs;
  const visitedCount = website.getLinks().length;
  const hasPendingCallbacks = (): boolean => resultCount < visitedCount && Date.now() < deadline;
  while (hasPendingCallbacks()) await sleep(1);
}

await serveWorkloads(({ pages, crawl }) =>
  crawl ? crawlSite(crawl, pages.length) : readPages(pages, concurrency, readPage, writeResult),
);
