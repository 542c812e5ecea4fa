import type { ClientRequest, ClientRequestArgs, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { Readable } from 'node:stream';
import { getHostAndPort, getPathAndQuery } from '../url.ts';

export interface OutgoingRequest {
  method: string;
  /** An object, or an array of alternating names and values. Must include `Host`. */
  headers: OutgoingHttpHeaders | string[];
  body?: string | Uint8Array | Readable;
  signal: AbortSignal;
}

/** Chromium's limit. Cookies and security policies of real sites exceed Node's default of 16 KiB. */
export const maxHeaderSize = 256 * 1024;

export function buildRequestOptions(url: URL, { method, headers, signal }: OutgoingRequest): ClientRequestArgs {
  return {
    ...getHostAndPort(url),
    path: getPathAndQuery(url),
    method,
    headers,
    signal,
    maxHeaderSize,
    // Some sites send bare line feeds and control characters in headers, which browsers accept.
    insecureHTTPParser: true,
  };
}

/** Sends `body`, and resolves when the response headers arrive. */
export function writeRequest(request: ClientRequest, body: OutgoingRequest['body']): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    request.on('response', resolve).on('error', reject);
    request.on('upgrade', (_response, socket) => {
      socket.destroy();
      reject(new Error('the server sent an unsolicited protocol upgrade (HTTP 101)'));
    });
    if (body instanceof Readable) body.pipe(request);
    else request.end(body);
  });
}
