import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { isHeaderName } from '../header-syntax.ts';
import { maxHeaderSize } from '../outgoing-request.ts';

const headEndPattern = /\n\r?\n/g;

/** Wraps `socket`, which carries one request, and rewrites its response head to what Chromium would parse. */
export function normalizeResponseHead(socket: Socket): Duplex {
  /** The received part of the head, in Latin-1. Undefined once the final head has been forwarded. */
  let pendingText: string | undefined = '';
  const wrapper = new Duplex({
    read: () => void socket.resume(),
    write: (chunk: Buffer, _encoding, callback) => void socket.write(chunk, callback),
    final: (callback) => void socket.end(callback),
    destroy(error, callback) {
      socket.destroy();
      callback(error);
    },
  });

  /** Returns the bytes that can be forwarded after `chunk` has arrived. */
  function consumeChunk(chunk: Buffer): Buffer {
    if (pendingText === undefined) return chunk;
    headEndPattern.lastIndex = Math.max(0, pendingText.length - 2);
    let text = pendingText + chunk.toString('latin1');
    let output = '';
    let isFinalHead = false;
    while (!isFinalHead && headEndPattern.test(text)) {
      const head = text.slice(0, headEndPattern.lastIndex);
      text = text.slice(head.length);
      headEndPattern.lastIndex = 0;
      output += head.length > maxHeaderSize ? head : rewriteHead(head);
      isFinalHead = !/^\s*HTTP\/\S+\s+1\d\d/i.test(head);
    }
    // Forward an oversized head, or data that is not HTTP, unchanged: the parser reports the error.
    const isInvalid = text.length > maxHeaderSize || /^(?!HTTP)\S{4}/i.test(text.trimStart());
    pendingText = isFinalHead || isInvalid ? undefined : text;
    return Buffer.from(pendingText === undefined ? output + text : output, 'latin1');
  }

  socket.on('data', (chunk: Buffer) => {
    if (!wrapper.push(consumeChunk(chunk))) socket.pause();
  });
  socket.on('end', () => wrapper.push(null)).on('error', (error) => wrapper.destroy(error));
  return wrapper;
}

/**
 * Unfolds continuation lines, trims header names, drops lines without a valid name and merges identical `Content-Length`
 * values. Differing values are kept, so that the parser rejects them.
 */
function rewriteHead(head: string): string {
  const [statusLine = '', ...lines] = head
    .trim()
    .replace(/\r?\n[ \t]+/g, ' ')
    .split(/\r?\n/);
  const contentLengths = new Set<string>();
  const headerLines = lines.flatMap((line) => {
    const colonIndex = line.indexOf(':');
    const name = line.slice(0, Math.max(colonIndex, 0)).trimEnd();
    const value = line.slice(colonIndex + 1).replace(/[\0\r]/g, ' ');
    if (!isHeaderName(name)) return [];
    if (name.toLowerCase() !== 'content-length') return [`${name}:${value}`];
    for (const length of value.split(',')) contentLengths.add(length.trim());
    return [];
  });
  const lengthLines = [...contentLengths]
    .filter((length) => /^\d+$/.test(length))
    .map((length) => `Content-Length: ${length}`);
  // An invalid length is ignored, as in Chromium: the body then ends when the connection closes.
  return [statusLine.replace(/^http/i, 'HTTP').replace(/[ \t]+/g, ' '), ...headerLines, ...lengthLines, '', ''].join(
    '\r\n',
  );
}
