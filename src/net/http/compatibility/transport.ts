import { once } from 'node:events';
import type { X509Certificate } from 'node:crypto';
import { isIP, type Socket } from 'node:net';
import { connect as connectTls, type SecureContext, type TLSSocket } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { connectSocket, type EgressConfig, getSecureContext } from '../../egress/dialer.ts';
import { getHostAndPort } from '../../url.ts';
import { readBody } from '../body.ts';
import { http } from '../node-http.ts';
import { buildRequestOptions, type OutgoingRequest, writeRequest } from '../outgoing-request.ts';
import type { ResponseStream } from '../response-stream.ts';
import { completeCertificateChain, missingIssuerCodes } from './certificate-chain.ts';
import { normalizeResponseHead } from './head-normalizer.ts';
import { sendHttp2Request } from './http2.ts';

const maxCertificateBytes = 64 * 1024;

/**
 * Sends each request on a new connection, with a browser's tolerance: it offers HTTP/2, downloads missing intermediate
 * certificates and repairs the response head. Certificates are always verified.
 */
export class CompatibilityTransport {
  readonly #egress: EgressConfig;
  /** By origin: the TLS context with the intermediate certificates that the server omits. Each takes about 1 MB. */
  readonly #secureContexts = new LRUCache<string, SecureContext>({ max: 32 });

  constructor(egress: EgressConfig) {
    this.#egress = egress;
  }

  async sendRequest(url: URL, request: OutgoingRequest): Promise<ResponseStream> {
    const isHttps = url.protocol === 'https:';
    const socket = await (isHttps ? this.#openTlsSocket(url, request.signal) : this.#openSocket(url, request.signal));
    try {
      if ((socket as TLSSocket).alpnProtocol === 'h2') return await sendHttp2Request(socket, url, request);
      const options = { ...buildRequestOptions(url, request), createConnection: () => normalizeResponseHead(socket) };
      return await writeRequest(http.request(options), request.body);
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  #openSocket(url: URL, signal: AbortSignal): Promise<Socket> {
    const { host, port } = getHostAndPort(url);
    return connectSocket(this.#egress, host, port, signal);
  }

  async #openTlsSocket(url: URL, signal: AbortSignal): Promise<TLSSocket> {
    let peerCertificate: X509Certificate | undefined;
    try {
      return await this.#startTls(url, signal, (certificate) => {
        peerCertificate = certificate;
      });
    } catch (error) {
      if (!peerCertificate || !missingIssuerCodes.has((error as NodeJS.ErrnoException).code ?? '')) throw error;
      const secureContext = await completeCertificateChain(this.#egress, peerCertificate, (issuerUrl) =>
        this.#downloadCertificate(issuerUrl, signal),
      );
      if (!secureContext) throw error;
      this.#secureContexts.set(url.origin, secureContext);
      return this.#startTls(url, signal);
    }
  }

  async #startTls(
    url: URL,
    signal: AbortSignal,
    onCertificate?: (certificate: X509Certificate | undefined) => void,
  ): Promise<TLSSocket> {
    const { host } = getHostAndPort(url);
    const tlsSocket = connectTls({
      socket: await this.#openSocket(url, signal),
      host,
      servername: isIP(host) ? undefined : host,
      ALPNProtocols: ['h2', 'http/1.1'],
      secureContext: this.#secureContexts.get(url.origin) ?? getSecureContext(this.#egress),
    });
    // Runs before Node's own listener, which destroys the socket if the verification has failed.
    tlsSocket.prependOnceListener('secure', () => onCertificate?.(tlsSocket.getPeerX509Certificate()));
    try {
      await once(tlsSocket, 'secureConnect', { signal });
      return tlsSocket;
    } catch (error) {
      tlsSocket.destroy();
      throw error;
    }
  }

  /** Returns the body of `url`, or undefined if the request fails or the guard blocks it. Follows one redirect. */
  async #downloadCertificate(url: URL, signal: AbortSignal, canRedirect = true): Promise<Buffer | undefined> {
    // An https URL could need a certificate download itself. RFC 5280 specifies http.
    if (url.protocol !== 'http:') return undefined;
    try {
      const headers = { Host: url.host, 'User-Agent': this.#egress.userAgent };
      const response = await this.sendRequest(url, { method: 'GET', headers, signal });
      if (response.statusCode === 200) {
        const result = await readBody(response, { maxBytes: maxCertificateBytes, truncate: false }, signal);
        return result.ok ? result.body : undefined;
      }
      response.destroy();
      const { location } = response.headers;
      if (!location || !canRedirect) return undefined;
      return await this.#downloadCertificate(new URL(location, url), signal, false);
    } catch {
      return undefined;
    }
  }
}
