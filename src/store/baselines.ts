export interface BaselineRecord {
  key: string;
  bytes: Uint8Array;
}

/** A modification of the baseline `name`. */
export interface BaselineUpdate {
  name: string;
  /** The record to create or replace. */
  record?: BaselineRecord;
  /** If present, `record` is written only over a stored record that starts with this ASCII text. */
  expectedPrefix?: string;
  deleteKey?: string;
}

export interface BaselineSummary {
  name: string;
  pageCount: number;
  /** The size of its keys and records. */
  byteCount: number;
  /** The time of the last put or delete. */
  updatedAt: number;
}

export interface BaselineScan {
  records: BaselineRecord[];
  /** Absent after the last record. */
  nextCursor?: string;
}

/** The number of records that one step of `deleteBaseline` deletes. */
export const baselineDeleteBatchSize = 500;

/**
 * The state of change tracking: per account and baseline name, an opaque record per page key, which is not empty. A
 * baseline exists while it has a record, never expires, and counts towards the account's `storage` quota.
 */
export interface BaselineStore {
  getRecord(account: string, name: string, key: string): Promise<Uint8Array | undefined>;
  /** Creates or replaces a record. Returns false, and changes nothing, if the growth would exceed the quota. */
  putRecord(account: string, name: string, key: string, bytes: Uint8Array): Promise<boolean>;
  deleteRecord(account: string, name: string, key: string): Promise<void>;
  /** Returns up to `limit` records after `cursor`, in byte order of their keys. Writes between calls repeat no key. */
  scanRecords(account: string, name: string, query: { cursor?: string; limit: number }): Promise<BaselineScan>;
  /** Returns the account's baselines, sorted by name. */
  listBaselines(account: string): Promise<BaselineSummary[]>;
  /** Deletes all records, in transitions of `baselineDeleteBatchSize`. Returns false if there were none. */
  deleteBaseline(account: string, name: string): Promise<boolean>;
}

/** Builds a `BaselineScan` from up to `limit + 1` records. The extra record shows that the scan continues. */
export function buildBaselineScan(records: BaselineRecord[], limit: number): BaselineScan {
  if (records.length <= limit) return { records };
  return { records: records.slice(0, limit), nextCursor: records[limit - 1]!.key };
}
