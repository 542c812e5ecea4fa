import { extname } from 'node:path';
import { Piscina } from 'piscina';
import { createFailure, type Result } from '../../core/failure.ts';
import { FairSemaphore } from '../../extract/pools/fair-semaphore.ts';
import type { ValidationRequest, ValidationResponse } from './schema-thread.ts';

const maxQueueLength = 1000;

/**
 * Validates JSON against callers' JSON Schemas in a worker thread, under a timeout. A pattern or nested `$ref` can take
 * exponential time, which must not block the event loop. Accounts share the thread fairly.
 */
export class SchemaValidator {
  readonly #timeoutMs: number;
  readonly #semaphore = new FairSemaphore(1, maxQueueLength, 'JSON Schemas');
  readonly #pool = new Piscina<ValidationRequest, ValidationResponse>({
    filename: new URL(`./schema-thread${extname(import.meta.url)}`, import.meta.url).href,
    minThreads: 0,
    maxThreads: 1,
    idleTimeout: 60_000,
    resourceLimits: { maxOldGenerationSizeMb: 256 },
    recordTiming: false,
  });

  constructor(timeoutMs = 5000) {
    this.#timeoutMs = timeoutMs;
    // The error of an idle thread affects no validation, and the next one starts a new thread.
    this.#pool.on('error', () => {});
  }

  /** Returns `valueError` if `valueJson` violates `schema`, and a failure if `schema` cannot be evaluated. */
  async validateJson(
    account: string,
    schema: object,
    valueJson: string,
  ): Promise<Result<Pick<ValidationResponse, 'valueError'>>> {
    const request = { schemaJson: JSON.stringify(schema), valueJson, timeoutMs: this.#timeoutMs };
    const response = await this.#semaphore.runWithPermit(
      { account, cost: 1, signal: new AbortController().signal },
      () => this.#pool.run(request).catch(convertMemoryError),
    );
    if ('failure' in response) return response;
    if (response.schemaError)
      return createFailure('invalid_parameter', `The JSON Schema of json is not usable: ${response.schemaError}.`);
    return { ok: true, valueError: response.valueError };
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}

function convertMemoryError(error: NodeJS.ErrnoException): ValidationResponse {
  if (error.code !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
  return { schemaError: 'its evaluation exceeds the memory limit. Simplify its references' };
}
