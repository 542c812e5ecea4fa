import type * as Crawlee from '@crawlee/playwright';
import type { ReleaseReason, RenderSource, RenderTask } from '../render-source.ts';
import type { RenderResult } from '../render-types.ts';

/** A claimed render. The request handler sets `result`, or sets `releaseReason` and throws. */
export interface ActiveRender {
  task: RenderTask;
  result?: RenderResult;
  releaseReason: ReleaseReason;
}

type ConsumerMethods = Omit<Crawlee.IRequestManager, 'addRequest' | 'addRequestsBatched' | typeof Symbol.asyncIterator>;

/** Crawlee's request manager over the store's render queue. It only consumes: `RenderClient` enqueues the renders. */
export class RenderRequestManager implements ConsumerMethods, Disposable {
  /** While true, no render is claimed, so other workers take them. */
  isPaused = true;
  readonly #source: RenderSource;
  readonly #Request: typeof Crawlee.Request;
  readonly #getPool: () => Crawlee.AutoscaledPool | undefined;
  readonly #subscription: Disposable;
  readonly #activeRenders = new Map<string, ActiveRender>();
  #mayHaveRenders = true;
  /** Claims run one at a time, so that each reports the exact number of free tabs. */
  #isClaiming = false;
  #handledCount = 0;

  constructor(
    source: RenderSource,
    Request: typeof Crawlee.Request,
    getPool: () => Crawlee.AutoscaledPool | undefined,
  ) {
    this.#source = source;
    this.#Request = Request;
    this.#getPool = getPool;
    this.#subscription = source.subscribe(() => this.#markNonEmpty());
  }

  get activeCount(): number {
    return this.#activeRenders.size;
  }

  getActiveRender(request: Crawlee.Request): ActiveRender {
    return this.#activeRenders.get(request.uniqueKey)!;
  }

  /** Performs no I/O, because Crawlee drops a notification that arrives while this call is pending. */
  async isEmpty(): Promise<boolean> {
    return this.isPaused || this.#isClaiming || !this.#mayHaveRenders;
  }

  async isFinished(): Promise<boolean> {
    return false;
  }

  async fetchNextRequest<UserData extends Crawlee.Dictionary>(): Promise<Crawlee.Request<UserData> | null> {
    this.#mayHaveRenders = false;
    this.#isClaiming = true;
    const task = await this.#source.claimRender(Math.max(this.#getPool()!.desiredConcurrency - this.activeCount, 1));
    this.#isClaiming = false;
    if (!task) return null;
    this.#activeRenders.set(task.token, { task, releaseReason: 'browser_failure' });
    this.#markNonEmpty();
    // The page's URL is omitted, because Crawlee retains an entry for every domain that it has seen.
    return new this.#Request<UserData>({ url: 'about:blank', uniqueKey: task.token, skipNavigation: true });
  }

  async markRequestHandled(request: Crawlee.Request): Promise<void> {
    const { task, result, releaseReason } = this.getActiveRender(request);
    this.#activeRenders.delete(task.token);
    this.#handledCount++;
    // The store may have withheld a render while this one held a tab.
    this.#mayHaveRenders = true;
    if (result) task.finish(result);
    else task.release(releaseReason);
  }

  async reclaimRequest(request: Crawlee.Request): Promise<null> {
    const { task, releaseReason } = this.getActiveRender(request);
    this.#activeRenders.delete(task.token);
    task.release(releaseReason);
    return null;
  }

  async handledCount(): Promise<number> {
    return this.#handledCount;
  }

  getTotalCount(): number {
    return this.#handledCount + this.activeCount;
  }

  getPendingCount(): number {
    return this.activeCount;
  }

  [Symbol.dispose](): void {
    this.#subscription[Symbol.dispose]();
  }

  #markNonEmpty(): void {
    this.#mayHaveRenders = true;
    void this.#getPool()?.notify();
  }
}
