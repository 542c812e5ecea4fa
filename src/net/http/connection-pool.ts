import { once } from 'node:events';
import type { Agent, ClientRequestArgs } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { LRUCache } from 'lru-cache';
import { connectSocket, getSecureContext, type EgressConfig } from '../egress/dialer.ts';
import { http, https } from './node-http.ts';
import type { CompatibilityTransport } from './compatibility/transport.ts';
import { buildRequestOptions, type OutgoingRequest, writeRequest } from './outgoing-request.ts';
import type { ResponseStream } from './response-stream.ts';

/** Node does not pass a request's `signal` to the agent, so it is also passed as `connectSignal`. */
type ConnectOptions = ClientRequestArgs & { connectSignal: AbortSignal };

const idleTimeoutMs = 15_000;

/** Handshake errors that the compatibility transport may avoid. No part of the request has been sent. */
const handshakeErrorPattern = /^UNABLE_TO_(?:VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT_LOCALLY)$|NO_APPLICATION_PROTOCOL$/;
/** Parser errors. The overflow of `maxHeaderSize` is a stated limit. */
const parserErrorPattern = /^HPE_(?!HEADER_OVERFLOW)/;
/** Statuses with which a server asks for another HTTP version. */
const versionStatuses = new Set([426, 505]);

/**
 * A pool of HTTP/1.1 keep-alive connections. Each is opened by `connectSocket`, which applies the address guard. A request
 * that fails only because Node is stricter than a browser is repeated through `CompatibilityTransport`.
 */
export class ConnectionPool {
  readonly #egress: EgressConfig;
  readonly #closeController = new AbortController();
  readonly #httpAgent = new http.Agent({ keepAlive: true, timeout: idleTimeoutMs });
  readonly #httpsAgent = new https.Agent({ keepAlive: true, timeout: idleTimeoutMs });
  /** The origins whose last request needed the compatibility transport, so that a page is requested only once. */
  readonly #compatibilityOrigins = new LRUCache<string, true>({ max: 1000, ttl: 600_000 });
  /** The origins whose last pooled request was reset. A single reset is usually transient. */
  readonly #resetOrigins = new LRUCache<string, true>({ max: 1000 });
  #compatibilityTransport: Promise<CompatibilityTransport> | undefined;

  constructor(egress: EgressConfig) {
    this.#egress = egress;
    const startTls = this.#httpsAgent.createConnection.bind(this.#httpsAgent);
    this.#installConnector(this.#httpAgent, async (socket) => socket);
    this.#installConnector(this.#httpsAgent, async (socket, options, signal) => {
      const tlsOptions = { ...options, socket, ALPNProtocols: ['http/1.1'], secureContext: getSecureContext(egress) };
      const tlsSocket = startTls(tlsOptions) as Duplex;
      try {
        // Complete the handshake first: the agent treats readable bytes, such as a ServerHello, as unsolicited data.
        await once(tlsSocket, 'secureConnect', { signal });
        return tlsSocket;
      } catch (error) {
        tlsSocket.destroy();
        throw error;
      }
    });
  }

  /** Resolves when the response headers arrive. `signal` also aborts the response body. */
  async sendRequest(url: URL, request: OutgoingRequest): Promise<ResponseStream> {
    if (this.#compatibilityOrigins.has(url.origin)) return this.#sendCompatibleRequest(url, request);
    const isHttps = url.protocol === 'https:';
    let isFirstReset = false;
    try {
      const response = await this.#sendPooledRequest(url, request);
      this.#resetOrigins.delete(url.origin);
      if (!isHttps || !versionStatuses.has(response.statusCode ?? 0) || !isRepeatable(request)) return response;
      response.destroy();
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      // An HTTP/2 server that ignores ALPN answers with a binary frame, or closes the connection.
      const isReset = isHttps && code === 'ECONNRESET';
      const isResponseError = parserErrorPattern.test(code) || isReset;
      if (!handshakeErrorPattern.test(code) && !(isResponseError && isRepeatable(request))) throw error;
      isFirstReset = isReset && !this.#resetOrigins.has(url.origin);
      if (isReset) this.#resetOrigins.set(url.origin, true);
    }
    const response = await this.#sendCompatibleRequest(url, request);
    if (!isFirstReset) this.#compatibilityOrigins.set(url.origin, true);
    return response;
  }

  close(): void {
    this.#closeController.abort();
    this.#httpAgent.destroy();
    this.#httpsAgent.destroy();
  }

  async #sendCompatibleRequest(url: URL, request: OutgoingRequest): Promise<ResponseStream> {
    // Imported on first use, because few sites need it and `node:http2` would delay every start.
    this.#compatibilityTransport ??= import('./compatibility/transport.ts').then(
      ({ CompatibilityTransport }) => new CompatibilityTransport(this.#egress),
    );
    const signal = AbortSignal.any([request.signal, this.#closeController.signal]);
    return (await this.#compatibilityTransport).sendRequest(url, { ...request, signal });
  }

  async #sendPooledRequest(url: URL, outgoingRequest: OutgoingRequest): Promise<ResponseStream> {
    const { body, signal } = outgoingRequest;
    const isHttps = url.protocol === 'https:';
    const options: ConnectOptions = {
      ...buildRequestOptions(url, outgoingRequest),
      agent: isHttps ? this.#httpsAgent : this.#httpAgent,
      connectSignal: signal,
    };
    for (;;) {
      signal.throwIfAborted();
      const request = (isHttps ? https : http).request(options);
      try {
        return await writeRequest(request, body);
      } catch (error) {
        // Retry if the server closed an idle socket just as it was reused. Each retry consumes one pooled socket, and
        // an error on a new socket ends the loop.
        const { code } = error as NodeJS.ErrnoException;
        const isStaleSocket = request.reusedSocket && (code === 'ECONNRESET' || code === 'EPIPE');
        if (!isStaleSocket || !isRepeatable(outgoingRequest)) throw error;
      }
    }
  }

  #installConnector(
    agent: Agent,
    wrapSocket: (socket: Socket, options: ClientRequestArgs, signal: AbortSignal) => Promise<Duplex>,
  ): void {
    agent.createConnection = (options, callback) => {
      const { host, port, connectSignal } = options as ConnectOptions;
      const signal = AbortSignal.any([connectSignal, this.#closeController.signal]);
      connectSocket(this.#egress, String(host), Number(port), signal)
        .then((socket) => wrapSocket(socket, options, signal))
        .then((socket) => callback?.(null, socket), callback as (error: Error) => void);
      return undefined;
    };
  }
}

function isRepeatable({ method, body }: OutgoingRequest): boolean {
  return !body && (method === 'GET' || method === 'HEAD');
}
