import { createHash } from 'node:crypto';
import { constants, zstdCompressSync, zstdDecompressSync } from 'node:zlib';

const zstdOptions = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };

/** Compresses a JSON text with Zstandard, the stored encoding of results. */
export function compressJson(json: string): Uint8Array {
  return zstdCompressSync(json, zstdOptions);
}

export function decompressJson<Value>(bytes: Uint8Array): Value {
  return JSON.parse(zstdDecompressSync(bytes).toString()) as Value;
}

/** Returns the first 120 bits of the SHA-256 of `text`, in base64url. */
export function computeShortHash(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 20);
}
