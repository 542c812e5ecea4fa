import type { AccountStore } from './accounts.ts';
import type { BaselineStore } from './baselines.ts';
import type { BlobStore, CacheStore } from './blobs.ts';
import type { CounterStore } from './counters.ts';
import type { JobStore } from './jobs.ts';
import type { PubSub } from './pub-sub.ts';
import type { RenderQueue, TaskQueue } from './tasks.ts';
import type { WebhookQueue } from './webhooks.ts';

/** The stored format of both stores. Opening a store migrates an older format and rejects a newer one. */
export const formatVersion = 2;

/**
 * All state that processes share. Every method is one atomic, idempotent transition and contains no policy: prices,
 * scope and retry rules are arguments. Any method may throw `StoreUnavailableError`.
 */
export interface Store {
  /** True if all roles run in this process. `pubSub` then loses no message. */
  isEmbedded?: true;
  accounts: AccountStore;
  tasks: TaskQueue;
  renders: RenderQueue;
  jobs: JobStore;
  webhooks: WebhookQueue;
  counters: CounterStore;
  blobs: BlobStore;
  baselines: BaselineStore;
  cache: CacheStore;
  pubSub: PubSub;
  /** Returns the default for `LEAFMILL_SECRET`: a random value, generated once and shared by all processes. */
  getSecret(): Promise<string>;
  /** Resolves if the store is reachable. */
  ping(): Promise<void>;
  getQueueStats(): Promise<QueueStats>;
  close(): Promise<void>;
}

/** The current queue sizes and ages, across all processes. Both stores produce these property names in their queries. */
export interface QueueStats {
  /** The number of single reads and job pages in progress. */
  tasks: number;
  pagesWaiting: number;
  oldestJobMs: number;
  rendersWaiting: number;
  rendersRunning: number;
  oldestRenderWaitMs: number;
}

/** The store is unreachable or full. The call may or may not have taken effect. */
export class StoreUnavailableError extends Error {}

/** The store rejects writes, and a retry will not succeed. */
export class StoreFullError extends StoreUnavailableError {}

/** Throws if `storedFormat` was written by a later release. */
export function assertSupportedFormat(storedFormat: number): void {
  if (storedFormat > formatVersion) {
    throw new Error(
      `The stored data has format ${storedFormat}, but this release supports formats up to ${formatVersion}. Upgrade Leafmill.`,
    );
  }
}
