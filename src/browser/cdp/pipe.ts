import type { Readable, Writable } from 'node:stream';
import { CdpConnection, type CdpMessage } from './connection.ts';

/** CDP over the pipes of Chromium's `--remote-debugging-pipe`, where a NUL byte ends each message. */
export class DevToolsPipe extends CdpConnection {
  readonly #output: Writable;

  constructor(input: Readable, output: Writable) {
    super();
    this.#output = output;
    let partialChunks: Buffer[] = [];
    input.on('data', (chunk: Buffer) => {
      let start = 0;
      let end = chunk.indexOf(0);
      while (end >= 0) {
        const json = Buffer.concat([...partialChunks, chunk.subarray(start, end)]).toString();
        partialChunks = [];
        this.dispatchMessage(JSON.parse(json));
        start = end + 1;
        end = chunk.indexOf(0, start);
      }
      partialChunks.push(chunk.subarray(start));
    });
    input.on('close', () => this.close());
    // A stream error means that the browser has exited.
    for (const stream of [input, output]) stream.on('error', () => this.close());
  }

  /** Batches the messages of one tick into one write, because each write wakes Chromium. */
  override writeMessage(message: CdpMessage): void {
    if (this.#output.writableCorked === 0) {
      this.#output.cork();
      process.nextTick(() => this.#output.uncork());
    }
    this.#output.write(`${JSON.stringify(message)}\0`);
  }
}
