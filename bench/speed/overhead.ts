import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { extract } from '../../src/index.ts';
import { insertContentScript, startPool } from '../../test/browser/fixture.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../../test/support/site.ts';
import { computeMedian, computePercentile, measureDurationMs } from '../support/statistics.ts';
import { startLeafmill } from './leafmill.ts';
import { formatTargetStatus } from './measure.ts';
import { hasText, type BenchmarkOptions } from './workload.ts';

const targetMs = 5;
const readsPerRound = 20;
/**
 * `pauseMs` separates reads: a tab's state is cleared after its response is sent, which must not overlap the next read.
 */
const pageTypes = { static: { warmUpCount: 2000, pauseMs: 0 }, rendered: { warmUpCount: 200, pauseMs: 30 } };

/** Measures the latency that the gateway, queue and ledger add to one read on an idle service. */
export async function measureOverhead({ pages = 200 }: BenchmarkOptions): Promise<void> {
  await using site = await startSite({
    '/static': buildArticleHtml('The mill'),
    '/rendered': buildAppShellHtml(insertContentScript),
  });
  await using browser = await startPool({ maxTabs: 1 });
  await using sqlite = await startLeafmill('sqlite', { concurrency: 1 });
  await using redis = await startLeafmill('redis', { concurrency: 1 });

  /** Fetches, renders and extracts `url` as the service does, but without the gateway, queue and ledger. */
  async function readDirectly(url: string): Promise<string> {
    const [response] = (await once(get(url), 'response')) as [IncomingMessage];
    const body = await buffer(response);
    const { markdown, needsBrowser } = extract(body.toString(), { url });
    if (!needsBrowser) return markdown;
    const document = { url, status: 200, headers: {}, cookies: [], body };
    const request = { account: 'bench', document, headers: {}, headersOrigin: site.origin, options: {} };
    const renderResult = await browser.source.render(request, AbortSignal.timeout(30_000));
    return 'html' in renderResult ? extract(renderResult.html, { url }).markdown : '';
  }

  for (const [pageType, { warmUpCount, pauseMs }] of Object.entries(pageTypes)) {
    const readers = Object.entries({ baseline: readDirectly, sqlite: sqlite.read, redis: redis.read });
    const durationsMs = readers.map((): number[] => []);
    for (let readCount = -warmUpCount; readCount < pages; readCount += readsPerRound) {
      for (const [index, [, readPage]] of readers.entries()) {
        const roundDurationsMs = await Array.fromAsync({ length: readsPerRound }, async () => {
          if (pauseMs) await sleep(pauseMs);
          return measureDurationMs(async () =>
            assert.ok(hasText(await readPage(`${site.origin}/${pageType}`), sampleText)),
          );
        });
        if (readCount >= 0) durationsMs[index]!.push(...roundDurationsMs);
      }
    }
    const baselineMs = computeMedian(durationsMs[0]!);
    console.log(
      `\noverhead: one small ${pageType} page at a time, which takes ${baselineMs.toFixed(1)} ms with no service`,
    );
    for (const [index, [name]] of readers.entries().drop(1)) {
      const [p50, p99] = [computeMedian(durationsMs[index]!), computePercentile(durationsMs[index]!, 0.99)];
      const overheadSummary = `${(p50 - baselineMs).toFixed(1)} ms added. Target ${targetMs} ms: ${formatTargetStatus(p50 - baselineMs <= targetMs)}`;
      console.log(`  ${name}: p50 ${p50.toFixed(1)} ms, p99 ${p99.toFixed(1)} ms, ${overheadSummary}.`);
    }
  }
}
