import type { Readable } from 'node:stream';
import { getMemoryScope, maxUncountedBytes } from '../../core/memory-scope.ts';
import type { ResponseStream } from './response-stream.ts';

/** The memory budget aborted a download. */
export class SlowTransferError extends Error {}

/**
 * Reserves a response body in the current memory scope while it is downloaded and decoded. The key of the reservation is
 * the task's `signal`, so each body of a task replaces the previous one.
 */
export class BodyReservation implements Disposable {
  readonly #scope = getMemoryScope();
  readonly #response: ResponseStream;
  readonly #maxBytes: number;
  readonly #signal: AbortSignal;
  #reservedBytes = maxUncountedBytes;
  #receivedBytes = 0;
  #retainedBytes = 0;
  #transfer: Disposable | undefined;
  /** Defined during a wait for the budget. */
  #waitController: AbortController | undefined;

  constructor(response: ResponseStream, maxBytes: number, signal: AbortSignal) {
    this.#response = response;
    this.#maxBytes = maxBytes;
    this.#signal = signal;
  }

  /** Grows the reservation to cover the `byteCount` bytes read from `stream`, which is paused until that is granted. */
  growTo(byteCount: number, stream: Readable): void {
    const response = this.#response;
    if (stream === response) this.#receivedBytes = byteCount;
    if (byteCount <= this.#reservedBytes || !this.#scope || this.#waitController) return;
    this.#transfer ??= this.#scope.trackTransfer({
      getByteCount: () => (response.complete ? undefined : this.#receivedBytes),
      abort: () => response.destroy(new SlowTransferError('the download was too slow while memory was scarce')),
    });
    // Reserving the declared length at once keeps the budget from filling with partial bodies.
    const declaredBytes = stream === response ? Number(response.headers['content-length']) : 0;
    this.#reservedBytes = Math.min(
      declaredBytes >= byteCount ? declaredBytes : Math.ceil(byteCount * 1.5),
      this.#maxBytes,
    );
    if (this.#scope.tryReserveBytes(this.#signal, this.#reservedBytes)) return;

    this.#waitController = new AbortController();
    stream.pause();
    const signal = AbortSignal.any([this.#signal, this.#waitController.signal]);
    this.#scope.reserveBytes(this.#signal, this.#reservedBytes, { signal }).then(
      () => {
        this.#waitController = undefined;
        stream.resume();
      },
      (error: Error) => stream.destroy(error),
    );
  }

  /** Keeps `byteCount` bytes reserved after disposal, until the scope ends, for the extraction and the response. */
  retainBytes(byteCount: number): void {
    this.#retainedBytes = byteCount;
  }

  [Symbol.dispose](): void {
    this.#waitController?.abort();
    this.#transfer?.[Symbol.dispose]();
    this.#scope?.recordBytes(this.#signal, this.#retainedBytes);
  }
}
