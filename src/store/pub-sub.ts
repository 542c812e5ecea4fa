/** The topics that store transitions publish to. The Lua scripts repeat these strings. */
export const topics = {
  /** A job page may have become claimable. */
  pages: 'pages',
  /** A render may have become claimable. */
  renders: 'renders',
  /** A concurrency slot of the account was released. */
  account: (name: string): string => `account:${name}`,
  /** A concurrency slot of the host was released. */
  host: (name: string): string => `host:${name}`,
  /** The response to the task's render is available. */
  renderResponse: (taskToken: string): string => `reply:${taskToken}`,
  /** The task ended while its render was running. */
  taskEnded: (taskToken: string): string => `ended:${taskToken}`,
  /** The job has a new result, or ended. */
  job: (jobId: string): string => `job:${jobId}`,
};

/**
 * Notifies subscribers that state may have changed. Notifications have no payload and may be lost or spurious, so a
 * subscriber must query the store after each one, and at least every `pollIntervalMs`.
 */
export interface PubSub {
  subscribe(topic: string, listener: () => void): Disposable;
}

/** The maximum delay that a lost notification can cause. */
export const pollIntervalMs = 1000;

/** Lets a loop wait for a topic. A notification that arrives between two waits ends the next wait immediately. */
export class TopicWaiter implements Disposable {
  readonly #subscription: Disposable;
  #isNotified = false;
  #endWait: (() => void) | undefined;

  constructor(pubSub: PubSub, topic: string) {
    this.#subscription = pubSub.subscribe(topic, () => this.notify());
  }

  notify(): void {
    this.#isNotified = true;
    this.#endWait?.();
  }

  /** Resolves at the next notification, when `signal` aborts, or after `timeoutMs` (at most `pollIntervalMs`). */
  async waitForNotification(signal: AbortSignal, timeoutMs = pollIntervalMs): Promise<void> {
    if (!this.#isNotified && !signal.aborted) {
      const { promise, resolve } = Promise.withResolvers<void>();
      const endWait = (): void => resolve();
      const timer = setTimeout(endWait, Math.min(timeoutMs, pollIntervalMs));
      signal.addEventListener('abort', endWait);
      this.#endWait = endWait;
      await promise;
      clearTimeout(timer);
      signal.removeEventListener('abort', endWait);
    }
    this.#isNotified = false;
  }

  [Symbol.dispose](): void {
    this.#subscription[Symbol.dispose]();
  }
}
