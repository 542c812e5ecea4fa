import { setTimeout as sleep } from 'node:timers/promises';
import { computePercentile, measureDurationMs } from '../support/statistics.ts';
import { sumValues, type ResourceMonitor } from './resource-monitor.ts';
import { type PageResult, type Candidate, hasText, type Workload } from './workload.ts';

export interface BenchmarkResult {
  requestedCount: number;
  /** Number of pages whose Markdown contains the expected text. Rates and latencies include only these pages. */
  successCount: number;
  /** URLs of the results without the expected text. */
  failedUrls: string[];
  pagesPerSecond: number;
  cpuMsPerPage: number;
  cpuMsPerPageByType: [string, number][];
  peakMb: number;
  p50Ms: number;
  p99Ms: number;
}

/** Delay after a round, so that a candidate's cleanup counts as its CPU time and does not overlap the next round. */
const cleanupDelayMs = 300;

/** Accumulates the measurements of one candidate over any number of rounds. */
export class MeasurementAccumulator {
  readonly #monitor: ResourceMonitor;
  readonly #cpuMs = new Map<string, number>();
  readonly #latenciesMs: number[] = [];
  readonly #failedUrls: string[] = [];
  #requestedCount = 0;
  #successCount = 0;
  #wallMs = 0;
  #peakMb = 0;

  constructor(monitor: ResourceMonitor) {
    this.#monitor = monitor;
  }

  /**
   * Runs and measures one round. Memory is sampled afterwards and, if `shouldSampleMemory` is true, also at 70% of the
   * pages. That sample is optional because it takes CPU time from the candidate.
   */
  async measureRound(candidate: Candidate, workload: Workload, shouldSampleMemory: boolean): Promise<void> {
    const results: PageResult[] = [];
    const memorySamples: Promise<number>[] = [];
    const requestedCount = workload.crawl?.limit ?? workload.pages.length;
    this.#addCpuTime(-1);
    this.#wallMs += await measureDurationMs(() =>
      candidate.run(workload, (result) => {
        results.push(result);
        if (shouldSampleMemory && results.length === Math.ceil(requestedCount * 0.7))
          memorySamples.push(this.#monitor.measureMemoryMb());
      }),
    );
    await sleep(cleanupDelayMs);
    this.#addCpuTime(1);
    this.#peakMb = Math.max(this.#peakMb, ...(await Promise.all([...memorySamples, this.#monitor.measureMemoryMb()])));
    this.#requestedCount += requestedCount;
    const expectedTextByUrl = new Map(workload.pages.map(({ url, expected }) => [url, expected]));
    for (const { url, markdown, durationMs } of results) {
      const expected = expectedTextByUrl.get(url);
      if (!expectedTextByUrl.delete(url)) continue;
      if (!hasText(markdown, expected!)) {
        this.#failedUrls.push(url);
        continue;
      }
      this.#successCount++;
      if (durationMs !== undefined) this.#latenciesMs.push(durationMs);
    }
  }

  #addCpuTime(sign: number): void {
    for (const [processType, durationMs] of this.#monitor.getCpuMsByType())
      this.#cpuMs.set(processType, (this.#cpuMs.get(processType) ?? 0) + sign * durationMs);
  }

  getResult(): BenchmarkResult {
    const successCount = this.#successCount;
    return {
      requestedCount: this.#requestedCount,
      successCount,
      failedUrls: this.#failedUrls,
      pagesPerSecond: (successCount / this.#wallMs) * 1000,
      cpuMsPerPage: sumValues(this.#cpuMs.values()) / successCount,
      cpuMsPerPageByType: Array.from(this.#cpuMs, ([processType, durationMs]) => [
        processType,
        durationMs / successCount,
      ]),
      peakMb: this.#peakMb,
      p50Ms: computePercentile(this.#latenciesMs, 0.5),
      p99Ms: computePercentile(this.#latenciesMs, 0.99),
    };
  }
}

function printRow(name: string, cells: string[]): void {
  console.log(`  ${name.padEnd(18)}${cells.map((cell) => cell.padStart(13)).join('')}`);
}

export function printHeading(title: string): void {
  console.log(`\n${title}`);
  printRow('', ['pages read', 'pages/s', 'CPU ms/page', 'peak MB', 'p50 ms', 'p99 ms']);
}

export function printResult(name: string, result: BenchmarkResult, verbose: boolean): void {
  const { successCount, requestedCount, pagesPerSecond, cpuMsPerPage, peakMb, p50Ms, p99Ms } = result;
  const formatNumber = (value: number, digits = 0): string => (Number.isFinite(value) ? value.toFixed(digits) : '-');
  const rates = [pagesPerSecond, cpuMsPerPage].map((value) => formatNumber(value, 1));
  printRow(name, [
    `${successCount}/${requestedCount}`,
    ...rates,
    ...[peakMb, p50Ms, p99Ms].map((value) => formatNumber(value)),
  ]);
  const cpuTimes = result.cpuMsPerPageByType.filter(([, durationMs]) => durationMs >= 0.05);
  if (!verbose) return;
  console.log(
    `      ${cpuTimes.map(([processType, durationMs]) => `${processType} ${formatNumber(durationMs, 1)}`).join(', ')}`,
  );
  for (const url of result.failedUrls.slice(0, 5)) console.log(`      expected text missing: ${url}`);
}

export function formatTargetStatus(isMet: boolean): string {
  return isMet ? 'met' : 'missed';
}
