import { type ChildProcess, fork } from 'node:child_process';
import { addAbortListener } from 'node:events';
import { extname } from 'node:path';
import { createFailure, type Failed, type Result, createTimeoutFailure } from '../../core/failure.ts';
import type { TaskHandlers, WorkerRequest, WorkerResponse } from './document-process.ts';
import { outOfMemoryExitCode } from '../document-limits.ts';
import { FairSemaphore, type PermitRequest } from './fair-semaphore.ts';
import type { ProcessPoolSize } from './process-sizes.ts';

export interface ProcessPoolOptions extends ProcessPoolSize {
  maxQueue: number;
  /** For each process: the limit on its JavaScript heap, and on PDFium's memory. Defaults to 2/3 of `maxRssMb`. */
  memoryMb?: number;
}

interface Task {
  resolve(result: Result<{ value: unknown }>): void;
  reject(error: unknown): void;
}

const idleTimeoutMs = 300_000;
/** A process that retains this fraction of `maxRssMb` is replaced, because WebAssembly memory never shrinks. */
const maxIdleRssFraction = 0.7;
const stage = 'reading the document';

/**
 * Child processes that each run one task at a time. A task that times out or runs out of memory kills only its process.
 */
export class ProcessPool {
  readonly #options: Required<ProcessPoolOptions>;
  readonly #semaphore: FairSemaphore;
  readonly #taskByProcess = new Map<ChildProcess, Task>();
  readonly #idleTimers = new Map<ChildProcess, NodeJS.Timeout>();
  /**
   * Runs when the parent exits. An idle process exits when its IPC channel closes, but a busy one does not detect that.
   */
  readonly #killBusyProcesses = (): void => this.#taskByProcess.keys().forEach((child) => child.kill('SIGKILL'));
  #isClosed = false;

  constructor(options: ProcessPoolOptions) {
    this.#options = { ...options, memoryMb: options.memoryMb ?? Math.floor((options.maxRssMb * 2) / 3) };
    this.#semaphore = new FairSemaphore(options.maxProcesses, options.maxQueue, 'documents');
  }

  async runTask<Name extends keyof TaskHandlers>(
    name: Name,
    [bytes, ...args]: Parameters<TaskHandlers[Name]>,
    permitRequest: Omit<PermitRequest, 'cost'>,
  ): Promise<Result<{ value: Awaited<ReturnType<TaskHandlers[Name]>> }>> {
    const { signal } = permitRequest;
    const runInProcess = (): Promise<unknown> =>
      this.#runInProcess({ name, byteLength: bytes.length, args }, bytes, signal);
    try {
      // All tasks have the same cost, because a file's size does not predict its extraction time.
      return (await this.#semaphore.runWithPermit({ ...permitRequest, cost: 1 }, runInProcess)) as never;
    } catch (error) {
      if (signal.aborted) return createTimeoutFailure(stage);
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const task of this.#taskByProcess.values()) task.resolve(createShutdownFailure());
    const exits = [...this.#taskByProcess.keys(), ...this.#idleTimers.keys()].map((child) => {
      child.ref();
      this.#killProcess(child);
      return new Promise((resolve) => child.once('exit', resolve));
    });
    await Promise.all(exits);
  }

  async #runInProcess(
    request: WorkerRequest,
    bytes: Uint8Array,
    signal: AbortSignal,
  ): Promise<Result<{ value: unknown }>> {
    signal.throwIfAborted();
    if (this.#isClosed) return createShutdownFailure();
    const task = Promise.withResolvers<Result<{ value: unknown }>>();
    const child = [...this.#idleTimers.keys()].at(-1) ?? this.#spawnProcess();
    clearTimeout(this.#idleTimers.get(child));
    this.#idleTimers.delete(child);
    this.#taskByProcess.set(child, task);
    this.#updateExitListener();
    child.ref();
    child.channel?.ref();
    // A disconnected process is about to emit `exit` or `error`, which completes the task.
    if (child.connected) {
      child.send(request, () => {});
      child.stdin!.write(bytes);
    }
    using _ = addAbortListener(signal, () => {
      task.resolve(createTimeoutFailure(stage));
      if (this.#taskByProcess.get(child) === task) this.#killProcess(child);
    });
    return await task.promise;
  }

  #updateExitListener(): void {
    process.off('exit', this.#killBusyProcesses);
    if (this.#taskByProcess.size) process.on('exit', this.#killBusyProcesses);
  }

  #spawnProcess(): ChildProcess {
    const child = fork(
      new URL(`./document-process${extname(import.meta.url)}`, import.meta.url),
      [String(this.#options.memoryMb), String(this.#options.maxRssMb)],
      {
        serialization: 'advanced',
        stdio: ['pipe', 'ignore', 'ignore', 'ipc'],
        // A large heap with infrequent, single-threaded garbage collection uses less CPU.
        execArgv: [
          `--max-old-space-size=${this.#options.memoryMb}`,
          `--initial-old-space-size=${this.#options.memoryMb >> 3}`,
          `--min-semi-space-size=${this.#options.memoryMb >> 5}`,
          `--max-semi-space-size=${this.#options.memoryMb >> 4}`,
          '--single-threaded-gc',
        ],
        // The process parses untrusted files, so it must not inherit secrets from the environment.
        env: {},
      },
    );
    child.stdin?.on('error', () => {});
    child.on('message', (response: WorkerResponse) => this.#handleResponse(child, response));
    child.on('error', (error) => this.#handleResponse(child, { error }));
    child.on('exit', (code, signal) => {
      const isOutOfMemory = code === outOfMemoryExitCode || signal === 'SIGABRT' || signal === 'SIGKILL';
      const message = isOutOfMemory
        ? `The document is too large: extraction needs more memory than the limit of ${signal === 'SIGKILL' ? this.#options.maxRssMb : this.#options.memoryMb} MB.`
        : `The document is corrupt: the extraction process crashed (${signal ?? `exit code ${code}`}).`;
      this.#taskByProcess.get(child)?.resolve(createFailure('unsupported_content', message));
      this.#killProcess(child);
    });
    return child;
  }

  #handleResponse(child: ChildProcess, response: WorkerResponse): void {
    const task = this.#taskByProcess.get(child);
    if (!task) return;
    if ('error' in response) task.reject(response.error);
    else task.resolve({ ok: true, value: response.result });
    if ('error' in response || response.rssMb > this.#options.maxRssMb * maxIdleRssFraction)
      return this.#killProcess(child);
    this.#taskByProcess.delete(child);
    this.#idleTimers.set(child, setTimeout(() => this.#killProcess(child), idleTimeoutMs).unref());
    child.unref();
    child.channel?.unref();
    this.#updateExitListener();
  }

  #killProcess(child: ChildProcess): void {
    clearTimeout(this.#idleTimers.get(child));
    this.#idleTimers.delete(child);
    this.#taskByProcess.delete(child);
    child.kill('SIGKILL');
    this.#updateExitListener();
  }
}

function createShutdownFailure(): Failed {
  return createFailure('overloaded', 'The document reader is shutting down.');
}
