import { extname } from 'node:path';
import { Piscina } from 'piscina';
import { createFailure, createTimeoutFailure } from '../../core/failure.ts';
import type { Extraction, ExtractInput } from '../extraction.ts';
import { FairSemaphore } from './fair-semaphore.ts';
import { computeLargePageBudgetMb } from './process-sizes.ts';

export interface ExtractPoolOptions {
  threads: number;
  /** The number of threads that start at once. The others start when a page would wait. The default is `threads`. */
  minThreads?: number;
  /** The maximum number of pages queued for a thread. Further pages fail with `overloaded`. */
  maxQueue?: number;
  /** The heap limit of each thread. */
  memoryMb?: number;
}

/** Larger pages run in a separate thread pool, so that they never block small pages. */
const largePageBytes = 2 * 1024 * 1024;

const shutdownFailure = createFailure('overloaded', 'The service is shutting down.');

/** Runs `extractBytes` on worker threads. A page that times out or runs out of memory does not affect other pages. */
export class ExtractPool {
  readonly #smallPagePool: Piscina<ExtractInput, Extraction>;
  readonly #largePagePool: Piscina<ExtractInput, Extraction>;
  readonly #smallPageSemaphore: FairSemaphore;
  readonly #largePageSemaphore: FairSemaphore;
  readonly #memoryMb: number;
  #isClosed = false;
  #hasCompletedTask = false;
  #idleError: unknown;

  constructor({ threads, minThreads = threads, maxQueue = 1024, memoryMb = 1024 }: ExtractPoolOptions) {
    const commonOptions = {
      filename: new URL(`./thread-worker${extname(import.meta.url)}`, import.meta.url).href,
      resourceLimits: { maxOldGenerationSizeMb: memoryMb, maxYoungGenerationSizeMb: 64 },
      recordTiming: false,
    };
    this.#smallPagePool = new Piscina({ ...commonOptions, minThreads, maxThreads: threads, idleTimeout: Infinity });
    this.#largePagePool = new Piscina({
      ...commonOptions,
      minThreads: 0,
      maxThreads: Math.min(Math.ceil(threads / 2), Math.max(1, Math.floor(computeLargePageBudgetMb() / memoryMb))),
      idleTimeout: 10_000,
    });
    // Only record the error of an idle thread: no page is affected, and the next page starts a new thread.
    for (const pool of [this.#smallPagePool, this.#largePagePool])
      pool.on('error', (error) => {
        this.#idleError = error;
      });
    // One extra permit keeps a page ready for the next free thread.
    this.#smallPageSemaphore = new FairSemaphore(threads + 1, maxQueue, 'pages');
    this.#largePageSemaphore = new FairSemaphore(
      this.#largePagePool.maxThreads,
      Math.ceil(maxQueue / 32),
      'pages over 2 MB',
    );
    this.#memoryMb = memoryMb;
  }

  async extract(input: ExtractInput, signal: AbortSignal): Promise<Extraction> {
    if (this.#isClosed) return shutdownFailure;
    const isLarge = input.body.length > largePageBytes;
    const pool = isLarge ? this.#largePagePool : this.#smallPagePool;
    const semaphore = isLarge ? this.#largePageSemaphore : this.#smallPageSemaphore;
    const runExtraction = async (): Promise<Extraction> => {
      if (this.#isClosed) return shutdownFailure;
      // Transfer a copy of only these bytes: posting a view would clone its whole underlying buffer.
      const body = new Uint8Array(input.body);
      const extraction = await pool.run({ ...input, body }, { signal, transferList: [body.buffer] as never });
      this.#hasCompletedTask = true;
      return extraction;
    };
    try {
      const request = { account: input.account, cost: input.body.length, signal };
      return await semaphore.runWithPermit(request, runExtraction);
    } catch (error) {
      if (signal.aborted && this.#idleError && !this.#hasCompletedTask)
        throw new Error('No extraction thread could start.', { cause: this.#idleError });
      if (signal.aborted) return createTimeoutFailure('extracting the content');
      if (this.#isClosed) return shutdownFailure;
      if ((error as NodeJS.ErrnoException).code !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
      return createFailure(
        'unsupported_content',
        `The page is too large: extraction needs more memory than the limit of ${this.#memoryMb} MB.`,
      );
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([this.#smallPagePool.destroy(), this.#largePagePool.destroy()]);
  }
}
