import { raceWithSignal } from '../net/abort.ts';
import { TopicWaiter, type PubSub } from '../store/pub-sub.ts';

/** The result of an attempt that must be repeated: at the next message on its topic, or after `delayMs`. */
export class RetryLater {
  readonly delayMs: number | undefined;

  constructor(delayMs?: number) {
    this.delayMs = delayMs;
  }
}

/** FIFO queues of reads that wait for a slot. Only the head of a queue polls the store. */
export class SlotWaitQueue {
  readonly #pubSub: PubSub;
  readonly #tailByQueue = new Map<string, Promise<unknown>>();

  constructor(pubSub: PubSub) {
    this.#pubSub = pubSub;
  }

  /** Returns the first result of `attempt` that is not `RetryLater`, or undefined once `signal` aborts. */
  async waitForSlot<T>(
    topic: string,
    signal: AbortSignal,
    attempt: () => Promise<T | RetryLater>,
    queueName = topic,
  ): Promise<T | undefined> {
    const predecessor = this.#tailByQueue.get(queueName) ?? Promise.resolve();
    const departure = Promise.withResolvers<void>();
    const tail = predecessor.then(() => departure.promise);
    this.#tailByQueue.set(queueName, tail);
    void tail.then(() => {
      if (this.#tailByQueue.get(queueName) === tail) this.#tailByQueue.delete(queueName);
    });
    try {
      await raceWithSignal(predecessor, signal).catch(() => {});
      using waiter = new TopicWaiter(this.#pubSub, topic);
      while (!signal.aborted) {
        const result = await attempt();
        if (!(result instanceof RetryLater)) return result;
        await waiter.waitForNotification(signal, result.delayMs);
      }
      return undefined;
    } finally {
      departure.resolve();
    }
  }
}
