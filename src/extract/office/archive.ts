import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import { crc32, inflateRawSync } from 'node:zlib';
import { type Entry, fromBufferPromise } from 'yauzl';
import { decodeText } from '../../core/text-decoding.ts';
import { documentLimits } from '../document-limits.ts';
import { Node } from '../html/tree.ts';
import { getChildren, parseXml, UnreadableFileError } from './xml.ts';

export interface Relationship {
  /** The last segment of the type URI, such as `styles`. */
  type: string;
  /** A path in the archive, or the URL of an external target. */
  target: string;
}

/** An Open XML part, with its relationships by id. */
export interface Part {
  archive: Archive;
  root: Node;
  relationships: Map<string | undefined, Relationship>;
}

/** Resolves the URL `reference` against the entry at `basePath`. */
export function resolvePath(basePath: string, reference: string): string {
  return posix.resolve('/', posix.dirname(basePath), unescape(reference)).slice(1);
}

/** A ZIP archive whose entries are inflated on demand, within one budget of `documentLimits.archiveMb`. */
export class Archive {
  readonly #buffer: Buffer;
  readonly #entries = new Map<string, { entry: Entry; dataOffset: number }>();
  readonly #budget: { usedBytes: number };

  private constructor(buffer: Buffer, parent?: Archive) {
    this.#buffer = buffer;
    this.#budget = parent ? parent.#budget : { usedBytes: 0 };
  }

  /** Uses yauzl because Node's `ZipBuffer` rejects an archive that stores another one, such as a chart's workbook. */
  static async open(buffer: Buffer, parent?: Archive): Promise<Archive> {
    const archive = new Archive(buffer, parent);
    try {
      const zipFile = await fromBufferPromise(buffer, { decodeStrings: false });
      for await (const entry of zipFile.eachEntry()) {
        const { fileDataStart } = await zipFile.readLocalFileHeaderPromise(entry, { minimal: true });
        const path = entry.fileNameRaw.toString().replaceAll('\\', '/');
        archive.#entries.set(normalizePath(path), { entry, dataOffset: fileDataStart });
      }
    } catch {
      throw new UnreadableFileError('is corrupt or truncated');
    }
    return archive;
  }

  hasEntry(path: string): boolean {
    return this.#entries.has(normalizePath(path));
  }

  /** Counts `byteCount` toward the budget. Text that a file repeats by reference also counts, each time. */
  consumeBudget(byteCount: number): void {
    this.#budget.usedBytes += byteCount;
    if (this.#budget.usedBytes > documentLimits.archiveMb * 2 ** 20) {
      throw new UnreadableFileError(
        `is too large: it expands to at least ${this.#budget.usedBytes} bytes of XML and text, and the limit is ${documentLimits.archiveMb} MB`,
      );
    }
  }

  readBytes(path: string): Buffer {
    const { entry, dataOffset = 0 } = this.#entries.get(normalizePath(path)) ?? {};
    const quotedPath = JSON.stringify(path.slice(0, 100));
    if (!entry) throw new UnreadableFileError(`is corrupt: the entry ${quotedPath} is missing`);
    if (entry.isEncrypted()) throw new UnreadableFileError('is encrypted and needs a password');
    this.consumeBudget(entry.uncompressedSize);
    const data = this.#buffer.subarray(dataOffset, dataOffset + entry.compressedSize);
    const bytes = entry.compressionMethod === 0 ? data : inflateEntry(data, entry.uncompressedSize);
    if (!bytes || crc32(bytes) !== entry.crc32)
      throw new UnreadableFileError(`is corrupt: the entry ${quotedPath} does not match its size or checksum`);
    return bytes;
  }

  readXml(path: string, consumeElement?: (element: Node) => boolean): Node {
    return parseXml(decodeText(this.readBytes(path), { charset: 'utf-8', prescanBytes: 0 }), consumeElement);
  }

  /** Returns an empty element if the entry does not exist. */
  readOptionalXml(path: string | undefined): Node {
    return path !== undefined && this.hasEntry(path) ? this.readXml(path) : new Node('#root');
  }

  /** Reads the relationships of the part at `path`. Those of the package have the empty path. */
  readRelationships(path: string): Part['relationships'] {
    const root = this.readOptionalXml(posix.join(posix.dirname(path), '_rels', `${posix.basename(path)}.rels`));
    return new Map(
      getChildren(root, 'Relationship').map(({ attrs: { Id, Type = '', Target = '', TargetMode } }) => [
        Id,
        { type: posix.basename(Type), target: TargetMode === 'External' ? Target : resolvePath(path, Target) },
      ]),
    );
  }

  readPart(path: string): Part {
    return { archive: this, root: this.readXml(path), relationships: this.readRelationships(path) };
  }
}

/** Returns the target of the first relationship of `type`. */
export function findTarget(relationships: Part['relationships'], type: string): string | undefined {
  return relationships.values().find((relationship) => relationship.type === type)?.target;
}

/** Returns the target of the relationship `id`. Throws if `part` has none. */
export function getTarget({ relationships }: Part, id: string | undefined): string {
  const relationship = relationships.get(id);
  if (!relationship) throw new UnreadableFileError(`is corrupt: the relationship "${id?.slice(0, 40)}" is missing`);
  return relationship.target;
}

/** Part names are case-insensitive, and some writers percent-encode them. */
function normalizePath(path: string): string {
  return unescape(path).replace(/^\//, '').normalize().toLowerCase();
}

/** Returns undefined if `data` is corrupt or expands past `declaredSize`. */
function inflateEntry(data: Buffer, declaredSize: number): Buffer | undefined {
  try {
    return inflateRawSync(data, { maxOutputLength: declaredSize + 1 });
  } catch {
    return undefined;
  }
}
