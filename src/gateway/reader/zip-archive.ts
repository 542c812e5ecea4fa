import ZipStream from 'zip-stream';

type ZipEntry = Parameters<ZipStream['_writeCentralFileHeader']>[0];

/**
 * A `ZipStream` that writes each central directory header as one chunk. The base class writes each field separately
 * and ignores backpressure there, which buffers about 5 kB of heap per entry.
 */
export class ZipArchive extends ZipStream {
  override _writeCentralFileHeader(entry: ZipEntry): void {
    const chunks: Buffer[] = [];
    super._writeCentralFileHeader.call({ write: (chunk: Buffer) => chunks.push(Buffer.from(chunk)) }, entry);
    this.write(Buffer.concat(chunks));
  }
}
