import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';

/** The head and the body stream of an HTTP/1.1 or HTTP/2 response. */
export type ResponseStream = Readable &
  Pick<IncomingMessage, 'statusCode' | 'statusMessage' | 'headers' | 'rawHeaders' | 'complete'>;
