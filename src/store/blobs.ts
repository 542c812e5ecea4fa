/** Stores bodies (job results, screenshots) separately from the ledger, within each account's `storage` quota. */
export interface BlobStore {
  /** Stores a blob. Returns false if it exceeds the quota of `account`. `prefix` and `name` match `[\w.-]+`. */
  putBlob(prefix: string, name: string, bytes: Uint8Array, account: string): Promise<boolean>;
  /** Returns one element per name, which is undefined if that blob does not exist. */
  getBlobs(prefix: string, names: string[]): Promise<(Uint8Array | undefined)[]>;
  /** Returns false once `account`, or by default the total, reaches the high watermark. Callers then reject new work. */
  hasFreeSpace(account?: string): Promise<boolean>;
  /** Returns the blob prefixes that start with `startsWith`. */
  listPrefixes(startsWith: string): Promise<string[]>;
  /** Deletes every blob under `prefix`. */
  deletePrefix(prefix: string): Promise<void>;
}

/** Caches pages for reads that set `max_age`. Evicts the oldest entries to stay within `StorageBudgets.cacheBytes`. */
export interface CacheStore {
  putEntry(key: string, bytes: Uint8Array): Promise<void>;
  /** Returns the entry if it was stored less than `maxAgeMs` ago. */
  getEntry(key: string, maxAgeMs: number): Promise<Uint8Array | undefined>;
  /** Deletes entries that are older than `maxAgeMs`. */
  deleteExpiredEntries(maxAgeMs: number): Promise<void>;
}
