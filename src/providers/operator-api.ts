import { setTimeout as sleep } from 'node:timers/promises';
import { createFailure, createTimeoutFailure, type Result } from '../core/failure.ts';
import { parseJson } from '../core/json.ts';
import type { Logger } from '../core/log.ts';
import type { EgressConfig } from '../net/egress/dialer.ts';
import { AddressGuard } from '../net/egress/guard.ts';
import { HttpClient } from '../net/http/client.ts';
import { classifyHttpStatus } from '../net/http/status.ts';

export interface OperatorApiOptions {
  baseUrl: string;
  /** The setting that has `baseUrl`. Failures name it instead of the URL, which callers must not see. */
  settingName: string;
  failureCode: 'llm_failed' | 'search_failed';
  egress: EgressConfig;
  log: Logger;
}

export interface OperatorRequest {
  headers: Record<string, string>;
  body: string;
  signal: AbortSignal;
  /** Returns a sentence that explains an error response to the caller. */
  explainError(status: number, json: unknown): string | undefined;
}

const maxResponseBytes = 5_000_000;
/** The delay before each retry of a 429 or 503 that has no `Retry-After`. */
const retryDelaysMs = [500, 2000];
/** A response whose `Retry-After` is longer fails at once. */
const maxRetryAfterMs = 20_000;

/** A JSON API at a URL that the operator configured. The URL is trusted, so no address guard or proxy applies. */
export class OperatorApi {
  readonly #options: OperatorApiOptions;
  readonly #client: HttpClient;

  constructor(options: OperatorApiOptions) {
    this.#options = options;
    const guard = new AddressGuard(['0.0.0.0/0', '::/0']);
    this.#client = new HttpClient({ ...options.egress, guard, outboundProxy: undefined });
  }

  /** Returns the parsed body of a 200 response, which is undefined if it is not JSON. Retries a 429 or 503 twice. */
  async postRequest(path: string, request: OperatorRequest, retryCount = 0): Promise<Result<{ json: unknown }>> {
    const { baseUrl, settingName, failureCode, log } = this.#options;
    const { headers, body, signal } = request;
    const options = { method: 'POST', headers, body, signal, maxBytes: maxResponseBytes };
    const response = await this.#client.request(new URL(baseUrl + path), options);
    if (signal.aborted) return createTimeoutFailure(`waiting for the server at ${settingName}`);
    if (!response.ok) {
      log.warn({ setting: settingName, cause: response.failure.message }, 'request to a configured server failed');
      return createFailure(failureCode, `The request to the server at ${settingName} failed. The log has the cause.`);
    }
    const { status } = response;
    const json = parseJson(Buffer.from(response.body).toString());
    if (status === 200) return { ok: true, json };

    const delayMs = classifyHttpStatus(status, response.headers)?.failure.retryAfterMs ?? retryDelaysMs[retryCount]!;
    if ((status === 429 || status === 503) && retryCount < retryDelaysMs.length && delayMs <= maxRetryAfterMs) {
      // After an abort, the next request returns the timeout failure.
      await sleep(delayMs, undefined, { signal }).catch(() => {});
      return this.postRequest(path, request, retryCount + 1);
    }
    log.warn({ setting: settingName, status }, 'request to a configured server failed');
    const message = `The server at ${settingName} returned HTTP ${status}. ${request.explainError(status, json) ?? ''}`;
    return createFailure(failureCode, message.trim(), { permanent: status < 500 && status !== 408 && status !== 429 });
  }

  close(): void {
    this.#client.close();
  }
}
