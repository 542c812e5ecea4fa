import { randomUUID } from 'node:crypto';
import type { Page } from '../core/page.ts';
import { compressJson, computeShortHash, decompressJson } from '../core/serialization.ts';
import type { BaselineRecord, BaselineStore, BaselineUpdate } from '../store/baselines.ts';
import { computeSimilarityKey, computeUniqueKey } from './url-key.ts';

/** The stored state of a tracked page, without its content. */
export interface SnapshotHeader {
  /** The URL that identifies the page: the final URL in a crawl, and otherwise the requested URL without credentials. */
  url: string;
  finalUrl: string;
  fetchedAt: number;
  /** The hash of the parts of the page whose difference is a change. */
  comparisonHash: string;
  /** An HMAC of the options and the release that produced the page. */
  optionsHash: string;
  /** The names of the caller's request headers. */
  headerNames: string[];
  /** `If-None-Match` and `If-Modified-Since`. Present only if the record has the whole page. */
  conditionalHeaders?: Record<string, string>;
  /** Present if a crawl read the page. Its duplicates have the same `duplicateHash`. */
  crawl?: { jobId: string; depth: number; duplicateHash: string };
}

export interface Snapshot {
  key: string;
  /** Unique to each write of a record. */
  revision: string;
  header: SnapshotHeader;
  loadPage(): Page;
}

/** The modification of a baseline that a result causes. It is applied atomically with the completion of the task. */
export interface PendingUpdate {
  name: string;
  snapshot?: { header: SnapshotHeader; page: Page };
  /** Replace only this revision, so that an unchanged page does not overwrite the change of a concurrent run. */
  expectedRevision?: string;
  deleteKey?: string;
}

/** The length of a UUID. */
const revisionLength = 36;
const maxSimilarSnapshots = 4;

/** Reads one of an account's baselines. A record is a revision, a line of header JSON and the compressed page. */
export class Baseline {
  readonly #store: BaselineStore;
  readonly #account: string;
  readonly #name: string;

  constructor(store: BaselineStore, account: string, name: string) {
    this.#store = store;
    this.#account = account;
    this.#name = name;
  }

  async getSnapshot(url: URL): Promise<Snapshot | undefined> {
    const key = computeSnapshotKey(url);
    const bytes = await this.#store.getRecord(this.#account, this.#name, key);
    return bytes && parseRecord({ key, bytes });
  }

  /** Returns up to `limit` snapshots after `cursor`. */
  async scanSnapshots(cursor: string, limit: number): Promise<{ snapshots: Snapshot[]; nextCursor?: string }> {
    const { records, nextCursor } = await this.#store.scanRecords(this.#account, this.#name, { cursor, limit });
    return { snapshots: records.map(parseRecord), nextCursor };
  }

  /** Returns up to `maxSimilarSnapshots` snapshots whose URL has the similarity key of `url`. */
  async listSimilarSnapshots(url: URL): Promise<Snapshot[]> {
    const prefix = computeKeyPrefix(url);
    const { snapshots } = await this.scanSnapshots(prefix, maxSimilarSnapshots);
    return snapshots.filter(({ key }) => key.startsWith(prefix));
  }
}

/** Returns the record key of `url`. The keys of possible duplicates share a prefix. */
export function computeSnapshotKey(url: URL): string {
  return computeKeyPrefix(url) + computeShortHash(computeUniqueKey(url));
}

function computeKeyPrefix(url: URL): string {
  return computeShortHash(computeSimilarityKey(url)).slice(0, 10);
}

function parseRecord({ key, bytes }: BaselineRecord): Snapshot {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const headerEnd = buffer.indexOf('\n');
  return {
    key,
    revision: buffer.toString('utf8', 0, revisionLength),
    header: JSON.parse(buffer.toString('utf8', revisionLength, headerEnd)) as SnapshotHeader,
    loadPage: () => decompressJson<Page>(buffer.subarray(headerEnd + 1)),
  };
}

export function serializeUpdate({ name, snapshot, expectedRevision, deleteKey }: PendingUpdate): BaselineUpdate {
  const record = snapshot && {
    key: computeSnapshotKey(new URL(snapshot.header.url)),
    bytes: Buffer.concat([
      Buffer.from(`${randomUUID()}${JSON.stringify(snapshot.header)}\n`),
      compressJson(JSON.stringify(snapshot.page)),
    ]),
  };
  return { name, record, expectedPrefix: expectedRevision, deleteKey };
}
