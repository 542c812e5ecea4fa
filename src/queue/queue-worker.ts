import { randomUUID } from 'node:crypto';
import type { Logger } from '../core/log.ts';
import { logUnexpectedError } from '../store/outage.ts';
import { TopicWaiter, type PubSub } from '../store/pub-sub.ts';

/** Runs `operation` without counting the current item against the worker's concurrency. */
export type RunWithoutSlot = <T>(operation: () => Promise<T>) => Promise<T>;

export interface QueueWorkerOptions<Item> {
  /** The pub/sub topic on which new items are announced. */
  topic: string;
  concurrency: number;
  /** Leases the next item under `token`. `idleMs` is the delay until one may become due. */
  claim(token: string): Promise<Item | { idleMs: number } | undefined>;
  run(token: string, item: Item, runWithoutSlot: RunWithoutSlot, shutdownSignal: AbortSignal): Promise<void>;
}

const claimRetryDelayMs = 200;

/** Claims and runs up to `concurrency` items from a store queue. While it is empty, waits for a message on `topic`. */
export class QueueWorker<Item extends object> {
  readonly #options: QueueWorkerOptions<Item>;
  readonly #log: Logger;
  readonly #waiter: TopicWaiter;
  readonly #shutdownController = new AbortController();
  readonly #runningItems = new Set<Promise<void>>();
  readonly #claimLoop: Promise<void>;
  #withoutSlotCount = 0;

  constructor(pubSub: PubSub, log: Logger, options: QueueWorkerOptions<Item>) {
    this.#options = options;
    this.#log = log;
    this.#waiter = new TopicWaiter(pubSub, options.topic);
    this.#claimLoop = this.#claimUntilShutdown();
  }

  get concurrency(): number {
    return this.#options.concurrency;
  }

  get activeCount(): number {
    return this.#runningItems.size - this.#withoutSlotCount;
  }

  /** Stops claiming, and resolves when every claimed item has finished. */
  async drain(): Promise<void> {
    this.#shutdownController.abort();
    await this.#claimLoop;
    await Promise.all(this.#runningItems);
  }

  async #claimUntilShutdown(): Promise<void> {
    using waiter = this.#waiter;
    const { signal } = this.#shutdownController;
    let token = randomUUID();
    while (!signal.aborted) {
      let claim;
      try {
        if (this.activeCount < this.concurrency) claim = await this.#options.claim(token);
      } catch (error) {
        // The claim may have taken effect, so the retry uses the same token.
        logUnexpectedError(this.#log)(error);
        await waiter.waitForNotification(signal, claimRetryDelayMs);
        continue;
      }
      if (claim && !('idleMs' in claim)) this.#startItem(token, claim as Item);
      else await waiter.waitForNotification(signal, claim?.idleMs);
      token = randomUUID();
    }
  }

  #startItem(token: string, item: Item): void {
    const runWithoutSlot: RunWithoutSlot = async (operation) => {
      this.#withoutSlotCount++;
      this.#waiter.notify();
      try {
        return await operation();
      } finally {
        this.#withoutSlotCount--;
      }
    };
    const itemPromise: Promise<void> = this.#options
      .run(token, item, runWithoutSlot, this.#shutdownController.signal)
      .catch(logUnexpectedError(this.#log))
      .finally(() => {
        this.#runningItems.delete(itemPromise);
        this.#waiter.notify();
      });
    this.#runningItems.add(itemPromise);
  }
}
