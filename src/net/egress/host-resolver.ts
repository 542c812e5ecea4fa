import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { LRUCache } from 'lru-cache';
import type { StubResolverOptions } from './stub-resolver.ts';

export interface HostResolverOptions extends StubResolverOptions {
  /** Replaces `getaddrinfo`. */
  lookupWithSystem?: (host: string) => Promise<LookupAddress[]>;
}

/** How long a lookup waits for the system resolver to become free before it uses the stub resolver too. */
const maxQueueMs = 250;
/** How long it then waits for the system resolver, which may have other sources, if the stub resolver has failed. */
const fallbackWaitMs = 2000;

/**
 * Resolves hostnames with `getaddrinfo`, so that the system's configuration applies. libuv runs only two such calls at a
 * time and cannot cancel them. This class uses one, which leaves the other to the stores' clients, and passes a lookup that
 * would wait behind a slow one to the stub resolver, which needs no thread.
 */
export class HostResolver {
  readonly #options: HostResolverOptions;
  /** A browser opens several connections per host at once. */
  readonly #cache = new LRUCache<string, LookupAddress[]>({
    max: 1000,
    ttl: 10_000,
    ignoreFetchAbort: true,
    // Subdomains of `localhost` are loopback (RFC 6761), but not every resolver implements that.
    fetchMethod: (host) => this.#lookUpHost(/\.localhost\.?$/.test(host) ? 'localhost' : host),
  });
  /** Each function runs one queued system lookup, and never rejects. */
  readonly #queue = new Set<() => Promise<void>>();
  #isSystemBusy = false;

  constructor(options: HostResolverOptions = {}) {
    this.#options = options;
  }

  /** Returns the addresses of `host`, IPv4 first. */
  resolveHost(host: string): Promise<LookupAddress[]> {
    return this.#cache.forceFetch(host);
  }

  async #lookUpHost(host: string): Promise<LookupAddress[]> {
    const { lookupWithSystem = (): Promise<LookupAddress[]> => lookup(host, { all: true, order: 'ipv4first' }) } =
      this.#options;
    const { promise, resolve, reject } = Promise.withResolvers<LookupAddress[]>();
    const runSystemLookup = (): Promise<void> => lookupWithSystem(host).then(resolve, reject);
    const runStubLookup = async (): Promise<void> => {
      if (!this.#queue.has(runSystemLookup)) return;
      try {
        const { resolveWithStub } = await import('./stub-resolver.ts');
        resolve(await resolveWithStub(host, this.#options));
      } catch (error) {
        setTimeout(() => this.#queue.has(runSystemLookup) && reject(error), fallbackWaitMs).unref();
      }
    };
    using _timer = setTimeout(() => void runStubLookup(), maxQueueMs);
    this.#queue.add(runSystemLookup);
    void this.#runQueuedLookups();
    try {
      return await promise;
    } finally {
      this.#queue.delete(runSystemLookup);
    }
  }

  async #runQueuedLookups(): Promise<void> {
    if (this.#isSystemBusy) return;
    this.#isSystemBusy = true;
    for (const runLookup of this.#queue) {
      this.#queue.delete(runLookup);
      await runLookup();
    }
    this.#isSystemBusy = false;
  }
}
