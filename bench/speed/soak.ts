import { startLeafmill } from './leafmill.ts';
import { printResult, printHeading, MeasurementAccumulator, formatTargetStatus } from './measure.ts';
import { SiteServers } from './sites.ts';
import { ResourceMonitor } from './resource-monitor.ts';
import type { BenchmarkOptions } from './workload.ts';

const intervalCount = 10;
const targetMemoryMb = 900;

/**
 * Renders `pages` pages on one service and prints results per interval. Memory and throughput should remain constant.
 */
export async function runSoakTest({ pages = 5000, concurrency, candidates, verbose }: BenchmarkOptions): Promise<void> {
  await using sites = new SiteServers();
  const getNextPages = await sites.serveApps();
  const store = candidates?.includes('leafmill-redis') ? 'redis' : 'sqlite';
  const [instance, monitor] = await ResourceMonitor.monitorProcesses(() => startLeafmill(store, { concurrency }));
  await using leafmill = instance;
  printHeading(`soak: the five apps on ${store}, ${concurrency} at a time`);
  const pagesPerInterval = Math.ceil(pages / intervalCount);
  let peakMb = 0;
  for (let pageCount = 0; pageCount < pages; pageCount += pagesPerInterval) {
    const accumulator = new MeasurementAccumulator(monitor);
    await accumulator.measureRound(leafmill, { pages: await getNextPages(pagesPerInterval) }, true);
    const result = accumulator.getResult();
    printResult(`to page ${pageCount + pagesPerInterval}`, result, verbose);
    peakMb = Math.max(peakMb, result.peakMb);
  }
  if (store === 'sqlite')
    console.log(`  Target ${targetMemoryMb} MB: ${formatTargetStatus(peakMb <= targetMemoryMb)}.`);
}
