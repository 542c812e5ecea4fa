import type { BrowserPool } from '../browser/pool.ts';
import type { Logger } from '../core/log.ts';
import { Metrics } from '../core/metrics.ts';
import type { Settings } from '../core/settings.ts';
import { ExtractPool } from '../extract/pools/thread-pool.ts';
import { createApp } from '../gateway/app.ts';
import { attachUpgradeHandler } from '../gateway/firecrawl/upgrade.ts';
import { createWebhookRequestBuilder } from '../gateway/firecrawl/webhook.ts';
import { startCleanupTimer } from '../jobs/cleanup.ts';
import { JobService } from '../jobs/job-service.ts';
import { startJobWorker } from '../jobs/job-worker.ts';
import { AddressGuard } from '../net/egress/guard.ts';
import { HttpClient } from '../net/http/client.ts';
import { ReadService } from '../pipeline/read-service.ts';
import { RenderWorker } from '../pipeline/render-worker.ts';
import { SearchService } from '../providers/search-service.ts';
import type { Store } from '../store/store.ts';
import { startWebhookWorker } from '../webhooks/delivery-worker.ts';
import { addBrowserGauges, addStoreGauges, addWorkerGauges, type WorkerStats } from './gauges.ts';
import { startHttpServer } from './http-server.ts';
import { createOnDemandPool, verifyBrowserLaunch } from './on-demand-browsers.ts';
import { createServices, startBrowsers } from './services.ts';

export type Role = 'gateway' | 'static' | 'browser';

export interface Service {
  port: number;
  /** Stops accepting work, waits for the work in progress, and closes everything except the store. */
  stop(): Promise<void>;
}

/** Starts `roles` in this process. */
export async function startService(baseSettings: Settings, roles: Role[], store: Store, log: Logger): Promise<Service> {
  await using stack = new AsyncDisposableStack();
  const httpServer = await startHttpServer(baseSettings.HOST, baseSettings.PORT);
  stack.defer(() => void httpServer.server.close().closeAllConnections());
  const settings = { ...baseSettings, PORT: httpServer.port };
  const metrics = new Metrics();
  const htmlExtractor = new ExtractPool({ threads: settings.LEAFMILL_THREADS });
  const services = stack.use(await createServices(settings, { store, htmlExtractor, log, metrics }));
  const { keyring } = services;
  const shutdownController = new AbortController();
  const webhookGuard = new AddressGuard(settings.LEAFMILL_WEBHOOK_ALLOW_NETWORKS, 'LEAFMILL_WEBHOOK_ALLOW_NETWORKS');
  const workers: Record<string, WorkerStats> = {};

  // The stack unwinds in reverse order, so reads and job pages drain while the browsers that they wait for still run.
  let browserPool: BrowserPool | undefined;
  if (roles.includes('browser')) {
    const source = new RenderWorker(services);
    stack.defer(() => source.drain());
    const poolOptions = { source, maxTabs: settings.LEAFMILL_TABS };
    const startPool = (): Promise<BrowserPool> => startBrowsers(settings, services, poolOptions);
    if (store.isEmbedded) await verifyBrowserLaunch(settings, services);
    const pool = store.isEmbedded ? createOnDemandPool(services, poolOptions, startPool) : await startPool();
    stack.defer(() => pool.close());
    workers['browser'] = pool;
    addBrowserGauges(metrics, pool);
    browserPool = pool;
  }
  const drainCallbacks: (() => Promise<void>)[] = [];
  stack.defer(async () => void (await Promise.all(drainCallbacks.map((drain) => drain()))));
  if (roles.includes('static')) {
    const jobWorker = startJobWorker(services, settings.LEAFMILL_WORKER_PAGES);
    workers['static'] = jobWorker;
    const webhookClient = new HttpClient({ ...services.egress, guard: webhookGuard });
    const webhookWorker = startWebhookWorker({
      store,
      log,
      keyring,
      client: webhookClient,
      buildRequest: createWebhookRequestBuilder(keyring),
    });
    drainCallbacks.push(
      () => jobWorker.drain(),
      () => webhookWorker.drain().finally(() => webhookClient.close()),
    );
  }
  const isGateway = roles.includes('gateway');
  if (isGateway) {
    stack.use(startCleanupTimer(store, log));
    addStoreGauges(metrics, store);
    drainCallbacks.push(() => httpServer.drain());
  }
  addWorkerGauges(metrics, workers);

  async function getNotReadyReason(): Promise<string | undefined> {
    if (shutdownController.signal.aborted) return 'Shutting down.';
    if (browserPool?.isReady() === false) return 'The browser pool is not running.';
    return store.ping().then(
      () => undefined,
      (error: Error) => error.message,
    );
  }
  const readService = new ReadService(services);
  const app = createApp({
    log,
    metrics,
    userAgent: services.egress.userAgent,
    getNotReadyReason,
    gateway: isGateway
      ? {
          store,
          log,
          keyring,
          client: services.httpClient,
          readService,
          searchService: new SearchService({ ...services, readService }),
          llmService: services.llmService,
          jobService: new JobService(services),
          webhookGuard,
          publicUrl: settings.LEAFMILL_PUBLIC_URL,
          adminToken: settings.LEAFMILL_ADMIN_TOKEN,
          maxLocalCrawlPages: settings.LEAFMILL_HOUSE_MAX_PAGES,
          shutdownSignal: shutdownController.signal,
        }
      : undefined,
  });
  if (isGateway) attachUpgradeHandler(httpServer.server, app);
  httpServer.setRequestListener(app);

  const resources = stack.move();
  return {
    port: httpServer.port,
    stop() {
      shutdownController.abort();
      return resources.disposeAsync();
    },
  };
}
