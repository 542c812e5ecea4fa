import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import { connect, type IncomingHttpHeaders } from 'node:http2';
import type { Socket } from 'node:net';
import { PassThrough, Readable } from 'node:stream';
import { getPathAndQuery } from '../../url.ts';
import { maxHeaderSize, type OutgoingRequest } from '../outgoing-request.ts';
import type { ResponseStream } from '../response-stream.ts';

/** Headers that HTTP/2 forbids or replaces with a pseudo-header. */
const connectionHeaders = new Set(['host', 'proxy-connection', 'http2-settings']);
/** The default window of 64 KiB would limit a download to that many bytes per round trip. */
const windowBytes = 1024 * 1024;

/** Sends one request on `socket`, which has negotiated HTTP/2. The connection closes with the response. */
export async function sendHttp2Request(socket: Socket, url: URL, request: OutgoingRequest): Promise<ResponseStream> {
  const { method, body, signal } = request;
  const session = connect(url.origin, {
    createConnection: () => socket,
    maxHeaderListPairs: 2000,
    settings: { enablePush: false, initialWindowSize: windowBytes, maxHeaderListSize: maxHeaderSize },
  });
  // The stream receives the session's errors too.
  session.on('error', () => {}).once('connect', () => session.destroyed || session.setLocalWindowSize(windowBytes));
  // Only the browser proxy passes an array of headers, and only for `http:` URLs.
  const headers = Object.entries(request.headers as OutgoingHttpHeaders)
    .map(([name, value]) => [name.toLowerCase(), value] as const)
    .filter(([name]) => !connectionHeaders.has(name));
  const stream = session.request(
    { ':method': method, ':authority': url.host, ':path': getPathAndQuery(url), ...Object.fromEntries(headers) },
    { signal, endStream: !body },
  );
  if (body instanceof Readable) body.pipe(stream);
  else if (body) stream.end(body);

  const response = Object.assign(new PassThrough(), { complete: false });
  const abortResponse = (): void => {
    response.destroy(Object.assign(new Error('the stream was reset'), { code: 'ECONNRESET' }));
  };
  response.on('error', () => {}).once('close', () => session.destroy());
  stream.on('error', (error) => response.destroy(error)).once('close', () => response.complete || abortResponse());
  stream.once('response', (responseHeaders) => {
    response.emit('response', responseHeaders);
    // Node also emits `end` for a stream that was reset, or whose connection has closed.
    stream.pipe(response, { end: false });
    stream.once('end', () => {
      if (stream.rstCode) return abortResponse();
      response.complete = true;
      response.end();
    });
  });
  const [{ ':status': status, ...responseHeaders }] = (await once(response, 'response')) as [IncomingHttpHeaders];
  return Object.assign(response, { statusCode: Number(status), headers: responseHeaders, rawHeaders: [] });
}
