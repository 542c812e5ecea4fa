import type { Logger } from '../core/log.ts';
import type { Settings } from '../core/settings.ts';
import type { Extractor } from '../pipeline/extractor.ts';
import { RenderWorker } from '../pipeline/render-worker.ts';
import type { Caller } from '../store/accounts.ts';
import { openSqliteStore } from '../store/sqlite/open.ts';
import { createOnDemandPool } from './on-demand-browsers.ts';
import { createServices, type Services, startBrowsers } from './services.ts';

export interface EmbeddedOptions {
  htmlExtractor: Extractor;
  /** The maximum number of concurrent page reads. */
  concurrency: number;
  /** The directory of the store. Without it the store is in memory. */
  directory?: string;
  log: Logger;
  /** Receives the progress of a Chromium installation. */
  installLog: Logger;
}

export const localCaller: Caller = { account: 'local', keyId: 'local' };

/** Starts the services in this process, with a temporary store and one unmetered account. Chromium starts on first use. */
export async function startEmbeddedServices(settings: Settings, options: EmbeddedOptions): Promise<Services> {
  const { htmlExtractor, concurrency, directory, log, installLog } = options;
  await using stack = new AsyncDisposableStack();
  const store = openSqliteStore(directory, {
    blobBytes: Number.MAX_SAFE_INTEGER,
    cacheBytes: settings.LEAFMILL_CACHE_MB * 2 ** 20,
  });
  stack.defer(() => store.close());
  await store.accounts.createAccount({ name: localCaller.account, metered: false, concurrency });
  const services = stack.use(await createServices(settings, { store, htmlExtractor, log }));

  const source = new RenderWorker(services);
  stack.defer(() => source.drain());
  const poolOptions = { source, maxTabs: Math.min(settings.LEAFMILL_TABS, concurrency), warm: concurrency > 1 };
  const pool = createOnDemandPool(services, poolOptions, () =>
    startBrowsers(settings, services, poolOptions, installLog),
  );
  stack.defer(() => pool.close());

  const resources = stack.move();
  return { ...services, [Symbol.asyncDispose]: () => resources.disposeAsync() };
}
