import { hash, randomUUID } from 'node:crypto';
import type { FilePath } from '../core/page.ts';
import type { BlobStore } from '../store/blobs.ts';

export const fileTtlMs = 86_400_000;

const hourMs = 3_600_000;
const expiringPrefixStart = 'until-';
const extensionByFirstByte: Record<number, string> = { 0x25: 'pdf', 0xff: 'jpg' };

/**
 * Returns the blob prefix for a single read's files: `until-`, its expiry time rounded up to the hour, and a hash of
 * `account`, because downloads share the memory budget by prefix. The hash is too short to identify the account in a URL.
 */
export function createExpiringBlobPrefix(account: string): string {
  const expiresAt = Math.ceil((Date.now() + fileTtlMs) / hourMs + 1) * hourMs;
  return `${expiringPrefixStart}${expiresAt}-${hash('sha256', account).slice(0, 4)}`;
}

/** Deletes every expired prefix. If a deletion fails, attempts the others and then throws the first error. */
export async function deleteExpiredFiles(blobStore: BlobStore): Promise<void> {
  const errors: unknown[] = [];
  for (const prefix of await blobStore.listPrefixes(expiringPrefixStart)) {
    if (parseInt(prefix.slice(expiringPrefixStart.length)) >= Date.now()) continue;
    await blobStore.deletePrefix(prefix).catch((error: unknown) => errors.push(error));
  }
  if (errors.length > 0) throw errors[0];
}

/** Stores a PNG, JPEG or PDF file under a random name. Returns undefined if it exceeds the storage quota of `account`. */
export async function storeFile(
  blobStore: BlobStore,
  prefix: string,
  bytes: Uint8Array,
  account: string,
): Promise<FilePath | undefined> {
  const name = `${randomUUID()}.${extensionByFirstByte[bytes[0]!] ?? 'png'}`;
  return (await blobStore.putBlob(prefix, name, bytes, account)) ? `${prefix}/${name}` : undefined;
}
