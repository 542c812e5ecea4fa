import type { BrowserPool, BrowserPoolSettings } from '../browser/pool.ts';
import { unwrapResult } from '../core/failure.ts';
import { Keyring } from '../core/keyring.ts';
import type { Logger } from '../core/log.ts';
import type { Metrics } from '../core/metrics.ts';
import type { Settings } from '../core/settings.ts';
import { version } from '../core/version.ts';
import type { EgressConfig } from '../net/egress/dialer.ts';
import { AddressGuard } from '../net/egress/guard.ts';
import { HttpClient } from '../net/http/client.ts';
import { RobotsPolicy } from '../net/robots/policy.ts';
import { buildUserAgent } from '../net/user-agent.ts';
import { AccountLimiter } from '../pipeline/account-limiter.ts';
import { createExtractor, type Extractor } from '../pipeline/extractor.ts';
import { HostLimiter } from '../pipeline/host-limiter.ts';
import { PageCache } from '../pipeline/page-cache.ts';
import type { ReadServiceDependencies } from '../pipeline/read-service.ts';
import { RenderClient } from '../pipeline/render-client.ts';
import { SlotWaitQueue } from '../pipeline/slot-wait-queue.ts';
import { createOperatorServices, type OperatorServices } from '../providers/operator-services.ts';
import { LeaseManager } from '../queue/lease-manager.ts';
import { TaskRunner } from '../queue/task-runner.ts';
import type { Store } from '../store/store.ts';

/** The objects that every role and command shares. */
export interface Services extends ReadServiceDependencies, OperatorServices, AsyncDisposable {
  egress: EgressConfig;
  addressGuard: AddressGuard;
  keyring: Keyring;
  jobRetentionMs: number;
}

export interface ServiceOptions {
  store: Store;
  htmlExtractor: Extractor;
  log: Logger;
  metrics?: Metrics;
}

/** Returns the URL that the User-Agent links to, unless it is unset or on loopback, which a site owner cannot open. */
function getBotPageUrl({ LEAFMILL_BOT_URL, LEAFMILL_PUBLIC_URL }: Settings): string | undefined {
  const url = URL.parse(LEAFMILL_BOT_URL ?? (LEAFMILL_PUBLIC_URL ? `${LEAFMILL_PUBLIC_URL}/bot` : ''));
  return url && !/^((.+\.)?localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname) ? url.href : undefined;
}

function createEgressConfig(settings: Settings): EgressConfig {
  return {
    guard: new AddressGuard(settings.LEAFMILL_ALLOW_NETWORKS),
    userAgent: buildUserAgent(version, getBotPageUrl(settings)),
    outboundProxy: settings.LEAFMILL_OUTBOUND_PROXY,
    extraCertificates: settings.LEAFMILL_EXTRA_CA,
  };
}

/** The composition root. Disposing of the result closes everything except `store`. */
export async function createServices(
  settings: Settings,
  { store, htmlExtractor, log, metrics }: ServiceOptions,
): Promise<Services> {
  const egress = createEgressConfig(settings);
  const keyring = new Keyring(settings.LEAFMILL_SECRET ?? (await store.getSecret()));
  const httpClient = new HttpClient(egress);
  const waitQueue = new SlotWaitQueue(store.pubSub);
  const extractor = createExtractor(htmlExtractor, settings.LEAFMILL_OCR_LANGUAGES);
  const leaseManager = new LeaseManager(store.tasks, settings.LEAFMILL_LEASE_SECONDS * 1000, log);
  const operatorServices = createOperatorServices(settings, { egress, log, taskQueue: store.tasks, waitQueue });
  return {
    ...operatorServices,
    store,
    log,
    metrics,
    egress,
    keyring,
    httpClient,
    extractor,
    leaseManager,
    addressGuard: egress.guard,
    jobRetentionMs: settings.LEAFMILL_JOB_RETENTION_HOURS * 3_600_000,
    taskRunner: new TaskRunner(leaseManager, log, metrics),
    robotsPolicy: new RobotsPolicy(httpClient),
    accountLimiter: new AccountLimiter(store.tasks, waitQueue),
    hostLimiter: new HostLimiter(store.tasks, waitQueue, settings.LEAFMILL_HOST_CONCURRENCY),
    pageCache: new PageCache(store.cache, log),
    renderClient: new RenderClient(store, keyring),
    async [Symbol.asyncDispose]() {
      leaseManager[Symbol.dispose]();
      httpClient.close();
      await extractor.close();
      await operatorServices[Symbol.asyncDispose]();
    },
  };
}

/** Starts the browser pool. Installs Chromium first if there is none, and reports that to `installLog`. */
export async function startBrowsers(
  settings: Settings,
  services: Services,
  poolOptions: Pick<BrowserPoolSettings, 'source' | 'maxTabs' | 'warm'>,
  installLog = services.log,
): Promise<BrowserPool> {
  const [{ ensureChromium }, { startBrowserPool }] = await Promise.all([
    import('../browser/chromium/install.ts'),
    import('../browser/pool.ts'),
  ]);
  const { path } = unwrapResult(await ensureChromium(settings.LEAFMILL_CHROMIUM, installLog));
  return startBrowserPool({
    ...poolOptions,
    log: services.log,
    chromiumPath: path,
    lightpandaPath: settings.LEAFMILL_LIGHTPANDA,
    egress: services.egress,
    maxPagesPerBrowser: settings.LEAFMILL_BROWSER_MAX_PAGES,
    onRetire: (reason) => services.metrics?.recordBrowserRetirement(reason),
    onFallback: (reason) => services.metrics?.recordEngineFallback(reason),
    async checkNavigation(url, signal) {
      const rules = await services.robotsPolicy.checkUrl(url, signal);
      return rules.ok ? undefined : rules;
    },
  });
}
