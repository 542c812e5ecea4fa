import type { Socket } from 'node:net';
import type { Request, Response } from 'express';
import { MemoryScope } from '../../core/memory-scope.ts';

/** The body limit of every route without an upload or a URL list. */
const maxJsonBodyBytes = 1_000_000;
const maxWaitMs = 120_000;

/** Creates the memory scope of a request. It ends when the response has been sent or the connection closes. */
export function createRequestScope(req: Request, res: Response, account: string): MemoryScope {
  const { socket } = req;
  const scope = new MemoryScope(account, { maxWaitMs });
  const disposeScope = (): void => scope[Symbol.dispose]();
  if (res.closed) disposeScope();
  else res.once('close', disposeScope);
  // Count whatever the client has yet to read, even if the handler reserved less, as for a rendered page.
  res.once('prefinish', () => {
    const unreservedBytes = socket.writableLength - scope.byteCount;
    if (unreservedBytes > 0) scope.recordBytes('response', unreservedBytes);
  });
  scope.trackTransfer({
    getByteCount: () => (socket.writableLength > 0 ? countSentBytes(socket) : undefined),
    abort: () => socket.destroy(),
  });
  scope.trackTransfer({
    getByteCount: () => (req.complete ? undefined : socket.bytesRead),
    abort: () => socket.destroy(),
  });
  return scope;
}

/** Reserves the body of `req`, up to `maxBytes`, before anything reads it. Until then, TCP applies back pressure. */
export async function admitRequestBody(req: Request, scope: MemoryScope, maxBytes = maxJsonBodyBytes): Promise<void> {
  const { socket, headers } = req;
  const isEncoded = 'content-encoding' in headers;
  const isSizeUnknown = isEncoded || 'transfer-encoding' in headers;
  const byteCount = isSizeUnknown ? maxBytes : Math.min(Number(headers['content-length'] ?? 0), maxBytes);
  if (byteCount <= scope.getBytes('request')) return;
  // Release a smaller reservation of an earlier middleware, so that a queued request holds nothing.
  scope.recordBytes('request', 0);
  await scope.reserveBytes('request', byteCount, { canOverdraw: false });
  if (!isSizeUnknown || isEncoded) return;
  const startOffset = socket.bytesRead - req.readableLength;
  req.once('end', () => scope.recordBytes('request', Math.min(socket.bytesRead - startOffset, maxBytes)));
}

/** Returns the bytes that the kernel has accepted. No public property changes during a single large write. */
function countSentBytes(socket: Socket): number {
  const handle = Reflect.get(socket, '_handle') as { bytesWritten: number; writeQueueSize: number } | null;
  return handle ? handle.bytesWritten - handle.writeQueueSize : 0;
}
