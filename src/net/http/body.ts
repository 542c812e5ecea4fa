import { finished, type Readable, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import { createFailure, type Failed, type Result } from '../../core/failure.ts';
import { MemoryUnavailableError } from '../../core/memory-scope.ts';
import { BodyReservation } from './body-reservation.ts';
import type { ResponseStream } from './response-stream.ts';

export interface BodyLimit {
  /** Applies to both the encoded and the decoded body. */
  maxBytes: number;
  /** If true, a longer body is truncated to `maxBytes`; otherwise the read fails. */
  truncate: boolean;
}

interface BufferedBody {
  bytes: Buffer;
  /** True if the stream exceeded `maxBytes`. */
  isTruncated: boolean;
}

export const acceptEncoding = 'gzip, deflate, br, zstd';

const maxEncodingCount = 4;
/** Each output chunk costs a thread pool round trip. Most pages fit in one or two chunks of this size. */
const chunkSize = 256 * 1024;

/** Decoder factories for each content encoding, in fallback order. */
const decoders: Record<string, ((bytes: Buffer) => Transform)[]> = {
  gzip: [(bytes) => zlib.createGunzip({ chunkSize }).end(bytes), (bytes) => createRawInflater(stripGzipHeader(bytes))],
  deflate: [(bytes) => zlib.createInflate({ chunkSize }).end(bytes), createRawInflater],
  br: [(bytes) => zlib.createBrotliDecompress({ chunkSize }).end(bytes)],
  zstd: [(bytes) => zlib.createZstdDecompress({ chunkSize }).end(bytes)],
};

/**
 * Downloads and decodes the body of `response`, within the memory budget. Rejects if the connection closes before the
 * body is complete, or if `signal` aborts during a wait for the budget.
 */
export async function readBody(
  response: ResponseStream,
  limit: BodyLimit,
  signal: AbortSignal,
): Promise<Result<{ body: Buffer }>> {
  // The encoded and the decoded body share one reservation, of the larger size.
  using reservation = new BodyReservation(response, limit.maxBytes, signal);
  const result = await downloadAndDecode(response, limit, reservation);
  if (result.ok) reservation.retainBytes(result.body.length);
  return result;
}

async function downloadAndDecode(
  response: ResponseStream,
  limit: BodyLimit,
  reservation: BodyReservation,
): Promise<Result<{ body: Buffer }>> {
  const { maxBytes, truncate } = limit;
  const {
    'content-length': contentLength,
    'content-type': contentType = '',
    'content-encoding': contentEncoding = '',
  } = response.headers;
  if (!truncate && Number(contentLength) > maxBytes) {
    response.destroy();
    return createSizeLimitFailure(maxBytes);
  }
  // Ignore unknown encodings, as browsers do: some sites send `Content-Encoding: UTF-8`.
  const encodings = contentEncoding.toLowerCase().match(/\b(?:gzip|deflate|br|zstd)\b/g) ?? [];
  const mediaKind = /^(?:video|audio)\//i.exec(contentType)?.[0].slice(0, -1).toLowerCase();
  let isMedia = false;
  if (mediaKind && encodings.length === 0) {
    response.once('data', (firstChunk: Buffer) => {
      isMedia = !isPossibleDocument(firstChunk);
      if (isMedia) response.destroy();
    });
  }
  let body: BufferedBody | undefined = await collectStream(response, maxBytes, reservation).catch((error: unknown) => {
    if (!isMedia) throw error;
    return undefined;
  });
  if (isMedia || !body)
    return createFailure(
      'unsupported_content',
      `The URL serves ${mediaKind}, which has no extractable text (Content-Type: ${mediaKind}/*).`,
    );

  if (encodings.length > maxEncodingCount)
    return createDecodingFailure(`Content-Encoding lists ${encodings.length} encodings (limit: ${maxEncodingCount})`);
  for (const encoding of encodings.toReversed()) {
    if (body.bytes.length === 0 || (body.isTruncated && !truncate)) break;
    body = await decodeBody(encoding, body.bytes, maxBytes, reservation);
    if (!body) return createDecodingFailure(`the data is not valid for Content-Encoding ${encoding}`);
  }
  return body.isTruncated && !truncate ? createSizeLimitFailure(maxBytes) : { ok: true, body: body.bytes };
}

/** Discards the body of `response`. Drains up to 256 KiB for up to 50 ms, so that the connection can be reused. */
export async function discardBody(response: Readable): Promise<void> {
  const discardTimer = setTimeout(() => response.destroy(), 50);
  await collectStream(response, 256 * 1024).catch(() => {});
  clearTimeout(discardTimer);
}

function collectStream(stream: Readable, maxBytes: number, reservation?: BodyReservation): Promise<BufferedBody> {
  const chunks: Buffer[] = [];
  let byteCount = 0;
  return new Promise((resolve, reject) => {
    stream.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      byteCount += chunk.length;
      if (byteCount > maxBytes) stream.destroy();
      else reservation?.growTo(byteCount, stream);
    });
    finished(stream, { writable: false }, (error) => {
      if (error && byteCount <= maxBytes) return reject(error);
      // Allocate outside the buffer pool: a pooled buffer would expose other requests' bytes to a worker thread.
      const bytes = Buffer.allocUnsafeSlow(Math.min(byteCount, maxBytes));
      let offset = 0;
      // `splice` releases the chunks, which the listeners of `stream` would otherwise retain.
      for (const chunk of chunks.splice(0)) offset += chunk.copy(bytes, offset);
      resolve({ bytes, isTruncated: byteCount > maxBytes });
    });
  });
}

