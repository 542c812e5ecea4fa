import type { BrowserPool } from '../browser/pool.ts';
import type { Metrics } from '../core/metrics.ts';
import { raceWithSignal } from '../net/abort.ts';
import type { QueueStats, Store } from '../store/store.ts';

export interface WorkerStats {
  activeCount: number;
  concurrency: number;
}

/** Adds the gauges of this process's workers. The keys of `workers` are the values of the `lane` label. */
export function addWorkerGauges(metrics: Metrics, workers: Record<string, WorkerStats>): void {
  const getValues = (field: keyof WorkerStats): Record<string, number> =>
    Object.fromEntries(Object.entries(workers).map(([name, worker]) => [name, worker[field]]));
  metrics.addGauge(
    'concurrency_in_use',
    'Job pages and tabs in use in this process.',
    () => getValues('activeCount'),
    'lane',
  );
  metrics.addGauge(
    'concurrency_limit',
    'The limit of job pages and tabs in this process.',
    () => getValues('concurrency'),
    'lane',
  );
}

export function addBrowserGauges(metrics: Metrics, pool: BrowserPool): void {
  metrics.addGauge('browser_memory_bytes', "The resident memory of this process's Chromium.", () =>
    pool.getMemoryBytes(),
  );
  metrics.addGauge(
    'browser_desired_concurrency',
    'The current limit of concurrent renders in this process: LEAFMILL_TABS, or less while memory is low.',
    () => pool.desiredConcurrency,
  );
}

/** Adds the cluster-wide gauges, which every gateway reports. The queue gauges are absent while the store is unavailable. */
export function addStoreGauges(metrics: Metrics, store: Store): void {
  let pendingStats: Promise<QueueStats | undefined> | undefined;
  // The gauges of one scrape are collected concurrently, and share one store call.
  const getQueueStats = (): Promise<QueueStats | undefined> => {
    pendingStats ??= store
      .getQueueStats()
      .catch(() => undefined)
      .finally(() => {
        pendingStats = undefined;
      });
    return pendingStats;
  };
  const addQueueGauge = (
    name: string,
    help: string,
    getValues: (stats: QueueStats) => Record<'static' | 'browser', number>,
  ): void =>
    metrics.addGauge(name, help, () => getQueueStats().then((stats) => (stats ? getValues(stats) : {})), 'lane');

  metrics.addGauge('store_up', 'Whether this gateway can reach the store.', async () =>
    (await getQueueStats()) ? 1 : 0,
  );
  metrics.addGauge('store_has_room', 'Whether the result storage has free space for new jobs.', () =>
    // An unresponsive bucket must not fail the whole scrape, which autoscaling depends on.
    raceWithSignal(store.blobs.hasFreeSpace(), AbortSignal.timeout(3000)).then(Number, () => 0),
  );
  addQueueGauge('queue_waiting', 'Queued job pages and renders.', (stats) => ({
    static: stats.pagesWaiting,
    browser: stats.rendersWaiting,
  }));
  addQueueGauge('queue_running', 'Pages and renders in progress.', (stats) => ({
    static: stats.tasks,
    browser: stats.rendersRunning,
  }));
  addQueueGauge(
    'queue_oldest_wait_seconds',
    'The age of the oldest running job, and of the oldest queued render.',
    (stats) => ({
      static: stats.oldestJobMs / 1000,
      browser: stats.oldestRenderWaitMs / 1000,
    }),
  );
}
