import { mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The directory, within the output directory, of the baseline and of an interrupted run. */
export const stateDirectoryName = '.leafmill';

/** Reads and atomically writes the files of an output directory. Paths are relative to it. */
export class OutputFiles {
  readonly #directory: string;
  /** The lock on the state directory makes one name sufficient, so a killed run leaves at most one temporary file. */
  readonly #temporaryPath: string;

  constructor(directory: string) {
    this.#directory = directory;
    this.#temporaryPath = join(directory, stateDirectoryName, 'write.tmp');
  }

  hasPath(path: string): boolean {
    return statSync(join(this.#directory, path), { throwIfNoEntry: false }) !== undefined;
  }

  /** Returns undefined if `path` is not a file. */
  readFile(path: string): string | undefined {
    const fullPath = join(this.#directory, path);
    return statSync(fullPath, { throwIfNoEntry: false })?.isFile() ? readFileSync(fullPath, 'utf8') : undefined;
  }

  /** Returns a file up to the end of its first line of front matter, or undefined if `path` is not a file. */
  readFileStart(path: string): string | undefined {
    const fullPath = join(this.#directory, path);
    if (!statSync(fullPath, { throwIfNoEntry: false })?.isFile()) return undefined;
    const bytes = readFileSync(fullPath);
    return bytes.toString('utf8', 0, bytes.indexOf('\n', '---\r\n'.length) + 1);
  }

  /** Replaces the file with the concatenation of `parts`, unless it already has that content. */
  writeFile(path: string, parts: Iterable<string>): void {
    const fullPath = join(this.#directory, path);
    const bytes = Buffer.concat(Array.from(parts, (part) => Buffer.from(part)));
    if (statSync(fullPath, { throwIfNoEntry: false })?.size === bytes.length && readFileSync(fullPath).equals(bytes))
      return;
    mkdirSync(dirname(fullPath), { recursive: true });
    writeFileSync(this.#temporaryPath, bytes);
    renameSync(this.#temporaryPath, fullPath);
  }

  /** Deletes the file, and the parent directories that become empty. */
  deleteFile(path: string): void {
    rmSync(join(this.#directory, path));
    for (let parent = dirname(path); parent !== '.'; parent = dirname(parent)) {
      if (readdirSync(join(this.#directory, parent)).length > 0) return;
      rmdirSync(join(this.#directory, parent));
    }
  }
}
