import { createFailure, createTimeoutFailure, type Result } from '../../core/failure.ts';
import { MemoryUnavailableError } from '../../core/memory-scope.ts';
import { acceptEncoding, readBody, discardBody } from './body.ts';
import { ConnectionPool } from './connection-pool.ts';
import type { EgressConfig } from '../egress/dialer.ts';
import { sanitizeHeaderValue, isHeaderName } from './header-syntax.ts';
import { classifyNetworkError } from './network-failure.ts';
import type { ResponseStream } from './response-stream.ts';
import { buildBasicAuthHeader } from '../url.ts';

export interface RequestOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  signal: AbortSignal;
  /** Maximum size of the decoded body. Defaults to 50 MB. */
  maxBytes?: number;
  /** If true, a longer body is truncated to `maxBytes`; otherwise the request fails. */
  truncate?: boolean;
  /** If this returns false, the body is discarded and returned empty, even if it is oversized, slow or malformed. */
  shouldReadBody?: (status: number, headers: Record<string, string>) => boolean;
}

export interface HttpResponse {
  status: number;
  /** Headers by lowercase name, without `set-cookie` and the transfer headers. */
  headers: Record<string, string>;
  setCookies: string[];
  /** The decompressed body. */
  body: Uint8Array;
}

const defaultMaxBytes = 50_000_000;

const transferHeaders = ['connection', 'keep-alive', 'content-length', 'transfer-encoding', 'trailer', 'upgrade'];
const ignoredRequestHeaders = new Set([...transferHeaders, 'host', 'user-agent', 'accept-encoding', 'expect', 'te']);
const omittedResponseHeaders = new Set([...transferHeaders, 'content-encoding', 'set-cookie']);

/** Sends single HTTP requests under an `EgressConfig`. It follows no redirects and treats no status as a failure. */
export class HttpClient {
  readonly #userAgent: string;
  readonly #connectionPool: ConnectionPool;

  constructor(egress: EgressConfig) {
    this.#userAgent = egress.userAgent;
    this.#connectionPool = new ConnectionPool(egress);
  }

  async request(url: URL, options: RequestOptions): Promise<Result<HttpResponse>> {
    const { method = 'GET', body, signal, maxBytes = defaultMaxBytes, truncate = false } = options;
    if (url.protocol !== 'http:' && url.protocol !== 'https:') {
      return createFailure('invalid_url', `The URL must start with http:// or https://, not ${url.protocol}`);
    }
    const headersResult = this.#buildRequestHeaders(url, options.headers ?? {});
    if (!headersResult.ok) return headersResult;
    try {
      const response = await this.#connectionPool.sendRequest(url, {
        method,
        headers: headersResult.headers,
        body,
        signal,
      });
      const status = response.statusCode ?? 0;
      const headers = filterResponseHeaders(response);
      const metadata = { ok: true, status, headers, setCookies: response.headers['set-cookie'] ?? [] } as const;
      if (method === 'HEAD' || options.shouldReadBody?.(status, headers) === false) {
        await discardBody(response);
        return { ...metadata, body: new Uint8Array() };
      }
      const bodyResult = await readBody(response, { maxBytes, truncate }, signal);
      // A body that is delimited by connection close appears complete after an abort, so check `signal`.
      signal.throwIfAborted();
      return bodyResult.ok ? { ...metadata, body: bodyResult.body } : bodyResult;
    } catch (error) {
      if (error instanceof MemoryUnavailableError) return createFailure('overloaded', error.message);
      return signal.aborted ? createTimeoutFailure(`fetching from ${url.host}`) : classifyNetworkError(error, url);
    }
  }

  /** Closes all connections, including active ones. */
  close(): void {
    this.#connectionPool.close();
  }

  #buildRequestHeaders(url: URL, callerHeaders: Record<string, string>): Result<{ headers: Record<string, string> }> {
    const authorization = buildBasicAuthHeader(url);
    const headers: Record<string, string> = {
      Host: url.host,
      'User-Agent': this.#userAgent,
      Accept: '*/*',
      'Accept-Encoding': acceptEncoding,
      ...(authorization && { Authorization: authorization }),
    };
    for (const [name, value] of Object.entries(callerHeaders)) {
      if (!isHeaderName(name) || sanitizeHeaderValue(value) !== value) {
        return createFailure(
          'invalid_parameter',
          `The header ${JSON.stringify(name)} contains a character that is invalid in an HTTP header.`,
        );
      }
      // If header names differ only in case, Node sends the last one.
      if (!ignoredRequestHeaders.has(name.toLowerCase())) headers[name] = value;
    }
    return { ok: true, headers };
  }
}

function filterResponseHeaders({ headers }: ResponseStream): Record<string, string> {
  const filteredHeaders: Record<string, string> = {};
  for (const [name, value] of Object.entries(headers))
    if (!omittedResponseHeaders.has(name)) filteredHeaders[name] = String(value);
  return filteredHeaders;
}
