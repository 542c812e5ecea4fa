import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';

export interface DataDirectory extends Disposable {
  path: string;
}

const sqliteBusyCode = 5;

/** Creates a directory that is deleted on disposal, or when the process exits. */
export function createTempDataDirectory(): DataDirectory {
  const path = mkdtempSync(join(tmpdir(), 'leafmill-'));
  function deleteDirectory(): void {
    process.off('exit', deleteDirectory);
    rmSync(path, { recursive: true, force: true });
  }
  process.on('exit', deleteDirectory);
  return { path, [Symbol.dispose]: deleteDirectory };
}

/** Creates `path` and locks it until disposal. The lock is a SQLite transaction, which ends with its process. */
export function lockDataDirectory(path: string): DataDirectory {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  const lock = new DatabaseSync(join(path, 'lock'));
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (cause) {
    lock.close();
    if ((cause as { errcode?: number }).errcode !== sqliteBusyCode) throw cause;
    throw new Error(`The data directory ${path} is in use by another Leafmill instance.`, { cause });
  }
  return { path, [Symbol.dispose]: () => lock.close() };
}