async function decodeBody(
  encoding: string,
  bytes: Buffer,
  maxBytes: number,
  reservation: BodyReservation,
): Promise<BufferedBody | undefined> {
  for (const createDecoder of decoders[encoding] ?? []) {
    const decodedBody = await collectStream(createDecoder(bytes), maxBytes, reservation).catch((error: unknown) => {
      if (error instanceof MemoryUnavailableError) throw error;
    });
    if (decodedBody) return decodedBody;
  }
  return undefined;
}

/**
 * Inflates raw deflate data. Accepts a stream that ends with a sync flush, as some servers send, but not a truncated
 * one.
 */
function createRawInflater(bytes: Buffer): Transform {
  const endsWithSyncFlush = bytes.subarray(-4).toString('hex') === '0000ffff';
  const finishFlush = endsWithSyncFlush ? zlib.constants.Z_SYNC_FLUSH : zlib.constants.Z_FINISH;
  return zlib.createInflateRaw({ chunkSize, finishFlush }).end(bytes);
}

/** Returns the deflate payload of a gzip file (RFC 1952), which can be inflated even if the trailer is missing. */
function stripGzipHeader(bytes: Buffer): Buffer {
  if (bytes.length < 12 || bytes.readUInt16BE() !== 0x1f8b) return Buffer.of(0xff);
  const flags = bytes.readUInt8(3);
  const [hasChecksum, hasExtra, hasName, hasComment] = [2, 4, 8, 16].map((bit) => flags & bit);
  let start = hasExtra ? 12 + bytes.readUInt16LE(10) : 10;
  if (hasName) start = bytes.indexOf(0, start) + 1;
  if (hasComment) start = bytes.indexOf(0, start) + 1;
  return bytes.subarray(hasChecksum ? start + 2 : start);
}

/** Detects text, UTF-16 text and PDF by content, because servers send wrong types (TypeScript as `video/mp2t`). */
function isPossibleDocument(firstChunk: Buffer): boolean {
  const head = firstChunk.subarray(0, 1024);
  return !head.includes(0) || /^(?:%PDF-|\xff\xfe|\xfe\xff)/.test(head.toString('latin1'));
}

function createSizeLimitFailure(maxBytes: number): Failed {
  const limitText = maxBytes >= 1e6 ? `${Math.round(maxBytes / 1e5) / 10} MB` : `${maxBytes} bytes`;
  return createFailure('unsupported_content', `The response body exceeds the size limit of ${limitText}.`);
}

function createDecodingFailure(cause: string): Failed {
  return createFailure('fetch_failed', `Cannot decode the response body: ${cause}.`, { permanent: true });
}
